//! The entry points of the kernels that are compiled for each instruction set.

use crate::InstructionSet;
use crate::chase::Chase;
use crate::micro::{Product, Solve};
use crate::reflect::Reflect;

type ProductFn<T> = unsafe fn(&Product<T>);

/// The micro-kernel for one scalar type and one instruction set that this processor has.
#[derive(Clone, Copy)]
pub struct Micro<T: 'static> {
    /// Scalars in a vector.
    pub lanes: usize,
    /// The register block.
    pub rows: usize,
    pub cols: usize,
    /// For a packed right operand. Entry `i` does `i + 1` vectors, so short edges cost less.
    pub packed: &'static [ProductFn<T>],
    /// The same for a right operand that lies where it is.
    pub by_rows: &'static [ProductFn<T>],
    pub by_cols: &'static [ProductFn<T>],
    /// A whole block of one of the [three real products](crate::planes) of a complex one.
    pub plane: ProductFn<T>,
    pub solve: unsafe fn(&Solve<T>),
    pub chase: unsafe fn(&mut Chase<T>),
    pub reflect: unsafe fn(&Reflect<T>),
}

/// Implemented type by type, so that the micro-kernels are compiled once, in this crate.
pub trait Simd: Sized + 'static {
    fn micro(kernel: InstructionSet) -> Micro<Self>;
}
