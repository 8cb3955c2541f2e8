//! The library's routines, for operands of any scalar type.

use dlaf::{
    Complex, Diagonal, EigenOptions, Norm, Op, PositiveDefinite, ProblemType, Scalar, Triangular,
    Uplo,
};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::errors::Result;
use crate::grid::Grid;
use crate::operand::Operand;
use crate::scalar::typed;

type Factor = Complex<f64>;

/// Defines functions of a grid, operands, operands that may be `None`, and options. The body runs without the GIL. It
/// has each operand as a `&mut Matrix<T>`, where T is the scalar type of the first.
macro_rules! routines {
    ($(fn $name:ident($grid:ident, $first:ident $(, $operand:ident)* $([$($optional:ident),+])? $(; $($option:ident: $kind:ty),+)?) $(substitutes in $sides:ident)? $body:block)+) => {$(
        #[pyfunction]
        #[allow(clippy::too_many_arguments, reason = "Python's callers give them by position")]
        pub fn $name<'py>(
            py: Python<'py>, $grid: &Grid, $first: Operand, $($operand: Operand,)*
            $($($optional: Option<Operand>,)+)? $($($option: $kind),+)?
        ) -> Result<Bound<'py, PyAny>> {
            $(let ($first, $sides) = $first.for_substitution($sides);)?
            typed!($first.scalar(), T => {
                let value = py.detach(|| -> Result<_> {
                    let $first = &mut $first.open::<T>($grid)?;
                    $(let $operand = &mut $operand.open::<T>($grid)?;)*
                    $($(
                        let mut $optional = $optional.as_ref().map(|given| given.open::<T>($grid)).transpose()?;
                        let $optional = $optional.as_mut();
                    )+)?
                    $body
                })?;
                Ok(value.into_bound_py_any(py)?)
            })
        }
    )+};
}

fn uplo(lower: bool) -> Uplo {
    if lower { Uplo::Lower } else { Uplo::Upper }
}

fn op(letter: char) -> Op {
    match letter {
        'T' => Op::Transpose,
        'C' => Op::ConjugateTranspose,
        _ => Op::None,
    }
}

routines! {
    fn add(grid, a, b; alpha: Factor, letter: char, beta: Factor) {
        grid.queue(|grid| dlaf::add(grid, T::from_complex(alpha), (op(letter), a), T::from_complex(beta), b))
    }

    fn multiply(grid, a, b, c; alpha: Factor, letters: (char, char), beta: Factor) {
        let (a, b) = ((op(letters.0), &*a), (op(letters.1), &*b));
        grid.queue(|grid| dlaf::multiply(grid, T::from_complex(alpha), a, b, T::from_complex(beta), c))
    }

    fn keep_triangle(grid, a; lower: bool) {
        grid.queue(|grid| dlaf::keep_triangle(grid, uplo(lower), a))
    }

    fn mirror_triangle(grid, a; lower: bool) {
        grid.queue(|grid| dlaf::mirror_triangle(grid, uplo(lower), a))
    }

    fn shift_diagonal(grid, a; alpha: Factor) {
        grid.queue(|grid| dlaf::shift_diagonal(grid, T::from_complex(alpha), a))
    }

    fn set_diagonal(grid, a; entries: Vec<Factor>) {
        let entries: Vec<_> = entries.into_iter().map(T::from_complex).collect();
        grid.queue(|grid| dlaf::set_diagonal(grid, &entries, a))
    }

    fn scale_rows(grid, a; factor: f64) {
        let factors = vec![T::constant(factor); a.size().0];
        grid.queue(|grid| dlaf::scale_rows(grid, &factors, a))
    }

    fn diagonal(grid, a) {
        grid.value(|grid| dlaf::diagonal(grid, a))
    }

    fn trace(grid, a) {
        grid.value(|grid| dlaf::trace(grid, a))
    }

    fn column_norms(grid, a) {
        grid.value(|grid| dlaf::column_norms(grid, Norm::Frobenius, a))
    }

    fn hermitian_norm(grid, a; lower: bool) {
        grid.value(|grid| dlaf::hermitian_norm(grid, Norm::One, (uplo(lower), a)))
    }

    fn cholesky(grid, a; lower: bool) {
        grid.queue(|grid| dlaf::cholesky(grid, uplo(lower), a))
    }

    fn cholesky_solve(grid, a, b; lower: bool) substitutes in b {
        grid.queue(|grid| dlaf::cholesky_solve(grid, uplo(lower), a, b))
    }

    fn cholesky_condition(grid, a; lower: bool, norm: f64) {
        grid.value(|grid| dlaf::cholesky_condition(grid, (uplo(lower), a), norm))
    }

    fn triangular_solve(grid, a, b; lower: bool, letter: char, is_unit: bool) substitutes in b {
        let diagonal = if is_unit { Diagonal::Unit } else { Diagonal::NonUnit };
        let how = Triangular::new(uplo(lower)).op(op(letter)).diagonal(diagonal);
        grid.queue(|grid| dlaf::triangular_solve(grid, how, T::constant(1.0), a, b))
    }

    fn triangular_condition(grid, a; lower: bool) {
        grid.value(|grid| dlaf::triangular_condition(grid, (uplo(lower), a)))
    }

    fn solve(grid, a, b; letter: char) {
        grid.value(|grid| dlaf::solve(grid, op(letter), a, b))
    }

    fn lu(grid, a) {
        let pivots = grid.start(|grid| dlaf::lu(grid, a));
        grid.wait(pivots.pending())?;
        Ok((pivots.rows()?, pivots.first_zero()?))
    }

    fn lu_solve(grid, a, b; rows: Vec<usize>, letter: char) substitutes in b {
        let pivots = grid.start(|grid| dlaf::adopt_lu(grid, &rows, a));
        grid.queue(|grid| dlaf::lu_solve(grid, op(letter), &pivots, a, b))
    }

    fn qr(grid, a [q]; wants_taus: bool) {
        let reflectors = grid.start(|grid| dlaf::qr(grid, a));
        if wants_taus || grid.is_for_arrays {
            grid.wait(reflectors.pending())?;
        }
        q.map_or(Ok(()), |q| grid.queue(|grid| dlaf::form_q(grid, &reflectors, a, q)))?;
        Ok(wants_taus.then(|| reflectors.taus()).transpose()?)
    }

    fn least_squares(grid, a, b, x; cutoff: f64) {
        grid.value(|grid| dlaf::least_squares_with(grid, cutoff, a, b, x))
    }

    fn svd(grid, a [u, vh]) {
        grid.value(|grid| dlaf::svd(grid, a, u, vh))
    }

    fn polar(grid, a, h) {
        grid.queue(|grid| dlaf::polar(grid, a, Some(h)))
    }

    fn eigensolver(grid, a [b, z]; lower: bool, kind: u8, indices: Option<(usize, usize)>, values: Option<(f64, f64)>) {
        let options = match (indices, values) {
            (Some((start, end)), _) => EigenOptions::new().indices(start..end),
            (None, Some((above, up_to))) => EigenOptions::new().values(above, up_to),
            (None, None) => EigenOptions::new(),
        };
        let with_b = match kind {
            2 => options.problem_type(ProblemType::ABxLambdaX),
            3 => options.problem_type(ProblemType::BAxLambdaX),
            _ => options,
        };
        let spectrum = grid.value(|grid| match b {
            Some(b) => dlaf::generalized_eigensolver(grid, uplo(lower), a, PositiveDefinite::Matrix(b), with_b, z),
            None => dlaf::eigensolver(grid, uplo(lower), a, options, z),
        })?;
        Ok(spectrum.values().to_vec())
    }
}

#[pyfunction]
pub fn convert(py: Python, grid: &Grid, a: Operand, b: Operand) -> Result {
    py.detach(|| {
        typed!(a.scalar(), S => typed!(b.scalar(), T => {
            let (a, mut b) = (a.open::<S>(grid)?, b.open::<T>(grid)?);
            grid.queue(|grid| dlaf::convert(grid, &a, &mut b))
        }))
    })
}

#[pyfunction]
pub fn sum_over_grid(py: Python, grid: &Grid, mine: Vec<f64>) -> Result<Vec<f64>> {
    py.detach(|| grid.value(|grid| dlaf::sum_vector_over_grid(grid, &mine)))
}
