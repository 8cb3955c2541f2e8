//! The factorization of a panel.

use ndarray::{ArrayViewMut2, s};

use super::Kernels;
use crate::{Result, Scalar};

impl Kernels {
    /// Householder QR of a column-major panel: `A = (I − V·T·Vᴴ)·R`, stored as in LAPACK. T is
    /// written in full, with zeros below its diagonal.
    pub fn geqrt<T: Scalar>(&self, a: ArrayViewMut2<T>, mut t: ArrayViewMut2<T>) -> Result<()> {
        let work = t.nrows() * a.ncols();
        T::geqrt(a, t.view_mut(), self.scratch::<T>(work)?.slice(work));
        for j in 0..t.ncols() {
            t.slice_mut(s![j + 1.., j]).fill(T::zero());
        }
        Ok(())
    }
}
