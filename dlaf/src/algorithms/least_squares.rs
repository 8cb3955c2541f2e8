//! Least squares, for a matrix of any shape and rank.

use num_complex::Complex;

use super::factors::Factors;
use super::multiply::add_product;
use super::norm::{Norm, measure};
use super::options::Op;
use super::{qr, svd};
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{
    Blend, Diagonals, Entries, Flow, Layout, Multiplicand, Scaling, Triangle, View, check_result,
    redistribute, with_layout,
};
use crate::{Grid, Matrix, Pending, Scalar};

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
    start(grid, &mut a.any, &b.any, &mut x.any)
}

fn start(grid: &mut Grid, a: &mut AnyMatrix, b: &AnyMatrix, x: &mut AnyMatrix) -> Pending<usize> {
    let mut request = Request::new(grid, "least_squares");
    request.require_shapes(&[
        ("A", a.size(), ('m', 'n')),
        ("B", b.size(), ('m', 'k')),
        ("X", x.size(), ('n', 'k')),
    ]);
    let a = View::from(request.write("A", a, svd::destroyed(&request)));
    let b = View::from(request.read("B", b, Role::General));
    let x = View::from(request.write("X", x, Change::overwrite()));
    let rank = request.start(|call| async move {
        let layout = Layout::any_tiles(&call, &a, Flow::In);
        with_layout(&call, a, layout, |call, a| async move { fit(&call, &a, &b, &x).await }).await
    });
    rank.unless_failed()
}

/// A tall A is `Q·R`, and a wide one is `Rᵀ·Qᵀ`. C starts as B, and ends as X.
async fn fit(call: &Call, a: &View, b: &View, x: &View) -> Option<usize> {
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
    let rank = divide(call, r, m.max(n) as f64 * call.scalar().epsilon(), &top).await?;
    call.begin_stage("substitution");
    if is_wide {
        q.conjugate_if(true).apply(call, &c).await;
    }
    of_a.apply_over(call, of_b, &c.in_rows(0..n));
    redistribute(call, Blend::COPY, &c.in_rows(0..n), x).await;
    check_result(call, x, Diagonals::ALL);
    Some(rank)
}

/// `C := R⁺·C`, where singular values up to `negligible` times the largest count as zero. Returns the rank.
async fn divide(call: &Call, r: Triangle, negligible: f64, c: &View) -> Option<usize> {
    let (order, factors) = (c.rows.len(), Factors::Triangle(r.clone()));
    let norm = measure(call, Norm::One, &[(r.view.clone(), Entries::on(r.stored()))]).await?;
    // In the 2-norm, the condition number is at most the order times that in the 1-norm.
    if DOUBT * order as f64 * factors.condition(call, norm).await? * negligible < 1.0 {
        factors.solve(call, Op::None, c).await;
        return Some(order);
    }
    let [copy, u, w] = [(); 3].map(|()| c.temporary_matrix(call, (order, order)));
    copy.fill(call, 0.0, Diagonals::ALL);
    redistribute(call, Blend::copy_of(r.stored()), &r.view, &copy).await;
    let values = svd::decompose(call, &copy, [Some(u.clone()), Some(w.clone())]).await?; // R = U·Σ·Wᵀ
    let rank = values.partition_point(|&value| value > negligible * values[0]);

    let ([u, w], y) = (
        [u, w].map(|all| Multiplicand::from(all.in_cols(0..rank))),
        c.temporary_matrix(call, (rank, c.cols.len())),
    );
    y.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &u.adjoint(), &c.into(), &y).await;
    y.scale_rows(call, &Vec::from_iter(values[..rank].iter().map(|value| value.recip().into()))); // Y = Σ⁺·Uᴴ·C
    c.fill(call, 0.0, Diagonals::ALL);
    add_product(call, Complex::ONE, &w.conjugate(), &y.into(), c).await; // C := V·Y
    Some(rank)
}
