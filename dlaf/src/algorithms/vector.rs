//! Vectors that every rank has in full, as arguments and results. Inside a call they have the widest type.

use dlaf_node::{DefaultArithmetic, digest};
use num_complex::Complex;

use super::options::Op;
use crate::call::{Call, Request};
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

impl Call {
    /// Real results in the call's precision. If one is too large for that, the call fails.
    pub(super) fn rounded(&self, values: impl Iterator<Item = f64>) -> Option<Vec<f64>> {
        // What exceeds the largest number by no more than a few roundings may well be that number.
        let scalar = self.scalar();
        let largest = if scalar.is_single() { f32::MAX.into() } else { f64::MAX };
        let reined = |value: f64| match value.abs() / largest <= 1.0 + 8.0 * scalar.epsilon() {
            true => value.clamp(-largest, largest),
            false => value,
        };
        let all: Vec<f64> = values.map(|value| scalar.round(reined(value))).collect();
        if !all.iter().all(|value| value.is_finite()) {
            self.fail(Error::Overflow);
            return None;
        }
        Some(all)
    }
}

impl Request<'_> {
    /// An argument of which all ranks must have the same bits.
    pub(super) fn vector(&mut self, name: &'static str, vector: &[Complex<f64>]) {
        let bits = digest(bytemuck::cast_slice::<_, u8>(vector));
        self.option(name, format_args!("{} numbers with the digest {bits:x}", vector.len()));
    }

    /// For orthonormal vectors that are as long as the columns of op(A). They are the columns of op(X).
    pub(super) fn require_vectors(
        &mut self,
        (name, found): (&str, (usize, usize)),
        op: Op,
        a: (usize, usize),
    ) {
        let len = op.size(a).0;
        let expected = op.size((len, op.size(found).1.min(len)));
        if found != expected {
            let other = format!("A ({}x{})", a.0, a.1);
            self.require(Err(Error::ShapeMismatch { matrix: name.into(), found, expected, other }));
        }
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
