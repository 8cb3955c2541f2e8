//! Finding the functions and variables of libraries that are chosen only when the program is loaded.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;

use libloading::os::unix;

/// A library that the process has loaded, or all that it has loaded for everybody to see.
#[derive(Clone, Copy)]
pub struct Library(*mut c_void);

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
            // SAFETY: nothing new is loaded, and any symbol has an address.
            unsafe {
                let library =
                    unix::Library::open(Some(path), libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()?;
                library.get::<*mut c_void>(symbol).ok()?;
                Some(Self(library.into_raw()))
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
        // SAFETY: the handle is open and stays so, and the caller answers for the type.
        unsafe {
            ManuallyDrop::new(unix::Library::from_raw(self.0))
                .get::<P>(name)
                .ok()
                .map(|found| *found)
        }
    }
}
