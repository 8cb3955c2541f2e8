//! The ways in which distributed solvers are known to hang, each as a test.
//!
//! Where a test needs a rank to be late, it holds the rank back with the host's own MPI until the
//! others have got as far as they can. So none depends on timing.

mod aborts;
mod contents;
mod disagreement;
mod exits;
mod failure;
mod host;
mod ordering;
mod other_mpis;
mod pipeline;
mod refusal;
mod stall;
mod stress;

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::{Grid, Matrix, Uplo};

use crate::reference;
use crate::support::*;

const LOWER: Uplo = Uplo::Lower;

/// Runs `work` on the ranks that are not `late`, and only when they have all finished, on those
/// that are. Work that waits for another rank therefore hangs.
fn staggered<R>(late: bool, work: impl FnOnce() -> R) -> R {
    if late {
        world().barrier();
    }
    let result = work();
    if !late {
        world().barrier();
    }
    result
}

/// A generalized problem on a grid, and what LAPACK makes of it.
struct Problem {
    a: Matrix<f64>,
    b: Matrix<f64>,
    factor: Dense,
    reduced: Dense,
}

impl Problem {
    fn new(grid: &Grid, n: usize, block: usize, seed: u64) -> Self {
        let (a, b) = (hermitian::<f64>(n, 2 * seed), positive_definite::<f64>(n, 2 * seed + 1));
        let factor = reference::potrf(&b);
        let reduced = reference::hegst(&a, &factor);
        let [a, b] = [a, b].map(|matrix| distribute(grid, &matrix, LOWER, blocks(block)));
        Self { a, b, factor, reduced }
    }

    /// Starts Cholesky and gen-to-std.
    fn start(&mut self, grid: &mut Grid) -> dlaf::Pending {
        let _ = dlaf::cholesky(grid, LOWER, &mut self.b);
        dlaf::gen_to_std(grid, LOWER, &mut self.a, &self.b)
    }

    /// Checks this rank's entries, without a message.
    fn assert_solved(&self) {
        for (matrix, expected) in [(&self.b, &self.factor), (&self.a, &self.reduced)] {
            let (rows, cols) = (matrix.local_rows(), matrix.local_cols());
            for ((row, col), found) in matrix.to_local_array().unwrap().indexed_iter() {
                let (i, j) = (rows[row], cols[col]);
                assert!(i < j || (found - expected[(i, j)].re).abs() < 1e-13, "at ({i}, {j})");
            }
        }
    }
}
