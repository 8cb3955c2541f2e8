//! The τ of the reflectors, which every rank has.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex;

use crate::call::{Call, Tally};
use crate::matrix::Tile;
use crate::ops::BlockReflector;
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;
use crate::{Scalar, Uplo};

/// Those of each panel, by its first column, as the tasks find them.
pub(super) struct ComingTaus(Tally<BTreeMap<usize, Vec<Complex<f64>>>>);

#[derive(Clone)]
pub(super) struct Taus(pub Arc<[Complex<f64>]>);

impl ComingTaus {
    pub fn new() -> Self {
        Self(Tally::new(BTreeMap::new()))
    }

    pub fn keep(&self, call: &Call, first: usize, q: &BlockReflector) {
        let (share, t) = (self.0.share(), call.on_host().here(q.t_tile()));
        call.compute(TaskKind::Copy.at(Critical), t.read(), move |t, _| {
            let taus = typed!(t.scalar(), T => t.block::<T>().diag().iter().map(|tau| tau.to_complex()).collect());
            share.add(|panels| _ = panels.insert(first, taus));
            Ok(())
        });
    }

    /// If the call has failed there are none, and no task will ask for them.
    pub async fn all(self) -> Taus {
        Taus(self.0.result().await.unwrap_or_default().into_values().flatten().collect())
    }

    /// For the upper triangle, it is the conjugate of A that has been reduced.
    pub async fn of_triangle(self, uplo: Uplo) -> Taus {
        self.all().await.conjugate_if(uplo == Uplo::Upper)
    }
}

impl Taus {
    pub fn conjugate_if(self, conjugate: bool) -> Self {
        if conjugate { Self(self.0.iter().map(Complex::conj).collect()) } else { self }
    }

    /// `diag(τ)` of some reflectors, on the call's device.
    pub fn diagonal(&self, call: &Call, reflectors: Range<usize>) -> Tile {
        let (taus, host) = (Arc::clone(&self.0), call.on_host());
        let diagonal = host.zeros((reflectors.len(), reflectors.len()));
        host.compute(TaskKind::Copy.at(Critical), diagonal.write(), move |diagonal, _| {
            for (j, &tau) in taus[reflectors].iter().enumerate() {
                typed!(diagonal.scalar(), T => diagonal.block_mut()[[j; 2]] = T::from_complex(tau));
            }
            Ok(())
        });
        call.here(diagonal)
    }
}
