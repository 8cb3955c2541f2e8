//! The Cholesky factor of B in another order of its rows, from the factor in the given one.
//!
//! Factoring the reordered B would be cheaper. But a caller who gives the factor has no B, and a B
//! that is barely definite may factor in one order and not in another.

use crate::call::Call;
use crate::ops::{BlockReflector, Diagonals, Next, View};

/// One worker factors a rank's part of a panel, so they are narrow.
const PANEL: usize = 64;

/// The size of each entry on the diagonal.
pub(super) async fn pivots(call: &Call, l: &View) -> Option<Vec<f64>> {
    l.largest_by_row(call, Diagonals::MAIN, |_, _, size| size).await
}

/// Leaves in the lower triangle of M an L with a real diagonal and `L·Lᴴ = M·Mᴴ`, in 4n³/3 flops.
/// It is the Rᵀ of `Mᵀ = Q·R`, so each row of M is changed by only ε times its own length.
pub(super) async fn make_lower_triangular(call: &Call, m: &View) {
    let (a, n, width) = (m.t(), m.rows.len(), call.by_grain(PANEL, 5));
    for first in (0..n).step_by(width) {
        call.next_step().await;
        let k = first..n.min(first + width);
        let q = BlockReflector::factor(call, &a.column(&k)); // A1 = Q·R
        q.adjoint().apply(call, &a.part(first..n, k.end..n), Next::FirstColumn); // A2 := Qᴴ·A2
    }
}
