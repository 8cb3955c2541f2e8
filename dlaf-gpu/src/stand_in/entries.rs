//! The entries of a block, in double precision whatever is stored.
#![allow(unsafe_code)]

use std::ptr::with_exposed_provenance_mut as pointer;

use num_complex::Complex;

use crate::driver::Raw;
use crate::{Diagonals, Kind, Operand};

pub type C64 = Complex<f64>;

/// A block, perhaps transposed or conjugated. It is made only of live memory.
#[derive(Clone, Copy)]
pub struct Entries(pub Kind, pub Operand<Raw>);

impl Entries {
    pub fn dim(self) -> (usize, usize) {
        let Operand { block, transposed, .. } = self.1;
        if transposed { (block.cols, block.rows) } else { (block.rows, block.cols) }
    }

    pub fn t(self) -> Self {
        Self(self.0, Operand { transposed: !self.1.transposed, ..self.1 })
    }

    pub fn adjoint(self) -> Self {
        Self(self.0, Operand { conjugate: !self.1.conjugate, ..self.1 }).t()
    }

    fn address(self, i: usize, j: usize) -> usize {
        let Self(kind, Operand { block, transposed, .. }) = self;
        let (i, j) = if transposed { (j, i) } else { (i, j) };
        assert!(i < block.rows && j < block.cols && block.rows <= block.stride);
        block.address + (i + j * block.stride) * kind.bytes()
    }

    pub fn get(self, i: usize, j: usize) -> C64 {
        let at = self.address(i, j);
        // SAFETY: the entry lies in the block.
        let value = unsafe {
            match self.0 {
                Kind::F32 => f64::from(*pointer::<f32>(at)).into(),
                Kind::F64 => (*pointer::<f64>(at)).into(),
                Kind::ComplexF32 => {
                    C64::new((*pointer::<f32>(at)).into(), (*pointer::<f32>(at + 4)).into())
                }
                Kind::ComplexF64 => *pointer::<C64>(at),
            }
        };
        if self.1.conjugate { value.conj() } else { value }
    }

    pub fn set(self, i: usize, j: usize, value: C64) {
        let (at, value) = (self.address(i, j), if self.1.conjugate { value.conj() } else { value });
        // SAFETY: as above.
        unsafe {
            match self.0 {
                Kind::F32 => *pointer(at) = value.re as f32,
                Kind::F64 => *pointer(at) = value.re,
                Kind::ComplexF32 => *pointer(at) = Complex::new(value.re as f32, value.im as f32),
                Kind::ComplexF64 => *pointer(at) = value,
            }
        }
    }

    /// The indices `within`, by columns.
    pub fn indices(self, within: Diagonals) -> impl Iterator<Item = (usize, usize)> {
        let (rows, cols) = self.dim();
        (0..cols).flat_map(move |j| within.rows_of(j, rows).map(move |i| (i, j)))
    }

    /// The same with their entries, and whether each is on the first diagonal.
    pub fn counted(
        self,
        within: Diagonals,
        real_edge: bool,
    ) -> impl Iterator<Item = (usize, usize, C64, bool)> {
        self.indices(within).map(move |(i, j)| {
            let (entry, on_edge) = (self.get(i, j), i as i64 - j as i64 == within.first);
            (i, j, if on_edge && real_edge { entry.re.into() } else { entry }, on_edge)
        })
    }
}

/// `a / b`, without squaring b.
pub fn divide(a: C64, b: C64) -> C64 {
    let size = b.re.abs().max(b.im.abs());
    a / size / (b / size)
}
