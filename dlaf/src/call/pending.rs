//! The result of a call that may still be running.

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::future::try_join_all;

use crate::matrix::{AnyMatrix, Outcome};
use crate::{Matrix, Result};

/// A call that has been started. [Wait](Pending::wait) for it, or `.await` it on any executor.
///
/// The work goes on whether or not this is kept, and dropping it never waits. A failure also
/// reaches whatever later reads a matrix that this call writes. So in a chain of calls it is enough to
/// wait for the last.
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
pub struct Pending<V = ()> {
    /// Several, for a matrix whose parts were written by different calls.
    outcomes: Vec<Outcome>,
    /// It gives something once the call has succeeded.
    value: Arc<dyn Fn() -> Option<V> + Send + Sync>,
}

impl<V: Clone + Send + Sync + 'static> Pending<V> {
    pub(super) fn of(outcome: Outcome, slot: Arc<OnceLock<V>>) -> Self {
        Self { outcomes: vec![outcome], value: Arc::new(move || slot.get().cloned()) }
    }

    /// The same call, whose value is converted whenever it is asked for.
    pub(crate) fn map<W>(self, convert: impl Fn(V) -> W + Send + Sync + 'static) -> Pending<W> {
        let Self { outcomes, value } = self;
        Pending { outcomes, value: Arc::new(move || value().map(&convert)) }
    }
}

impl<V: 'static> Pending<Option<V>> {
    /// For a body that gives nothing only if its call has failed.
    pub(crate) fn unless_failed(self) -> Pending<V> {
        let Self { outcomes, value } = self;
        Pending { outcomes, value: Arc::new(move || value().flatten()) }
    }
}

impl<V: Clone> Pending<V> {
    /// Blocks until the call has ended on all ranks, and gives the same result as they get.
    pub fn wait(&self) -> Result<V> {
        crate::task::block_on(self.receive())
    }

    /// Like [`Pending::wait`], but gives `None` if the call has not ended in this time.
    pub fn wait_timeout(&self, timeout: Duration) -> Option<Result<V>> {
        crate::task::block_for(timeout, self.receive())
    }

    async fn receive(&self) -> Result<V> {
        Outcome::receive_all(&self.outcomes).await.map_err(|failure| failure.error)?;
        Ok((self.value)().expect("the body has run"))
    }

    /// The value for another call's body, which learns of a failure from its operands.
    pub(crate) async fn value(&self) -> Option<V> {
        try_join_all(self.outcomes.iter().map(Outcome::verdict))
            .await
            .ok()
            .and_then(|_| (self.value)())
    }
}

impl<V> Pending<V> {
    /// Whether this is the call that wrote the matrix last. An empty part has no history to tell.
    pub(crate) fn wrote(&self, matrix: &AnyMatrix) -> bool {
        matrix.size() == (0, 0) || self.outcomes.iter().all(|call| matrix.record.is_result_of(call))
    }

    /// Has the call skip the rest of its work, and fail on all ranks with [`Cancelled`](crate::Error::Cancelled).
    /// One rank is enough for that. It returns at once, and comes too late for a call that is nearly done.
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = dlaf::Matrix::from_fn(&grid, (2000, 2000), |i, j| (i.min(j) + 1) as f64)?;
    /// let factoring = dlaf::cholesky(&mut grid, dlaf::Uplo::Lower, &mut a);
    /// if factoring.wait_timeout(std::time::Duration::from_millis(1)).is_none() {
    ///     factoring.cancel();
    /// }
    /// assert!(matches!(factoring.wait(), Ok(()) | Err(dlaf::Error::Cancelled)));
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn cancel(&self) {
        self.outcomes.iter().for_each(Outcome::cancel);
    }

    /// Whether [`Pending::wait`] would return at once.
    pub fn is_finished(&self) -> bool {
        self.outcomes.iter().all(|call| call.verdict_now().is_some())
    }
}

impl<T> Matrix<T> {
    /// The call that wrote the matrix last, or all that wrote its parts. If none has since it was
    /// filled, this has ended, and has failed only on a rank that found no memory for the matrix.
    pub fn pending(&self) -> Pending {
        self.any.pending()
    }
}

impl AnyMatrix {
    pub fn pending(&self) -> Pending {
        let made = || Outcome::ended(self.tiles.as_ref().map(drop).map_err(Clone::clone));
        let mut outcomes = self.record.outcomes();
        outcomes.extend(outcomes.is_empty().then(made));
        Pending { outcomes, value: Arc::new(|| Some(())) }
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
        Self { outcomes: self.outcomes.clone(), value: Arc::clone(&self.value) }
    }
}

impl<V> fmt::Debug for Pending<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Pending").field("finished", &self.is_finished()).finish()
    }
}
