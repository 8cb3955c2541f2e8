//! Every routine that is served, with its arguments.
//!
//! An entry names the function that reads them, and the sizes of which the least is a call's order. Each
//! routine has its scalar type, and the order from which it is served by default. docs/performance.md
//! says how those are measured.

use std::ffi::c_void;

use dlaf_capi::dlaf::Complex;

use crate::arguments::Arguments;
use crate::forward::Routine;
use crate::routines::{definite, general, products, spectra};
use crate::{redistribution, serve};

type C = Complex<f32>;
type Z = Complex<f64>;

const NEVER: usize = usize::MAX;

/// The lengths that Fortran adds for letters are left out, as they are by most callers in C.
macro_rules! routines {
    ($($attempt:path, $sizes:tt: $($name:ident $scalar:ty = $least:expr),+; $arguments:tt)+) => {
        $($(routines!(@one $attempt, $sizes $name $scalar, $least, $arguments);)+)+
    };
    (@one $read:path, [$($size:ident)+] $name:ident $scalar:ty, $least:expr, ($($argument:ident $([$($more:ident)+])?)+)) => {
        #[unsafe(export_name = concat!(stringify!($name), "_"))]
        unsafe extern "C" fn $name($($argument: *mut c_void $($(, $more: *mut c_void)+)?),+) {
            static ROUTINE: Routine = Routine::new(stringify!($name), concat!(stringify!($name), "_"), $least);
            let mut arguments = Arguments::default();
            $(arguments.$argument = arguments.push($argument); $($(arguments.push($more);)+)?)+
            // SAFETY: the caller keeps its side of ScaLAPACK's contract.
            unsafe { serve::enter::<$scalar>(&ROUTINE, &arguments, &[$(arguments.$size),+], $read) }
        }
    };
}

routines! {
    products::gemm, [m n k]: psgemm f32 = 3000, pdgemm f64 = 2200, pcgemm C = 2200, pzgemm Z = 1500;
        (trans transb m n k alpha a[ia ja desca] b[ib jb descb] beta c[ic jc descc])
    products::hemm, [m n]: pssymm f32 = 2200, pdsymm f64 = 1500, pchemm C = 2200, pzhemm Z = 1000;
        (side uplo m n alpha a[ia ja desca] b[ib jb descb] beta c[ic jc descc])
    products::symm, [m n]: pcsymm C = 2200, pzsymm Z = 1500;
        (side uplo m n alpha a[ia ja desca] b[ib jb descb] beta c[ic jc descc])
    products::herk, [n k]: pssyrk f32 = 3000, pdsyrk f64 = 2200, pcherk C = 2200, pzherk Z = 1500;
        (uplo trans n k alpha a[ia ja desca] beta c[ic jc descc])
    products::syrk, [n k]: pcsyrk C = NEVER, pzsyrk Z = NEVER;
        (uplo trans n k alpha a[ia ja desca] beta c[ic jc descc])
    products::trsm, [m n]: pstrsm f32 = 2200, pdtrsm f64 = 2200, pctrsm C = 2200, pztrsm Z = 1500;
        (side uplo trans diag m n alpha a[ia ja desca] b[ib jb descb])
    products::trmm, [m n]: pstrmm f32 = 4200, pdtrmm f64 = 3000, pctrmm C = NEVER, pztrmm Z = 2200;
        (side uplo trans diag m n alpha a[ia ja desca] b[ib jb descb])
    products::tranu, [m n]: pstran f32 = NEVER, pdtran f64 = NEVER, pctranu C = NEVER, pztranu Z = NEVER;
        (m n alpha a[ia ja desca] beta c[ic jc descc])
    products::tranc, [m n]: pctranc C = NEVER, pztranc Z = NEVER;
        (m n alpha a[ia ja desca] beta c[ic jc descc])
    products::geadd, [m n]: psgeadd f32 = NEVER, pdgeadd f64 = NEVER, pcgeadd C = NEVER, pzgeadd Z = NEVER;
        (trans m n alpha a[ia ja desca] beta c[ic jc descc])

    definite::potrf, [n]: pspotrf f32 = 4200, pdpotrf f64 = 4000, pcpotrf C = 4000, pzpotrf Z = 1500;
        (uplo n a[ia ja desca] info)
    definite::potrs, [n nrhs]: pspotrs f32 = 1000, pdpotrs f64 = 1000, pcpotrs C = 1000, pzpotrs Z = 1000;
        (uplo n nrhs a[ia ja desca] b[ib jb descb] info)
    definite::posv, [n]: psposv f32 = 4200, pdposv f64 = 4000, pcposv C = 4000, pzposv Z = 1500;
        (uplo n nrhs a[ia ja desca] b[ib jb descb] info)
    definite::potri, [n]: pspotri f32 = 2200, pdpotri f64 = 2200, pcpotri C = 1500, pzpotri Z = 1500;
        (uplo n a[ia ja desca] info)
    definite::trtri, [n]: pstrtri f32 = 2200, pdtrtri f64 = 3000, pctrtri C = 2200, pztrtri Z = 2200;
        (uplo diag n a[ia ja desca] info)
    definite::hegst, [n]: pssygst f32 = 1500, pdsygst f64 = 2200, pchegst C = 1500, pzhegst Z = 1500;
        (ibtype uplo n a[ia ja desca] b[ib jb descb] scale info)
    definite::hegst, [n]: pssyngst f32 = 1500, pdsyngst f64 = 2200, pchengst C = 1500, pzhengst Z = 1500;
        (ibtype uplo n a[ia ja desca] b[ib jb descb] scale work lwork info)

    general::getrf, [m n]: psgetrf f32 = 6000, pdgetrf f64 = 3000, pcgetrf C = NEVER, pzgetrf Z = 2200;
        (m n a[ia ja desca] ipiv info)
    general::getrs, [n nrhs]: psgetrs f32 = 2200, pdgetrs f64 = 1500, pcgetrs C = 1500, pzgetrs Z = 1500;
        (trans n nrhs a[ia ja desca] ipiv b[ib jb descb] info)
    general::gesv, [n]: psgesv f32 = 6000, pdgesv f64 = 3000, pcgesv C = 6000, pzgesv Z = 2200;
        (n nrhs a[ia ja desca] ipiv b[ib jb descb] info)
    general::getri, [n]: psgetri f32 = 1500, pdgetri f64 = 1500, pcgetri C = 1500, pzgetri Z = 1000;
        (n a[ia ja desca] ipiv work lwork iwork liwork info)
    general::geqrf, [m n]: psgeqrf f32 = 2200, pdgeqrf f64 = 3000, pcgeqrf C = NEVER, pzgeqrf Z = 1500;
        (m n a[ia ja desca] tau work lwork info)
    general::gels, [m n]: psgels f32 = 2200, pdgels f64 = 2200, pcgels C = NEVER, pzgels Z = 1000;
        (trans m n nrhs a[ia ja desca] b[ib jb descb] work lwork info)

    spectra::eigensolver, [n]: pssyev f32 = 300, pdsyev f64 = 300;
        (jobz uplo n a[ia ja desca] w z[iz jz descz] work lwork info)
    spectra::eigensolver, [n]: pcheev C = 300, pzheev Z = 300;
        (jobz uplo n a[ia ja desca] w z[iz jz descz] work lwork rwork lrwork info)
    spectra::eigensolver, [n]: pssyevd f32 = 2000, pdsyevd f64 = 2000;
        (jobz uplo n a[ia ja desca] w z[iz jz descz] work lwork iwork liwork info)
    spectra::eigensolver, [n]: pcheevd C = 3000, pzheevd Z = 2000;
        (jobz uplo n a[ia ja desca] w z[iz jz descz] work lwork rwork lrwork iwork liwork info)
    spectra::eigensolver, [n]: pssyevr f32 = 3000, pdsyevr f64 = 3000;
        (jobz range uplo n a[ia ja desca] vl vu il iu m nz w z[iz jz descz] work lwork iwork liwork info)
    spectra::eigensolver, [n]: pcheevr C = 3000, pzheevr Z = 3000;
        (jobz range uplo n a[ia ja desca] vl vu il iu m nz w z[iz jz descz]
         work lwork rwork lrwork iwork liwork info)
    spectra::eigensolver, [n]: pssyevx f32 = 3000, pdsyevx f64 = 3000;
        (jobz range uplo n a[ia ja desca] vl vu il iu abstol m nz w orfac z[iz jz descz]
         work lwork iwork liwork ifail iclustr gap info)
    spectra::eigensolver, [n]: pcheevx C = 3000, pzheevx Z = 3000;
        (jobz range uplo n a[ia ja desca] vl vu il iu abstol m nz w orfac z[iz jz descz]
         work lwork rwork lrwork iwork liwork ifail iclustr gap info)
    spectra::eigensolver, [n]: pssygvx f32 = 3000, pdsygvx f64 = 3000;
        (ibtype jobz range uplo n a[ia ja desca] b[ib jb descb] vl vu il iu abstol m nz w orfac
         z[iz jz descz] work lwork iwork liwork ifail iclustr gap info)
    spectra::eigensolver, [n]: pchegvx C = 3000, pzhegvx Z = 3000;
        (ibtype jobz range uplo n a[ia ja desca] b[ib jb descb] vl vu il iu abstol m nz w orfac
         z[iz jz descz] work lwork rwork lrwork iwork liwork ifail iclustr gap info)
    spectra::gesvd, [m n]: psgesvd f32 = 1500, pdgesvd f64 = 1000;
        (jobu jobvt m n a[ia ja desca] s u[iu ju descu] vt[ivt jvt descvt] work lwork info)
    spectra::gesvd, [m n]: pcgesvd C = 1500, pzgesvd Z = 600;
        (jobu jobvt m n a[ia ja desca] s u[iu ju descu] vt[ivt jvt descvt] work lwork rwork info)
}

/// `p?gemr2d` has a form for C too, which takes its integers by value. They are passed on in full width.
macro_rules! redistributions {
    ($($name:ident $scalar:ty = $least:expr),+) => {$(
        const _: () = {
            #[unsafe(export_name = concat!(stringify!($name), "_"))]
            unsafe extern "C" fn for_fortran(m: Raw, n: Raw, a: Raw, ia: Raw, ja: Raw, desca: Raw, b: Raw, ib: Raw, jb: Raw, descb: Raw, context: Raw) {
                static ROUTINE: Routine = Routine::new(stringify!($name), concat!(stringify!($name), "_"), $least);
                // SAFETY: the caller keeps its side of ScaLAPACK's contract.
                unsafe { redistribution::enter::<$scalar>(&ROUTINE, [m, n, a, ia, ja, desca, b, ib, jb, descb, context], redistribution::pointed_to) }
            }

            #[unsafe(export_name = concat!("C", stringify!($name)))]
            unsafe extern "C" fn for_c(m: Raw, n: Raw, a: Raw, ia: Raw, ja: Raw, desca: Raw, b: Raw, ib: Raw, jb: Raw, descb: Raw, context: Raw) {
                static ROUTINE: Routine = Routine::new(stringify!($name), concat!("C", stringify!($name)), $least);
                // SAFETY: as above.
                unsafe { redistribution::enter::<$scalar>(&ROUTINE, [m, n, a, ia, ja, desca, b, ib, jb, descb, context], redistribution::by_value) }
            }
        };
    )+};
}

type Raw = *mut c_void;

redistributions!(psgemr2d f32 = 400, pdgemr2d f64 = 400, pcgemr2d C = 400, pzgemr2d Z = 400);
