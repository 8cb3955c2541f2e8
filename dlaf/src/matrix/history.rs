//! What has been done to a matrix: whether it succeeded, and whether all ranks agree on what.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::node::digest;

/// An error, with the number of the call in which it arose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub call: u64,
    #[serde(with = "crate::error::Wire")]
    pub error: Error,
}

pub(crate) type Verdict = Result<(), Failure>;

/// How a call ends, or has ended.
#[derive(Clone)]
pub(crate) struct Outcome {
    doomed: Arc<AtomicBool>,
    verdict: Shared<oneshot::Receiver<Verdict>>,
}

impl Outcome {
    pub fn open() -> (oneshot::Sender<Verdict>, Self) {
        let (decide, verdict) = oneshot::channel();
        (decide, Self { doomed: Arc::default(), verdict: verdict.shared() })
    }

    pub fn ended(result: Result<(), Error>) -> Self {
        let (decide, outcome) = Self::open();
        if result.is_err() {
            outcome.doom();
        }
        let _ = decide.send(result.map_err(|error| Failure { call: 0, error }));
        outcome
    }

    /// Whether the two are of one call.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.doomed, &other.doomed)
    }

    /// Notes that the call is certain to fail, though with which error is not yet agreed.
    pub fn doom(&self) {
        self.doomed.store(true, Ordering::Release);
    }

    pub fn is_doomed(&self) -> bool {
        self.doomed.load(Ordering::Acquire)
    }

    pub fn verdict(&self) -> impl Future<Output = Verdict> + Unpin + use<> {
        let never_ran = |_| Err(Failure { call: 0, error: Error::RuntimeEnded });
        self.verdict.clone().map(move |verdict| verdict.unwrap_or_else(never_ran))
    }
}

/// Names a call alike on every rank.
#[derive(Clone, Copy, Debug, Hash)]
pub(crate) struct CallId {
    pub grid: u64,
    pub number: u64,
}

/// The calls that the next one on a matrix has to wait for.
///
/// Ranks vote on this. If they agree, the calls wait for each other in the same order everywhere,
/// even across forks, so there can be no cycle.
#[derive(Default)]
pub(crate) struct History {
    writer: Option<CallId>,
    /// A digest of the set of calls that have read it since.
    readers: u64,
    /// Whether the entries are good. A matrix that has just been filled has none.
    pub outcome: Option<Outcome>,
}

impl History {
    pub fn written_by(call: CallId, outcome: Outcome) -> Self {
        Self { writer: Some(call), readers: 0, outcome: Some(outcome) }
    }

    pub fn failed(error: Error) -> Self {
        Self { outcome: Some(Outcome::ended(Err(error))), ..Self::default() }
    }

    pub fn add_reader(&mut self, call: CallId) {
        // A sum, because threads on forks may read in any order.
        self.readers = self.readers.wrapping_add(digest(call));
    }

    /// What a reader waits for, or a writer, who also waits for the readers.
    pub fn describe(&self, with_readers: bool) -> impl fmt::Display + use<> {
        let (writer, readers) = (self.writer, if with_readers { self.readers } else { 0 });
        fmt::from_fn(move |formatter| {
            match writer {
                None => write!(formatter, "a fresh matrix")?,
                Some(CallId { grid: 0, number }) => {
                    write!(formatter, "the result of call {number}")?
                }
                Some(CallId { grid, number }) => {
                    write!(formatter, "the result of call {number} on grid {grid:x}")?;
                }
            }
            match readers {
                0 => Ok(()),
                _ => write!(formatter, " (since read by {readers:x})"),
            }
        })
    }
}
