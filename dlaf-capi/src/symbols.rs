//! Finding the functions of the program's own libraries, which are never linked.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::os::unix::ffi::OsStrExt;
use std::ptr::NonNull;

use libloading::os::unix::Library;

/// The next definition of a symbol, or else any that is not this library's own. A plug-in, such as
/// a Python module, keeps its libraries out of the process's search order.
pub fn foreign_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    let ours = library_of(foreign_symbol as *const c_void);
    let within = |library: &Library| {
        address_in(library, name).filter(|found| library_of(found.as_ptr()) != ours)
    };
    let in_plug_in = |path: &CString| {
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD;
        // SAFETY: nothing new is loaded.
        let library =
            unsafe { Library::open(Some(OsStr::from_bytes(path.to_bytes())), flags) }.ok()?;
        // The library that has it stays open, so that the address can be kept.
        within(&library).inspect(|_| std::mem::forget(library))
    };
    within(&search_order(libc::RTLD_NEXT)).or_else(|| loaded().iter().find_map(in_plug_in))
}

fn search_order(pseudo_handle: *mut c_void) -> ManuallyDrop<Library> {
    // SAFETY: it is only looked in, and never closed.
    ManuallyDrop::new(unsafe { Library::from_raw(pseudo_handle) })
}

fn address_in(library: &Library, name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: any symbol has an address.
    NonNull::new(*unsafe { library.get::<*mut c_void>(name) }.ok()?)
}

/// The definition that the program's own calls reach, of a symbol that this library does not have.
/// It may come before this library, with another after it.
pub fn program_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    address_in(&search_order(libc::RTLD_DEFAULT), name).or_else(|| foreign_symbol(name))
}

fn library_of(address: *const c_void) -> *mut c_void {
    let mut info = MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: any address may be asked about, and zeros are a valid answer.
    unsafe {
        libc::dladdr(address, info.as_mut_ptr());
        info.assume_init().dli_fbase
    }
}

/// The paths of the program and its libraries.
fn loaded() -> Vec<CString> {
    unsafe extern "C" fn note(
        info: *mut libc::dl_phdr_info,
        _: usize,
        paths: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader gives a name, and the list is that below.
        unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*info).dlpi_name).into()) };
        0
    }
    let mut paths = Vec::<CString>::new();
    // SAFETY: the list outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(note), (&raw mut paths).cast()) };
    paths
}
