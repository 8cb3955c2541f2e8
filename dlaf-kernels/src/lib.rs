//! The host's kernels for `dlaf`: plain functions on dense blocks, which know nothing of tasks, ranks
//! or GPUs. It exports what `dlaf` needs and changes with it; programs should depend on `dlaf`.
//!
//! Products and triangular solves run on our own micro-kernel, over operands that are packed once
//! and used many times. Panels and small tridiagonal matrices go to LAPACK.
#![allow(missing_docs, reason = "it is no interface for programs")]

mod bidiagonal;
mod blas_buffers;
mod blas_threads;
mod chase;
mod cholesky;
mod elementwise;
mod factor;
mod instructions;
mod jacobi;
mod lapack;
mod lu;
mod micro;
mod pack;
mod planes;
mod product;
mod reflect;
mod rows;
mod scalar;
mod secular;
mod simd;
mod solve;
mod strips;
mod survey;
mod table;
#[cfg(test)]
mod tests;
mod thin;

pub use bidiagonal::bidiagonal_svd;
pub use blas_buffers::secure_blas_buffers;
pub use blas_threads::SerialBlas;
pub use chase::Band;
pub use dlaf_block::{Cycle, Diagonals, Move, Source, Stairs, Survey, Target, Total};
use dlaf_node::{Buffers, Error, Pooled, Result};
pub use elementwise::{
    Blend, Run, blend_runs, clear_imaginary_diagonal, combine, copy, halve_hermitian, scale_lines,
};
pub use instructions::InstructionSet;
pub use jacobi::jacobi;
pub use lapack::stedc;
use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder};
pub use pack::{Format, Packing};
pub use product::{Extent, Outline};
pub use reflect::strip_width;
pub use reflect::{Group, Sweeps};
pub use rows::swap_rows;
pub use scalar::Scalar;
pub use secular::Root;
pub use solve::{Divisors, Form};
pub use strips::{from_strips, to_strips};
pub use survey::{column_totals, survey};
pub use thin::THIN;

/// The kernels of one runtime: its choice of micro-kernel, and its scratch memory.
#[derive(Clone)]
pub struct Kernels {
    simd: InstructionSet,
    products: Products,
    /// Whether large complex products may be [three real ones](planes).
    in_planes: bool,
    pub buffers: Buffers,
}

/// What does the trailing updates. The micro-kernel does all the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Products {
    Own,
    Blas,
}

/// A block that a kernel reads, perhaps conjugated. Transposition is in the strides.
#[derive(Clone, Copy)]
pub struct Operand<'a, T> {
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
    /// # Panics
    ///
    /// Unless the processor has these instructions.
    pub fn new(simd: InstructionSet, products: Products) -> Self {
        assert!(simd.is_available());
        Self { simd, products, in_planes: false, buffers: Buffers::default() }
    }

    /// The same, for complex products that need only be accurate in modulus. They save a quarter of
    /// their flops.
    pub fn in_modulus(&self) -> Self {
        Self { in_planes: self.products == Products::Own, ..self.clone() }
    }

    /// Room for `len` scalars.
    pub fn scratch<T>(&self, len: usize) -> Result<Pooled> {
        self.buffers.take(len * size_of::<T>())
    }
}

/// Scratch memory as a column-major block.
pub fn block_in<T: bytemuck::Pod>(
    scratch: &mut Pooled,
    dim: (usize, usize),
) -> ArrayViewMut2<'_, T> {
    ArrayViewMut2::from_shape(dim.f(), scratch.slice(dim.0 * dim.1)).expect("the lengths match")
}

/// Whether each column is contiguous.
fn is_column_major<T>(block: &ArrayView2<T>) -> bool {
    block.nrows() <= 1 || block.strides()[0] == 1
}
