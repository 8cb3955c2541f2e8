//! Random matrices that are the same on every grid and block size.

use dlaf::Complex;

/// A number in [−1, 1) that depends on its three arguments alone: the finalizer of SplitMix64.
pub(crate) fn noise(stream: u64, i: usize, j: usize) -> f64 {
    let mut bits = ((i as u64) << 32 | j as u64)
        .wrapping_add((stream + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((bits ^ bits >> 31) as i64 >> 11) as f64 / (1_u64 << 52) as f64
}

fn hermitian_noise(stream: u64, i: usize, j: usize) -> Complex<f64> {
    let (row, col) = (i.max(j), i.min(j));
    Complex::new(noise(stream, row, col), noise(stream + 1, row, col) * i.cmp(&j) as i8 as f64)
}

/// A Hermitian matrix with entries of size 1.
pub fn random_hermitian(_order: usize, i: usize, j: usize) -> Complex<f64> {
    hermitian_noise(0, i, j)
}

/// Another, shifted to be positive definite: its eigenvalues lie within 1.7·√n of the shift. A
/// diagonally dominant matrix would hardly need its updates, and so would hide wrong ones.
pub fn random_positive_definite(order: usize, i: usize, j: usize) -> Complex<f64> {
    hermitian_noise(2, i, j) + if i == j { 2.0 + 3.0 * (order as f64).sqrt() } else { 0.0 }
}

/// A matrix of any shape, with entries of size 1.
pub fn random_general(_order: usize, i: usize, j: usize) -> Complex<f64> {
    Complex::new(noise(6, i, j), noise(7, i, j))
}

/// Either triangle of this is well conditioned, with its own real diagonal or with ones.
pub fn random_triangular(order: usize, i: usize, j: usize) -> Complex<f64> {
    let entry = hermitian_noise(8, i, j);
    if i == j { 1.5 + entry / 2.0 } else { entry / (order as f64).sqrt() }
}
