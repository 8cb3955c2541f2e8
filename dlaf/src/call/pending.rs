//! The result of a call that may still be running.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use crate::matrix::Outcome;
use crate::{Matrix, Result};

/// A call that has been started. [Wait](Pending::wait) for it, or `.await` it on any executor.
///
/// The work goes on whether or not this is kept, and dropping it never waits. A failure also
/// reaches every later call that reads a matrix that this one writes.
///
/// A call that is refused for its arguments changes no entry, and nor do the calls that were queued
/// on its results. Once waiting has returned the refusal, its matrices are as they were. All ranks
/// wait before they try again, or the retry is a [`Disagreement`](crate::Error::Disagreement).
///
/// ```
/// # let mut runtime = dlaf::Runtime::new()?;
/// # let mut grid = runtime.local_grid()?;
/// let a = dlaf::Matrix::from_fn(&grid, (2, 2), |_, _| 3.0)?;
/// let largest = dlaf::norm(&mut grid, dlaf::Norm::Max, &a);
/// assert_eq!(pollster::block_on(async { largest.await })?, 3.0);
/// # Ok::<(), dlaf::Error>(())
/// ```
#[must_use = "the call runs anyway; use `let _ =` if a later call will report its failure"]
pub struct Pending<V = ()> {
    pub(super) outcome: Outcome,
    /// It is there once the call has succeeded.
    pub(super) value: Arc<OnceLock<V>>,
}

impl<V: Clone> Pending<V> {
    /// Blocks until the call has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<V> {
        pollster::block_on(self.receive())
    }

    async fn receive(&self) -> Result<V> {
        self.outcome.receive().await.map_err(|failure| failure.error)?;
        Ok(self.value.get().expect("the body has run").clone())
    }

    /// The value for another call's body, which learns of a failure from its operands.
    pub(crate) async fn value(&self) -> Option<V> {
        self.outcome.verdict().await.ok().and(self.value.get().cloned())
    }
}

impl<V> Pending<V> {
    /// Whether this is the call that wrote the matrix last.
    pub(crate) fn wrote<T>(&self, matrix: &Matrix<T>) -> bool {
        self.outcome.is(&matrix.pending().outcome)
    }

    #[cfg(feature = "internal-testing")]
    pub(crate) fn wait_without_looking(&self) {
        let _ = pollster::block_on(self.outcome.verdict());
    }

    /// Whether [`Pending::wait`] would return at once.
    pub fn is_finished(&self) -> bool {
        self.outcome.verdict_now().is_some()
    }
}

impl<T> Matrix<T> {
    /// The call that wrote the matrix last. If none has since it was filled, this has ended, and
    /// has failed only on a rank that found no memory for the matrix.
    pub fn pending(&self) -> Pending {
        let made = || Outcome::ended(self.tiles.as_ref().map(drop).map_err(Clone::clone));
        let outcome = self.history.lock().outcome().unwrap_or_else(made);
        Pending { outcome, value: Arc::new(().into()) }
    }
}

impl<V: Clone + Send + Sync + 'static> IntoFuture for Pending<V> {
    type Output = Result<V>;
    type IntoFuture = Pin<Box<dyn Future<Output = Result<V>> + Send>>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move { self.receive().await })
    }
}

impl<V> Clone for Pending<V> {
    fn clone(&self) -> Self {
        Self { outcome: self.outcome.clone(), value: Arc::clone(&self.value) }
    }
}

impl<V> fmt::Debug for Pending<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Pending").field("finished", &self.is_finished()).finish()
    }
}
