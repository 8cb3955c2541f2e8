//! Deciding who does a call, and giving its `info` as ScaLAPACK would.

use std::cell::Cell;
use std::ffi::c_int;

use dlaf_capi::dlaf::{Error, Scalar};
use dlaf_capi::{
    Checks, Failure, INFO_FAILURE, Job, Placement, Ranks, Report, Verdict, blacs_is_wide, guarded,
    is_forked_child, ranks_of_blacs, warn,
};

use crate::arguments::{Argument, Arguments};
use crate::forward::Routine;
use crate::reader::Reader;
use crate::settings::Settled;
use crate::workspace;

/// The bit of `p?sygvx`'s `info` that says that B is not positive definite.
const B_IS_INDEFINITE: c_int = 16;

static REPORT: Report = Report::new("DLAF_SCALAPACK_REPORT", |routine, [served, forwarded]| {
    warn(format_args!("{routine} served {} forwarded {}", served.count, forwarded.count));
    warn(format_args!("{routine} took {served} in dlaf and {forwarded} in ScaLAPACK"));
});

thread_local! {
    /// That of the call that ScaLAPACK is doing on this thread, if there is one.
    static OUTER: Cell<Option<Outcome>> = const { Cell::new(None) };
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Served(c_int),
    Forward,
    /// It is forwarded with all the calls that ScaLAPACK makes for it, and so has ScaLAPACK's bits.
    Declined,
    /// It asks for no work. It is forwarded too, but not counted.
    Query,
}

/// Whether dlaf can serve any call of this process.
pub fn can_serve() -> bool {
    !is_forked_child() && !blacs_is_wide()
}

/// The ranks of a call, unless each can tell by itself that it is forwarded.
pub fn ranks_that_may_serve(routine: &Routine, context: c_int, order: usize) -> Option<Ranks> {
    let ranks = ranks_of_blacs(context)?.calling(routine.name);
    let settled = match OUTER.get() {
        None => Settled::of(&ranks),
        Some(Outcome::Declined) => return None,
        // A grid that ScaLAPACK has made for one call is not worth a message.
        Some(_) => Settled::known(&ranks)?,
    };
    (order >= settled.least_order(routine.least_order)).then_some(ranks)
}

/// Makes an `attempt`, in which all ranks of the grid come to the same outcome, and `forward`s the call if that
/// says so. Returns `info`.
pub fn decide(
    routine: &Routine,
    order: usize,
    attempt: impl FnOnce() -> Outcome,
    forward: impl FnOnce() -> c_int,
) -> c_int {
    let stopwatch = REPORT.start();
    let outcome = guarded(Outcome::Served(INFO_FAILURE), attempt);
    let info = match outcome {
        Outcome::Served(info) => info,
        Outcome::Forward | Outcome::Declined | Outcome::Query => {
            let outer = OUTER.get();
            OUTER.set(outer.filter(|outer| matches!(outer, Outcome::Declined)).or(Some(outcome)));
            let info = forward();
            OUTER.set(outer);
            info
        }
    };
    if let Some(stopwatch) = stopwatch.filter(|_| !matches!(outcome, Outcome::Query)) {
        guarded((), || stopwatch.count(routine.name, order, matches!(outcome, Outcome::Served(_))));
    }
    info
}

/// The least of the `sizes` is the call's order.
///
/// # Safety
///
/// Each argument is null, or points to what ScaLAPACK's documentation says.
pub unsafe fn enter<T: Scalar>(
    routine: &Routine,
    arguments: &Arguments,
    sizes: &[Argument],
    read: fn(&mut Reader) -> Job<T>,
) {
    // SAFETY: the caller's promise.
    unsafe {
        let info = if can_serve() {
            let least = sizes.iter().filter_map(|size| size.value::<c_int>()).min();
            let order = least.map_or(0, |order| order.try_into().unwrap_or(0));
            decide(
                routine,
                order,
                || attempt(routine, arguments, order, read),
                || routine.forward(arguments, arguments.list),
            )
        } else if routine.pass_on(arguments.context(), arguments.list) {
            return;
        } else {
            INFO_FAILURE
        };
        arguments.info.write([info]);
        if arguments.is_pblas() && info != 0 {
            routine.abort();
        }
    }
}

unsafe fn attempt<T: Scalar>(
    routine: &Routine,
    arguments: &Arguments,
    order: usize,
    read: fn(&mut Reader) -> Job<T>,
) -> Outcome {
    let null = |place: dlaf_capi::Place| {
        if arguments.is_pblas() { Outcome::Forward } else { Outcome::Served(place.info()) }
    };
    // SAFETY: the caller's promise.
    unsafe {
        let Some(context) = arguments.context() else {
            return null(arguments.descriptor().place());
        };
        let Some(ranks) = ranks_that_may_serve(routine, context, order) else {
            let is_query =
                arguments.workspaces().iter().any(|(_, length)| length.value() == Some(-1));
            return if is_query { Outcome::Query } else { Outcome::Forward };
        };
        let mut reader = Reader::new(arguments, Checks::new(ranks), context);
        let job = read(&mut reader);
        let Reader { mut checks, is_query, least_workspace, .. } = reader;
        if order > 0 || is_query || arguments.range.exists() {
            arguments.workspaces().iter().for_each(|(work, _)| work.require(&mut checks));
        }
        match checks.verdict() {
            Verdict::Null(place) => return null(place),
            _ if is_query => return Outcome::Query,
            Verdict::Illegal(_) => return Outcome::Forward,
            Verdict::Legal => {}
        }
        if arguments.work.exists() {
            let wishes = routine.query::<T>(arguments);
            let met =
                wishes.filter(|wishes| workspace::suffices(arguments, least_workspace, wishes));
            let (true, Some(wishes)) = (ranks.all(met.is_some()), met) else {
                return Outcome::Forward;
            };
            if order > 0 {
                arguments.work.write([wishes.0]);
                arguments.rwork.write([wishes.1]);
                arguments.iwork.write([wishes.2]);
            }
        }
        job.run(&ranks, Placement::InPlace).map_or_else(
            |failure| outcome_of(failure, &ranks, (routine.name, arguments)),
            Outcome::Served,
        )
    }
}

unsafe fn outcome_of(
    failure: Failure,
    ranks: &Ranks,
    (name, arguments): (&str, &Arguments),
) -> Outcome {
    use Failure::{AfterWriting, BeforeWriting};
    match failure {
        BeforeWriting(Error::NotPositiveDefinite { order })
        | AfterWriting(Error::NotPositiveDefinite { order }) => {
            // SAFETY: it is an output, if the routine has it.
            unsafe { arguments.ifail.write([order as c_int]) };
            Outcome::Served(if arguments.ifail.exists() { B_IS_INDEFINITE } else { order as c_int })
        }
        // Only the inverses look for that.
        BeforeWriting(Error::Singular { index }) if !arguments.b.exists() => {
            Outcome::Served(index as c_int + 1)
        }
        // ScaLAPACK has no code for these, and a program may count on what it does with them.
        Failure::Declined
        | BeforeWriting(Error::Singular { .. } | Error::NotFinite { .. } | Error::Overflow) => {
            Outcome::Declined
        }
        BeforeWriting(error) => {
            ranks.warn(format_args!("{name} goes to ScaLAPACK: {error}"));
            Outcome::Declined
        }
        // ScaLAPACK's result would not be finite either, and its `info` would be 0.
        AfterWriting(error @ (Error::Singular { .. } | Error::Overflow)) => {
            ranks.warn(format_args!("the result of {name} is NaN: {error}"));
            Outcome::Served(0)
        }
        AfterWriting(error) => {
            ranks.warn(format_args!("{name} has failed: {error}"));
            Outcome::Served(INFO_FAILURE)
        }
    }
}
