//! What LU returns.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::sync::Arc;

use dlaf_node::DefaultArithmetic;
use num_complex::Complex;

use crate::call::Request;
use crate::matrix::AnyMatrix;
use crate::{Error, Pending, Result, Scalar};

/// The pivots of an [`lu`](crate::lu), which may still be running. Later calls take them at once.
///
/// Every rank has all that is here, so none of the methods is collective. Those that return a [`Result`] wait
/// for the factorization, and give its error.
#[must_use = "the call runs anyway; use `let _ =` if a later call will report its failure"]
pub struct Pivots<T> {
    pub(in crate::algorithms) found: Pending<Findings>,
    size: (usize, usize),
    scalar: PhantomData<T>,
}

/// What a factorization has found, beside its factors.
#[derive(Clone)]
pub(in crate::algorithms) struct Findings {
    pub rows: Arc<[usize]>,
    /// That of U.
    pub(super) diagonal: Arc<[Complex<f64>]>,
    /// The largest entry of U over that of A, times that of L.
    pub(super) growth: f64,
    /// A is then singular for certain. Growth alone can make a pivot zero too.
    pub has_equal_rows: bool,
}

impl Findings {
    fn first_zero(&self) -> Option<usize> {
        self.diagonal.iter().position(|&pivot| pivot == Complex::ZERO)
    }

    /// A solve's backward error is about ε times the growth, which for almost all matrices is far below their order.
    pub fn is_stable(&self) -> bool {
        self.growth <= 8.0 * self.diagonal.len().max(32) as f64
    }

    /// Whether the factors are of use for a solve.
    pub fn check(&self) -> Result<()> {
        match self.first_zero() {
            Some(index) => Err(Error::Singular { index }),
            None if self.is_stable() => Ok(()),
            None => Err(Error::Unstable { growth: self.growth }),
        }
    }
}

impl Pending<Findings> {
    /// Refuses a call unless A is square, and holds the factors that these are of.
    pub(in crate::algorithms) fn require_factors(&self, request: &mut Request, a: &AnyMatrix) {
        request.require_square("A", a.size());
        if !self.wrote(a) {
            request.require(Err(Error::invalid(
                "A is not what the lu that gave these pivots has left",
            )));
        }
    }
}

impl<T: Scalar> Pivots<T> {
    pub(super) fn new(found: Pending<Findings>, size: (usize, usize)) -> Self {
        Self { found, size, scalar: PhantomData }
    }

    /// Blocks until the factorization has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<()> {
        self.pending().wait()
    }

    /// The factorization's progress, which can be awaited without giving up the pivots.
    pub fn pending(&self) -> Pending {
        self.found.clone().map(drop)
    }

    /// For each i in turn, the row that row i has been swapped with. This is LAPACK's `ipiv`, counted from 0.
    pub fn rows(&self) -> Result<Vec<usize>> {
        Ok(self.found.wait()?.rows.to_vec())
    }

    /// The first zero on the diagonal of U, which is LAPACK's `info` less one.
    ///
    /// A zero column or two equal rows make one. Most other singular matrices leave only rounding errors there,
    /// which [`lu_condition`](crate::lu_condition) shows.
    pub fn first_zero(&self) -> Result<Option<usize>> {
        let found = self.found.wait()?;
        let _arithmetic = DefaultArithmetic::enter();
        Ok(found.first_zero())
    }

    /// The determinant of a square A as its sign or phase, and the logarithm of its magnitude. So it does not
    /// overflow. With a zero pivot these are 0 and −∞.
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = dlaf::Matrix::from_array(&grid, dlaf::ndarray::array![[1.0, 4.0], [2.0, 2.0]].view())?;
    /// let (sign, logarithm) = dlaf::lu(&mut grid, &mut a).determinant()?;
    /// assert!((sign * logarithm.exp() + 6.0).abs() < 1e-14);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn determinant(&self) -> Result<(T, f64)> {
        let found = self.found.wait()?;
        let _arithmetic = DefaultArithmetic::enter();
        if self.size.0 != self.size.1 {
            return Err(Error::NotSquare { matrix: "A".into(), size: self.size });
        } else if found.first_zero().is_some() {
            return Ok((T::zero(), f64::NEG_INFINITY));
        }
        let (mut sign, mut logarithm) = (Complex::<f64>::ONE, 0.0);
        for (i, (pivot, &row)) in found.diagonal.iter().zip(&*found.rows).enumerate() {
            // The magnitude of a complex pivot may itself be out of range.
            let size = pivot.re.abs().max(pivot.im.abs());
            let (turned, length) =
                (if row == i { pivot / size } else { -pivot / size }, (pivot / size).norm());
            (sign, logarithm) = (sign * turned / length, logarithm + size.ln() + length.ln());
        }
        Ok((T::from_complex(sign / sign.norm()), logarithm))
    }
}

/// Awaiting gives the pivots back, finished.
impl<T: Scalar> IntoFuture for Pivots<T> {
    type Output = Result<Self>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Self>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.pending().await.map(|()| self) })
    }
}

impl<T> fmt::Debug for Pivots<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Pivots").field("finished", &self.found.is_finished()).finish()
    }
}
