//! Finding the functions and variables of libraries that are chosen only when the program is loaded.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_void};

/// A library that the process has loaded, or all that it has loaded for everybody to see.
#[derive(Clone, Copy)]
pub(crate) struct Library(*mut c_void);

impl Library {
    pub const GLOBAL: Self = Self(libc::RTLD_DEFAULT);

    /// One that is loaded already, and whose file has `part` in its name, and that defines `symbol`.
    /// It stays loaded. A plug-in, such as a Python module, keeps its libraries out of `GLOBAL`.
    pub fn hidden(part: &str, symbol: &CStr) -> Option<Self> {
        let maps = std::fs::read_to_string("/proc/self/maps").ok()?;
        let paths = maps.lines().filter_map(|line| Some(&line[line.find('/')?..]));
        let is_named =
            |path: &&str| path.rsplit('/').next().is_some_and(|name| name.contains(part));
        paths.filter(is_named).find_map(|path| {
            let path = CString::new(path).ok()?;
            // SAFETY: the names are C strings, nothing new is loaded, and the handle is open.
            unsafe {
                let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
                let library = (!handle.is_null()).then_some(Self(handle))?;
                if library.has(symbol) {
                    return Some(library);
                }
                libc::dlclose(handle);
                None
            }
        })
    }

    pub fn has(self, name: &CStr) -> bool {
        // SAFETY: any symbol has an address.
        unsafe { self.find::<*mut c_void>(name).is_some() }
    }

    /// # Safety
    ///
    /// `P` is a pointer to what the symbol is.
    pub unsafe fn find<P: Copy>(self, name: &CStr) -> Option<P> {
        const { assert!(size_of::<P>() == size_of::<*mut c_void>()) };
        // SAFETY: the handle is open, and the caller answers for the type.
        unsafe {
            let address = libc::dlsym(self.0, name.as_ptr());
            (!address.is_null()).then(|| std::mem::transmute_copy(&address))
        }
    }
}
