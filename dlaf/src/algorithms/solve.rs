//! Solving with a general matrix, factoring included.

use super::factors::Factors;
use super::norm::{Norm, measure};
use super::options::Op;
use super::{lu, qr};
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{
    Blend, Diagonals, Entries, Scaling, View, check_and_measure, check_divisor, check_result,
    redistribute,
};
use crate::{Grid, Matrix, Pending, Scalar};

/// `B := op(A)⁻¹·B` for a square A, which is left as it is. It gives an [estimate](crate::lu_condition) of A's
/// condition number. If that exceeds 1/ε, the result may have no correct digit.
///
/// It makes the [`lu`](crate::lu) of a copy. In the rare case that the entries grow too much in that, it takes the
/// [`qr`](crate::qr) instead, so the backward error is always small. Collective; returns at once.
///
/// # Errors
///
/// [`Singular`](crate::Error::Singular) with the first zero pivot, [`NotFinite`](crate::Error::NotFinite),
/// [`Overflow`](crate::Error::Overflow), [`NotSquare`](crate::Error::NotSquare),
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), or the error of the call that wrote `a` or `b`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, Op, ndarray::array};
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// let a = Matrix::from_array(&grid, array![[1.0, 4.0], [2.0, 2.0]].view())?;
/// let mut b = Matrix::from_array(&grid, array![[9.0], [6.0]].view())?;
/// let condition = dlaf::solve(&mut grid, Op::None, &a, &mut b).wait()?;
/// assert_eq!(b.to_array(&mut grid)?, array![[1.0], [2.0]]);
/// assert!(condition < 6.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn solve<T: Scalar>(grid: &mut Grid, op: Op, a: &Matrix<T>, b: &mut Matrix<T>) -> Pending<f64> {
    start(grid, op, &a.any, &mut b.any)
}

fn start(grid: &mut Grid, op: Op, a: &AnyMatrix, b: &mut AnyMatrix) -> Pending<f64> {
    let mut request = Request::new(grid, "solve");
    request.choice("operation", op);
    request.require_square("A", a.size());
    request.require_shapes(&[("A", a.size(), ('m', 'm')), ("B", b.size(), ('m', 'n'))]);
    let a = View::from(request.read("A", a, Role::General));
    let b = View::from(request.write("B", b, Change::of(Role::General)));
    request.start(async move |call| drive(&call, op, &a, &b).await).unless_failed()
}

async fn drive(call: &Call, op: Op, a: &View, b: &View) -> Option<f64> {
    let of_a = Scaling::for_sums_of(call, check_and_measure(call, "A", a).await?);
    let of_b = Scaling::of_input(call, "B", b, Scaling::for_sums_of).await?;
    let (copy, scaled) =
        (a.temporary_matrix(call, a.dim()), Blend { alpha: of_a.0.into(), ..Blend::COPY });
    redistribute(call, scaled, a, &copy).await;
    let norm = measure(call, Norm::One, &[(copy.clone(), Entries::ALL)]).await?;

    let found = lu::factor(call, &copy).await?;
    let factors = if found.is_stable() || found.has_equal_rows {
        found.check().map_err(|error| call.fail(error)).ok()?;
        Factors::Lu(copy, found.rows)
    } else {
        redistribute(call, scaled, a, &copy).await;
        let q = qr::factor_in_range(call, &copy).await?;
        check_divisor(call, "A", &copy.as_upper());
        Factors::Qr(q)
    };
    call.begin_stage("substitution");
    factors.solve(call, op, b).await;
    of_a.apply_over(call, of_b, b);
    check_result(call, b, Diagonals::ALL);
    factors.condition(call, norm).await
}
