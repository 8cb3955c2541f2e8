//! `libdlaf_scalapack.so`: ScaLAPACK's own symbols.
//!
//! A call that is large enough, and plainly legal on all its ranks, is served. Any other goes on to
//! ScaLAPACK with its arrays untouched, so that ScaLAPACK remains the judge of everything unusual.
#![allow(unsafe_code)]

mod arguments;
mod forward;
mod reading;
mod report;
mod serve;
mod settings;
mod workspace;

use std::ffi::c_void;

use arguments::{Arguments, Kind};
use dlaf_capi::dlaf::Complex;
use dlaf_capi::{blacs_is_wide, is_forked_child};
use forward::Routine;

/// Whether dlaf can serve any call of this process.
fn can_serve() -> bool {
    !is_forked_child() && !blacs_is_wide()
}

/// Exports routines that have the same arguments. The lengths that Fortran adds for letters are
/// left out, as they are by most callers in C.
macro_rules! routines {
    ($kind:ident: $($name:ident $scalar:ty),+; $arguments:tt) => {
        $(routines!($kind $name $scalar, $arguments);)+
    };
    ($kind:ident $name:ident $scalar:ty, ($($argument:ident)+)) => {
        #[unsafe(export_name = concat!(stringify!($name), "_"))]
        unsafe extern "C" fn $name($($argument: *mut c_void),+) {
            static ROUTINE: Routine = Routine::new(Kind::$kind, stringify!($name));
            let mut arguments = Arguments::default();
            $(arguments.$argument = arguments.push($argument);)+
            // SAFETY: the caller keeps its side of ScaLAPACK's contract.
            unsafe {
                match can_serve() {
                    true => serve::enter::<$scalar>(&ROUTINE, &arguments),
                    false => ROUTINE.pass_on(&arguments),
                }
            }
        }
    };
}

type C = Complex<f32>;
type Z = Complex<f64>;

routines!(Cholesky: pspotrf f32, pdpotrf f64, pcpotrf C, pzpotrf Z; (uplo n a ia ja desca info));
routines!(Inverse: pspotri f32, pdpotri f64, pcpotri C, pzpotri Z; (uplo n a ia ja desca info));
routines!(TriangularInverse: pstrtri f32, pdtrtri f64, pctrtri C, pztrtri Z;
    (uplo diag n a ia ja desca info));
routines!(GenToStd: pssygst f32, pdsygst f64, pchegst C, pzhegst Z;
    (ibtype uplo n a ia ja desca b ib jb descb scale info));
routines!(GenToStd: pssyngst f32, pdsyngst f64, pchengst C, pzhengst Z;
    (ibtype uplo n a ia ja desca b ib jb descb scale work lwork info));
routines!(Eigen: pssyevd f32, pdsyevd f64;
    (jobz uplo n a ia ja desca w z iz jz descz work lwork iwork liwork info));
routines!(Eigen: pcheevd C, pzheevd Z;
    (jobz uplo n a ia ja desca w z iz jz descz work lwork rwork lrwork iwork liwork info));
routines!(Eigen: pssyevr f32, pdsyevr f64;
    (jobz range uplo n a ia ja desca vl vu il iu m nz w z iz jz descz work lwork iwork liwork info));
routines!(Eigen: pcheevr C, pzheevr Z;
    (jobz range uplo n a ia ja desca vl vu il iu m nz w z iz jz descz
     work lwork rwork lrwork iwork liwork info));
routines!(Eigen: pssyevx f32, pdsyevx f64;
    (jobz range uplo n a ia ja desca vl vu il iu abstol m nz w orfac z iz jz descz
     work lwork iwork liwork ifail iclustr gap info));
routines!(Eigen: pcheevx C, pzheevx Z;
    (jobz range uplo n a ia ja desca vl vu il iu abstol m nz w orfac z iz jz descz
     work lwork rwork lrwork iwork liwork ifail iclustr gap info));
routines!(Eigen: pssygvx f32, pdsygvx f64;
    (ibtype jobz range uplo n a ia ja desca b ib jb descb vl vu il iu abstol m nz w orfac
     z iz jz descz work lwork iwork liwork ifail iclustr gap info));
routines!(Eigen: pchegvx C, pzhegvx Z;
    (ibtype jobz range uplo n a ia ja desca b ib jb descb vl vu il iu abstol m nz w orfac
     z iz jz descz work lwork rwork lrwork iwork liwork ifail iclustr gap info));
