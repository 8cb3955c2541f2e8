//! The Cholesky factor of B in another order of its rows, from the factor in the given one.
//!
//! Factoring the reordered B would be cheaper. But a caller who gives the factor has no B, and a B
//! that is barely definite may factor in one order and not in another.

use crate::Scalar;
use crate::call::Call;
use crate::view::{Diagonals, Factor, Next, View, adjoint_product, gemm, geqrt, make_unit_lower};

/// One rank factors each panel, so they are narrow.
const PANEL: usize = 64;

/// The size of each entry on the diagonal.
pub(super) async fn pivots<T: Scalar>(call: &Call, l: &View<T>) -> Option<Vec<f64>> {
    l.largest_by_row(call, Diagonals::MAIN, |_, _, size| size).await
}

/// Leaves in the lower triangle of M an L with a real diagonal and `L·Lᴴ = M·Mᴴ`, in 4n³/3 flops.
/// It is the Rᵀ of `Mᵀ = Q·R`, so each row of M is changed by only ε times its own length.
pub(super) async fn make_lower_triangular<T: Scalar>(call: &Call, m: &View<T>) {
    let (a, n, width) = (m.t(), m.rows.len(), call.grain().reflectors.min(PANEL));
    for first in (0..n).step_by(width) {
        call.next_step().await;
        let k = first..n.min(first + width);
        let (a1, a2) = (a.column(&k), a.part(first..n, k.end..n));

        let panel = a1.gather(call, a1.lightest_rank());
        let t = geqrt(call, &panel).spread_everywhere(call); // A1 = (I − V·T·Vᴴ)·R
        let factored = panel.scatter_like(call, &a1).spread_along_rows(call);
        factored.store_in(call, &a1);
        let v = Factor::from(make_unit_lower(call, &factored));

        let product = adjoint_product(call, &v, &a2);
        let (t_adjoint, w) = (Factor::from(t).t().conjugate_if(true), product.temporary_like(call));
        w.fill(call, 0.0, Diagonals::ALL);
        gemm(call, 1.0, (&t_adjoint, &product.into()), &w, Next::FirstRow); // W = Tᴴ·Vᴴ·A2
        gemm(call, -1.0, (&v, &w.into()), &a2, Next::FirstColumn); // A2 −= V·W
    }
}
