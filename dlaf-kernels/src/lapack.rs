//! The BLAS and LAPACK routines that we call, on blocks instead of pointers.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

use cblas_sys::{CBLAS_LAYOUT, CBLAS_TRANSPOSE};
use ndarray::{ArrayView2, ArrayViewMut2};
use num_complex::Complex;

use super::blas_buffers::BlasBuffer;
use super::is_column_major;

/// Unless said otherwise, blocks are column-major, and their shapes must fit the routine.
pub trait Lapack: Sized {
    /// `C := alpha·A·B + beta·C`, with A and B in either order.
    fn gemm(
        alpha: Self,
        a: ArrayView2<Self>,
        b: ArrayView2<Self>,
        beta: Self,
        c: ArrayViewMut2<Self>,
    );
    /// Factors the lower triangle of a block in either order. Returns LAPACK's `info`.
    fn potrf(a: ArrayViewMut2<Self>) -> usize;
    /// Recursive QR in one block. T has order `min(m, n)`, and `work` that many times `n` entries.
    fn geqrt(a: ArrayViewMut2<Self>, t: ArrayViewMut2<Self>, work: &mut [Self]);
}

fn int(value: usize) -> c_int {
    c_int::try_from(value).expect("a tile's side fits in 31 bits")
}

fn leading_dimension<T>(block: ArrayView2<T>) -> c_int {
    assert!(is_column_major(&block));
    let stride = if block.ncols() > 1 { block.strides()[1] } else { 0 };
    int(usize::try_from(stride).expect("tiles run forwards").max(block.nrows()).max(1))
}

/// Whether a block is the transpose of a column-major one, and that one's leading dimension.
fn storage<T>(block: ArrayView2<T>) -> (bool, c_int) {
    let transposed = !is_column_major(&block);
    (transposed, leading_dimension(if transposed { block.reversed_axes() } else { block }))
}

/// Calls a Fortran routine whose last hidden argument is the length of its one `char`.
///
/// `lapack-sys` leaves that length out, and a routine may then use its stack slot, which is ours.
macro_rules! with_char_length {
    ($routine:path, $($argument:expr),+) => {{
        let routine: unsafe extern "C" fn($(with_char_length!(@infer $argument)),+) = $routine;
        let routine: unsafe extern "C" fn($(with_char_length!(@infer $argument)),+, usize) =
            std::mem::transmute(routine);
        routine($($argument),+, 1)
    }};
    (@infer $argument:expr) => { _ };
}

/// The eigenvalues of a small tridiagonal matrix in `diagonal`, and its eigenvectors by columns.
/// If LAPACK does not converge there are none, and the diagonal is as it was.
#[allow(clippy::missing_transmute_annotations)]
pub fn stedc(diagonal: &mut [f64], off_diagonal: &[f64]) -> Option<Vec<f64>> {
    let n = diagonal.len();
    assert_eq!(off_diagonal.len() + 1, n);
    let mut values = diagonal.to_vec();
    let (mut off_diagonal, mut vectors) = ([off_diagonal, &[0.0]].concat(), vec![0.0; n * n]);
    let (mut work, mut indices) = (vec![0.0; 1 + 4 * n + n * n], vec![0; 3 + 5 * n]);
    let ([order, room, index_room], mut info) = ([n, work.len(), indices.len()].map(int), 0);
    let _buffer = BlasBuffer::borrow();
    // SAFETY: the arrays have the sizes that LAPACK's documentation asks for.
    unsafe {
        with_char_length!(
            lapack_sys::dstedc_,
            c"I".as_ptr(),
            &raw const order,
            values.as_mut_ptr(),
            off_diagonal.as_mut_ptr(),
            vectors.as_mut_ptr(),
            &raw const order,
            work.as_mut_ptr(),
            &raw const room,
            indices.as_mut_ptr(),
            &raw const index_room,
            &raw mut info
        )
    };
    (info == 0 && values.iter().chain(&vectors).all(|entry| entry.is_finite())).then(|| {
        diagonal.copy_from_slice(&values);
        vectors
    })
}

/// The descending singular values of an upper bidiagonal matrix. Its vectors are multiplied onto the first
/// columns of U and the first rows of Vᵀ, which have order n. It gives nothing if LAPACK does not converge.
#[allow(clippy::missing_transmute_annotations)]
pub(super) fn bdsqr(
    (diagonal, off_diagonal): (&mut [f64], &mut [f64]),
    n: usize,
    [u, vt]: [&mut [f64]; 2],
) -> Option<()> {
    assert!(
        diagonal.len() <= n.min(off_diagonal.len() + 1) && u.len() == n * n && vt.len() == n * n
    );
    let ([order, n, none], mut work, mut info) =
        ([diagonal.len(), n, 0].map(int), vec![0.0; 4 * n], 0);
    let _buffer = BlasBuffer::borrow();
    // SAFETY: the arrays have the sizes that LAPACK's documentation asks for, and there is no C.
    unsafe {
        with_char_length!(
            lapack_sys::dbdsqr_,
            c"U".as_ptr(),
            &raw const order,
            &raw const n,
            &raw const n,
            &raw const none,
            diagonal.as_mut_ptr(),
            off_diagonal.as_mut_ptr(),
            vt.as_mut_ptr(),
            &raw const n,
            u.as_mut_ptr(),
            &raw const n,
            std::ptr::dangling_mut::<f64>(),
            &raw const n,
            work.as_mut_ptr(),
            &raw mut info
        )
    };
    (info == 0).then_some(())
}

macro_rules! lapack {
    ($scalar:ty, |$value:ident| $pass:expr, $gemm:ident, $potrf:ident, $geqrt:ident) => {
        #[allow(clippy::missing_transmute_annotations)]
        impl Lapack for $scalar {
            fn gemm(
                alpha: Self,
                a: ArrayView2<Self>,
                b: ArrayView2<Self>,
                beta: Self,
                mut c: ArrayViewMut2<Self>,
            ) {
                assert_eq!((a.nrows(), a.ncols(), b.ncols()), (c.nrows(), b.nrows(), c.ncols()));
                let pass = |$value: &Self| $pass;
                let op = |transposed| match transposed {
                    true => CBLAS_TRANSPOSE::CblasTrans,
                    false => CBLAS_TRANSPOSE::CblasNoTrans,
                };
                let ((a_t, lda), (b_t, ldb), ldc) =
                    (storage(a), storage(b), leading_dimension(c.view()));
                let (m, n, k) = (int(c.nrows()), int(c.ncols()), int(a.ncols()));
                let (a, b, c) = (a.as_ptr().cast(), b.as_ptr().cast(), c.as_mut_ptr().cast());
                let (layout, alpha, beta) =
                    (CBLAS_LAYOUT::CblasColMajor, pass(&alpha), pass(&beta));
                let _buffer = BlasBuffer::borrow();
                // SAFETY: the sizes and leading dimensions are those of the three blocks.
                unsafe {
                    cblas_sys::$gemm(
                        layout,
                        op(a_t),
                        op(b_t),
                        m,
                        n,
                        k,
                        alpha,
                        a,
                        lda,
                        b,
                        ldb,
                        beta,
                        c,
                        ldc,
                    )
                }
            }

            fn potrf(mut a: ArrayViewMut2<Self>) -> usize {
                assert!(a.is_square());
                let (transposed, lda) = storage(a.view());
                let (uplo, n, mut info) =
                    (if transposed { b'U' } else { b'L' } as c_char, int(a.nrows()), 0);
                let (uplo, n, a) = (&raw const uplo, &raw const n, a.as_mut_ptr() as *mut Self);
                let _buffer = BlasBuffer::borrow();
                // SAFETY: the order and leading dimension are the block's.
                unsafe {
                    with_char_length!(lapack_sys::$potrf, uplo, n, a, &raw const lda, &raw mut info)
                };
                let info: c_int = info;
                usize::try_from(info).expect("the arguments are valid")
            }

            fn geqrt(mut a: ArrayViewMut2<Self>, mut t: ArrayViewMut2<Self>, work: &mut [Self]) {
                let (m, n) = a.dim();
                let order = m.min(n);
                assert!(t.dim() == (order, order) && work.len() >= order * n);
                let (lda, ldt, mut info) =
                    (leading_dimension(a.view()), leading_dimension(t.view()), 0);
                let (a, t, work) =
                    (a.as_mut_ptr().cast(), t.as_mut_ptr().cast(), work.as_mut_ptr().cast());
                let _buffer = BlasBuffer::borrow();
                // SAFETY: the sizes and leading dimensions are those of the blocks, as asserted.
                unsafe {
                    lapack_sys::$geqrt(
                        &int(m),
                        &int(n),
                        &int(order),
                        a,
                        &lda,
                        t,
                        &ldt,
                        work,
                        &mut info,
                    )
                };
                assert_eq!(info, 0, "the arguments are valid");
            }
        }
    };
}

lapack!(f32, |value| *value, cblas_sgemm, spotrf_, sgeqrt_);
lapack!(f64, |value| *value, cblas_dgemm, dpotrf_, dgeqrt_);
lapack!(Complex<f32>, |value| std::ptr::from_ref(value).cast(), cblas_cgemm, cpotrf_, cgeqrt_);
lapack!(Complex<f64>, |value| std::ptr::from_ref(value).cast(), cblas_zgemm, zpotrf_, zgeqrt_);
