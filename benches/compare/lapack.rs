//! The peer in one process: threaded LAPACK.

use std::ffi::{CStr, c_char, c_int};
use std::time::Duration;

use dlaf::Scalar;
use dlaf_miniapps::World;
use dlaf_miniapps::peers::Peer;
use dlaf_miniapps::peers::fortran::{Workspaces, at, call, is_complex};

use crate::routine::{BAND, Formula, Routine, Size};
use crate::{Sample, time};

/// MKL if it has been put before OpenBLAS, and else that with its version and kernel.
pub fn library_name() -> String {
    // SAFETY: OpenBLAS returns a static C string, and MKL's function is not called.
    unsafe {
        match Peer::linked().function::<extern "C" fn(c_int)>("MKL_Set_Num_Threads") {
            Ok(_) => "MKL".into(),
            Err(_) => {
                let config = Peer::linked()
                    .function::<extern "C" fn() -> *const c_char>("openblas_get_config");
                CStr::from_ptr(config.expect("it is linked")()).to_string_lossy().into_owned()
            }
        }
    }
}

pub fn name(routine: Routine) -> Option<&'static str> {
    Some(match routine {
        Routine::Cholesky => "?potrf",
        Routine::GenToStd => "?sygst",
        Routine::Band => "?sytrd_sy2sb",
        Routine::Multiply => "?gemm",
        Routine::Solve => "?trsm",
        Routine::TriangularInverse => "?trtri",
        Routine::Inverse => "?potri",
        Routine::Eigensolver => "?syevd",
        Routine::Generalized => "?sygvd",
        Routine::Lu => "?getrf",
        Routine::Qr | Routine::TallQr => "?geqrf",
        Routine::Svd => "?gesdd",
        Routine::Redistribute | Routine::Tenth | Routine::Values => return None,
    })
}

pub fn run<T: Scalar>(routine: Routine, size: Size, threads: usize) -> Sample {
    Peer::linked().set_threads(threads);
    let sample = Sample::typical(|| run_once::<T>(routine, size));
    // The library's threads spin for a while after a call, which must not count against the next run.
    std::thread::sleep(Duration::from_millis(250));
    sample
}

fn run_once<T: Scalar>(routine: Routine, Size { order, columns }: Size) -> Sample {
    // A leading dimension that is a power of two would slow the peer down.
    let stride = order + 8;
    let matrix = |columns, entry: Formula| -> Vec<T> {
        (0..stride * columns)
            .map(|index| T::from_complex(entry(order, index % stride, index / stride)))
            .collect()
    };
    let (n, ld, band, mut info) = (&(order as c_int), &(stride as c_int), BAND as c_int, 0);
    let (mut a, mut b) =
        (matrix(columns, routine.a()), routine.b().map_or(Vec::new(), |b| matrix(order, b)));
    let mut c =
        vec![
            T::one();
            if matches!(routine, Routine::Multiply | Routine::Svd) { stride } else { BAND + 1 }
                * columns
        ];
    let (mut taus, mut values) =
        (vec![T::one(); order], vec![T::Real::from_complex(0.0.into()); order]);
    let [x, y, z, tau, w, status] =
        at![&mut a[..], &mut b[..], &mut c[..], &mut taus[..], &mut values[..], &mut info];
    // The pivots, and what `?gesdd` needs beside its workspace.
    let has_reals = routine == Routine::Svd && is_complex::<T>();
    let (mut integers, mut reals) = (
        vec![1 as c_int; 8 * order],
        vec![T::Real::constant(1.0); if has_reals { (5 * order + 7) * order } else { 0 }],
    );
    let [integers, reals, thin] = at![&mut integers[..], &mut reals[..], b"S"];
    let (numbers, factors) = ([band, band + 1, 1, columns as c_int], [T::one(), T::zero()]);
    let [n, ld, band, rows, first_type, k, one, zero] =
        at![n, ld, &numbers[0], &numbers[1], &numbers[2], &numbers[3], &factors[0], &factors[1]];
    let ([lower, plain, vectors], name) =
        (at![b"L", b"N", b"V"], name(routine).expect("LAPACK has it"));
    let mut arguments = match routine {
        Routine::GenToStd => vec![first_type, lower, n, x, ld, y, ld],
        Routine::Band => vec![lower, n, band, x, ld, z, rows, tau],
        Routine::Multiply => vec![plain, plain, n, k, n, one, y, ld, x, ld, zero, z, ld],
        Routine::Solve => vec![lower, lower, plain, plain, n, k, one, y, ld, x, ld],
        Routine::TriangularInverse => vec![lower, plain, n, x, ld],
        Routine::Eigensolver => vec![vectors, lower, n, x, ld, w],
        Routine::Generalized => vec![first_type, vectors, lower, n, x, ld, y, ld, w],
        Routine::Lu => vec![n, n, x, ld, integers],
        Routine::Qr | Routine::TallQr => vec![n, k, x, ld, tau],
        Routine::Svd => vec![thin, n, n, x, ld, w, y, ld, z, ld],
        _ => vec![lower, n, x, ld],
    };
    // Of the workspaces, only the eigensolvers take more than the first.
    let taken = |all: &[usize]| match routine {
        _ if routine.solves() => all.to_vec(),
        Routine::Svd => [&all[..2], &[reals][..usize::from(has_reals)], &[integers]].concat(),
        _ => all[..2].to_vec(),
    };
    // SAFETY: the arrays have the sizes that the routines' documentation asks for.
    let call = |name, arguments: &[usize]| unsafe { call::<T>(&Peer::linked(), name, arguments) };
    let seconds = {
        if routine == Routine::GenToStd {
            call("?potrf", &[lower, n, y, ld, status]).expect("it is linked");
        }
        // `?syevd` asks for too little to apply its reflectors in blocks.
        let query =
            |room: &[usize]| call(name, &[&arguments[..], &taken(room), &[status]].concat());
        let mut room =
            (matches!(routine, Routine::Band | Routine::Qr | Routine::TallQr | Routine::Svd)
                || routine.solves())
            .then(|| Workspaces::<T>::new(128 * columns + 8192, query).expect("it is linked"));
        arguments.extend(room.iter_mut().flat_map(|room| taken(&room.arguments())));
        arguments
            .extend((!matches!(routine, Routine::Multiply | Routine::Solve)).then_some(status));
        time(&World::new(true), || call(name, &arguments).expect("it is linked"))
    };
    assert_eq!(info, 0);
    match routine {
        _ if routine.solves() || routine == Routine::Svd => Sample::of(routine, seconds, values),
        Routine::Band => Sample::of(routine, seconds, c.into_iter().step_by(BAND + 1)),
        Routine::Multiply => Sample::of(routine, seconds, c.into_iter().step_by(stride + 1)),
        _ => Sample::of(routine, seconds, a.into_iter().step_by(stride + 1)),
    }
}
