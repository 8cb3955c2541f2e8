//! All that can be checked without a GPU.

use std::process::Command;

use dlaf_block::Total;
use num_complex::Complex;

use super::kernels::{Arguments, BLOCK, Launch, NAMES};
use super::library::{self, Library};
use super::*;
use crate::conformance::{self, Framed, cases};
use crate::driver::Raw;
use crate::{Diagonals, Kind, Operand, Report, Routine};

fn message<T>(result: Result<T>) -> String {
    match result {
        Err(Error::Failed(message)) if message.contains("CUDA") => message,
        other => panic!("{:?} does not name CUDA", other.err()),
    }
}

#[test]
fn nvrtc_compiles_every_kernel_that_is_looked_up() {
    compiler::load().unwrap();
    let holds =
        |image: &[u8], text: String| image.windows(text.len()).any(|x| x == text.as_bytes());
    for capability in [80, 90] {
        let cubin = compiler::image(capability).unwrap();
        assert!(Arc::ptr_eq(&cubin, &compiler::image(capability).unwrap()), "it is compiled once");
        assert!(cubin.starts_with(b"\x7fELF"));
        assert!(NAMES.iter().all(|name| holds(&cubin, format!("\0.text.{name}\0"))));
    }
    let from_the_future = compiler::image(990).unwrap();
    assert!(NAMES.iter().all(|name| holds(&from_the_future, format!(".entry {name}("))));
    assert!(holds(&from_the_future, format!("combine_d_param_0[{}]", size_of::<Arguments>())));
    assert!(message(compiler::image(20)).contains("capability 2.0"));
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
    assert!(message(library::require("cunothing", &[])).contains("libcunothing"));
    assert!(message(library::require("nvrtc", &["nvrtc?none"])).contains("nvrtcSnone"));
}

#[test]
fn a_process_without_mpi_has_no_answer_about_it() {
    assert_eq!(crate::mpi_is_cuda_aware(), None);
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
            let (x, y) = Launch::of(Kind::ComplexF32, &op, 256).unwrap().grid;
            assert!((1..=i32::MAX as u32).contains(&x) && (1..=65_535).contains(&y));
        }
    }
}

fn plain(block: Raw) -> Operand<Raw> {
    Operand { block, transposed: false, conjugate: false }
}

/// `kernels.cu`, built for the host with `emulator.cpp`. Only one thread may use it.
struct Emulator(Library);

impl Emulator {
    fn build() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let library = folder.path().join("emulator.so");
        let status = Command::new(std::env::var("CXX").unwrap_or("c++".into()))
            .args(["-std=c++17", "-O1", "-ffp-contract=off", "-shared", "-fPIC"])
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/src/cuda/emulator.cpp"))
            .arg("-o")
            .arg(&library)
            .status();
        assert!(status.expect("a C++ compiler is installed").success());
        Self(Library::open(library.to_str().unwrap()).unwrap())
    }

    /// The blocks must be the host's memory. The grid is cut down to `most` blocks each way.
    unsafe fn run(&self, kind: Kind, op: &Routine<Raw>, most: u32) -> Report {
        #[repr(C)]
        struct Pair(u32, u32);
        type Symbol = NonNull<c_void>;
        type Emulate = unsafe extern "C" fn(Symbol, Pair, Pair, &Arguments, usize) -> bool;

        let mut words = vec![0u64; op.report_words(|block| (block.rows, block.cols))];
        if let Some(launch) = Launch::of(kind, op, words.as_mut_ptr().expose_provenance()) {
            let [emulate, kernel] =
                ["emulate", NAMES[launch.kernel]].map(|x| self.0.symbol(x).unwrap());
            let grid = Pair(launch.grid.0.min(most), launch.grid.1.min(most));
            let (block, bytes) = (Pair(BLOCK.0, BLOCK.1), size_of::<Arguments>());
            // SAFETY: this is its signature, and the caller answers for the blocks.
            assert!(unsafe {
                let emulate = std::mem::transmute::<Symbol, Emulate>(emulate);
                emulate(kernel, grid, block, &launch.arguments, bytes)
            });
        }
        Report(words)
    }
}

#[test]
fn emulated_kernels_agree_with_the_stand_in_on_any_grid() {
    let emulator = Emulator::build();
    conformance::check(&cases::entrywise(), |kind, op| {
        let mut allocations = Vec::new();
        let op = op.map(|Framed { dim, inside, bytes }, _| {
            // This gives the alignment of the largest scalar.
            let mut memory: Vec<u128> = bytemuck::pod_collect_to_vec(&bytes);
            let corner = (inside.0.start + inside.1.start * dim.0) * kind.bytes();
            let address = memory.as_mut_ptr().expose_provenance() + corner;
            allocations.push((memory, bytes.len()));
            Raw { address, rows: inside.0.len(), cols: inside.1.len(), stride: dim.0 }
        });
        let most = [1, 2, u32::MAX][fastrand::usize(..3)];
        // SAFETY: the blocks lie in `allocations`.
        let report = unsafe { emulator.run(kind, &op, most) };
        let bytes = |(memory, length): &(Vec<u128>, usize)| {
            bytemuck::cast_slice(memory)[..*length].to_vec()
        };
        (allocations.iter().map(bytes).collect(), report)
    });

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
        emulator.run(Kind::F32, &Routine::Combine { alpha, x: None, beta, y, within }, 1);
        assert_eq!(*start.cast::<f32>().add(3 * stride + 3), 3.0);
        let (x, within) = (plain(y), Diagonals::ALL);
        let sums =
            Routine::ColumnSums { x, within, real_edge: false, scale: 1.0, total: Total::Sum };
        assert_eq!(emulator.run(Kind::F32, &sums, 1).sums(), [3.0, 6.0, 9.0, 12.0]);
        libc::munmap(start, bytes);
    }
}
