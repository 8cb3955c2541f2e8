//! What band reduction returns.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;

use crate::algorithms::taus::Taus;
use crate::{Pending, Result, Scalar, Uplo};

/// The Householder reflectors of a [`reduction_to_band`](crate::reduction_to_band), which may
/// still be running. [Wait](Reflectors::wait) for it, or `.await` it.
///
/// With band size b, `Q = H(0)·H(1)·…·H(n − b − 1)` and `H(j) = I − τ(j)·v(j)·v(j)ᴴ`. The vector
/// v(j) is zero before entry j + b, and one there. The rest of it is in the reduced matrix, beyond
/// the band: in column j for [`Uplo::Lower`], and conjugated in row j for [`Uplo::Upper`].
#[must_use = "the call runs anyway; use `let _ =` if a later call will report its failure"]
pub struct Reflectors<T> {
    pub(in crate::algorithms) stored: Stored,
    scalar: PhantomData<T>,
}

/// Where the vectors are, and the call that gives the τ.
#[derive(Clone)]
pub(in crate::algorithms) struct Stored {
    pub taus: Pending<Taus>,
    pub uplo: Uplo,
    pub band: usize,
}

impl<T: Scalar> Reflectors<T> {
    pub(super) fn new(taus: Pending<Taus>, uplo: Uplo, band: usize) -> Self {
        Self { stored: Stored { taus, uplo, band }, scalar: PhantomData }
    }

    /// Blocks until the reduction has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<()> {
        self.pending().wait()
    }

    /// The reduction's progress, which can be awaited without giving up the reflectors.
    pub fn pending(&self) -> Pending {
        self.stored.taus.clone().map(drop)
    }

    /// The band size that is used. This does not wait.
    pub fn band_size(&self) -> usize {
        self.stored.band
    }

    /// Waits, and gives every τ(j). All ranks have them, so this is not collective.
    pub fn taus(&self) -> Result<Vec<T>> {
        Ok(self.stored.taus.wait()?.0.iter().copied().map(T::from_complex).collect())
    }
}

/// Awaiting gives the reflectors back, finished.
impl<T: Scalar> IntoFuture for Reflectors<T> {
    type Output = Result<Self>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Self>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.pending().await.map(|()| self) })
    }
}

impl<T> fmt::Debug for Reflectors<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Reflectors"))
            .field("band_size", &self.stored.band)
            .field("finished", &self.stored.taus.is_finished())
            .finish()
    }
}
