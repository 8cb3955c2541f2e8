//! The QR factorization.

mod reflectors;
mod uses;

use dlaf_kernels::Total;
pub use reflectors::QrReflectors;
pub use uses::{apply_q, form_q};

use super::taus::{ComingTaus, Taus};
use super::unitary::Unitary;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Contents, Kind, Role};
use crate::ops::{
    BlockReflector, Diagonals, Entries, Flow, Layout, Next, Scaling, View, check_and_measure,
    check_result, with_layout,
};
use crate::{Grid, Matrix, Pending, Scalar};

/// With so many rows for each column, the updates are too little work to hide a panel behind.
const TALL: usize = 8;

/// Factors a matrix of any shape as `A = Q·R`, in 2mn² − 2n³/3 flops for m ≥ n.
///
/// R overwrites the upper triangle of `a`. The rest of it and the result hold the unitary Q, as with LAPACK's
/// `geqrf`, for [`apply_q`] and [`form_q`]. A tall matrix is fastest on a grid with one process column.
/// Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](crate::Error::NotFinite), [`Overflow`](crate::Error::Overflow), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[3.0], [4.0]].view())?;
/// let reflectors = dlaf::qr(&mut grid, &mut a);
/// assert_eq!(a.to_array(&mut grid)?, array![[-5.0], [0.5]]);
/// assert_eq!(reflectors.taus()?, [1.6]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn qr<T: Scalar>(grid: &mut Grid, a: &mut Matrix<T>) -> QrReflectors<T> {
    QrReflectors::new(start(grid, &mut a.any))
}

fn start(grid: &mut Grid, a: &mut AnyMatrix) -> Pending<Taus> {
    let mut request = Request::new(grid, "qr");
    let leaves = Contents::left_by("qr", [Kind::Reflectors, Kind::Triangular]);
    let a = View::from(request.write("A", a, Change::of(Role::General).leaving(leaves)));
    let factored = request.start(|call| async move {
        let layout = Layout::any_tiles(&call, &a, Flow::InAndOut);
        with_layout(&call, a, layout, |call, a| async move {
            Some(factor_in_range(&call, &a).await?.taus)
        })
        .await
    });
    factored.unless_failed()
}

/// Near overflow or underflow, each column is scaled by a power of two meanwhile. That changes no reflector.
pub(super) async fn factor_in_range(call: &Call, a: &View) -> Option<Unitary> {
    let sizes = match Scaling::for_squares_of(call, check_and_measure(call, "A", a).await?) {
        Scaling(1.0) => Vec::new(),
        _ => a.column_totals(call, Entries::ALL, 0.5, Total::Largest).await?,
    };
    let factors: Vec<_> =
        sizes.into_iter().map(|size| Scaling::for_squares_of(call, size).0).collect();
    scale_columns(call, factors.iter().copied(), (a, Diagonals::ALL)).await;
    let q = factor(call, a).await;
    scale_columns(call, factors.iter().copied().map(f64::recip), (a, Diagonals::UPPER)).await;
    // No entry of a reflector exceeds 1.
    check_result(call, a, Diagonals::UPPER);
    Some(q)
}

async fn scale_columns(
    call: &Call,
    factors: impl Iterator<Item = f64>,
    (a, within): (&View, Diagonals),
) {
    for (j, factor) in factors.enumerate() {
        call.next_step().await;
        a.in_cols(j..j + 1).scale(call, factor.into(), within);
    }
}

/// Right-looking, a panel at a time. The squares of the entries are in range.
pub(super) async fn factor(call: &Call, a: &View) -> Unitary {
    call.begin_stage("qr");
    let (call, taus, (m, n)) = (&call.in_modulus(), ComingTaus::new(), a.dim());
    let factor =
        if m / TALL >= n { BlockReflector::factor_in_pieces } else { BlockReflector::factor };
    let width = (call.tuning().panel)(m.min(n), a.rows.line.len.max(a.cols.line.len));
    for k in a.steps(call.by_grain(width, 3)) {
        call.next_step().await;
        let (q, [_, right]) = (factor(call, &a.column(&k)), a.around_column(&k)); // A1 = Q·R
        taus.keep(call, k.start, &q);
        q.adjoint().apply(call, &right, Next::FirstColumn); // A2 := Qᴴ·A2
    }
    Unitary { vectors: a.into(), taus: taus.all().await }
}
