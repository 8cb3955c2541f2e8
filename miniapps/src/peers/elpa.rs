//! ELPA, which is loaded at run time, so that the benchmark builds without it.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;

use dlaf::Scalar;
use dlaf::mpi::ffi;
use dlaf_miniapps::World;
use libloading::Library;

use crate::fortran::is_complex;
use crate::scalapack::Local;
use crate::time;

type Handle = *mut c_void;

pub struct Elpa(Library);

impl Elpa {
    pub fn load(path: &Path) -> Self {
        // SAFETY: this is ELPA, and that is the signature in its header.
        unsafe {
            let elpa = Self(Library::new(path).expect("ELPA can be loaded"));
            assert_eq!(
                elpa.function::<unsafe extern "C" fn(c_int) -> c_int>("elpa_init")(20260202),
                0
            );
            elpa
        }
    }

    unsafe fn function<F: Copy>(&self, name: &str) -> F {
        // SAFETY: the caller gives the signature.
        *unsafe { self.0.get::<F>(name.as_bytes()) }.expect("ELPA has it")
    }

    /// The seconds that its one-stage or two-stage solver takes, set-up excluded.
    pub fn solve<T: Scalar>(
        &self,
        world: &World,
        stages: c_int,
        (a, b): (&mut Local<T>, Option<&mut Local<T>>),
        values: &mut [T::Real],
        z: &mut Local<T>,
    ) -> f64 {
        type Set = unsafe extern "C" fn(Handle, *const c_char, c_int, &mut c_int);
        type Standard<T, R> = unsafe extern "C" fn(Handle, *mut T, *mut R, *mut T, &mut c_int);
        type Generalized<T, R> =
            unsafe extern "C" fn(Handle, *mut T, *mut T, *mut R, *mut T, c_int, &mut c_int);
        let [_, context, n, _, block, .., stride] = a.descriptor;
        let (precision, mut error) = (if size_of::<T::Real>() == 4 { "f" } else { "d" }, 0);
        let name = |job| {
            format!("elpa_{job}_a_h_a_{precision}{}", if is_complex::<T>() { "c" } else { "" })
        };
        // SAFETY: the signatures are those in ELPA's header, and the arrays are as it is told.
        unsafe {
            let handle = self
                .function::<unsafe extern "C" fn(&mut c_int) -> Handle>("elpa_allocate")(
                &mut error,
            );
            let set = |name: &CStr, value| {
                let mut error = 0;
                self.function::<Set>("elpa_set_integer")(handle, name.as_ptr(), value, &mut error);
                assert_eq!(error, 0, "{name:?}");
            };
            let (parent, cols) =
                (ffi::RSMPI_Comm_c2f(ffi::RSMPI_COMM_WORLD), a.cols.len() as c_int);
            let sizes = [
                (c"na", n),
                (c"nev", n),
                (c"local_nrows", stride),
                (c"local_ncols", cols),
                (c"nblk", block),
            ];
            let grid = [
                (c"mpi_comm_parent", parent),
                (c"process_row", a.position.0),
                (c"process_col", a.position.1),
                (c"blacs_context", context),
            ];
            sizes.into_iter().chain(grid).for_each(|(name, value)| set(name, value));
            assert_eq!(
                self.function::<unsafe extern "C" fn(Handle) -> c_int>("elpa_setup")(handle),
                0
            );
            set(c"solver", stages);
            let (a, values, z) =
                (a.entries.as_mut_ptr(), values.as_mut_ptr(), z.entries.as_mut_ptr());
            let seconds = time(world, || match b.map(|b| b.entries.as_mut_ptr()) {
                Some(b) => self
                    .function::<Generalized<T, T::Real>>(&name("generalized_eigenvectors"))(
                    handle, a, b, values, z, 0, &mut error,
                ),
                None => self.function::<Standard<T, T::Real>>(&name("eigenvectors"))(
                    handle, a, values, z, &mut error,
                ),
            });
            assert_eq!(error, 0);
            self.function::<unsafe extern "C" fn(Handle, &mut c_int)>("elpa_deallocate")(
                handle, &mut error,
            );
            seconds
        }
    }
}
