//! All that can be checked without a GPU.

use std::process::Command;

use dlaf_block::Total;
use num_complex::Complex;

use super::kernels::emulator::Emulator;
use super::kernels::{Limits, Plan, Program};
use super::library::{self, Library};
use super::*;
use crate::conformance::cases::KINDS;
use crate::conformance::{self, Framed, cases};
use crate::driver::{Extras, Raw};
use crate::{Diagonals, Kind, Operand, Routine};

const LIMITS: Limits = Limits { processors: 132, shared_bytes: 223 << 10 };

fn message<T>(result: Result<T>) -> String {
    match result {
        Err(Error::Failed(message)) if message.contains("CUDA") => message,
        other => panic!("{:?} does not name CUDA", other.err()),
    }
}

#[test]
fn nvrtc_compiles_every_kernel_that_is_looked_up() {
    let open = |(cuda, _)| library::require(&format!("libnvrtc.so.{cuda}"), compiler::SYMBOLS).ok();
    compiler::LIBRARY.get_or_init(|| toolkit::RELEASES.into_iter().find_map(open).unwrap());
    let holds =
        |image: &[u8], text: String| image.windows(text.len()).any(|x| x == text.as_bytes());
    let programs =
        [Program::Entrywise, Program::Panel, Program::Chase, Program::Sweeps, Program::Stairs];
    for (program, kind) in
        programs.into_iter().flat_map(|program| KINDS.map(|kind| (program, kind)))
    {
        for capability in [80, 90] {
            let [cubin, again] =
                [(); 2].map(|()| compiler::image(capability, program, kind).unwrap());
            assert!(Arc::ptr_eq(&cubin, &again), "it is compiled once");
            assert!(cubin.starts_with(b"\x7fELF"));
            assert!(
                program.kernels().iter().all(|name| holds(&cubin, format!("\0.text.{name}\0")))
            );
        }
    }
    for program in programs {
        let [old, from_the_future] =
            [75, 990].map(|capability| compiler::image(capability, program, Kind::F32).unwrap());
        assert!(old.starts_with(b"\x7fELF"));
        assert!(
            program.kernels().iter().all(|name| holds(&from_the_future, format!(".entry {name}(")))
        );
    }
    assert!(message(compiler::target(20)).contains("capability 2.0"));
}

#[test]
fn a_program_starts_without_a_driver_and_is_told_so() {
    let program = std::env::current_exe().unwrap();
    let dynamic = Command::new("readelf").arg("-d").arg(program).output().unwrap().stdout;
    let dynamic = String::from_utf8(dynamic).unwrap();
    assert!(dynamic.contains("libc.so") && !dynamic.contains("[libcuda"), "{dynamic}");
    if Library::open("libcuda.so.1").is_err() {
        assert!(message(crate::cuda().count()).contains("no CUDA driver"));
        assert!(message(crate::cuda().open(0)).contains("no CUDA driver"));
    }
    message(crate::cuda().open(1000));
}

#[test]
fn a_missing_library_or_symbol_is_named() {
    assert!(library::require("libcunothing.so", &[]).err().unwrap().contains("libcunothing"));
    assert!(library::require("libc.so.6", &["nvrtc?none"]).err().unwrap().contains("nvrtcSnone"));
}

#[test]
fn an_mpi_that_has_no_answer_is_not_taken_for_cuda_aware() {
    assert!(!crate::mpi_is_cuda_aware());
}

#[test]
fn grids_stay_within_cudas_limits_for_the_largest_blocks() {
    let most = i32::MAX as usize;
    for (rows, cols) in [(1, most), (most, 1), (most, most), (1000, most)] {
        let y = Raw { address: 256, rows, cols, stride: rows };
        let (x, within) = (plain(y), Diagonals::ALL);
        for op in [
            Routine::Combine { alpha: Complex::ONE, x: None, beta: Complex::ONE, y, within },
            Routine::RealDiagonal { y },
            Routine::Survey { x, within, real_edge: false },
            Routine::ColumnSums { x, within, real_edge: false, scale: 1.0, total: Total::Largest },
        ] {
            let (x, y) =
                Plan::of(Kind::ComplexF32, &op, LIMITS, Extras::default()).launches[0].grid;
            assert!((1..=i32::MAX as u32).contains(&x) && (1..=65_535).contains(&y));
        }
    }
}

fn plain(block: Raw) -> Operand<Raw> {
    Operand { block, transposed: false, conjugate: false }
}

#[test]
fn emulated_kernels_agree_with_the_stand_in_in_any_order_of_their_blocks() {
    let emulator = Emulator::build();
    conformance::check(
        &[cases::entrywise(), cases::reflecting(), cases::stairs()].concat(),
        |kind, op| {
            let mut allocations = Vec::new();
            let op = op.map(|Framed { kind, dim, inside, bytes }, _| {
                // This gives the alignment of the largest scalar.
                let mut memory: Vec<u128> = bytemuck::pod_collect_to_vec(&bytes);
                let corner = (inside.0.start + inside.1.start * dim.0) * kind.bytes();
                let address = memory.as_mut_ptr().expose_provenance() + corner;
                allocations.push((memory, bytes.len()));
                Raw { address, rows: inside.0.len(), cols: inside.1.len(), stride: dim.0 }
            });
            // SAFETY: the blocks lie in `allocations`.
            let report = unsafe { emulator.run(kind, &op) };
            let bytes = |(memory, length): &(Vec<u128>, usize)| {
                bytemuck::cast_slice(memory)[..*length].to_vec()
            };
            (allocations.iter().map(bytes).collect(), report)
        },
    );

    // A panel's blocks deadlock unless all are resident, and the emulator tells.
    let (mut memory, rows) = (vec![0.0_f64; 4096], 400);
    let block = |address, rows| Raw { address, rows, cols: 1, stride: rows };
    let start = memory.as_mut_ptr().expose_provenance();
    let op = Routine::Geqrt { a: block(start, rows), t: block(start + 8 * rows, 1) };
    let extras = Extras { workspace: start + 8 * 512, ..Extras::default() };
    let [clear, factor] = &Plan::of(Kind::F64, &op, LIMITS, extras).launches[..] else { panic!() };
    for (resident, ends) in [(factor.grid.0 as usize, true), (factor.grid.0 as usize - 1, false)] {
        // SAFETY: the blocks and the workspace lie in `memory`.
        assert_eq!(unsafe { emulator.launch(clear, 1) && emulator.launch(factor, resident) }, ends);
    }

    // Entries that lie over 2^32 scalars apart, in memory of which only four pages are touched.
    let stride = i32::MAX as usize;
    let (bytes, access) = (4 * (3 * stride + 4), libc::PROT_READ | libc::PROT_WRITE);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the blocks lie in the mapping.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        let y = Raw { address: start.expose_provenance(), rows: 4, cols: 4, stride };
        let (alpha, beta, within) = (Complex::from(3.0), Complex::ZERO, Diagonals::UPPER);
        emulator.run(Kind::F32, &Routine::Combine { alpha, x: None, beta, y, within });
        assert_eq!(*start.cast::<f32>().add(3 * stride + 3), 3.0);
        let (x, within) = (plain(y), Diagonals::ALL);
        let sums =
            Routine::ColumnSums { x, within, real_edge: false, scale: 1.0, total: Total::Sum };
        assert_eq!(emulator.run(Kind::F32, &sums).sums(), [3.0, 6.0, 9.0, 12.0]);
        libc::munmap(start, bytes);
    }
}
