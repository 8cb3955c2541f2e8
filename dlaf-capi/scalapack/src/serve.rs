//! Deciding who does a call, and leaving its results as ScaLAPACK would.

use std::cell::Cell;
use std::ffi::c_int;
use std::iter::repeat_n;

use dlaf_capi::dlaf::{Complex, Error, Scalar, Spectrum};
use dlaf_capi::{
    Checks, Eigenproblem, Element, Failure, INFO_FAILURE, Job, Ranks, Task, Verdict, context_of,
    guarded, ranks_of_blacs,
};

use crate::arguments::Arguments;
use crate::forward::Routine;
use crate::report::Stopwatch;
use crate::{reading, settings, workspace};

/// The bit of `p?sygvx`'s `info` that says that B is not positive definite.
const B_IS_INDEFINITE: c_int = 16;

thread_local! {
    /// Whether this thread is inside a call that is [left to ScaLAPACK](Outcome::Declined).
    static IS_DECLINED: Cell<bool> = const { Cell::new(false) };
}

enum Outcome {
    Served(c_int),
    /// ScaLAPACK has refused the arguments already.
    Refused(c_int),
    Forward,
    /// It is forwarded with all the calls that ScaLAPACK makes for it, and so has ScaLAPACK's bits.
    Declined,
    /// It is forwarded too, but not counted.
    Query,
}

/// # Safety
///
/// Each argument is null, or points to what ScaLAPACK's documentation says.
pub unsafe fn enter<T: Element>(routine: &'static Routine, arguments: &Arguments) {
    // SAFETY: the caller's promise.
    unsafe {
        let stopwatch = Stopwatch::start();
        let outcome = guarded(Outcome::Served(INFO_FAILURE), || attempt::<T>(routine, arguments));
        let info = match outcome {
            Outcome::Served(info) | Outcome::Refused(info) => info,
            Outcome::Forward | Outcome::Query => routine.forward(arguments, arguments.list),
            Outcome::Declined => {
                IS_DECLINED.set(true);
                let info = routine.forward(arguments, arguments.list);
                IS_DECLINED.set(false);
                info
            }
        };
        if let Some(stopwatch) = stopwatch.filter(|_| !matches!(outcome, Outcome::Query)) {
            let (order, served) =
                (arguments.n.value().unwrap_or(0), matches!(outcome, Outcome::Served(_)));
            guarded((), || stopwatch.count(routine.name, order, served));
        }
        arguments.info.write([info]);
    }
}

/// All ranks of the grid come to the same outcome.
unsafe fn attempt<T: Element>(routine: &Routine, arguments: &Arguments) -> Outcome {
    // SAFETY: the caller's promise.
    unsafe {
        let Some(context) = arguments.desca.value().as_ref().map(context_of) else {
            return Outcome::Served(arguments.desca.place().info());
        };
        let Some(ranks) = ranks_of_blacs(context) else { return Outcome::Forward };
        let mut checks = Checks::new(ranks.calling(routine.name));
        let (job, is_query) = reading::read::<T>(routine.kind, arguments, (&mut checks, context));
        // The ranks may have different settings.
        checks.require(arguments.n.place(), job.order >= settings::least_order(routine.kind));
        match checks.verdict() {
            Verdict::Null(place) => return Outcome::Served(place.info()),
            _ if is_query => return Outcome::Query,
            Verdict::Illegal(_) => return Outcome::Forward,
            Verdict::Legal if IS_DECLINED.get() => return Outcome::Forward,
            Verdict::Legal => {}
        }
        if !arguments.work.exists() {
            return serve(job, &ranks, (routine, arguments));
        }
        let wishes = match routine.query::<T>(arguments) {
            Ok(wishes) => wishes,
            Err(info) => return Outcome::Refused(info),
        };
        if !ranks.all(workspace::suffices(arguments, &job, &ranks, &wishes)) {
            return Outcome::Forward;
        }
        if job.order > 0 {
            arguments.work.write([wishes.0]);
            arguments.rwork.write([wishes.1]);
            arguments.iwork.write([wishes.2]);
        }
        serve(job, &ranks, (routine, arguments))
    }
}

unsafe fn serve<T: Element>(
    job: Job<T>,
    ranks: &Ranks,
    (routine, arguments): (&Routine, &Arguments),
) -> Outcome {
    let (name, vectors) =
        (routine.name, matches!(job.task, Task::Eigen(Eigenproblem { z: Some(_), .. })));
    let has_spectrum = job.order > 0 && matches!(job.task, Task::Eigen(_));
    // SAFETY: the arrays have been found legal, and the outputs have the documented lengths.
    unsafe {
        match T::run(job, ranks) {
            Ok(None) if has_spectrum => Outcome::Declined,
            Ok(spectrum) => {
                write_outputs(arguments, spectrum.as_ref(), vectors.then_some(ranks));
                Outcome::Served(0)
            }
            Err(Failure::Computing(Error::NotPositiveDefinite { order }))
                if arguments.ifail.exists() =>
            {
                arguments.ifail.write([order as c_int]);
                Outcome::Served(B_IS_INDEFINITE)
            }
            Err(Failure::Computing(Error::NotPositiveDefinite { order })) => {
                Outcome::Served(order as c_int)
            }
            Err(Failure::Computing(Error::Singular { index })) if !arguments.scale.exists() => {
                Outcome::Served(index as c_int + 1)
            }
            // ScaLAPACK has no code for these, and a program may count on what it does with them.
            Err(Failure::Computing(
                Error::Singular { .. } | Error::NotFinite { .. } | Error::Overflow,
            )) => Outcome::Forward,
            Err(Failure::Computing(error)) => {
                ranks.warn(format_args!("{name} goes to ScaLAPACK: {error}"));
                Outcome::Forward
            }
            Err(Failure::Storing(error)) => {
                ranks.warn(format_args!("{name} has failed: {error}"));
                Outcome::Served(INFO_FAILURE)
            }
        }
    }
}

/// Writes those that the routine has. There are ranks if there are eigenvectors.
unsafe fn write_outputs<T: Scalar>(
    arguments: &Arguments,
    spectrum: Option<&Spectrum<T>>,
    ranks: Option<&Ranks>,
) {
    let (values, real) = (spectrum.map_or(&[][..], Spectrum::values), T::Real::from_complex);
    // SAFETY: the outputs have the documented lengths.
    unsafe {
        arguments.scale.write([real(Complex::ONE)]);
        arguments.m.write([values.len() as c_int]);
        arguments.w.write(values.iter().copied());
        if let Some(Ranks { shape: (rows, cols), .. }) = ranks {
            // All vectors have converged, and no cluster has been left unorthogonalized.
            arguments.nz.write([values.len() as c_int]);
            arguments.ifail.write(repeat_n::<c_int>(0, values.len()));
            arguments.iclustr.write(repeat_n::<c_int>(0, 2 * rows * cols));
            arguments.gap.write(repeat_n(real(-Complex::ONE), rows * cols));
        }
    }
}
