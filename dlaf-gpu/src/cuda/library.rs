//! Shared libraries that are opened at run time, and never closed.

use std::error::Error as _;
use std::ffi::c_void;
use std::ptr::NonNull;

use libloading::os::unix;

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
    pub fn open(file: &str) -> Result<Self, String> {
        // SAFETY: loading CUDA's libraries has no conditions.
        let opened = unsafe { unix::Library::new(file) };
        opened.map(Self::kept).map_err(|error| error.source().unwrap_or(&error).to_string())
    }

    pub fn symbol(self, name: &str) -> Option<NonNull<c_void>> {
        // SAFETY: any symbol has an address.
        NonNull::new(*unsafe { self.0.get::<*mut c_void>(name) }.ok()?)
    }
}

/// Opens one of NVIDIA's libraries, and looks for all that we call in it.
///
/// A `?` in a symbol stands for each of the letters of the four scalars.
pub fn require(file: &str, symbols: &[&str]) -> Result<Library, String> {
    let library = Library::open(file)?;
    let spell = |symbol: &&str| ["S", "D", "C", "Z"].map(|letter| symbol.replace('?', letter));
    match symbols.iter().flat_map(spell).find(|name| library.symbol(name).is_none()) {
        Some(symbol) => Err(format!("{file} is too old: it has no {symbol}")),
        None => Ok(library),
    }
}

/// A function of `cudarc`, which has the arguments of the C function that it stands for.
pub trait Binding: Sized {
    type Foreign;

    /// # Safety
    ///
    /// That C function is at the address.
    unsafe fn at(self, address: usize) -> Self::Foreign {
        // SAFETY: the caller's promise.
        unsafe { std::mem::transmute_copy(&std::ptr::with_exposed_provenance::<c_void>(address)) }
    }
}

macro_rules! bindings {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<R, $first, $($rest),*> Binding for unsafe fn($first, $($rest),*) -> R {
            type Foreign = unsafe extern "C" fn($first, $($rest),*) -> R;
        }
        bindings!($($rest)*);
    };
}
bindings!(A B C D E F G H I J K L M N);

/// Calls a function in the `LIBRARY` of the caller's module, with the types that its `sys` has.
/// `cudarc` itself would choose each file by its name alone.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        static ADDRESS: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| {
            let symbol = LIBRARY.get().and_then(|library| library.symbol(stringify!($name)));
            symbol.expect("it was found when the library was chosen").expose_provenance().get()
        });
        let binding: unsafe fn($(call!(@any $argument)),*) -> _ = sys::$name;
        $crate::cuda::library::Binding::at(binding, *ADDRESS)($($argument),*)
    }};
    (@any $argument:expr) => { _ };
}
pub(super) use call;
