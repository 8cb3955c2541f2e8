//! From a generalized eigenproblem to a standard one, and back.

use super::grading::{self, Reordering};
use super::{EigenOptions, Stopwatch};
use crate::algorithms::in_place::with_square_tiles;
use crate::algorithms::{cholesky, gen_to_std, triangular};
use crate::call::{Call, Entries, Findings};
use crate::kernel::Form;
use crate::view::{Diagonals, Scaling, Triangle, View, check_entries, check_triangle};
use crate::{Device, ProblemType, Scalar, Uplo};

/// What has been done to a pair of matrices to make one of them.
pub(super) struct Pair<T> {
    /// That of A, and so of the eigenvalues.
    pub scaling: Scaling,
    reordering: Reordering,
    /// The factor of B, in the new order.
    l: Triangle<T>,
    problem: ProblemType,
}

impl<T: Scalar> Pair<T> {
    /// Overwrites A with the standard problem, but only once B is known to be positive definite. B
    /// has a device if it is yet to be factored.
    pub async fn reduce(
        call: &Call,
        (a, uplo): (&View<T>, Uplo),
        (b, unfactored): (View<T>, Option<Device>),
        EigenOptions { problem, .. }: EigenOptions,
        stopwatch: &mut Stopwatch,
    ) -> Option<Self> {
        check_entries(call, "A", (a, Entries::HERMITIAN), None);
        let scaling = Scaling::of(call, (a, Entries::HERMITIAN), true).await?;
        if let Some(call) = &unfactored.map(|device| call.on(device)) {
            let factor = |b| async move { cholesky::factor(call, "B", &b).await };
            with_square_tiles(call, b.clone(), factor).await;
            stopwatch.lap(call, "cholesky").await;
        } else {
            check_triangle(call, "B", (&b, Form::FACTOR), problem == ProblemType::AxLambdaBx);
        }
        // The calls that make B may still be running.
        call.inputs_succeed().await.then_some(())?;
        call.settle(&Findings::default(), f64::max).await?;

        // All ranks now know that B is positive definite. Up to here no rank has written, scaled or
        // permuted A or Z, so that a caller whose B is refused can fall back on another method.
        call.stop_sparing();
        a.clear_imaginary_diagonal(call);
        a.scale(call, scaling.0.into(), Diagonals::LOWER);
        let (l, reordering) = grading::sort_pair(call, problem, (a, &b)).await?;
        gen_to_std::reduce(call, problem, a, &l).await;
        stopwatch.lap(call, "gen_to_std").await;
        Some(Self { scaling, reordering, l: uplo.factor(l), problem })
    }

    /// From the eigenvectors of the standard problem to those of the pair.
    pub async fn back_substitute(self, call: &Call, z: &View<T>) {
        match self.problem {
            ProblemType::BAxLambdaX => triangular::multiply(call, ("B", &self.l), z).await, // Z := L·Z
            _ => triangular::solve(call, ("B", &self.l.adjoint()), z).await, // Z := L⁻ᴴ·Z
        }
        self.reordering.undo(call, z).await;
    }
}
