//! The functions that compute nothing: starting, handles, options and autotuning.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::fs;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, Ordering};

use dlaf_capi::{foreign_symbol, warn};

use crate::codes::{Code, Result, Slot, answer, code_of};
use crate::handle::Handle;
use crate::options::{DOUBLE, FLOAT, Options};
use crate::setup::Setup;

const API_VERSIONS: RangeInclusive<c_int> = 20170403..=20260202;

static IS_STARTED: AtomicBool = AtomicBool::new(false);

type Text = *const c_char;

/// # Safety
///
/// It is null or a C string.
unsafe fn bytes<'t>(text: Text) -> &'t [u8] {
    // SAFETY: the caller's promise.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }
}

/// Runs `work` on a handle's options and a name.
///
/// # Safety
///
/// As for [`bytes`].
unsafe fn by_name<R>(
    handle: Option<&mut Handle>,
    name: Text,
    work: impl FnOnce(&mut Options, &str) -> Result<R>,
) -> Result<R> {
    // SAFETY: the caller's promise.
    work(&mut handle.ok_or(Code::Error)?.options, &String::from_utf8_lossy(unsafe { bytes(name) }))
}

#[unsafe(no_mangle)]
extern "C" fn elpa_init(version: c_int) -> c_int {
    // A Fortran program that was built with ELPA's own module comes here, and then goes on with ELPA.
    if let Some(next) = foreign_symbol(c"elpa_init") {
        // SAFETY: it is ELPA's function of this name.
        unsafe {
            std::mem::transmute::<NonNull<c_void>, extern "C" fn(c_int) -> c_int>(next)(version)
        };
    }
    code_of(|| {
        if !API_VERSIONS.contains(&version) {
            warn(format_args!(
                "ELPA's interface of version {version} is not among those served, {API_VERSIONS:?}"
            ));
            return Err(Code::ApiVersion);
        }
        IS_STARTED.store(true, Ordering::Relaxed);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn elpa_allocate(error: Slot) -> Option<Box<Handle>> {
    let handle = IS_STARTED.load(Ordering::Relaxed).then(Box::default);
    answer(error, || {
        handle
            .as_ref()
            .map(drop)
            .ok_or(Code::ApiVersion)
            .inspect_err(|_| warn("elpa_init must come before elpa_allocate"))
    });
    handle
}

#[unsafe(no_mangle)]
extern "C" fn elpa_deallocate(handle: Option<Box<Handle>>, error: Slot) {
    answer(error, || handle.map(drop).ok_or(Code::Error));
}

#[unsafe(no_mangle)]
extern "C" fn elpa_setup(handle: Option<&mut Handle>) -> c_int {
    code_of(|| {
        // ELPA cannot be set up twice either, since the first time sets options.
        let handle = handle.ok_or(Code::Error)?;
        if handle.setup.is_some() {
            return Err(Code::Setup);
        }
        Setup::new(&mut handle.options).map(|setup| handle.setup = Some(setup))
    })
}

macro_rules! accessors {
    ($($scalar:ty: $set:ident $get:ident, |$options:ident, $name:ident, $value:ident| $setting:expr, $getting:expr;)+) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $set(handle: Option<&mut Handle>, name: Text, $value: $scalar, error: Slot) {
            // SAFETY: the caller gives a C string.
            answer(error, || unsafe { by_name(handle, name, |$options, $name| $setting) });
        }

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $get(handle: Option<&mut Handle>, name: Text, value: Option<&mut $scalar>, error: Slot) {
            answer(error, || {
                // SAFETY: as above.
                let found = unsafe { by_name(handle, name, |$options, $name| $getting) };
                *value.ok_or(Code::Error)? = found.unwrap_or((-1_i8).into());
                found.map(drop)
            });
        }
    )+};
}

accessors! {
    c_int: elpa_set_integer elpa_get_integer, |options, name, value| options.set(name, value), options.get(name);
    f64: elpa_set_double elpa_get_double, |options, name, value| options.set_real(DOUBLE, name, value), options.get_real(DOUBLE, name);
    f32: elpa_set_float elpa_get_float, |options, name, value| options.set_real(FLOAT, name, value.into()),
        options.get_real(FLOAT, name).map(|value| value as f32);
}

/// For the Fortran module's `is_set`: 1 or 0, or a code.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlaf_elpa_is_set(handle: Option<&mut Handle>, name: Text) -> c_int {
    let look = |options: &mut Options, name: &str| {
        options.get(name).map(|_| options.given(name).is_some())
    };
    // SAFETY: the caller gives a C string.
    unsafe { by_name(handle, name, look) }.map_or_else(|code| code as c_int, c_int::from)
}

/// For its `can_set`.
#[unsafe(no_mangle)]
unsafe extern "C" fn dlaf_elpa_can_set(
    handle: Option<&mut Handle>,
    name: Text,
    value: c_int,
) -> c_int {
    // SAFETY: as above.
    code_of(|| unsafe { by_name(handle, name, |options, name| options.check(name, value)) })
}

/// The settings of a handle, on the one rank that prints and stores them.
fn text_of(handle: Option<&Handle>) -> Result<Option<String>> {
    let options = &handle.ok_or(Code::Error)?.options;
    Ok((options.get("process_id") == Ok(0)).then(|| options.to_string()))
}

/// # Safety
///
/// As for [`bytes`].
unsafe fn with_file<R>(path: Text, work: impl FnOnce(&OsStr) -> std::io::Result<R>) -> Result<R> {
    // SAFETY: the caller's promise.
    let path = OsStr::from_bytes(unsafe { bytes(path) });
    work(path)
        .inspect_err(|error| warn(format_args!("{}: {error}", path.display())))
        .or(Err(Code::CannotOpenFile))
}

#[unsafe(no_mangle)]
extern "C" fn elpa_print_settings(handle: Option<&Handle>, error: Slot) {
    answer(error, || text_of(handle).map(|text| print!("{}", text.unwrap_or_default())));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn elpa_store_settings(handle: Option<&Handle>, path: Text, error: Slot) {
    // SAFETY: the caller gives a C string.
    let store = |text| unsafe { with_file(path, |path| fs::write(path, text)) };
    answer(error, || text_of(handle)?.map_or(Ok(()), store));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn elpa_load_settings(handle: Option<&mut Handle>, path: Text, error: Slot) {
    answer(error, || {
        // SAFETY: the caller gives a C string.
        let text = unsafe { with_file(path, |path| fs::read_to_string(path)) }?;
        handle.map(|handle| handle.options.load(&text)).ok_or(Code::Error)
    });
}

/// There is nothing to tune, so a loop over the candidates ends at once, and its state is empty.
#[unsafe(no_mangle)]
extern "C" fn elpa_autotune_setup(
    _: Option<&Handle>,
    _level: c_int,
    _domain: c_int,
    error: Slot,
) -> NonNull<c_void> {
    answer(error, || Ok(()));
    NonNull::dangling()
}

/// Defines functions that only succeed. To `elpa_autotune_step`, 0 means that there are no more steps.
macro_rules! idle {
    ($($name:ident($($kind:ty),* $(; $error:ident)?))+) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($(_: $kind,)* $($error: Slot)?) -> c_int {
            $(answer($error, || Ok(()));)?
            0
        }
    )+};
}

type Any = *const c_void;

// The workers stay for the next handle, and end with MPI.
idle! {
    elpa_uninit(; error) elpa_uninit1(; error) elpa_uninit0()
    elpa_setup_gpu(Any) elpa_timer_start(Any, Text) elpa_timer_stop(Any, Text) elpa_print_times(Any, Text)
    elpa_autotune_set_api_version(Any, c_int; error) elpa_autotune_step(Any, Any; error)
    elpa_autotune_set_best(Any, Any; error) elpa_autotune_print_best(Any, Any; error)
    elpa_autotune_print_state(Any, Any; error)
    elpa_autotune_save_state(Any, Any, Text; error) elpa_autotune_load_state(Any, Any, Text; error)
    elpa_autotune_deallocate(Any; error) elpa_autotune_deallocate2(Any; error) elpa_autotune_deallocate1(Any)
}

// An ELPA that was configured to make `error` optional in C has these names.

#[unsafe(no_mangle)]
extern "C" fn elpa_allocate1(error: Slot) -> Option<Box<Handle>> {
    elpa_allocate(error)
}

#[unsafe(no_mangle)]
extern "C" fn elpa_allocate0() -> Option<Box<Handle>> {
    elpa_allocate(None)
}

#[unsafe(no_mangle)]
extern "C" fn elpa_deallocate2(handle: Option<Box<Handle>>, error: Slot) {
    elpa_deallocate(handle, error);
}

#[unsafe(no_mangle)]
extern "C" fn elpa_deallocate1(handle: Option<Box<Handle>>) {
    elpa_deallocate(handle, None);
}
