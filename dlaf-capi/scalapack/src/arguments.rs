//! The arguments of a Fortran call, by the names that ScaLAPACK's documentation gives them.

use std::ffi::{c_int, c_void};

use dlaf_capi::{Checks, Place, context_of};

/// No routine has more, with the lengths of its letters.
pub const MOST: usize = 40;

#[derive(Clone, Copy, Default)]
pub struct Argument {
    address: *mut c_void,
    /// From 1, or 0 if the routine does not have it.
    position: usize,
}

impl Argument {
    pub fn exists(self) -> bool {
        self.position > 0
    }

    pub fn place(self) -> Place {
        Place::argument(self.position as i32)
    }

    pub fn pointer<V>(self) -> *mut V {
        self.address.cast()
    }

    /// Notes a null pointer, if the routine has the argument.
    pub fn require(self, checks: &mut Checks) {
        if self.exists() {
            checks.pointer(self.place(), self.pointer::<u8>());
        }
    }

    /// The value, which the routine needs if it has the argument. Otherwise this is 0.
    ///
    /// # Safety
    ///
    /// It is null, or points to a `V`.
    pub unsafe fn read<V: Copy + Default>(self, checks: &mut Checks) -> V {
        self.require(checks);
        // SAFETY: the caller's promise.
        unsafe { self.value() }.unwrap_or_default()
    }

    /// # Safety
    ///
    /// As above.
    pub unsafe fn value<V: Copy>(self) -> Option<V> {
        // SAFETY: the caller's promise.
        (!self.address.is_null()).then(|| unsafe { self.pointer::<V>().read_unaligned() })
    }

    /// # Safety
    ///
    /// It is null, or has room for them.
    pub unsafe fn write<V>(self, values: impl IntoIterator<Item = V>) {
        for (index, value) in values.into_iter().enumerate().take_while(|_| !self.address.is_null())
        {
            // SAFETY: the caller's promise.
            unsafe { self.pointer::<V>().add(index).write_unaligned(value) };
        }
    }
}

/// The arguments in order. What follows them is 1, and stands for the lengths of the letters.
#[derive(Clone, Copy)]
pub struct List(pub [*mut c_void; MOST]);

impl Default for List {
    fn default() -> Self {
        Self([std::ptr::without_provenance_mut(1); MOST])
    }
}

impl List {
    pub fn of(arguments: &[*mut c_void]) -> Self {
        let mut list = Self::default();
        list.0[..arguments.len()].copy_from_slice(arguments);
        list
    }

    /// Has an argument, if the routine has it, point elsewhere.
    pub fn replace<V>(&mut self, argument: Argument, with: *mut V) {
        if argument.exists() {
            self.0[argument.position - 1] = with.cast();
        }
    }
}

macro_rules! arguments {
    ($($name:ident)+) => {
        #[derive(Default)]
        pub struct Arguments {
            pub list: List,
            count: usize,
            $(pub $name: Argument,)+
        }
    };
}

arguments!(
    ibtype jobz jobu jobvt range side uplo trans transb diag m n k nrhs alpha beta a b c u vt z ipiv tau s w
    scale vl vu il iu abstol nz orfac work lwork rwork lrwork iwork liwork ifail iclustr gap info
);

impl Arguments {
    pub fn push(&mut self, address: *mut c_void) -> Argument {
        self.list.0[self.count] = address;
        self.count += 1;
        Argument { address, position: self.count }
    }

    /// The row, the column and the descriptor that come after an array.
    pub fn following(&self, array: Argument) -> [Argument; 3] {
        [0, 1, 2].map(|k| Argument {
            address: self.list.0[array.position + k],
            position: array.position + k + 1,
        })
    }

    /// That of A.
    pub fn descriptor(&self) -> Argument {
        self.following(self.a)[2]
    }

    /// # Safety
    ///
    /// A's descriptor is null, or is one.
    pub unsafe fn context(&self) -> Option<c_int> {
        // SAFETY: the caller's promise.
        unsafe { self.descriptor().value() }.as_ref().map(context_of)
    }

    /// Its routines have no `info`, and take descriptors of a second type.
    pub fn is_pblas(&self) -> bool {
        !self.info.exists()
    }

    /// Each work array with its length: of scalars, of real numbers and of integers.
    pub fn workspaces(&self) -> [(Argument, Argument); 3] {
        [(self.work, self.lwork), (self.rwork, self.lrwork), (self.iwork, self.liwork)]
    }
}
