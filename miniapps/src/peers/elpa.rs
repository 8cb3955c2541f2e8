//! ELPA, through its interface for C.

use std::ffi::{CStr, c_char, c_int, c_void};

use dlaf::Scalar;
use dlaf::mpi::ffi;

use super::fortran::{at, invoke, is_complex};
use super::{Done, Job, Local, Peer, time};
use crate::{Failure, Result, World};

type Handle = *mut c_void;

/// The oldest interface that has all of this. Later libraries serve it too.
const API_VERSION: c_int = 20180525;

fn succeeded(name: &str, code: c_int) -> Result<()> {
    if code == 0 {
        Ok(())
    } else {
        Err(Failure::Computation(format!("ELPA's {name} gave error {code}")))
    }
}

/// A routine for arrays on the host, whose name has changed from version to version.
fn routine<T: Scalar>(peer: &Peer, job: &str) -> Result<*mut c_void> {
    let letters = [
        if size_of::<T::Real>() == 4 { "f" } else { "d" },
        if is_complex::<T>() { "c" } else { "" },
    ]
    .concat();
    // SAFETY: it is only an address.
    let find = |form: &str| unsafe { peer.function(&format!("elpa_{job}_{form}{letters}")) };
    find("all_host_arrays_").or_else(|_| find("")).or_else(|_| find("a_h_a_"))
}

pub(super) fn run<T: Scalar>(
    (peer, world): (&Peer, &World),
    (job, stages): (&Job, c_int),
    [a, b, z]: [&mut Local<T>; 3],
) -> Result<Done<T>> {
    type Set = extern "C" fn(Handle, *const c_char, c_int, &mut c_int);
    type Init = extern "C" fn(c_int) -> c_int;
    // SAFETY: the signatures are those in ELPA's header.
    let (init, set, allocate, setup, deallocate, parent) = unsafe {
        (
            peer.function::<Init>("elpa_init")?,
            peer.function::<Set>("elpa_set_integer")?,
            peer.function::<extern "C" fn(&mut c_int) -> Handle>("elpa_allocate")?,
            peer.function::<extern "C" fn(Handle) -> c_int>("elpa_setup")?,
            peer.function::<extern "C" fn(Handle, &mut c_int)>("elpa_deallocate")?,
            ffi::RSMPI_Comm_c2f(ffi::RSMPI_COMM_WORLD),
        )
    };
    let ([_, context, n, _, block, .., stride], mut error) = (a.descriptor, 0);
    let wanted = if let Job::Eigenpairs(wanted) = job { wanted.clone() } else { 0..n as usize };
    succeeded("elpa_init", init(API_VERSION))?;
    let handle = allocate(&mut error);
    succeeded("elpa_allocate", error)?;
    let set = |(name, value): (&CStr, c_int)| {
        let mut error = 0;
        set(handle, name.as_ptr(), value, &mut error);
        succeeded(&format!("setting {name:?}"), error)
    };
    let settings = [
        (c"na", n),
        (c"nev", wanted.end as c_int),
        (c"local_nrows", stride),
        (c"local_ncols", a.cols.len() as c_int),
        (c"nblk", block),
        (c"mpi_comm_parent", parent),
        (c"process_row", a.position[0] as c_int),
        (c"process_col", a.position[1] as c_int),
        (c"blacs_context", context),
    ];
    settings.into_iter().try_for_each(set)?;
    // SAFETY: that is OpenMP's signature.
    if let Ok(threads) = unsafe { peer.function::<extern "C" fn() -> c_int>("omp_get_max_threads") }
    {
        // An ELPA without OpenMP refuses this.
        let _ = set((c"omp_threads", threads()));
    }
    succeeded("elpa_setup", setup(handle))?;
    set((c"solver", stages))?;

    let (is_generalized, has_vectors) = (!b.is_empty(), !z.is_empty());
    let mut values = vec![T::Real::constant(0.0); n as usize];
    let [a, b, w, z, status] = at![
        &mut a.entries[..],
        &mut b.entries[..],
        &mut values[..],
        &mut z.entries[..],
        &mut error
    ];
    // The 0 says that B has not been factored.
    let (name, arguments) = match (job, is_generalized, has_vectors) {
        (Job::Cholesky, ..) => ("cholesky", vec![a]),
        (Job::Eigenpairs(_), false, true) => ("eigenvectors", vec![a, w, z]),
        (Job::Eigenpairs(_), false, false) => ("eigenvalues", vec![a, w]),
        (Job::Eigenpairs(_), true, true) => ("generalized_eigenvectors", vec![a, b, w, z, 0]),
        (Job::Eigenpairs(_), true, false) => ("generalized_eigenvalues", vec![a, b, w, 0]),
        _ => return Err(Failure::Usage("ELPA has no such routine".into())),
    };
    let (address, arguments) = (
        routine::<T>(peer, name)?,
        [&[handle.expose_provenance()], &arguments[..], &[status]].concat(),
    );
    // SAFETY: the arrays are as the handle has been told.
    let seconds = time(world, || unsafe { invoke(address, &arguments) });
    deallocate(handle, &mut 0);
    succeeded(name, error).map(|()| Done {
        seconds,
        values,
        first_vector: wanted.start,
        pivots: Vec::new(),
    })
}
