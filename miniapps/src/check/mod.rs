//! Checks of results, distributed like the matrices.
//!
//! A residual matrix E is never formed. It is applied to a few vectors of random signs: the mean
//! of `‖E·x‖²` is `‖E‖²` in the Frobenius norm, and a single wrong entry shows in full in each.
//! That takes O(n²) work, where forming E would take longer than the routine itself. Sizes are
//! kept as logarithms, so that matrices near overflow or underflow can be checked too.

mod eigenpairs;
mod entries;
mod operator;
mod rectangles;

use std::fmt;

use dlaf::{Grid, Matrix, Norm, Op, Scalar, Uplo};
pub use eigenpairs::eigenpairs;
pub use entries::{banded, distance, mapped, triangle};
use entries::{exponent_range, scaled};
pub use operator::Operator;
pub use rectangles::{least_squares, lu, polar, qr, svd};

use crate::Result;
use crate::random::noise;

/// The most that a figure may be.
const LIMIT: f64 = 10.0;
const PROBES: usize = 8;

pub fn epsilon<T: Scalar>() -> f64 {
    if size_of::<T::Real>() == 4 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// An error, in units of n·ε.
#[derive(Clone, Copy, Debug)]
pub struct Figure {
    name: &'static str,
    value: f64,
}

impl Figure {
    /// The `error` relative to 2^`log_scale`, for a problem of order n.
    fn new<T: Scalar>(name: &'static str, error: f64, (log_scale, n): (f64, usize)) -> Self {
        let value = if error == 0.0 {
            0.0
        } else {
            (error.log2() - log_scale).exp2() / (n as f64 * epsilon::<T>())
        };
        Self { name, value }
    }

    /// For a result that must be exact.
    pub fn exact(is_wrong: bool) -> Self {
        Self { name: "error", value: if is_wrong { f64::INFINITY } else { 0.0 } }
    }

    /// Whether it is small enough. NaN is not.
    pub fn passes(&self) -> bool {
        self.value <= LIMIT
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} {:.2e} n*eps", self.name, self.value)
    }
}

/// Vectors of random signs, times 2^`log_size`.
fn probes<T: Scalar>(grid: &Grid, order: usize, log_size: f64) -> Result<Matrix<T>> {
    let size = log_size.exp2();
    Ok(Matrix::from_fn(grid, (order, PROBES), |i, k| {
        T::from_complex(size.copysign(noise(4, i, k)).into())
    })?)
}

/// A size for probes that keeps them in range on their way through each of some products.
fn headroom<T: Scalar>(grid: &mut Grid, products: &[&[Operator<T>]]) -> Result<f64> {
    let (mut least, mut most) = (0.0_f64, 0.0_f64);
    for factors in products {
        let mut log = 0.0;
        for factor in factors.iter().rev() {
            log += factor.log_norm(grid)?;
            (least, most) = (least.min(log), most.max(log));
        }
    }
    // Only a matrix of zeros takes a product lower.
    let range = exponent_range::<T>();
    Ok(-((least.max(-range) + most.min(1.5 * range)) / 2.0).round())
}

fn product<T: Scalar>(grid: &mut Grid, factors: &[Operator<T>], x: Matrix<T>) -> Result<Matrix<T>> {
    factors.iter().rev().try_fold(x, |x, factor| factor.times(grid, &x))
}

/// The root of the mean of the squared lengths of the columns of `X − Y`.
fn difference<T: Scalar>(grid: &mut Grid, x: &Matrix<T>, mut y: Matrix<T>) -> Result<f64> {
    dlaf::add(grid, T::one(), (Op::None, x), T::zero() - T::one(), &mut y);
    match dlaf::norm(grid, Norm::Frobenius, &y).wait() {
        // A back-transformation on the way has refused what the result gave it.
        Err(dlaf::Error::NotFinite { .. }) => Ok(f64::NAN),
        norm => Ok(norm? / (PROBES as f64).sqrt()),
    }
}

/// The difference of two products, relative to 2^`log_scale`, for a problem of order n. An empty
/// product is the identity.
fn equal<T: Scalar>(
    grid: &mut Grid,
    name: &'static str,
    (left, right): (&[Operator<T>], &[Operator<T>]),
    (log_scale, n): (f64, usize),
) -> Result<Figure> {
    let (log_size, order) = (headroom(grid, &[left, right])?, left[left.len() - 1].size().1);
    let [x, y] = [left, right]
        .map(|factors| probes(grid, order, log_size).and_then(|x| product(grid, factors, x)));
    Ok(Figure::new::<T>(name, difference(grid, &x?, y?)?, (log_scale + log_size, n)))
}

/// `‖F₁·F₂·… − R‖ / (‖F₁‖·‖F₂‖·…)`
pub fn backward_error<T: Scalar>(
    grid: &mut Grid,
    factors: &[Operator<T>],
    result: &[Operator<T>],
) -> Result<Figure> {
    let log_scale = factors.iter().map(|factor| factor.log_norm(grid)).sum::<Result<f64>>()?;
    // A right result is larger than that only where it has underflowed.
    let log_scale = match result {
        [result] => log_scale.max(result.log_norm(grid)?),
        _ => log_scale,
    };
    equal(grid, "backward error", (factors, result), (log_scale, factors[0].size().1))
}

/// L and Lᴴ, from a factor that [`triangle`] has written out.
pub fn halves<T: Scalar>(uplo: Uplo, factor: &Matrix<T>) -> [Operator<'_, T>; 2] {
    let (plain, adjoint) = (Operator::plain(factor), Operator::adjoint(factor));
    if uplo == Uplo::Lower { [plain, adjoint] } else { [adjoint, plain] }
}

/// `‖A − L·Lᴴ‖ / ‖A‖`
pub fn cholesky<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    a: &Matrix<T>,
    l: &Matrix<T>,
) -> Result<Vec<Figure>> {
    let (l, a) = (triangle(grid, (uplo, l), None)?, Operator::Hermitian(uplo, a));
    let scale = (a.log_norm(grid)?, l.size().0);
    Ok(vec![equal(grid, "backward error", (&halves(uplo, &l), &[a]), scale)?])
}

/// `‖A − L·C·Lᴴ‖ / (max|B|·‖C‖)`, where C is the result and `B = L·Lᴴ`.
pub fn gen_to_std<T: Scalar>(
    grid: &mut Grid,
    uplo: Uplo,
    [a, b, l, c]: [&Matrix<T>; 4],
) -> Result<Vec<Figure>> {
    let (l, [a, b, c]) =
        (triangle(grid, (uplo, l), None)?, [a, b, c].map(|x| Operator::Hermitian(uplo, x)));
    let (scale, [l, adjoint]) =
        ((b.norm(grid, Norm::Max)?.log2() + c.log_norm(grid)?, l.size().0), halves(uplo, &l));
    Ok(vec![equal(grid, "backward error", (&[l, c, adjoint], &[a]), scale)?])
}

/// For a reduction of A to R by a Q that `apply` multiplies with, `‖A·Q − Q·R‖ / ‖A‖` and
/// `‖Qᴴ·Q − I‖`. With `vectors`, which are some Z and `Q·Z`, it is those that are checked.
pub fn similarity<T: Scalar>(
    grid: &mut Grid,
    (a, reduced): (Operator<T>, Operator<T>),
    apply: impl Fn(&mut Grid, &mut Matrix<T>) -> dlaf::Pending,
    vectors: Option<[&Matrix<T>; 2]>,
) -> Result<Vec<Figure>> {
    let n = a.size().0;
    // X and Q·X, with entries of about 2^`log_size`.
    let pair = |grid: &mut Grid, log_size: f64| -> Result<[Matrix<T>; 2]> {
        let Some(both) = vectors else {
            let mut image = probes(grid, n, log_size)?;
            let _ = apply(grid, &mut image);
            return Ok([probes(grid, n, log_size)?, image]);
        };
        let log_rows = Operator::plain(both[0]).log_norm(grid)? - (n.max(1) as f64).log2() / 2.0;
        // Half of the factor goes in before the product and half after it, to stay in range.
        let half = (log_rows / 2.0).round();
        let x = probes(grid, both[0].size().1, -half)?;
        let [before, after] = both.map(|z| {
            let product = Operator::plain(z).times(grid, &x)?;
            mapped(grid, &product, |_, _, entry| scaled(entry, log_size - half))
        });
        Ok([before?, after?])
    };
    let log_size = headroom(grid, &[&[a]])?;
    let [x, image] = pair(grid, log_size)?;
    let (left, mut right) = (a.times(grid, &image)?, reduced.times(grid, &x)?);
    let _ = apply(grid, &mut right);
    let backward = Figure::new::<T>(
        "backward error",
        difference(grid, &left, right)?,
        (a.log_norm(grid)? + log_size, n),
    );

    // The mean of |xᴴ·E·y|² over two different probes is ‖E‖² as well.
    let [before, after] = pair(grid, 0.0)?
        .map(|x| Ok::<_, crate::Failure>(Operator::adjoint(&x).times(grid, &x)?.to_array(grid)?));
    let change = after? - before?;
    let squares: f64 = change
        .indexed_iter()
        .filter(|((i, j), _)| i != j)
        .map(|(_, entry)| entry.to_complex().norm_sqr())
        .sum();
    let error = (squares / (PROBES * (PROBES - 1)) as f64).sqrt();
    Ok(vec![backward, Figure::new::<T>("orthogonality", error, (0.0, n))])
}
