//! What an eigensolver returns.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::options::EigenOptions;
use crate::Scalar;
use crate::call::Call;

/// The eigenvalues of a problem. They ascend, and have the same bits on every rank, with or without
/// eigenvectors.
#[derive(Clone, Debug)]
pub struct Spectrum<T: Scalar> {
    all: Arc<[T::Real]>,
    wanted: Range<usize>,
    dropped: usize,
    stages: Vec<(&'static str, Duration)>,
}

impl<T: Scalar> Spectrum<T> {
    /// Those that were wanted. Column k of the eigenvectors belongs to the k-th.
    pub fn values(&self) -> &[T::Real] {
        &self.all[self.wanted.clone()]
    }

    /// Their places among all, counting from 0.
    pub fn indices(&self) -> Range<usize> {
        self.wanted.clone()
    }

    /// All of them. The method finds them anyway.
    pub fn all_values(&self) -> &[T::Real] {
        &self.all
    }

    /// How many directions of B were [dropped](EigenOptions::drop_below). There are so many
    /// eigenvalues fewer than the order of the matrices.
    pub fn dropped(&self) -> usize {
        self.dropped
    }

    /// The name of each stage and its time on this rank, if [that was asked for](EigenOptions::time_stages).
    /// A stage lasts from the end of the one before until its last task ends, so the times add up to
    /// that of the call. The names, and the number of stages, may change.
    pub fn stage_times(&self) -> &[(&'static str, Duration)] {
        &self.stages
    }

    pub(super) fn of(Eigenvalues { all, wanted, dropped, stages }: Eigenvalues) -> Self {
        // This is the program's thread, which may flush small numbers to zero.
        let _arithmetic = dlaf_node::DefaultArithmetic::enter();
        Self { all: all.iter().copied().map(Scalar::constant).collect(), wanted, dropped, stages }
    }
}

/// A spectrum as a body has it. The values are rounded to the call's precision.
#[derive(Clone)]
pub(super) struct Eigenvalues {
    pub all: Arc<[f64]>,
    pub wanted: Range<usize>,
    pub dropped: usize,
    pub stages: Vec<(&'static str, Duration)>,
}

impl Eigenvalues {
    /// Rounds the values and selects among them, or fails the call if one is too large.
    pub fn new(
        call: &Call,
        values: impl Iterator<Item = f64>,
        options: EigenOptions,
    ) -> Option<Self> {
        let all: Arc<[f64]> = call.rounded(values)?.into();
        Some(Self { wanted: options.select(&all), all, dropped: 0, stages: Vec::new() })
    }

    pub async fn with_times(self, call: &Call) -> Self {
        Self { stages: call.stage_times().await, ..self }
    }
}
