//! Tile kernels: plain functions on dense blocks, which know nothing of tasks or ranks.
//!
//! Products and triangular solves run on our own micro-kernel, over operands that are packed once
//! and used many times. The small factorizations go to LAPACK.

mod blas_buffers;
mod blas_threads;
mod chase;
mod choice;
mod elementwise;
mod factor;
mod jacobi;
mod lapack;
mod micro;
mod pack;
mod product;
mod reflect;
mod secular;
mod simd;
mod solve;
mod strips;
mod survey;
#[cfg(test)]
mod tests;

use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};

pub(crate) use blas_buffers::secure_blas_buffers;
pub(crate) use blas_threads::SerialBlas;
pub(crate) use chase::Band;
pub use choice::Kernel;
pub(crate) use elementwise::{
    Blend, Run, blend_runs, clear_imaginary_diagonal, combine, copy, halve_hermitian,
};
pub(crate) use jacobi::jacobi;
pub(crate) use lapack::{Lapack, stedc};
pub(crate) use pack::{Format, Side};
pub(crate) use product::{Outline, Part};
pub(crate) use reflect::Sweeps;
pub(crate) use secular::Root;
pub(crate) use simd::Simd;
pub(crate) use solve::{Diagonal, Form};
pub(crate) use strips::{from_strips, strip_width, to_strips};
pub(crate) use survey::{column_totals, survey};

use crate::task::{Buffers, Pooled};
use crate::{Result, Scalar};

/// The kernels of one runtime: its choice of micro-kernel, and its scratch memory.
#[derive(Clone)]
pub(crate) struct Kernels {
    choice: Kernel,
    /// The micro-kernel, which serves everything but the updates even if BLAS is chosen.
    simd: Kernel,
    pub buffers: Buffers,
}

/// A block that a kernel reads, perhaps conjugated. Transposition is in the strides.
#[derive(Clone, Copy)]
pub(crate) struct Operand<'a, T> {
    pub block: ArrayView2<'a, T>,
    pub conjugate: bool,
}

impl<'a, T> Operand<'a, T> {
    pub fn new(block: ArrayView2<'a, T>, conjugate: bool) -> Self {
        Self { block, conjugate }
    }

    fn t(self) -> Self {
        Self { block: self.block.reversed_axes(), ..self }
    }
}

impl Kernels {
    pub fn new(choice: Kernel) -> Result<Self> {
        let choice = choice.resolve()?;
        let simd = if choice == Kernel::Blas { Kernel::fastest() } else { choice };
        Ok(Self { choice, simd, buffers: Buffers::default() })
    }

    pub fn choice(&self) -> Kernel {
        self.choice
    }

    /// Room for `len` scalars.
    pub fn scratch<T>(&self, len: usize) -> Result<Pooled> {
        self.buffers.take(len * size_of::<T>())
    }
}

/// Scratch memory as a column-major block.
pub(crate) fn block_in<T: Scalar>(
    scratch: &mut Pooled,
    dim: (usize, usize),
) -> ArrayViewMut2<'_, T> {
    ArrayViewMut2::from_shape(dim.f(), scratch.slice(dim.0 * dim.1)).expect("the lengths match")
}

/// Whether each column is contiguous.
fn is_column_major<T>(block: &ArrayView2<T>) -> bool {
    block.nrows() <= 1 || block.strides()[0] == 1
}
