//! ELPA's error codes.

use std::ffi::{CStr, c_char, c_int};

use dlaf_capi::guarded;

/// Those that this library gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Error = -1,
    NotFound = -2,
    InvalidValue = -3,
    AlreadySet = -4,
    Setup = -6,
    Critical = -7,
    ApiVersion = -8,
    CannotOpenFile = -12,
}

pub type Result<T = ()> = std::result::Result<T, Code>;

/// All of them, from 0 downwards.
const NAMES: [&CStr; 14] = [
    c"ELPA_OK",
    c"ELPA_ERROR",
    c"ELPA_ERROR_ENTRY_NOT_FOUND",
    c"ELPA_ERROR_ENTRY_INVALID_VALUE",
    c"ELPA_ERROR_ENTRY_ALREADY_SET",
    c"ELPA_ERROR_ENTRY_NO_STRING_REPRESENTATION",
    c"ELPA_ERROR_SETUP",
    c"ELPA_ERROR_CRITICAL",
    c"ELPA_ERROR_API_VERSION",
    c"ELPA_ERROR_AUTOTUNE_API_VERSION",
    c"ELPA_ERROR_AUTOTUNE_OBJECT_CHANGED",
    c"ELPA_ERROR_ENTRY_READONLY",
    c"ELPA_ERROR_CANNOT_OPEN_FILE",
    c"ELPA_ERROR_DURING_COMPUTATION",
];

#[unsafe(no_mangle)]
extern "C" fn elpa_strerr(code: c_int) -> *const c_char {
    let name = usize::try_from(-i64::from(code)).ok().and_then(|index| NAMES.get(index));
    name.unwrap_or(&c"(Unknown error code)").as_ptr()
}

/// Where a function puts its code. Fortran's callers may leave it out.
pub type Slot<'e> = Option<&'e mut c_int>;

pub fn code_of(work: impl FnOnce() -> Result) -> c_int {
    guarded(Err(Code::Critical), work).map_or_else(|code| code as c_int, |()| 0)
}

pub fn answer(error: Slot, work: impl FnOnce() -> Result) {
    let code = code_of(work);
    error.into_iter().for_each(|error| *error = code);
}
