//! Shared libraries that are opened at run time, and never closed.

use std::error::Error as _;
use std::ffi::c_void;
use std::ptr::NonNull;

use libloading::os::unix;

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Library(&'static unix::Library);

impl Library {
    fn kept(library: unix::Library) -> Self {
        Self(Box::leak(Box::new(library)))
    }

    /// The program, and all that it was linked with.
    pub fn process() -> Self {
        // SAFETY: the null handle is `RTLD_DEFAULT`, and it is never closed.
        Self::kept(unsafe { unix::Library::from_raw(std::ptr::null_mut()) })
    }

    /// Fails with the dynamic linker's own words.
    pub fn open(file: &str) -> std::result::Result<Self, String> {
        // SAFETY: loading CUDA's libraries has no conditions.
        let opened = unsafe { unix::Library::new(file) };
        opened.map(Self::kept).map_err(|error| error.source().unwrap_or(&error).to_string())
    }

    pub fn symbol(self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol has an address.
        NonNull::new(*unsafe { self.0.get::<*mut c_void>(name) }.ok()?)
    }
}

/// Opens the file that `cudarc` will choose for `lib{name}`, and looks for all that we call in it.
/// `cudarc` panics when either is missing.
///
/// A `?` in a symbol stands for each of the letters of the four scalars.
pub fn require(name: &str, symbols: &[&str]) -> Result<()> {
    let mut detail = String::from("it is not on LD_LIBRARY_PATH");
    for file in cudarc::get_lib_name_candidates(name) {
        let library = match Library::open(&file) {
            Ok(library) => library,
            Err(why) => {
                // Any other message is about a file that exists, or about one that it needs.
                if !why.starts_with(&format!("{file}: cannot open")) {
                    detail = why;
                }
                continue;
            }
        };
        let spell = |symbol: &&str| ["S", "D", "C", "Z"].map(|letter| symbol.replace('?', letter));
        return match symbols.iter().flat_map(spell).find(|name| library.symbol(name).is_none()) {
            Some(symbol) => Err(Error::Failed(format!("CUDA's {file} is too old: no {symbol}"))),
            None => Ok(()),
        };
    }
    Err(Error::Failed(format!("cannot load CUDA's lib{name}: {detail}")))
}
