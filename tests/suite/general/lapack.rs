//! What LAPACK makes of a general matrix, in `Complex<f64>`.
#![allow(unsafe_code)]

use std::ffi::c_int;

use dlaf::ndarray::{ShapeBuilder, s};

use crate::support::{C64, Dense};

/// Column-major, with a column to spare after it: OpenBLAS's `zgemv` for AVX2 reads one step past the end of a row.
fn zeros((rows, cols): (usize, usize)) -> Dense {
    Dense::zeros((rows, cols + 1).f()).slice_move(s![.., ..cols])
}

/// A copy, with its rows, columns and leading dimension.
fn given(a: &Dense) -> (Dense, [c_int; 3]) {
    let mut copy = zeros(a.dim());
    copy.assign(a);
    (copy, [a.nrows(), a.ncols(), a.nrows().max(1)].map(|len| len as c_int))
}

/// OpenBLAS's own `zgetrf` needs more stack than a test's thread has.
pub fn getrf(a: &Dense) -> (Dense, Vec<usize>) {
    let ((mut a, [m, n, ld]), mut info) = (given(a), 0);
    let mut pivots = vec![0; m.min(n) as usize];
    // SAFETY: the array is column-major with these sizes, and there is room for each pivot.
    unsafe {
        lapack_sys::zgetf2_(&m, &n, a.as_mut_ptr().cast(), &ld, pivots.as_mut_ptr(), &mut info)
    };
    (a, pivots.into_iter().map(|row| row as usize - 1).collect())
}

pub fn geqrf(a: &Dense) -> (Dense, Vec<C64>) {
    let ((mut a, [m, n, ld]), mut info) = (given(a), 0);
    let (mut taus, mut work) =
        (vec![C64::ZERO; m.min(n) as usize], vec![C64::ZERO; n as usize + 1]);
    // SAFETY: as above, and the workspace has an entry for each column.
    unsafe {
        let (a, taus, work) =
            (a.as_mut_ptr().cast(), taus.as_mut_ptr().cast(), work.as_mut_ptr().cast());
        lapack_sys::zgeqrf_(&m, &n, a, &ld, taus, work, &(n + 1), &mut info);
    }
    assert_eq!(info, 0);
    (a, taus)
}

/// The solution of least norm, the singular values, and how many exceed `negligible` times the largest.
pub fn gelss(a: &Dense, b: &Dense, negligible: f64) -> (Dense, Vec<f64>, usize) {
    let ((mut a, [m, n, ld]), mut x) =
        (given(a), zeros((a.nrows().max(a.ncols()).max(1), b.ncols())));
    x.slice_mut(s![..b.nrows(), ..]).assign(b);
    let ([rows, count], mut rank, mut info) =
        ([x.nrows(), x.ncols()].map(|len| len as c_int), 0, 0);
    let room = 5 * rows + count;
    let (mut values, mut reals, mut work) = (
        vec![0.0; m.min(n) as usize],
        vec![0.0; room as usize],
        vec![C64::ZERO; 2 * room as usize],
    );
    // SAFETY: as above, and both workspaces are longer than LAPACK's documentation asks for, or is told.
    unsafe {
        let (a, x, work) = (a.as_mut_ptr().cast(), x.as_mut_ptr().cast(), work.as_mut_ptr().cast());
        let (values, reals) = (values.as_mut_ptr(), reals.as_mut_ptr());
        lapack_sys::zgelss_(
            &m,
            &n,
            &count,
            a,
            &ld,
            x,
            &rows,
            values,
            &negligible,
            &mut rank,
            work,
            &room,
            reals,
            &mut info,
        );
    }
    assert_eq!(info, 0);
    (x.slice(s![..n as usize, ..]).to_owned(), values, rank as usize)
}

pub fn singular_values(a: &Dense) -> Vec<f64> {
    gelss(a, &Dense::zeros((a.nrows(), 1)), 0.0).1
}
