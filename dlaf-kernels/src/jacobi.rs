//! The eigenpairs of a small tridiagonal matrix by Jacobi's rotations.
//!
//! It is slower than LAPACK's methods. But it converges on every matrix, and it neglects an entry
//! only beside the two diagonal entries that it couples, so small eigenvalues keep their digits.

/// Convergence is quadratic, and takes about ten.
const MOST_SWEEPS: usize = 100;

/// Leaves the ascending eigenvalues in `diagonal`, and returns the eigenvectors by columns. There
/// are none if an entry is not a number.
pub fn jacobi(diagonal: &mut [f64], off_diagonal: &[f64]) -> Option<Vec<f64>> {
    let n = diagonal.len();
    // Both triangles of A, without its diagonal.
    let (mut a, mut vectors) = (vec![0.0; n * n], vec![0.0; n * n]);
    for (k, &entry) in off_diagonal.iter().enumerate() {
        (a[k * n + k + 1], a[(k + 1) * n + k]) = (entry, entry);
    }
    vectors.iter_mut().step_by(n + 1).for_each(|entry| *entry = 1.0);

    let mut sweep_is_idle = || {
        let mut idle = true;
        for (p, q) in (0..n).flat_map(|p| (p + 1..n).map(move |q| (p, q))) {
            let (entry, size) = (a[p * n + q], diagonal[p].abs().sqrt() * diagonal[q].abs().sqrt());
            if entry.abs() <= size * (f64::EPSILON / 2.0) {
                continue;
            }
            idle = false;
            let half_gap = (diagonal[q] - diagonal[p]) / 2.0;
            let tangent = entry / (half_gap + half_gap.hypot(entry).copysign(half_gap));
            diagonal[p] -= tangent * entry;
            diagonal[q] += tangent * entry;
            (a[p * n + q], a[q * n + p]) = (0.0, 0.0);
            rotate(&mut vectors, n, (p, q), tangent);
            rotate(&mut a, n, (p, q), tangent);
            (0..n).for_each(|k| (a[k * n + p], a[k * n + q]) = (a[p * n + k], a[q * n + k]));
        }
        idle
    };
    (0..MOST_SWEEPS).find(|_| sweep_is_idle())?;

    let mut pairs: Vec<_> = diagonal.iter().copied().zip(vectors.chunks(n)).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    diagonal.iter_mut().zip(&pairs).for_each(|(value, pair)| *value = pair.0);
    Some(pairs.into_iter().flat_map(|pair| pair.1).copied().collect())
}

/// Rotates two columns of `n` entries. Adding only what changes keeps small angles orthogonal.
fn rotate(columns: &mut [f64], n: usize, (p, q): (usize, usize), tangent: f64) {
    let secant = (1.0 + tangent * tangent).sqrt();
    let (sine, half_tangent) = (tangent / secant, tangent / (1.0 + secant));
    let (left, right) = columns.split_at_mut(q * n);
    for (x, y) in left[p * n..][..n].iter_mut().zip(right) {
        (*x, *y) = (*x - sine * (*y + half_tangent * *x), *y + sine * (*x - half_tangent * *y));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_has_its_known_modes_and_nan_does_not_converge() {
        let (n, mut values) = (128, [2.0; 128]);
        let vectors = jacobi(&mut values, &[-1.0; 127]).unwrap();
        for (k, (value, vector)) in values.iter().zip(vectors.chunks(n)).enumerate() {
            let angle = (k + 1) as f64 * std::f64::consts::PI / 129.0;
            assert!((value - (2.0 - 2.0 * angle.cos())).abs() <= 128.0 * f64::EPSILON);
            let exact = (1..=128).map(|i| (f64::from(i) * angle).sin() / 64.5_f64.sqrt());
            let cosine: f64 = exact.zip(vector).map(|(exact, found)| exact * found).sum();
            assert!((cosine.abs() - 1.0).abs() <= 128.0 * f64::EPSILON);
        }
        assert!(jacobi(&mut [1.0, f64::NAN], &[1.0]).is_none());
    }
}
