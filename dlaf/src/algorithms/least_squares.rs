//! Least squares, for a matrix of any shape and rank.

use num_complex::Complex;

use super::factors::Factors;
use super::multiply::add_product;
use super::norm::{Norm, measure};
use super::options::Op;
use super::vector::narrowed;
use super::{qr, svd};
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{
    Blend, Diagonals, Entries, Flow, Layout, Multiplicand, Scaling, Triangle, View, check_result,
    redistribute, with_layout,
};
use crate::{Error, Grid, Matrix, Pending, Scalar};

/// By how much an estimate of the condition number may be too small.
const DOUBT: f64 = 4.0;

/// Writes the X that makes each column of `A·X − B` as short as can be, and is itself the shortest such. It
/// gives the rank of A, which has m rows and n columns, and is destroyed.
///
/// Singular values up to max(m, n)·ε times the largest count as zero. It takes a [`qr`](crate::qr) of A or its
/// transpose, and the [`svd`](crate::svd) of R only if that may have such a value. Collective; returns at once.
///
/// # Errors
///
/// [`NotFinite`](crate::Error::NotFinite), [`Overflow`](crate::Error::Overflow),
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), [`NoConvergence`](crate::Error::NoConvergence), or the error of the call that wrote
/// `a` or `b`.
///
/// # Examples
///
/// ```
/// use dlaf::Matrix;
///
/// let mut runtime = dlaf::Runtime::new()?;
/// let mut grid = runtime.local_grid()?;
/// // Two equal columns share the mean of 0, 1, 2, 3 and 4.
/// let mut a = Matrix::from_fn(&grid, (5, 2), |_, _| 1.0_f64)?;
/// let b = Matrix::from_fn(&grid, (5, 1), |i, _| i as f64)?;
/// let mut x = Matrix::zeros(&grid, (2, 1))?;
/// assert_eq!(dlaf::least_squares(&mut grid, &mut a, &b, &mut x).wait()?, 1);
/// assert!(x.to_array(&mut grid)?.iter().all(|entry| (entry - 1.0).abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn least_squares<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    b: &Matrix<T>,
    x: &mut Matrix<T>,
) -> Pending<usize> {
    start(grid, None, &mut a.any, &b.any, &mut x.any).map(|(rank, _)| rank)
}

/// Like [`least_squares`], where singular values up to `cutoff` times the largest count as zero, as with the `rcond`
/// of LAPACK's `gelsd`. It always finds them, and gives the rank and all the values, in descending order.
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_array(&grid, array![[1.0, 0.0], [0.0, 4.0]].view())?;
/// let (b, mut x) = (Matrix::from_fn(&grid, (2, 1), |_, _| 8.0)?, Matrix::zeros(&grid, (2, 1))?);
/// assert_eq!(dlaf::least_squares_with(&mut grid, 0.5, &mut a, &b, &mut x).wait()?, (1, vec![4.0, 1.0]));
/// assert_eq!(x.to_array(&mut grid)?, array![[0.0], [2.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn least_squares_with<T: Scalar>(
    grid: &mut Grid,
    cutoff: f64,
    a: &mut Matrix<T>,
    b: &Matrix<T>,
    x: &mut Matrix<T>,
) -> Pending<(usize, Vec<T::Real>)> {
    let found = start(grid, Some(cutoff), &mut a.any, &b.any, &mut x.any);
    found.map(|(rank, values)| (rank, narrowed(values.into_iter().map(Into::into).collect())))
}

/// The rank, and the singular values if there is a cutoff.
type Found = (usize, Vec<f64>);

fn start(
    grid: &mut Grid,
    cutoff: Option<f64>,
    a: &mut AnyMatrix,
    b: &AnyMatrix,
    x: &mut AnyMatrix,
) -> Pending<Found> {
    let mut request = Request::new(grid, "least_squares");
    request.choice("cutoff", cutoff);
    if let Some(cutoff) = cutoff.filter(|cutoff| cutoff.is_nan() || *cutoff < 0.0) {
        request.require(Err(Error::invalid(format!("the cutoff {cutoff:?} is not 0 or more"))));
    }
    request.require_shapes(&[
        ("A", a.size(), ('m', 'n')),
        ("B", b.size(), ('m', 'k')),
        ("X", x.size(), ('n', 'k')),
    ]);
    let a = View::from(request.write("A", a, svd::destroyed(&request)));
    let b = View::from(request.read("B", b, Role::General));
    let x = View::from(request.write("X", x, Change::overwrite()));
    let found = request.start(move |call| async move {
        let layout = Layout::any_tiles(&call, &a, Flow::In);
        with_layout(&call, a, layout, |call, a| async move { fit(&call, cutoff, &a, &b, &x).await })
            .await
    });
    found.unless_failed()
}

/// A tall A is `Q·R`, and a wide one is `Rᵀ·Qᵀ`. C starts as B, and ends as X.
async fn fit(call: &Call, cutoff: Option<f64>, a: &View, b: &View, x: &View) -> Option<Found> {
    let ((m, n), is_wide) = (a.dim(), a.rows.len() < a.cols.len());
    let c = a.temporary_matrix(call, (m.max(n), b.cols.len()));
    c.fill(call, 0.0, Diagonals::ALL);
    redistribute(call, Blend::COPY, b, &c.in_rows(0..m)).await;
    let of_a = Scaling::of_input(call, "A", a, Scaling::for_squares_of).await?;
    let of_b = Scaling::of_input(call, "B", &c, Scaling::for_sums_of).await?;

    let q = qr::factor(call, &a.t_if(is_wide)).await;
    let (r, top) =
        (q.vectors.view.in_rows(0..m.min(n)).as_upper().t_if(is_wide), c.in_rows(0..m.min(n)));
    call.begin_stage("substitution");
    if !is_wide {
        q.apply_adjoint(call, &c).await;
    }
    let (rank, values) =
        divide(call, r, (cutoff, m.max(n) as f64 * call.scalar().epsilon()), &top).await?;
    call.begin_stage("substitution");
    if is_wide {
        q.conjugate_if(true).apply(call, &c).await;
    }
    of_a.apply_over(call, of_b, &c.in_rows(0..n));
    redistribute(call, Blend::COPY, &c.in_rows(0..n), x).await;
    check_result(call, x, Diagonals::ALL);
    Some((
        rank,
        call.rounded(values.into_iter().filter_map(|value| cutoff.map(|_| value / of_a.0)))?,
    ))
}

/// `C := R⁺·C`. Singular values up to the cutoff times the largest count as zero, or else up to `noise` times that.
async fn divide(
    call: &Call,
    r: Triangle,
    (cutoff, noise): (Option<f64>, f64),
    c: &View,
) -> Option<Found> {
    let (order, factors) = (c.rows.len(), Factors::Triangle(r.clone()));
    let square = || c.temporary_matrix(call, (order, order));
    let decompose = async |vectors| {
        let copy = square();
        copy.fill(call, 0.0, Diagonals::ALL);
        redistribute(call, Blend::copy_of(r.stored()), &r.view, &copy).await;
        svd::decompose(call, &copy, vectors).await
    };
    let (is_regular, values) = if let Some(cutoff) = cutoff {
        let values = decompose([None, None]).await?;
        (values.last().is_none_or(|&least| least > cutoff.max(noise) * values[0]), values)
    } else {
        let norm = measure(call, Norm::One, &[(r.view.clone(), Entries::on(r.stored()))]).await?;
        // In the 2-norm, the condition number is at most the order times that in the 1-norm.
        (DOUBT * order as f64 * factors.condition(call, norm).await? * noise < 1.0, Vec::new())
    };
    if is_regular {
        factors.solve(call, Op::None, c).await;
        return Some((order, values));
    }
    let [u, w] = [square(), square()];
    let values = decompose([Some(u.clone()), Some(w.clone())]).await?; // R = U·Σ·Wᵀ
    let rank = values.partition_point(|&value| value > cutoff.unwrap_or(noise) * values[0]);

    let ([u, w], y) = (
        [u, w].map(|all| Multiplicand::from(all.in_cols(0..rank))),
        c.temporary_matrix(call, (rank, c.cols.len())),
    );
    y.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &u.adjoint(), &c.into(), &y).await;
    y.scale_rows(call, &Vec::from_iter(values[..rank].iter().map(|value| value.recip().into()))); // Y = Σ⁺·Uᴴ·C
    c.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &w.conjugate(), &y.into(), c).await; // C := V·Y
    Some((rank, values))
}
