//! The check of eigenvalues and their vectors.

use std::ops::Range;

use dlaf::{Grid, Matrix, Scalar};

use super::entries::scaled;
use super::{Figure, Operator, difference, equal, headroom, mapped, probes, product};
use crate::Result;

/// `‖A·Z − B·Z·Λ‖ / (‖A‖ + max|λ|)` and `‖Zᴴ·B·Z − I‖`, for the `wanted` ones of `all` eigenvalues.
///
/// If there is a B, the problem is first scaled to give it a diagonal near 1, and errors count
/// relative to the length that each vector then has. Otherwise one large entry of B, or one long
/// vector, would hide what is wrong with the others.
pub fn eigenpairs<T: Scalar>(
    grid: &mut Grid,
    (a, b): (Operator<T>, Option<Operator<T>>),
    (all, wanted): (&[T::Real], Range<usize>),
    z: &Matrix<T>,
) -> Result<Vec<Figure>> {
    let Some(b) = b else { return measure(grid, a, None, (all, wanted), z) };
    let diagonal = mapped(grid, b.matrix(), |i, j, entry| if i == j { entry } else { T::zero() })?;
    let logs: Vec<f64> =
        column_sums(grid, diagonal)?.iter().map(|entry| (entry.log2() / 2.0).ceil()).collect();
    let [balanced_a, balanced_b] =
        [a, b].map(|x| mapped(grid, x.matrix(), |i, j, entry| scaled(entry, -logs[i] - logs[j])));
    let (balanced_a, balanced_b) = (balanced_a?, balanced_b?);

    let squares = mapped(grid, z, |i, _, entry| {
        T::from_complex(scaled(entry, logs[i]).to_complex().norm_sqr().into())
    })?;
    let lengths: Vec<f64> =
        column_sums(grid, squares)?.iter().map(|sum| (sum.log2() / 2.0).round()).collect();
    let z = mapped(grid, z, |i, k, entry| scaled(entry, logs[i] - lengths[k]))?;
    let gram = Matrix::from_fn(grid, (lengths.len(), lengths.len()), |i, k| {
        if i == k { scaled(T::one(), -2.0 * lengths[k]) } else { T::zero() }
    })?;
    measure(grid, a.of(&balanced_a), Some((b.of(&balanced_b), &gram)), (all, wanted), &z)
}

/// The real parts, on every rank.
fn column_sums<T: Scalar>(grid: &mut Grid, matrix: Matrix<T>) -> Result<Vec<f64>> {
    let ones = Matrix::from_fn(grid, (matrix.size().0, 1), |_, _| T::one())?;
    let sums = Operator::adjoint(&matrix).times(grid, &ones)?.to_array(grid)?;
    Ok(sums.iter().map(|sum| sum.to_complex().re).collect())
}

/// B comes with what `Zᴴ·B·Z` should be.
fn measure<T: Scalar>(
    grid: &mut Grid,
    a: Operator<T>,
    b: Option<(Operator<T>, &Matrix<T>)>,
    (all, wanted): (&[T::Real], Range<usize>),
    z: &Matrix<T>,
) -> Result<Vec<Figure>> {
    let (n, values, log_a) = (a.size().0, &all[wanted], a.log_norm(grid)?);
    let log_values = all.iter().fold(0.0, |most: f64, &value| most.max(value.into().abs())).log2();
    let log_sum = log_a.max(log_values) + (1.0 + (-(log_a - log_values).abs()).exp2()).log2();

    let (b, gram) = b.map(|(b, gram)| (b, Operator::plain(gram))).unzip();
    let weighted: Vec<_> = b.into_iter().chain([Operator::plain(z)]).collect();
    let log_size = headroom(grid, &[&[a, Operator::plain(z)]])?;
    let x = probes(grid, values.len(), log_size)?;
    let stretched =
        mapped(grid, &x, |i, _, entry: T| T::from_complex(entry.to_complex() * values[i].into()))?;
    let (left, right) =
        (product(grid, &[a, Operator::plain(z)], x)?, product(grid, &weighted, stretched)?);
    let residual = Figure::new::<T>(
        "backward error",
        difference(grid, &left, right)?,
        (log_sum + log_size, n),
    );
    let found = [&[Operator::adjoint(z)], &weighted[..]].concat();
    Ok(vec![residual, equal(grid, "orthogonality", (&found, gram.as_slice()), (0.0, n))?])
}
