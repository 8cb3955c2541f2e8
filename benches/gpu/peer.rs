//! cuSOLVER and cuBLAS on whole matrices that stay on the device.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use cudarc::cublas::sys::cublasDiagType_t::CUBLAS_DIAG_NON_UNIT;
use cudarc::cublas::sys::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
use cudarc::cublas::sys::cublasSideMode_t::{CUBLAS_SIDE_LEFT, CUBLAS_SIDE_RIGHT};
use cudarc::cublas::{CudaBlas, Gemm, GemmConfig, sys as blas};
use cudarc::cusolver::sys::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER as LOWER;
use cudarc::cusolver::sys::cudaDataType::CUDA_R_64F as REAL;
use cudarc::cusolver::sys::cusolverEigMode_t::CUSOLVER_EIG_MODE_VECTOR as VECTORS;
use cudarc::cusolver::{DnHandle, sys as solver};
use cudarc::driver::{CudaContext, CudaSlice, CudaStream, DevicePtr, DevicePtrMut, DriverError};
use dlaf::ndarray::{Array2, ShapeBuilder};

use crate::{Result, Routine};

pub struct Peer {
    n: i32,
    stream: Arc<CudaStream>,
    blas: CudaBlas,
    solver: DnHandle,
    /// These four have n columns of n entries.
    a: CudaSlice<f64>,
    b: CudaSlice<f64>,
    factor: CudaSlice<f64>,
    result: CudaSlice<f64>,
    values: CudaSlice<f64>,
}

impl Peer {
    /// Uploads the inputs to device 0, and factors B. cudarc panics where a library is missing, so
    /// dlaf must have opened that device already.
    pub fn new(a: &Array2<f64>, b: &Array2<f64>) -> Result<Self> {
        let (n, stream) = (a.nrows(), CudaContext::new(0)?.new_stream()?);
        let upload = |symmetric: &Array2<f64>| {
            assert_eq!(symmetric.dim(), (n, n));
            stream.clone_htod(symmetric.as_slice_memory_order().expect("it is contiguous"))
        };
        let mut peer = Self {
            n: n.try_into()?,
            blas: CudaBlas::new(stream.clone())?,
            solver: DnHandle::new(stream.clone())?,
            a: upload(a)?,
            b: upload(b)?,
            factor: stream.alloc_zeros(n * n)?,
            result: stream.alloc_zeros(n * n)?,
            values: stream.alloc_zeros(n)?,
            stream,
        };
        peer.run(Routine::Cholesky)?;
        std::mem::swap(&mut peer.factor, &mut peer.result);
        Ok(peer)
    }

    /// The seconds that the routine's peer takes on a fresh copy of its input.
    pub fn run(&mut self, routine: Routine) -> Result<f64> {
        let input = if routine == Routine::Cholesky { &self.b } else { &self.a };
        self.stream.memcpy_dtod(input, &mut self.result)?;
        match routine {
            Routine::Eigensolver => self.syevd(),
            Routine::Generalized => self.sygvd(),
            Routine::Cholesky => self.potrf(),
            Routine::GenToStd => self.two_trsm(),
            Routine::Band => self.gemm(),
        }
    }

    /// What the last run has left.
    pub fn result(&self) -> Result<Array2<f64>> {
        let (n, entries) = (self.n as usize, self.stream.clone_dtoh(&self.result)?);
        self.stream.synchronize()?;
        Ok(Array2::from_shape_vec((n, n).f(), entries)?)
    }

    pub fn eigenvalues(&self) -> Result<Vec<f64>> {
        let values = self.stream.clone_dtoh(&self.values)?;
        Ok(self.stream.synchronize().map(|()| values)?)
    }

    /// The most that the device's free memory falls while `work` runs, looked at every millisecond.
    pub fn most_memory_during<T>(&self, work: impl FnOnce() -> T) -> Result<(T, usize)> {
        let context = self.stream.context();
        let free = || context.mem_get_info().map(|(free, _)| free);
        self.stream.synchronize()?;
        let before = free()?;
        std::thread::scope(|scope| {
            let (running, over) = channel::<()>();
            let least = scope.spawn(move || {
                let mut least = before;
                while over.recv_timeout(Duration::from_millis(1)) == Err(RecvTimeoutError::Timeout)
                {
                    least = least.min(free()?);
                }
                Ok::<_, DriverError>(least)
            });
            let result = work();
            drop(running);
            Ok((result, before - least.join().expect("it does not panic")?))
        })
    }

    /// Times a routine of cuSOLVER, which gets workspaces of so many bytes and a place for `info`.
    fn time_solver(
        &self,
        [device_bytes, host_bytes]: [usize; 2],
        routine: impl FnOnce(*mut c_void, *mut c_void, *mut i32) -> solver::cusolverStatus_t,
    ) -> Result<f64> {
        let stream = &self.stream;
        let mut on_device = stream.alloc_zeros::<u8>(device_bytes.max(1))?;
        let mut on_host = vec![0_u128; host_bytes.div_ceil(size_of::<u128>())];
        let mut info = stream.alloc_zeros::<i32>(1)?;
        let seconds = time(stream, || {
            let (work, _using_work) = on_device.device_ptr_mut(stream);
            let (info, _using_info) = info.device_ptr_mut(stream);
            Ok(routine(work as _, on_host.as_mut_ptr().cast(), info as _).result()?)
        })?;
        let info = stream.clone_dtoh(&info)?;
        stream.synchronize()?;
        match info[0] {
            0 => Ok(seconds),
            info => Err(format!("cuSOLVER gave info {info}").into()),
        }
    }

    /// All work is on the one stream, so the address needs no guard.
    fn address<T>(&self, memory: &CudaSlice<f64>) -> *mut T {
        memory.device_ptr(&self.stream).0 as _
    }

    #[rustfmt::skip]
    fn potrf(&mut self) -> Result<f64> {
        let (handle, n, a) = (self.solver.cu(), self.n.into(), self.address(&self.result));
        let [mut device_bytes, mut host_bytes] = [0; 2];
        // SAFETY: the matrix is n by n, null parameters choose the default algorithm, and the
        // workspaces have the sizes asked for.
        unsafe {
            solver::cusolverDnXpotrf_bufferSize(
                handle, null_mut(), LOWER, n, REAL, a, n, REAL, &mut device_bytes, &mut host_bytes,
            ).result()?;
            self.time_solver([device_bytes, host_bytes], |device, host, info| solver::cusolverDnXpotrf(
                handle, null_mut(), LOWER, n, REAL, a, n, REAL, device, device_bytes, host, host_bytes, info,
            ))
        }
    }

    #[rustfmt::skip]
    fn syevd(&mut self) -> Result<f64> {
        let (handle, n) = (self.solver.cu(), self.n.into());
        let (a, w) = (self.address(&self.result), self.address(&self.values));
        let [mut device_bytes, mut host_bytes] = [0; 2];
        // SAFETY: as above.
        unsafe {
            solver::cusolverDnXsyevd_bufferSize(
                handle, null_mut(), VECTORS, LOWER, n, REAL, a, n, REAL, w, REAL,
                &mut device_bytes, &mut host_bytes,
            ).result()?;
            self.time_solver([device_bytes, host_bytes], |device, host, info| solver::cusolverDnXsyevd(
                handle, null_mut(), VECTORS, LOWER, n, REAL, a, n, REAL, w, REAL,
                device, device_bytes, host, host_bytes, info,
            ))
        }
    }

    #[rustfmt::skip]
    fn sygvd(&mut self) -> Result<f64> {
        let (handle, n, copy) = (self.solver.cu(), self.n, self.stream.clone_dtod(&self.b)?);
        let [a, b, w] = [&self.result, &copy, &self.values].map(|memory| self.address(memory));
        let (problem, mut words) = (solver::cusolverEigType_t::CUSOLVER_EIG_TYPE_1, 0);
        // SAFETY: as above.
        unsafe {
            solver::cusolverDnDsygvd_bufferSize(handle, problem, VECTORS, LOWER, n, a, n, b, n, w, &mut words)
                .result()?;
            self.time_solver([8 * usize::try_from(words)?, 0], |device, _, info| solver::cusolverDnDsygvd(
                handle, problem, VECTORS, LOWER, n, a, n, b, n, w, device.cast(), words, info,
            ))
        }
    }

    /// `A := L⁻¹·A·L⁻ᵀ`, on all of A.
    fn two_trsm(&mut self) -> Result<f64> {
        let (stream, handle, n) = (&self.stream, *self.blas.handle(), self.n);
        let lower = blas::cublasFillMode_t::CUBLAS_FILL_MODE_LOWER;
        let (l, _using_l) = self.factor.device_ptr(stream);
        let (a, _using_a) = self.result.device_ptr_mut(stream);
        time(stream, || {
            for (side, op) in [(CUBLAS_SIDE_LEFT, CUBLAS_OP_N), (CUBLAS_SIDE_RIGHT, CUBLAS_OP_T)] {
                // SAFETY: both matrices are n by n, and a new handle takes α from the host.
                #[rustfmt::skip]
                let status = unsafe {
                    blas::cublasDtrsm_v2(
                        handle, side, lower, op, CUBLAS_DIAG_NON_UNIT, n, n,
                        &1.0, l as _, n, a as _, n,
                    )
                };
                status.result()?;
            }
            Ok(())
        })
    }

    fn gemm(&mut self) -> Result<f64> {
        let (n, transa, transb, alpha, beta) = (self.n, CUBLAS_OP_N, CUBLAS_OP_N, 1.0, 0.0);
        let shape =
            GemmConfig { transa, transb, m: n, n, k: n, alpha, lda: n, ldb: n, beta, ldc: n };
        // SAFETY: all three matrices are n by n.
        time(&self.stream, || unsafe {
            Ok(self.blas.gemm(shape, &self.a, &self.b, &mut self.result)?)
        })
    }
}

/// By the host's clock from an idle stream to an idle stream, as dlaf's calls are timed.
fn time(stream: &CudaStream, launch: impl FnOnce() -> Result<()>) -> Result<f64> {
    stream.synchronize()?;
    let start = Instant::now();
    let launched = launch();
    stream.synchronize()?;
    launched.map(|()| start.elapsed().as_secs_f64())
}
