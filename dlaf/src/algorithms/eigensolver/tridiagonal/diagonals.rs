//! A tridiagonal matrix as a body has it.

use std::sync::Arc;

use crate::algorithms::eigensolver::grading::{Grading, share_of_row};
use crate::{Error, Result, ScalarType};

#[derive(Clone)]
pub(in crate::algorithms) struct TwoDiagonals {
    pub diagonal: Arc<[f64]>,
    pub off_diagonal: Arc<[f64]>,
}

impl TwoDiagonals {
    pub(super) fn entries(&self) -> impl Iterator<Item = f64> {
        self.diagonal.iter().chain(&*self.off_diagonal).copied()
    }

    pub fn fits(&self, scalar: ScalarType) -> bool {
        self.entries().all(|entry| scalar.round(entry).is_finite())
    }

    /// The scales that rows k and k + 1 need for their diagonal entries and the one between them.
    pub(super) fn scales_at(&self, k: usize) -> [f64; 2] {
        let [upper, lower] = [k, k + 1].map(|row| self.diagonal[row].abs());
        let between = self.off_diagonal[k].abs();
        [upper.max(share_of_row(between, lower)), lower.max(share_of_row(between, upper))]
    }

    pub(super) fn grading(&self) -> Grading {
        let mut scales = vec![0.0; self.diagonal.len()];
        for k in 0..self.off_diagonal.len() {
            let [upper, lower] = self.scales_at(k);
            (scales[k], scales[k + 1]) = (upper.max(scales[k]), lower);
        }
        Grading::of(&scales)
    }

    pub(super) fn check(&self) -> Result<()> {
        let entries = (0..self.diagonal.len())
            .flat_map(|j| [(j, j, self.diagonal.get(j)), (j + 1, j, self.off_diagonal.get(j))]);
        match entries.into_iter().find(|(.., entry)| entry.is_some_and(|entry| !entry.is_finite()))
        {
            Some((row, col, _)) => Err(Error::NotFinite { matrix: "T".into(), row, col }),
            None => Ok(()),
        }
    }
}
