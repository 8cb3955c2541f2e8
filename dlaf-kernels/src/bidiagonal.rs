//! The singular value decomposition of a small upper bidiagonal matrix.

use super::lapack::bdsqr;

/// Leaves the ascending singular values in `diagonal`, and returns the left and the right vectors by
/// columns. There are none if LAPACK does not converge.
///
/// The last row of an `open` matrix counts as zero. Its first value is then −0, and the left vector of
/// that is exactly the last unit vector.
pub fn bidiagonal_svd(
    diagonal: &mut [f64],
    off_diagonal: &[f64],
    open: bool,
) -> Option<[Vec<f64>; 2]> {
    let (n, mut above) = (diagonal.len(), off_diagonal.to_vec());
    let (rows, mut u) = (n - usize::from(open), vec![0.0; n * n]);
    u.iter_mut().step_by(n + 1).for_each(|entry| *entry = 1.0);
    let mut vt = u.clone();

    // Rotations from the right chase the entry of the last column up and out.
    let mut stray = if open { above.pop().unwrap_or(0.0) } else { 0.0 };
    for i in (0..rows).rev() {
        if stray == 0.0 {
            break;
        }
        let size = diagonal[i].abs().max(stray.abs());
        let (x, y) = (diagonal[i] / size, stray / size);
        let length = x.hypot(y);
        let (cosine, sine) = (x / length, y / length);
        diagonal[i] = length * size;
        for row in vt.chunks_exact_mut(n) {
            (row[i], row[rows]) =
                (cosine * row[i] + sine * row[rows], cosine * row[rows] - sine * row[i]);
        }
        if i > 0 {
            (stray, above[i - 1]) = (-sine * above[i - 1], cosine * above[i - 1]);
        }
    }
    bdsqr((&mut diagonal[..rows], &mut above), n, [&mut u, &mut vt])?;
    diagonal.iter_mut().for_each(|value| *value = value.abs());
    diagonal[rows..].fill(-0.0);
    diagonal.reverse();
    let v = (0..n).rev().flat_map(|j| vt.iter().skip(j).step_by(n));
    Some([u.chunks(n).rev().flatten().copied().collect(), v.copied().collect()])
}
