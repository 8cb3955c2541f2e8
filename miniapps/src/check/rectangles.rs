//! The checks of the routines for matrices of any shape. Their n is the longer side.

use dlaf::{Grid, Matrix, Scalar};

use super::{Figure, Operator, difference, equal, headroom, mapped, probes, product};
use crate::Result;

fn longer_side<T>(a: &Matrix<T>) -> usize {
    a.size().0.max(a.size().1)
}

/// `‖A − F₁·F₂‖ / ‖A‖`
fn factored<T: Scalar>(grid: &mut Grid, a: &Matrix<T>, factors: [&Matrix<T>; 2]) -> Result<Figure> {
    let scale = (Operator::plain(a).log_norm(grid)?, longer_side(a));
    equal(grid, "backward error", (&factors.map(Operator::plain), &[Operator::plain(a)]), scale)
}

/// `‖Qᴴ·Q − I‖`, or `‖Q·Qᴴ − I‖` for a wide Q.
fn orthonormal<T: Scalar>(grid: &mut Grid, q: &Matrix<T>, n: usize) -> Result<Figure> {
    let (plain, adjoint) = (Operator::plain(q), Operator::adjoint(q));
    let gram = if q.size().0 < q.size().1 { [plain, adjoint] } else { [adjoint, plain] };
    equal(grid, "orthogonality", (&gram, &[]), (0.0, n))
}

/// `‖P·A − L·U‖ / max(‖A‖, ‖U‖)`
pub fn lu<T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<T>,
    both: &Matrix<T>,
    pivots: &[usize],
) -> Result<Vec<Figure>> {
    let order = a.size().0.min(a.size().1);
    let l = mapped(
        grid,
        both,
        |i, j, entry| if i > j { entry } else { T::constant(u8::from(i == j)) },
    )?;
    let u = mapped(grid, both, |i, j, entry| if i > j { T::zero() } else { entry })?;
    let (l, u) = (l.part(.., ..order)?, u.part(..order, ..)?);
    let (factors, a) = ([Operator::plain(&l), Operator::plain(&u)], Operator::plain(a));
    let log_scale = a.log_norm(grid)?.max(factors[1].log_norm(grid)?);
    let log_size = headroom(grid, &[&factors, &[a]])?;
    let x = probes(grid, a.size().1, log_size)?;
    let mut swapped = a.times(grid, &x)?.to_array(grid)?;
    for (i, &row) in pivots.iter().enumerate() {
        (0..swapped.ncols()).for_each(|k| swapped.swap((i, k), (row, k)));
    }
    let (found, expected) =
        (product(grid, &factors, x)?, Matrix::from_array(grid, swapped.view())?);
    let scale = (log_scale + log_size, longer_side(both));
    Ok(vec![Figure::new::<T>("backward error", difference(grid, &found, expected)?, scale)])
}

pub fn qr<T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<T>,
    [q, r]: [&Matrix<T>; 2],
) -> Result<Vec<Figure>> {
    Ok(vec![factored(grid, a, [q, r])?, orthonormal(grid, q, longer_side(a))?])
}

/// The values must also descend, and none may be negative.
pub fn svd<T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<T>,
    values: &[T::Real],
    [u, vh]: [&Matrix<T>; 2],
) -> Result<Vec<Figure>> {
    let values: Vec<f64> = values.iter().map(|&value| value.into()).collect();
    let weighted = mapped(grid, vh, |i, _, entry| entry * T::constant(values[i]))?;
    let [left, right] = [u, vh].map(|vectors| orthonormal(grid, vectors, longer_side(a)));
    let (left, right) = (left?, right?);
    let worse = if left.value >= right.value || left.value.is_nan() { left } else { right };
    let mut figures = vec![factored(grid, a, [u, &weighted])?, worse];
    figures.extend(
        (!values.iter().chain(&[0.0]).is_sorted_by(|a, b| a >= b)).then(|| Figure::exact(true)),
    );
    Ok(figures)
}

/// H must also be Hermitian, with no negative entry on its diagonal.
pub fn polar<T: Scalar>(
    grid: &mut Grid,
    a: &Matrix<T>,
    [u, h]: [&Matrix<T>; 2],
) -> Result<Vec<Figure>> {
    let mut figures = vec![factored(grid, a, [u, h])?, orthonormal(grid, u, longer_side(a))?];
    let scale = (Operator::plain(h).log_norm(grid)?, longer_side(a));
    let asymmetry =
        equal(grid, "asymmetry", (&[Operator::plain(h)], &[Operator::adjoint(h)]), scale)?;
    figures.extend(Some(asymmetry).filter(|figure| !figure.passes()));
    let is_negative =
        dlaf::diagonal(grid, h).wait()?.iter().any(|entry| entry.to_complex().re < 0.0);
    figures.extend(is_negative.then(|| Figure::exact(true)));
    Ok(figures)
}

/// `‖Aᴴ·(A·X − B)‖ / (‖A‖·max(‖A‖·‖X‖, ‖B‖))`
pub fn least_squares<T: Scalar>(
    grid: &mut Grid,
    [a, b, x]: [&Matrix<T>; 3],
) -> Result<Vec<Figure>> {
    let [log_a, log_b, log_x] = [a, b, x].map(|matrix| Operator::plain(matrix).log_norm(grid));
    let log_a = log_a?;
    // With a norm of 1, the further factor takes nothing out of range.
    let unit = mapped(grid, a, |_, _, entry| super::scaled(entry, -log_a.round()))?;
    let (adjoint, scale) =
        (Operator::adjoint(&unit), ((log_a + log_x?).max(log_b?), longer_side(a)));
    let [a, b, x] = [a, b, x].map(Operator::plain);
    Ok(vec![equal(grid, "backward error", (&[adjoint, a, x], &[adjoint, b]), scale)?])
}
