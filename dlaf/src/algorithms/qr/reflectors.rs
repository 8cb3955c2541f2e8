//! What QR returns.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;

use crate::algorithms::taus::Taus;
use crate::algorithms::vector::narrowed;
use crate::{Pending, Result, Scalar};

/// The Householder reflectors of a [`qr`](crate::qr), which may still be running. Later calls take them at once.
///
/// `Q = H(0)·H(1)·…`, and `H(j) = I − τ(j)·v(j)·v(j)ᴴ`. The vector v(j) is zero before entry j, and one there. The
/// rest of it is below the diagonal, in column j of the factored matrix.
#[must_use = "the call runs anyway; use `let _ =` if a later call will report its failure"]
pub struct QrReflectors<T> {
    pub(super) taus: Pending<Taus>,
    scalar: PhantomData<T>,
}

impl<T: Scalar> QrReflectors<T> {
    pub(super) fn new(taus: Pending<Taus>) -> Self {
        Self { taus, scalar: PhantomData }
    }

    /// Blocks until the factorization has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<()> {
        self.pending().wait()
    }

    /// The factorization's progress, which can be awaited without giving up the reflectors.
    pub fn pending(&self) -> Pending {
        self.taus.clone().map(drop)
    }

    /// Waits, and gives every τ(j). All ranks have them, so this is not collective.
    pub fn taus(&self) -> Result<Vec<T>> {
        Ok(narrowed(self.taus.wait()?.0.to_vec()))
    }
}

/// Awaiting gives the reflectors back, finished.
impl<T: Scalar> IntoFuture for QrReflectors<T> {
    type Output = Result<Self>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<Self>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async { self.pending().await.map(|()| self) })
    }
}

impl<T> fmt::Debug for QrReflectors<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("QrReflectors").field("finished", &self.taus.is_finished()).finish()
    }
}
