//! A stream, and what each operation queues on it.

use std::any::Any;
use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use cust::sys::{CUDA_MEMCPY2D, CUevent, CUmemorytype, CUstream, CUstream_flags};
use num_complex::Complex;

use super::blas::Blas;
use super::event::Marker;
use super::kernels::Plan;
use super::libcuda::{self, Explain, SMALL_BYTES};
use super::modules::Modules;
use super::solver::Solver;
use crate::driver::{Event, Extras, Raw, Stream, Way};
use crate::{Diagonals, Kind, Operand, Result, Routine, Uplo};

pub struct Queue {
    stream: CUstream,
    modules: Arc<Modules>,
    max_pitch: usize,
    blas: Option<Blas>,
    solver: Option<Solver>,
}

// SAFETY: no handle is tied to a thread, and `&mut` lets one thread at a time use them.
unsafe impl Send for Queue {}

impl Queue {
    pub fn new(high_priority: bool, modules: Arc<Modules>, max_pitch: usize) -> Result<Self> {
        let (mut stream, mut least, mut greatest) = (null_mut(), 0, 0);
        // `cust`'s `Stream::new` clears this flag.
        let flags = CUstream_flags::CU_STREAM_NON_BLOCKING as u32;
        // SAFETY: they only write these variables.
        unsafe {
            libcuda::cuCtxGetStreamPriorityRange(&mut least, &mut greatest)
                .explain("making a stream")?;
            let priority = if high_priority { greatest } else { least };
            libcuda::cuStreamCreateWithPriority(&mut stream, flags, priority)
                .explain_taking(SMALL_BYTES, "making a stream")?;
        }
        Ok(Self { stream, modules, max_pitch, blas: None, solver: None })
    }

    fn blas(&mut self) -> Result<&Blas> {
        match &mut self.blas {
            Some(blas) => Ok(blas),
            empty => Ok(empty.insert(Blas::new(self.stream)?)),
        }
    }

    fn solver(&mut self) -> Result<&Solver> {
        match &mut self.solver {
            Some(solver) => Ok(solver),
            empty => Ok(empty.insert(Solver::new(self.stream)?)),
        }
    }

    /// Launches our own kernels. Its safety is as for [`Stream::launch`].
    unsafe fn own(&self, kind: Kind, op: &Routine<Raw>, extras: Extras) -> Result<()> {
        // SAFETY: the caller answers for the memory.
        let launch = |launch| unsafe { self.modules.launch(self.stream, launch) };
        Plan::of(kind, op, self.modules.limits, extras).launches.into_iter().try_for_each(launch)
    }

    /// Its safety is as for [`Stream::launch`].
    unsafe fn potrf(
        &mut self,
        kind: Kind,
        (a, triangle): (Raw, Uplo),
        extras: Extras,
    ) -> Result<()> {
        let none = Extras::default();
        // SAFETY: each step stays in the block and the extras, for which the caller answers.
        unsafe {
            // cuSOLVER does not promise to ignore the diagonal's imaginary parts.
            self.own(kind, &Routine::RealDiagonal { y: a }, none)?;
            if triangle == Uplo::Lower {
                return self.solver()?.potrf(kind, a, extras);
            }
            // It has been measured at up to twice as slow on the upper triangle.
            let (mirror, ours) =
                (Raw { address: extras.workspace, stride: a.rows, ..a }, mirror_bytes(kind, a));
            let rest = Extras {
                workspace: mirror.address + ours,
                workspace_bytes: extras.workspace_bytes - ours,
                ..extras
            };
            self.own(kind, &adjoint(mirror, Diagonals::LOWER, a), none)?;
            self.solver()?.potrf(kind, mirror, rest)?;
            self.own(kind, &adjoint(a, Diagonals::UPPER, mirror), none)
        }
    }
}

fn mirror_bytes(kind: Kind, a: Raw) -> usize {
    (a.rows * a.rows * kind.bytes()).next_multiple_of(256)
}

/// `Y := Xᴴ`
fn adjoint(y: Raw, within: Diagonals, block: Raw) -> Routine<Raw> {
    let x = Some(Operand { block, transposed: true, conjugate: true });
    Routine::Combine { alpha: Complex::ONE, x, beta: Complex::ZERO, y, within }
}

fn handle(event: &dyn Event) -> CUevent {
    (event as &dyn Any).downcast_ref::<Marker>().expect("it is this device's").0
}

impl Stream for Queue {
    fn wait(&mut self, event: &dyn Event) -> Result<()> {
        // SAFETY: both are live.
        unsafe { libcuda::cuStreamWaitEvent(self.stream, handle(event), 0) }
            .explain("ordering two streams")
    }

    fn record(&mut self, event: &dyn Event) -> Result<()> {
        // SAFETY: both are live, and are of one context.
        unsafe { libcuda::cuEventRecord(handle(event), self.stream) }.explain("recording an event")
    }

    fn drain(&mut self) -> Result<()> {
        // SAFETY: the stream is live.
        unsafe { libcuda::cuStreamSynchronize(self.stream) }.explain("waiting for a stream")
    }

    /// This also makes the handles and loads the kernels, so that the caller can find room for them.
    fn workspace(&mut self, kind: Kind, op: &Routine<Raw>) -> Result<usize> {
        match *op {
            Routine::Gemm { .. } | Routine::Herkx { .. } | Routine::Trsm { .. } => {
                self.blas().map(|_| 0)
            }
            Routine::Potrf { a, triangle } => {
                let (a, ours) = match triangle {
                    Uplo::Lower => (a, 0),
                    Uplo::Upper => (Raw { stride: a.rows, ..a }, mirror_bytes(kind, a)),
                };
                Ok(ours + self.solver()?.potrf_size(kind, a)?.max(1) * kind.bytes())
            }
            _ => {
                let plan = Plan::of(kind, op, self.modules.limits, Extras::default());
                plan.launches
                    .iter()
                    .try_for_each(|launch| self.modules.function(launch).map(drop))?;
                Ok(plan.workspace_bytes)
            }
        }
    }

    unsafe fn launch(&mut self, kind: Kind, op: &Routine<Raw>, extras: Extras) -> Result<()> {
        // SAFETY: each step stays in the blocks and the extras, for which the caller answers.
        unsafe {
            match *op {
                Routine::Gemm { alpha, a, b, beta, c } => {
                    self.blas()?.gemm(kind, (alpha, a, b), beta, c)
                }
                Routine::Trsm { side, a, triangle, unit, x } => {
                    self.blas()?.trsm(kind, side, (a, triangle, unit), x)
                }
                Routine::Herkx { alpha, a, b, adjoint, c, triangle } => {
                    // cuBLAS assumes a real diagonal, and a product that leaves it so. Ours may
                    // start as NaN, and is Hermitian only up to rounding.
                    self.own(kind, &Routine::RealDiagonal { y: c }, extras)?;
                    self.blas()?.herkx(kind, (alpha, a, b), adjoint, c, triangle)?;
                    self.own(kind, &Routine::RealDiagonal { y: c }, extras)
                }
                Routine::Potrf { a, triangle } => self.potrf(kind, (a, triangle), extras),
                _ => self.own(kind, op, extras),
            }
        }
    }

    unsafe fn copy(&mut self, way: Way, kind: Kind, block: Raw, host: usize) -> Result<()> {
        let (width, pitch) = (block.rows * kind.bytes(), block.stride * kind.bytes());
        let (device, host) = (block.address as u64, with_exposed_provenance_mut::<u8>(host));
        let (stream, doing) = (self.stream, "a copy between host and device");
        // SAFETY: each copy stays in the block and its packed entries, for which the caller answers.
        let run = |j: usize, bytes| unsafe {
            let (device, host) = (device + (j * pitch) as u64, host.add(j * width).cast());
            match way {
                Way::Up => libcuda::cuMemcpyHtoDAsync_v2(device, host, bytes, stream),
                Way::Down => libcuda::cuMemcpyDtoHAsync_v2(host, device, bytes, stream),
            }
        };
        if width == pitch || block.cols == 1 {
            return run(0, width * block.cols).explain(doing);
        }
        if pitch > self.max_pitch {
            return (0..block.cols).try_for_each(|j| run(j, width).explain(doing));
        }
        // The type of each end chooses between its two addresses.
        let ends = [
            (CUmemorytype::CU_MEMORYTYPE_HOST, width),
            (CUmemorytype::CU_MEMORYTYPE_DEVICE, pitch),
        ];
        let [from, to] = if way == Way::Up { ends } else { [ends[1], ends[0]] };
        let copy = CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from.0,
            srcHost: host.cast(),
            srcDevice: device,
            srcArray: null_mut(),
            srcPitch: from.1,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to.0,
            dstHost: host.cast(),
            dstDevice: device,
            dstArray: null_mut(),
            dstPitch: to.1,
            WidthInBytes: width,
            Height: block.cols,
        };
        // SAFETY: as above.
        unsafe { libcuda::cuMemcpy2DAsync_v2(&copy, stream) }.explain(doing)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // The handles own memory that queued work may use, and only cuBLAS says that it waits.
        let _ = self.drain();
        (self.blas, self.solver) = (None, None);
        // SAFETY: nothing is bound to it any more.
        let _ = unsafe { libcuda::cuStreamDestroy_v2(self.stream) };
    }
}
