//! Passing a call on to the next definition of its symbol.

use std::ffi::{CString, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use dlaf_capi::dlaf::{Complex, Scalar};
use dlaf_capi::{
    INFO_FAILURE, abort, foreign_symbol, is_forked_child, is_grid_of_several, refuses_forked_child,
    warn,
};

use crate::arguments::{Arguments, List, MOST};

pub struct Routine {
    pub name: &'static str,
    symbol: &'static str,
    /// From which it is served by default.
    pub least_order: usize,
    /// Null until it is found. A `OnceLock` could hold up a forked child.
    next: AtomicPtr<c_void>,
}

/// Calls a function with all of a list. In C's conventions, one that takes fewer ignores the rest.
macro_rules! call_with_all {
    ($address:expr, $list:expr, $($index:literal)+) => {{
        const { assert!([$($index),+].len() == MOST) };
        let function: unsafe extern "C" fn($(call_with_all!($index)),+) = std::mem::transmute($address);
        function($($list[$index]),+)
    }};
    ($index:literal) => { *mut c_void };
}

/// How long ScaLAPACK would like each work array to be, in its own type, or 0 if it has not said.
pub struct Wishes<T: Scalar>(pub T, pub T::Real, pub c_int);

impl Routine {
    pub const fn new(name: &'static str, symbol: &'static str, least_order: usize) -> Self {
        Self { name, symbol, least_order, next: AtomicPtr::new(null_mut()) }
    }

    fn next(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.next.load(Ordering::Relaxed)).or_else(|| {
            let address = foreign_symbol(&CString::new(self.symbol).ok()?)?;
            self.next.store(address.as_ptr(), Ordering::Relaxed);
            Some(address)
        })
    }

    /// Calls ScaLAPACK's routine, and tells whether there is one.
    ///
    /// # Safety
    ///
    /// The list is as ScaLAPACK needs it.
    #[allow(clippy::missing_transmute_annotations)]
    unsafe fn call(&self, list: List) -> bool {
        let Some(next) = self.next() else {
            warn(format_args!("{} needs a shared ScaLAPACK, and none is loaded", self.name));
            return false;
        };
        // SAFETY: it is a Fortran subroutine, and the caller answers for its arguments.
        unsafe {
            call_with_all!(
                next, list.0,
                0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19
                20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36 37 38 39
            );
        }
        true
    }

    /// Makes ScaLAPACK's call with a `list` like that of the arguments, and returns its `info`.
    ///
    /// # Safety
    ///
    /// The list is as ScaLAPACK needs it.
    pub unsafe fn forward(&self, arguments: &Arguments, mut list: List) -> c_int {
        let mut info = 0;
        list.replace(arguments.info, &raw mut info);
        // SAFETY: the caller's promise.
        if unsafe { self.call(list) } { info } else { INFO_FAILURE }
    }

    /// Makes the call exactly as the program did, whatever the width of its integers, and tells whether it could.
    /// A forked child's call fails if it needs other ranks, for which ScaLAPACK would wait for good.
    ///
    /// # Safety
    ///
    /// The list is as ScaLAPACK needs it.
    pub unsafe fn pass_on(&self, context: Option<c_int>, list: List) -> bool {
        let is_refused = is_forked_child()
            && context.is_some_and(is_grid_of_several)
            && refuses_forked_child(self.name);
        // SAFETY: the caller's promise.
        !is_refused && unsafe { self.call(list) }
    }

    /// Makes the call into a workspace query, in which ScaLAPACK checks all other arguments.
    /// Collective. There are no wishes if it refuses them.
    ///
    /// # Safety
    ///
    /// The arguments are as ScaLAPACK needs them.
    pub unsafe fn query<T: Scalar>(&self, arguments: &Arguments) -> Option<Wishes<T>> {
        // A query uses the first three entries for its checks.
        let (mut work, mut real_work) = ([T::zero(); 8], [T::Real::from_complex(Complex::ZERO); 8]);
        let (mut integer_work, mut unknown, mut list) = ([0; 8], -1, arguments.list);
        list.replace(arguments.work, &raw mut work);
        list.replace(arguments.rwork, &raw mut real_work);
        list.replace(arguments.iwork, &raw mut integer_work);
        for (_, length) in arguments.workspaces() {
            list.replace::<c_int>(length, &raw mut unknown);
        }
        // SAFETY: the caller's promise, and the replacements outlive the call.
        let info = unsafe { self.forward(arguments, list) };
        (info == 0).then_some(Wishes(work[0], real_work[0], integer_work[0]))
    }

    /// For a routine without `info`.
    pub fn abort(&self) -> ! {
        abort(format_args!("{} has failed, and has no `info` to say so", self.name))
    }
}
