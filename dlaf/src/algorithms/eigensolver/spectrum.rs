//! What an eigensolver returns.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use num_traits::Float;

use super::EigenOptions;
use crate::call::Call;
use crate::scalar::real;
use crate::{Error, Scalar};

/// The eigenvalues of a problem. They ascend, and have the same bits on every rank, with or without
/// eigenvectors.
#[derive(Clone, Debug)]
pub struct Spectrum<T: Scalar> {
    all: Arc<[T::Real]>,
    wanted: Range<usize>,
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

    /// The name of each stage and its time on this rank, if [that was asked for](EigenOptions::time_stages).
    /// The names, and the number of stages, may change.
    pub fn stage_times(&self) -> &[(&'static str, Duration)] {
        &self.stages
    }

    /// What a body returns when its call has failed. Nobody sees it.
    pub(super) fn failed() -> Self {
        Self { all: Arc::default(), wanted: 0..0, stages: Vec::new() }
    }

    /// Rounds the values and selects among them, or fails the call if one is too large.
    pub(super) fn new(
        call: &Call,
        values: impl Iterator<Item = f64>,
        options: EigenOptions,
    ) -> Option<Self> {
        // What exceeds the largest number by no more than a few roundings may well be that number.
        let (largest, epsilon): (f64, f64) =
            (T::Real::max_value().into(), T::Real::epsilon().into());
        let reined = |value: f64| {
            if value.abs() / largest <= 1.0 + 8.0 * epsilon {
                value.clamp(-largest, largest)
            } else {
                value
            }
        };
        let all: Arc<[T::Real]> = values.map(reined).map(real).collect();
        if !all.iter().all(|&value| value.into().is_finite()) {
            call.fail(Error::Overflow);
            return None;
        }
        Some(Self { wanted: options.select(&all), all, stages: Vec::new() })
    }

    pub(super) fn with_times(self, stopwatch: Stopwatch) -> Self {
        Self { stages: stopwatch.stages, ..self }
    }
}

pub(super) struct Stopwatch {
    /// When the current stage began, if the stages are timed.
    since: Option<Instant>,
    stages: Vec<(&'static str, Duration)>,
}

impl Stopwatch {
    pub fn new(options: EigenOptions) -> Self {
        Self { since: options.timed.then(Instant::now), stages: Vec::new() }
    }

    /// Ends a stage on all ranks.
    pub async fn lap(&mut self, call: &Call, stage: &'static str) {
        if let Some(since) = &mut self.since {
            call.catch_up().await;
            call.all_reduce(vec![0.0], f64::max).await;
            self.stages.push((stage, std::mem::replace(since, Instant::now()).elapsed()));
        }
    }
}
