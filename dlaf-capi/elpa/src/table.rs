//! The symbols of the operations.
//!
//! Each has three for arrays on the host, such as `elpa_cholesky_d`, `elpa_cholesky_a_h_a_d` and
//! `elpa_cholesky_double`, and `elpa_cholesky_d_ptr_d` for pointers to a GPU's memory.

use std::ffi::{c_char, c_int};

use dlaf_capi::dlaf::{Complex, Scalar};
use dlaf_capi::warn;

use crate::codes::{Code, Slot, answer};
use crate::handle::{Handle, operate};
use crate::operations::{self, Product};

/// Defines an operation under its long name and its short one. `T` is its scalar type, and `R` the real one.
macro_rules! operations {
    ($types:tt; $($long:literal $short:literal $arguments:tt => $job:expr;)+) => {
        $(operations!(@types $types, $long $short $arguments, $job);)+
    };
    (@types [$($scalar:ty: $x:literal $word:literal),+], $long:literal $short:literal $arguments:tt, $job:expr) => {$(
        const _: () = {
            type T = $scalar;
            #[allow(dead_code, reason = "only some operations have eigenvalues")]
            type R = <T as Scalar>::Real;
            operations!(@host concat!("elpa_", $short, "_", $x), $long $arguments, $job);
            operations!(@host concat!("elpa_", $short, "_a_h_a_", $x), $long $arguments, $job);
            operations!(@host concat!("elpa_", $long, "_", $word), $long $arguments, $job);
            operations!(@device concat!("elpa_", $short, "_d_ptr_", $x), $long $arguments);
        };
    )+};
    (@host $symbol:expr, $long:literal ($reader:ident $(, $argument:ident: $kind:ty)+), $job:expr) => {
        const _: () = {
            #[unsafe(export_name = $symbol)]
            unsafe extern "C" fn operation(handle: Option<&Handle>, $($argument: $kind,)+ error: Slot) {
                // SAFETY: the caller keeps its side of ELPA's contract.
                answer(error, || unsafe { operate::<T>(handle, concat!("elpa_", $long), |$reader| $job) });
            }
        };
    };
    (@device $symbol:expr, $long:literal ($reader:ident $(, $argument:ident: $kind:ty)+)) => {
        #[unsafe(export_name = $symbol)]
        extern "C" fn refusal(_: Option<&Handle>, $(_: $kind,)+ error: Slot) {
            warn(concat!("elpa_", $long, " takes arrays on the host only"));
            answer(error, || Err(Code::Error));
        }
    };
}

operations! {
    [f32: "f" "float", f64: "d" "double", Complex<f32>: "fc" "float_complex", Complex<f64>: "dc" "double_complex"];
    "eigenvectors" "eigenvectors" (reader, a: *mut T, ev: *mut R, q: *mut T) => operations::eigenpairs(reader, a, ev, Some(q));
    "eigenvalues" "eigenvalues" (reader, a: *mut T, ev: *mut R) => operations::eigenpairs(reader, a, ev, None);
    "generalized_eigenvectors" "generalized_eigenvectors" (reader, a: *mut T, b: *mut T, ev: *mut R, q: *mut T, is_decomposed: c_int)
        => operations::generalized(reader, [a, b], ev, Some(q), is_decomposed);
    "generalized_eigenvalues" "generalized_eigenvalues" (reader, a: *mut T, b: *mut T, ev: *mut R, is_decomposed: c_int)
        => operations::generalized(reader, [a, b], ev, None, is_decomposed);
    "cholesky" "cholesky" (reader, a: *mut T) => operations::cholesky(reader, a);
    "invert_triangular" "invert_trm" (reader, a: *mut T) => operations::invert_triangular(reader, a);
    "hermitian_multiply" "hermitian_multiply"
        (reader, x: c_char, y: c_char, columns: c_int, a: *mut T, b: *mut T, b_rows: c_int, b_cols: c_int, c: *mut T, c_rows: c_int, c_cols: c_int)
        => operations::hermitian_multiply(reader, Product { letters: [x, y], columns, a, b: (b, [b_rows, b_cols]), c: (c, [c_rows, c_cols]) });
    "pxgemm_multiply" "pxgemm_multiply"
        (reader, x: c_char, y: c_char, columns: c_int, a: *mut T, b: *mut T, b_rows: c_int, b_cols: c_int, c: *mut T, c_rows: c_int, c_cols: c_int)
        => operations::pxgemm_multiply(reader, Product { letters: [x, y], columns, a, b: (b, [b_rows, b_cols]), c: (c, [c_rows, c_cols]) });
}

operations! {
    [f32: "f" "float", f64: "d" "double"];
    "skew_eigenvectors" "skew_eigenvectors" (reader, a: *mut T, ev: *mut R, q: *mut T) => operations::skew(reader, a, ev, Some(q));
    "skew_eigenvalues" "skew_eigenvalues" (reader, a: *mut T, ev: *mut R) => operations::skew(reader, a, ev, None);
    "solve_tridiagonal" "solve_tridiagonal" (reader, d: *mut T, e: *mut T, q: *mut T) => operations::solve_tridiagonal(reader, d, e, q);
}
