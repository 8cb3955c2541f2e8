//! The two ends of a generalized eigenproblem: factoring B, and undoing that in the eigenvectors.

use crate::algorithms::options::ProblemType;
use crate::algorithms::{cholesky, triangular};
use crate::call::Call;
use crate::ops::{
    Diagonals, Layout, Scaling, Triangle, View, check_divisor, check_hermitian, check_triangle,
    with_layout,
};

/// B, as the caller has given it.
pub(super) enum Metric<M = View, F = View> {
    Matrix(M),
    Factor(F),
}

/// Returns the factor of B, and what A has been scaled by. A is changed only once B is known to be
/// positive definite.
pub(super) async fn factor_and_scale(
    call: &Call,
    problem: ProblemType,
    a: &View,
    b: Metric,
) -> Option<(View, Scaling)> {
    check_hermitian(call, "A", a);
    let scaling = Scaling::for_sums(call, a).await?;
    let (Metric::Matrix(l) | Metric::Factor(l)) = &b;
    match (&b, problem) {
        (Metric::Matrix(_), _) => {
            let layout = Layout::square_tiles(call, l, Diagonals::LOWER);
            let factor = |call, b| async move { cholesky::factor(&call, "B", &b).await };
            with_layout(call, l.clone(), layout, factor).await;
        }
        (Metric::Factor(_), ProblemType::AxLambdaBx) => check_divisor(call, "B", &l.as_factor()),
        (Metric::Factor(_), _) => check_triangle(call, "B", &l.as_factor()),
    }
    call.all_have_succeeded().await?;

    // All ranks now know that B is positive definite. Up to here no rank has written, scaled or
    // permuted A or Z, so that a caller whose B is refused can fall back on another method.
    call.stop_sparing();
    call.begin_stage("gen_to_std");
    a.clear_imaginary_diagonal(call);
    scaling.apply(call, a);
    Some((l.clone(), scaling))
}

/// From the eigenvectors of the standard problem to those of the pair.
pub(super) async fn back_substitute(call: &Call, problem: ProblemType, l: &Triangle, z: &View) {
    call.begin_stage("back_substitution");
    let call = &call.in_modulus();
    match problem {
        ProblemType::BAxLambdaX => triangular::multiply(call, l, z).await, // Z := L·Z
        _ => triangular::solve(call, "B", &l.adjoint(), z).await,          // Z := L⁻ᴴ·Z
    }
}
