//! The LU factorization with row pivoting.

mod adopting;
mod pivots;
mod repeated_rows;
mod uses;

use std::ops::Range;

pub use adopting::adopt_lu;
pub(super) use pivots::Findings;
pub use pivots::Pivots;
pub use uses::{inverse_from_lu, lu_solve};

use crate::call::{Call, Change, Request, Tally};
use crate::matrix::{AnyMatrix, Contents, Kind, Role};
use crate::ops::Direction::Forwards;
use crate::ops::{
    Diagonals, Entries, Flow, Layout, Next, Partition, Swaps, View, check_and_measure, gemm, getrf,
    trsm_left, with_layout,
};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// The widest panel that is factored as one.
const NARROW: usize = 64;

/// Factors a matrix of any shape as `P·A = L·U`, in mn² − n³/3 flops for m ≥ n.
///
/// U overwrites the upper triangle of `a`, and L the rest without its ones, as with LAPACK's `getrf`. On one
/// process row the pivots are those of partial pivoting. Several choose them by a tournament, and an entry of L
/// may then exceed 1. A singular matrix is no error here: see [`Pivots::first_zero`]. Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](Error::NotFinite), [`Overflow`](Error::Overflow), or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 4.0], [2.0, 2.0]].view())?;
/// let pivots = dlaf::lu(&mut grid, &mut a);
/// assert_eq!(pivots.rows()?, [1, 1]);
/// assert_eq!(a.to_array(&mut grid)?, array![[2.0, 2.0], [0.5, 3.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn lu<T: Scalar>(grid: &mut Grid, a: &mut Matrix<T>) -> Pivots<T> {
    Pivots::new(start(grid, &mut a.any), a.size())
}

fn start(grid: &mut Grid, a: &mut AnyMatrix) -> Pending<Findings> {
    let mut request = Request::new(grid, "lu");
    let change = Change::of(Role::General).leaving(Contents::left_by("lu", [Kind::Lu; 2]));
    let a = View::from(request.write("A", a, change));
    let factored = request.start(|call| async move {
        let layout = Layout::any_tiles(&call, &a, Flow::InAndOut);
        let found =
            with_layout(&call, a, layout, |call, a| async move { factor(&call, &a).await }).await?;
        if found.growth.is_infinite() {
            call.fail(Error::Overflow);
        }
        Some(found)
    });
    factored.unless_failed()
}

/// Factors A, and looks at what has become of it. An overflow is an infinite growth.
pub(super) async fn factor(call: &Call, a: &View) -> Option<Findings> {
    call.begin_stage("lu");
    let (digests, order) = (a.row_digests(call), a.rows.len().min(a.cols.len()));
    let before = check_and_measure(call, "A", a).await?;
    let rows = eliminate(&call.in_modulus(), a).await;

    let [l, u] =
        [Diagonals::BELOW, Diagonals::UPPER].map(|part| a.largest(call, Entries::on(part)));
    let diagonal = a.in_rows(0..order).entries(call, Diagonals::MAIN);
    let (l, u, mut diagonal) = (l.await?, u.await?, diagonal.await?);
    let rows = rows.result().await.unwrap_or_default();
    let repeated =
        repeated_rows::clear_pivots(call, (a, &mut diagonal), (digests.await?, &rows), u);
    let growth = if l.max(u).is_finite() {
        ((u / before).max(1.0) * l.max(1.0)).min(f64::MAX)
    } else {
        f64::INFINITY
    };
    Some(Findings {
        rows: rows.into(),
        diagonal: diagonal.into(),
        growth,
        has_equal_rows: repeated,
    })
}

/// Right-looking, a tile column at a time. Each of those is factored in the same way, in narrow panels.
async fn eliminate(call: &Call, a: &View) -> Tally<Vec<usize>> {
    let rows = Tally::new(vec![0; a.rows.len().min(a.cols.len())]);
    for k in a.steps(usize::MAX) {
        call.next_step().await;
        let (panel, swaps) = (a.column(&k), Swaps::new(call, k.len()));
        for j in panel.steps(call.by_grain(NARROW, 2)) {
            getrf(call, &panel.column(&j), &swaps.part(j.clone()));
            update_around(call, &panel, &j, &swaps.part(j.clone()));
        }
        let swaps = swaps.spread_along_rows(call, &panel);
        update_around(call, a, &k, &swaps);
        swaps.keep(call, k.start, &rows);
    }
    rows
}

/// Carries the factorization of columns k over to the others.
fn update_around(call: &Call, a: &View, k: &Range<usize>, swaps: &Swaps) {
    let (Partition { a12, a22, .. }, [left, right]) = (a.partition(k), a.around_column(k));
    if right.cols.len() > 0 {
        swaps.apply(call, Forwards, &right);
        let l = a.column(k).apart_from(call, &right).beside(call, &right);
        let (l11, l21) = (l.in_rows(0..k.len()), l.in_rows(k.len()..l.rows.len()));
        trsm_left(call, &l11.as_lower().with_unit_diagonal(), &a12); // U12 = L11⁻¹·A12
        let u12 = a12.apart_from(call, &a22).spread_down_columns(call);
        gemm(call, -1.0, l21, u12, &a22, Next::FirstColumn); // A22 −= L21·U12
    }
    swaps.apply(call, Forwards, &left);
}
