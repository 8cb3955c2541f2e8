//! Products with a diagonal matrix that is given as a vector.

use num_complex::Complex;

use super::in_place::write_triangle;
use super::multiply::steps;
use super::vector::widened;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Diagonals, Flow, Layout, Next, View, herk, with_layout};
use crate::{Error, Grid, Matrix, Pending, Scalar, Uplo};

/// `A := diag(factors)·A`. Every rank gives all the factors. Collective; returns at once.
///
/// # Errors
///
/// [`Error::InvalidArgument`] unless there is a factor for each row, [`Error::Disagreement`] if the
/// ranks' factors differ, or the error of the call that wrote `a`.
///
/// # Examples
///
/// ```
/// use dlaf::{Matrix, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::from_fn(&grid, (2, 2), |_, _| 1.0)?;
/// dlaf::scale_rows(&mut grid, &[1.0, 2.0], &mut a);
/// dlaf::scale_columns(&mut grid, &[1.0, 10.0], &mut a);
/// assert_eq!(a.to_array(&mut grid)?, array![[1.0, 10.0], [2.0, 20.0]]);
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn scale_rows<T: Scalar>(grid: &mut Grid, factors: &[T], a: &mut Matrix<T>) -> Pending {
    start_scaling(Request::new(grid, "scale_rows"), widened(factors), Lines::Rows, &mut a.any)
}

/// `A := A·diag(factors)`. Otherwise like [`scale_rows`].
pub fn scale_columns<T: Scalar>(grid: &mut Grid, factors: &[T], a: &mut Matrix<T>) -> Pending {
    start_scaling(Request::new(grid, "scale_columns"), widened(factors), Lines::Columns, &mut a.any)
}

/// `C := Z·f(Λ)·Zᴴ`, where Λ has the `values` on its diagonal, and Z is as many of the first columns of
/// `z`. With the eigenpairs of a Hermitian A, that is f(A), such as A^(−1/2) or a density matrix.
///
/// Both triangles of C are written, and none is read. That takes n²k flops for k values. Those at
/// either end for which `f` is zero cost nothing. `f` is called before this returns, and must give
/// the same bits on all ranks. Collective; returns at once.
///
/// # Errors
///
/// [`Error::InvalidArgument`] if `f` gives NaN or infinity, or if `z` has too few columns.
/// [`Error::NotSquare`], [`Error::ShapeMismatch`], or the error of the call that wrote `z`.
///
/// # Examples
///
/// ```
/// use dlaf::{EigenOptions, Matrix, Uplo, ndarray::array};
///
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let mut a = Matrix::<f64>::from_array(&grid, array![[5.0, 4.0], [4.0, 5.0]].view())?;
/// let mut z = Matrix::zeros(&grid, (2, 2))?;
/// let spectrum = dlaf::eigensolver(&mut grid, Uplo::Lower, &mut a, EigenOptions::new(), Some(&mut z)).wait()?;
/// dlaf::hermitian_function(&mut grid, spectrum.values(), &z, &mut a, f64::sqrt);
/// let error = a.to_array(&mut grid)? - array![[2.0, 1.0], [1.0, 2.0]];
/// assert!(error.iter().all(|entry| entry.abs() < 1e-14));
/// # Ok::<(), dlaf::Error>(())
/// ```
pub fn hermitian_function<T: Scalar>(
    grid: &mut Grid,
    values: &[T::Real],
    z: &Matrix<T>,
    c: &mut Matrix<T>,
    f: impl FnMut(T::Real) -> T::Real,
) -> Pending {
    let weights: Vec<_> = values.iter().copied().map(f).collect();
    start_function(grid, &widened(values), widened(&weights), &z.any, &mut c.any)
}

#[derive(Clone, Copy, PartialEq)]
enum Lines {
    Rows,
    Columns,
}

fn start_scaling(
    mut request: Request,
    factors: Vec<Complex<f64>>,
    lines: Lines,
    a: &mut AnyMatrix,
) -> Pending {
    let (what, count) = match lines {
        Lines::Rows => ("row", a.size().0),
        Lines::Columns => ("column", a.size().1),
    };
    request.vector("factors", &factors);
    request.require_one_for_each(what, factors.len(), count, a);
    let a = View::from(request.write("A", a, Change::of(Role::General)));
    request.start(async move |call| a.t_if(lines == Lines::Columns).scale_rows(&call, &factors))
}

fn start_function(
    grid: &mut Grid,
    values: &[Complex<f64>],
    weights: Vec<Complex<f64>>,
    z: &AnyMatrix,
    c: &mut AnyMatrix,
) -> Pending {
    let (mut request, size) = (Request::new(grid, "hermitian_function"), c.size());
    request.vector("values of f", &weights);
    let c = write_triangle(&mut request, Uplo::Lower, "C", c, Change::overwrite());
    request.require_shapes(&[("C", size, ('n', 'n')), ("Z", z.size(), ('n', 'k'))]);
    if weights.len() > z.size().1 {
        let reason =
            format!("there are {} values, but Z has {} columns", weights.len(), z.size().1);
        request.require(Err(Error::invalid(reason)));
    }
    if let Some(k) = weights.iter().position(|weight| !weight.is_finite()) {
        let (weight, value) = (weights[k].re, values[k].re);
        let reason = format!("f gives {weight} for value {k}, counting from 0, which is {value:e}");
        request.require(Err(Error::invalid(reason)));
    }
    let z = View::from(request.read("Z", z, Role::General));
    request.start(move |call| async move {
        let layout =
            Layout { flow: Flow::Out, ..Layout::square_tiles(&call, &c, Diagonals::LOWER) };
        let sum = |call, c| async move { weighted_products(&call, &weights, &z, &c).await };
        with_layout(&call, c.clone(), layout, sum).await;
        c.mirror(&call).await;
    })
}

/// `C := Z·W·Zᴴ` in the lower triangle.
async fn weighted_products(call: &Call, weights: &[Complex<f64>], z: &View, c: &View) {
    let counts = |weight: &Complex<f64>| *weight != Complex::ZERO;
    let end = weights.iter().rposition(counts).map_or(0, |last| last + 1);
    let used = z.cols.part(weights.iter().position(counts).unwrap_or(0)..end);
    c.fill(call, 0.0, Diagonals::LOWER);
    for k in steps(call, Complex::ONE, [used; 2], c) {
        call.next_step().await;
        let mut panel = z.in_cols(k.clone()).spread_over(call, c);
        panel.beside_rows = panel.beside_rows.map(|z| z.duplicate(call));
        panel.beside_rows.view.t().scale_rows(call, &weights[k]);
        herk(call, 1.0, &panel, c, Next::Nothing);
    }
}
