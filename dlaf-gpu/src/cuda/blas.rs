//! cuBLAS. Sizes and strides fit an `int`, because no larger block can be allocated.

use std::sync::OnceLock;

use cudarc::cublas::sys::{
    self, cublasAtomicsMode_t, cublasDiagType_t, cublasFillMode_t, cublasMath_t, cublasOperation_t,
    cublasPointerMode_t, cublasSideMode_t, cublasStatus_t,
};
use cust::sys::CUstream;

use super::library::{Library, call};
use crate::driver::Raw;
use crate::{Error, Kind, Operand, Result, Side, Uplo};

/// The workspace that a cuBLAS or cuSOLVER handle takes on the largest devices.
pub const HANDLE_BYTES: usize = 32 << 20;

/// Calls the routine for one of the four scalars.
macro_rules! for_kind {
    ($kind:expr, [$s:ident, $d:ident, $c:ident, $z:ident] $arguments:tt) => {
        match $kind {
            Kind::F32 => call!($s $arguments),
            Kind::F64 => call!($d $arguments),
            Kind::ComplexF32 => call!($c $arguments),
            Kind::ComplexF64 => call!($z $arguments),
        }
    };
}
pub(super) use for_kind;

pub static LIBRARY: OnceLock<Library> = OnceLock::new();
pub const SYMBOLS: &[&str] = &[
    "cublasCreate_v2",
    "cublasDestroy_v2",
    "cublasSetStream_v2",
    "cublasSetPointerMode_v2",
    "cublasSetAtomicsMode",
    "cublasSetMathMode",
    "cublas?gemm_v2",
    "cublas?trsm_v2",
    "cublasSsyrkx",
    "cublasDsyrkx",
    "cublasCherkx",
    "cublasZherkx",
];

fn check(status: cublasStatus_t, doing: &str) -> Result<()> {
    match status {
        cublasStatus_t::CUBLAS_STATUS_SUCCESS => Ok(()),
        cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => Err(Error::OutOfMemory(HANDLE_BYTES)),
        _ => Err(Error::Failed(format!("CUDA's cuBLAS failed in {doing}: {status:?}"))),
    }
}

/// A real number in one precision, followed by zeros. So it reads as real and as complex.
#[repr(C, align(16))]
struct Factor([f64; 2]);

impl Factor {
    fn new(kind: Kind, value: f64) -> Self {
        Self(match kind {
            Kind::F32 | Kind::ComplexF32 => bytemuck::cast([value as f32, 0.0, 0.0, 0.0]),
            Kind::F64 | Kind::ComplexF64 => [value, 0.0],
        })
    }

    fn pointer<T>(&self) -> *const T {
        std::ptr::from_ref(self).cast()
    }
}

fn operation(kind: Kind, transposed: bool, conjugate: bool) -> cublasOperation_t {
    assert!(transposed || !conjugate, "BLAS conjugates only while it transposes");
    match transposed {
        false => cublasOperation_t::CUBLAS_OP_N,
        true if conjugate && kind.is_complex() => cublasOperation_t::CUBLAS_OP_C,
        true => cublasOperation_t::CUBLAS_OP_T,
    }
}

fn fill(triangle: Uplo) -> cublasFillMode_t {
    match triangle {
        Uplo::Lower => cublasFillMode_t::CUBLAS_FILL_MODE_LOWER,
        Uplo::Upper => cublasFillMode_t::CUBLAS_FILL_MODE_UPPER,
    }
}

/// A handle that stays on one stream. cuBLAS repeats its bits only if streams do not share one.
///
/// For each routine, the blocks must be the device's memory until the work has completed.
pub struct Blas(sys::cublasHandle_t);

#[rustfmt::skip]
impl Blas {
    pub fn new(stream: CUstream) -> Result<Self> {
        let (mut handle, doing) = (std::ptr::null_mut(), "making a handle");
        // SAFETY: the context is current, and the stream outlives the handle.
        unsafe {
            check(call!(cublasCreate_v2(&mut handle)), doing)?;
            let blas = Self(handle);
            check(call!(cublasSetStream_v2(handle, stream.cast())), doing)?;
            // So the factors are read before a call returns.
            check(call!(cublasSetPointerMode_v2(handle, cublasPointerMode_t::CUBLAS_POINTER_MODE_HOST)), doing)?;
            check(call!(cublasSetAtomicsMode(handle, cublasAtomicsMode_t::CUBLAS_ATOMICS_NOT_ALLOWED)), doing)?;
            // This allows tensor cores, but only at full precision.
            check(call!(cublasSetMathMode(handle, cublasMath_t::CUBLAS_DEFAULT_MATH)), doing)?;
            Ok(blas)
        }
    }

    pub unsafe fn gemm(
        &self, kind: Kind, (alpha, a, b): (f64, Operand<Raw>, Operand<Raw>), beta: f64, c: Raw,
    ) -> Result<()> {
        let (alpha, beta) = (Factor::new(kind, alpha), Factor::new(kind, beta));
        let [left, right] = [a, b].map(|x| operation(kind, x.transposed, x.conjugate));
        let depth = if a.transposed { a.block.rows } else { a.block.cols };
        let (a, b) = (a.block, b.block);
        // SAFETY: the caller answers for the blocks.
        check(unsafe {
            for_kind!(kind, [cublasSgemm_v2, cublasDgemm_v2, cublasCgemm_v2, cublasZgemm_v2](
                self.0, left, right, c.rows as _, c.cols as _, depth as _,
                alpha.pointer(), a.address as _, a.stride as _, b.address as _, b.stride as _,
                beta.pointer(), c.address as _, c.stride as _,
            ))
        }, "gemm")
    }

    pub unsafe fn herkx(
        &self, kind: Kind, (alpha, a, b): (f64, Raw, Raw), adjoint: bool, c: Raw, triangle: Uplo,
    ) -> Result<()> {
        let (alpha, one) = (Factor::new(kind, alpha), Factor::new(kind, 1.0));
        let depth = if adjoint { a.rows } else { a.cols };
        // SAFETY: the caller answers for the blocks.
        check(unsafe {
            for_kind!(kind, [cublasSsyrkx, cublasDsyrkx, cublasCherkx, cublasZherkx](
                self.0, fill(triangle), operation(kind, adjoint, adjoint), c.rows as _, depth as _,
                alpha.pointer(), a.address as _, a.stride as _, b.address as _, b.stride as _,
                one.pointer(), c.address as _, c.stride as _,
            ))
        }, "herkx")
    }

    pub unsafe fn trsm(
        &self, kind: Kind, side: Side, (a, triangle, unit): (Operand<Raw>, Uplo, bool), x: Raw,
    ) -> Result<()> {
        let side = match side {
            Side::Left => cublasSideMode_t::CUBLAS_SIDE_LEFT,
            Side::Right => cublasSideMode_t::CUBLAS_SIDE_RIGHT,
        };
        let diagonal = match unit {
            true => cublasDiagType_t::CUBLAS_DIAG_UNIT,
            false => cublasDiagType_t::CUBLAS_DIAG_NON_UNIT,
        };
        let (one, form) = (Factor::new(kind, 1.0), operation(kind, a.transposed, a.conjugate));
        // SAFETY: the caller answers for the blocks.
        check(unsafe {
            for_kind!(kind, [cublasStrsm_v2, cublasDtrsm_v2, cublasCtrsm_v2, cublasZtrsm_v2](
                self.0, side, fill(triangle), form, diagonal, x.rows as _, x.cols as _,
                one.pointer(), a.block.address as _, a.block.stride as _, x.address as _, x.stride as _,
            ))
        }, "trsm")
    }
}

impl Drop for Blas {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and its context is current.
        unsafe { call!(cublasDestroy_v2(self.0)) };
    }
}
