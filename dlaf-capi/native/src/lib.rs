//! `libdlaf.so`: the C interface of DLA-Future 0.10. The headers in `dlaf-capi/include` declare it.
#![allow(unsafe_code)]

mod calls;
mod communicators;
mod grids;
mod operand;

use std::ffi::{c_char, c_int};

use calls::{Call, Form, NotFinite, Part};
use dlaf_capi::dlaf::{Complex, Scalar};
use dlaf_capi::hermitian::{cholesky, inverse_from_cholesky};
use operand::{Descriptor, Operand};

/// Exports a routine in its native form, and in that which is like ScaLAPACK's. After the triangle
/// come some matrices, and for an eigensolver the values, the vectors and perhaps a range.
macro_rules! both_forms {
    (
        $scalar:ty, [$($native:literal),+], [$($like:literal),+],
        ($($matrix:ident $i:ident $j:ident $descriptor:ident),+ $(; $w:ident $z:ident)?) $(($from:ident $to:ident))?,
        |$call:ident| $body:expr
    ) => {
        const _: () = {
            #[unsafe(export_name = concat!("dlaf_", $($native),+))]
            unsafe extern "C" fn native(
                context: c_int,
                uplo: c_char,
                $($matrix: *mut $scalar, $descriptor: Descriptor,)+
                $($w: *mut <$scalar as Scalar>::Real, $z: *mut $scalar, descz: Descriptor,)?
                $($from: isize, $to: isize,)?
            ) -> c_int {
                $(let $matrix = Operand::Native($matrix, $descriptor);)+
                $(let $z = Operand::Native($z, descz);)?
                let $call = Call { routine: concat!("dlaf_", $($native),+), form: Form::Native { context, uplo } };
                // SAFETY: the caller keeps to what the header says.
                unsafe { $body }
            }

            #[unsafe(export_name = concat!("dlaf_p", $($like),+))]
            unsafe extern "C" fn like_scalapack(
                uplo: c_char,
                order: c_int,
                $($matrix: *mut $scalar, $i: c_int, $j: c_int, $descriptor: Option<&[c_int; 9]>,)+
                $($w: *mut <$scalar as Scalar>::Real, $z: *mut $scalar, iz: c_int, jz: c_int, descz: Option<&[c_int; 9]>,)?
                $($from: isize, $to: isize,)?
                info: *mut c_int,
            ) {
                $(let $matrix = Operand::LikeScalapack($matrix, $i, $j, $descriptor);)+
                $(let $z = Operand::LikeScalapack($z, iz, jz, descz);)?
                let $call = Call { routine: concat!("dlaf_p", $($like),+), form: Form::LikeScalapack { uplo, order } };
                // SAFETY: as above.
                unsafe {
                    let code = $body;
                    info.as_mut().map(|info| *info = code);
                }
            }
        };
    };
}

macro_rules! generalized {
    ($scalar:ty, $x:literal, $kind:literal, $short:literal, $suffix:literal, $factored:literal) => {
        both_forms!(
            $scalar, [$kind, "_generalized_eigensolver", $suffix, "_", $x], [$x, $short, "gvd", $suffix],
            (a ia ja desca, b ib jb descb; w z),
            |call| call.solve(a, Some((b, $factored)), (w, z), Part::All)
        );
        both_forms!(
            $scalar,
            [$kind, "_generalized_eigensolver_partial_spectrum", $suffix, "_", $x],
            [$x, $short, "gvd_partial_spectrum", $suffix],
            (a ia ja desca, b ib jb descb; w z) (from to),
            |call| call.solve(a, Some((b, $factored)), (w, z), Part::Between(from, to))
        );
    };
}

macro_rules! routines {
    ($($scalar:ty: $x:literal $kind:literal $short:literal),+) => {$(
        both_forms!(
            $scalar, ["cholesky_factorization_", $x], [$x, "potrf"], (a ia ja desca),
            |call| call.overwrite(a, cholesky, NotFinite::IsMinor)
        );
        both_forms!(
            $scalar, ["inverse_from_cholesky_factor_", $x], [$x, "potri"], (a ia ja desca),
            |call| call.overwrite(a, inverse_from_cholesky, NotFinite::IsIllegal)
        );
        both_forms!(
            $scalar, [$kind, "_eigensolver_", $x], [$x, $short, "evd"], (a ia ja desca; w z),
            |call| call.solve(a, None, (w, z), Part::All)
        );
        both_forms!(
            $scalar, [$kind, "_eigensolver_partial_spectrum_", $x], [$x, $short, "evd_partial_spectrum"],
            (a ia ja desca; w z) (from to),
            |call| call.solve(a, None, (w, z), Part::Between(from, to))
        );
        generalized!($scalar, $x, $kind, $short, "", false);
        generalized!($scalar, $x, $kind, $short, "_factorized", true);
    )+};
}

routines!(
    f32: "s" "symmetric" "sy",
    f64: "d" "symmetric" "sy",
    Complex<f32>: "c" "hermitian" "he",
    Complex<f64>: "z" "hermitian" "he"
);
