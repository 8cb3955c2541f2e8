//! Vectors that every rank has in full, as arguments and results. Inside a call they have the widest type.

use dlaf_node::{DefaultArithmetic, digest};
use num_complex::Complex;

use crate::call::Request;
use crate::matrix::AnyMatrix;
use crate::{Error, Scalar};

// These run on the program's thread, which may flush small numbers to zero, or trap.

pub(super) fn widened<T: Scalar>(vector: &[T]) -> Vec<Complex<f64>> {
    let _arithmetic = DefaultArithmetic::enter();
    vector.iter().map(|entry| entry.to_complex()).collect()
}

pub(super) fn narrowed<T: Scalar>(vector: Vec<Complex<f64>>) -> Vec<T> {
    let _arithmetic = DefaultArithmetic::enter();
    vector.into_iter().map(T::from_complex).collect()
}

impl Request<'_> {
    /// An argument of which all ranks must have the same bits.
    pub(super) fn vector(&mut self, name: &'static str, vector: &[Complex<f64>]) {
        let bits = digest(bytemuck::cast_slice::<_, u8>(vector));
        self.option(name, format_args!("{} numbers with the digest {bits:x}", vector.len()));
    }

    pub(super) fn require_one_for_each(
        &mut self,
        what: &str,
        len: usize,
        wanted: usize,
        a: &AnyMatrix,
    ) {
        let (name, (rows, cols)) = (self.name(), a.size());
        if len != wanted {
            self.require(Err(Error::invalid(format!(
                "{name} needs a number for each {what} of A ({rows}x{cols}), which makes {wanted}, but has {len}"
            ))));
        }
    }
}
