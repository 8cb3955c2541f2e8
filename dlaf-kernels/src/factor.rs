//! The small factorizations, on the diagonal or in a panel.

use ndarray::{ArrayViewMut2, s};

use super::Kernels;
use crate::{Result, Scalar};

impl Kernels {
    /// Cholesky of a lower triangle. Returns the first pivot that is not positive, if there is one.
    pub fn potrf<T: Scalar>(&self, mut a: ArrayViewMut2<T>) -> Option<usize> {
        let info = T::potrf(a.view_mut());
        // Some libraries sail past a NaN pivot, so the diagonal is checked as well.
        let first_bad =
            a.diag().iter().position(|&pivot| !(pivot.finite() && pivot.to_complex().re > 0.0));
        first_bad.into_iter().chain(info.checked_sub(1)).min()
    }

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
