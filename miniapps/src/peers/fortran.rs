//! Calling the peers' Fortran routines, in any scalar type.

use std::ffi::{c_int, c_void};

use dlaf::{Scalar, ScalarType};

use super::Peer;
use crate::Result;

pub fn is_complex<T: Scalar>() -> bool {
    size_of::<T>() > size_of::<T::Real>()
}

/// A name with the type's letter for each `?`. Complex types have `he` for `sy` after it.
pub fn spelt<T: Scalar>(name: &str) -> String {
    let letter = match T::TYPE {
        ScalarType::F32 => "s",
        ScalarType::F64 => "d",
        ScalarType::ComplexF32 => "c",
        _ => "z",
    };
    let name = if is_complex::<T>() {
        name.replace("?sy", "?he").replace("sy2sb", "he2hb")
    } else {
        name.into()
    };
    name.replace('?', letter)
}

/// Calls the routine that is [`spelt`] so, with arguments that are all addresses.
///
/// # Safety
///
/// They are what its documentation asks for, and its strings are one letter long.
pub unsafe fn call<T: Scalar>(peer: &Peer, name: &str, arguments: &[usize]) -> Result<()> {
    // SAFETY: the caller answers for the arguments.
    unsafe { peer.function(&(spelt::<T>(name) + "_")).map(|routine| invoke(routine, arguments)) }
}

/// Calls a function whose arguments are all addresses or integers.
pub(super) unsafe fn invoke(function: *mut c_void, arguments: &[usize]) {
    // The strings' lengths follow the arguments, and a routine ignores what it does not take.
    let x: [usize; 30] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(1));
    macro_rules! with {
        ($($index:literal)+) => {{
            type Function = unsafe extern "C" fn($(with!(@word $index)),+);
            // SAFETY: the caller answers for the arguments.
            unsafe { std::mem::transmute::<*mut c_void, Function>(function)($(x[$index]),+) }
        }};
        (@word $index:literal) => { usize };
    }
    with!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29)
}

/// The addresses of some references.
#[macro_export]
macro_rules! at {
    ($($argument:expr),+ $(,)?) => {
        [$($crate::peers::fortran::Argument::address($argument)),+]
    };
}
pub use at;

pub trait Argument {
    fn address(self) -> usize;
}

impl<T: ?Sized> Argument for &T {
    fn address(self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }
}

impl<T: ?Sized> Argument for &mut T {
    fn address(self) -> usize {
        std::ptr::from_mut(self).expose_provenance()
    }
}

/// An eigensolver's workspaces, and their lengths.
pub struct Workspaces<T: Scalar> {
    pub scalars: Vec<T>,
    reals: Vec<T::Real>,
    integers: Vec<c_int>,
    lengths: [c_int; 3],
}

impl<T: Scalar> Workspaces<T> {
    /// As much as `call` says that it wants, and `extra` scalars more. They are written to, so that
    /// the peer is not timed taking its pages.
    pub fn new(extra: usize, call: impl FnOnce(&[usize]) -> Result<()>) -> Result<Self> {
        let with = |[scalars, reals, integers]: [usize; 3], lengths| Self {
            scalars: vec![T::one(); scalars],
            reals: vec![T::Real::from_complex(1.0.into()); reals],
            integers: vec![1; integers],
            lengths,
        };
        // A query uses the first entries for its checks.
        let mut query = with([8; 3], [-1; 3]);
        call(&query.arguments())?;
        // A length in single precision may have been rounded down.
        let [scalars, reals] = [query.scalars[0].to_complex().re, query.reals[0].into()]
            .map(|len| (len * 1.000001) as usize + 1);
        let lengths = [scalars + extra, reals, query.integers[0] as usize];
        Ok(with(lengths, lengths.map(|len| len.min(c_int::MAX as usize) as c_int)))
    }

    /// Each with its length. Real routines have no second one.
    pub fn arguments(&mut self) -> Vec<usize> {
        let [scalars, reals, integers] = &self.lengths;
        let reals = at![&mut self.reals[..], reals];
        [
            &at![&mut self.scalars[..], scalars][..],
            if is_complex::<T>() { &reals } else { &[] },
            &at![&mut self.integers[..], integers],
        ]
        .concat()
    }
}
