//! Finding the functions of the program's own libraries, which are never linked.

use std::ffi::{CStr, CString, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// The next definition of a symbol, or else any that is not this library's own. A plug-in, such as
/// a Python module, keeps its libraries out of the process's search order.
pub fn foreign_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    let ours = library_of(foreign_symbol as *const c_void);
    // SAFETY: the names are C strings, and each handle is open when it is used.
    unsafe {
        let within = |handle| {
            NonNull::new(libc::dlsym(handle, name.as_ptr()))
                .filter(|address| library_of(address.as_ptr()) != ours)
        };
        let in_plug_in = |path: &CString| {
            let handle =
                NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD))?;
            let found = within(handle.as_ptr());
            // The library that has it stays open, so that the address can be kept.
            if found.is_none() {
                libc::dlclose(handle.as_ptr());
            }
            found
        };
        within(libc::RTLD_NEXT).or_else(|| loaded().iter().find_map(in_plug_in))
    }
}

/// The definition that the program's own calls reach, of a symbol that this library does not have.
/// It may come before this library, with another after it.
pub fn program_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name is a C string.
    NonNull::new(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
        .or_else(|| foreign_symbol(name))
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
