//! How a call starts and ends, and what follows when its caller hears that it has failed.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use dlaf_comm::Origin;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::SetOnce;

use crate::{Error, Result};

/// An error, with the number of the call in which it arose.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub call: u64,
    #[serde(with = "crate::error::Wire")]
    pub error: Error,
    /// The name of that call if it was refused, until the error's own text has it.
    pub refused: Option<Box<str>>,
}

impl Failure {
    pub fn new(call: u64, error: Error) -> Self {
        Self { call, error, refused: None }
    }

    /// The same failure, as whatever reads the call's result gets it.
    pub fn inherited(self) -> Self {
        match self.refused {
            Some(name) => Self::new(self.call, self.error.arisen_in(&name)),
            None => self,
        }
    }
}

pub(crate) type Verdict = Result<(), Failure>;

/// Whether a call gets to touch its operands. It is the same on all ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Start {
    Running,
    /// For an argument, or because a call that was to write an operand has been refused.
    Refused,
    /// Refused too, and the other ranks may have named other matrices.
    Unmatched,
}

/// How a call ends, or has ended.
#[derive(Clone)]
pub(crate) struct Outcome(Arc<Notes>);

#[derive(Default)]
struct Notes {
    origin: Origin,
    start: SetOnce<Start>,
    doomed: AtomicBool,
    spares_nothing: AtomicBool,
    cancelling: Mutex<Cancelling>,
    verdict: SetOnce<Verdict>,
    /// Only a failure has any, and only until it is received.
    fallout: Mutex<Fallout>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Cancelling {
    #[default]
    Possible,
    Done,
    TooLate,
}

/// An operand's history.
pub(crate) trait Undoable: Send + Sync {
    fn undo(&self, call: &Outcome);
}

/// What a call's failure concerns.
#[derive(Default)]
pub(crate) struct Fallout {
    pub operands: Vec<Weak<dyn Undoable>>,
    /// The failures that it passes on.
    pub causes: Vec<Outcome>,
}

impl Drop for Notes {
    /// In a loop, since a chain of failed calls can be longer than the stack is deep.
    fn drop(&mut self) {
        let mut causes = std::mem::take(&mut self.fallout.get_mut().causes);
        while let Some(Outcome(cause)) = causes.pop() {
            if let Some(mut cause) = Arc::into_inner(cause) {
                causes.append(&mut cause.fallout.get_mut().causes);
            }
        }
    }
}

/// The right to decide an outcome. Dropped unused, it says that the runtime has ended.
pub(crate) struct Judge(Outcome);

impl Judge {
    pub fn outcome(&self) -> &Outcome {
        &self.0
    }

    pub fn start(&self, start: Start) {
        if start != Start::Running {
            self.0.doom();
        }
        let _ = self.0.0.start.set(start);
    }

    pub fn end(self, verdict: Verdict, fallout: Fallout) {
        if verdict.is_err() {
            self.0.doom();
            *self.0.0.fallout.lock() = fallout;
        }
        let _ = self.0.0.verdict.set(verdict);
    }
}

impl Drop for Judge {
    fn drop(&mut self) {
        if self.0.0.verdict.get().is_none() {
            self.start(Start::Unmatched);
            let _ = self.0.0.verdict.set(Err(Failure::new(0, Error::RuntimeEnded)));
        }
    }
}

impl Outcome {
    pub fn open() -> Judge {
        Judge(Self(Arc::default()))
    }

    /// Of something that this rank has done alone.
    pub fn ended(result: Result<()>) -> Self {
        let judge = Self::open();
        let outcome = judge.outcome().clone();
        judge.start(Start::Running);
        judge.end(result.map_err(|error| Failure::new(0, error)), Fallout::default());
        outcome
    }

    /// Of a call that this rank refuses without asking the others.
    pub fn refused_here(name: &str, error: Error, fallout: Fallout) -> Self {
        let judge = Self::open();
        let outcome = judge.outcome().clone();
        judge.start(Start::Unmatched);
        judge.end(Err(Failure { call: 0, error, refused: Some(name.into()) }), fallout);
        outcome
    }

    /// Tells it from all other outcomes that live now.
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// Whether the two are of one call.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Notes that the call is certain to fail, though with which error is not yet agreed.
    pub fn doom(&self) {
        self.0.doomed.store(true, Ordering::Release);
    }

    /// Dooms the call, unless it has begun to close. A doom must have a cause that the ranks will hear of.
    pub fn cancel(&self) {
        if self.verdict_now().is_some() {
            return;
        }
        let mut cancelling = self.0.cancelling.lock();
        if *cancelling == Cancelling::Possible {
            *cancelling = Cancelling::Done;
            self.doom();
        }
    }

    /// Tells whether it has been cancelled, and admits no more of that.
    pub fn end_cancelling(&self) -> bool {
        std::mem::replace(&mut *self.0.cancelling.lock(), Cancelling::TooLate) == Cancelling::Done
    }

    pub fn is_doomed(&self) -> bool {
        self.0.doomed.load(Ordering::Acquire)
    }

    pub fn stop_sparing(&self) {
        self.0.spares_nothing.store(true, Ordering::Release);
    }

    /// Whether it has given up before that, for want of a definite or semidefinite matrix.
    pub fn has_spared(&self) -> bool {
        let error = self.verdict_now().and_then(Result::err).map(|failure| failure.error);
        matches!(error, Some(Error::NotPositiveDefinite { .. } | Error::InvalidArgument { .. }))
            && !self.0.spares_nothing.load(Ordering::Acquire)
    }

    pub async fn start(&self) -> Start {
        *self.0.start.wait().await
    }

    pub fn start_now(&self) -> Option<Start> {
        self.0.start.get().copied()
    }

    pub async fn verdict(&self) -> Verdict {
        match self.verdict_now() {
            Some(verdict) => verdict,
            None => self.0.verdict.wait().await.clone(),
        }
    }

    /// A call that was in flight at a fork goes on in the parent alone, so the child sees it fail.
    pub fn verdict_now(&self) -> Option<Verdict> {
        let forked = || Failure::new(0, Error::from_comm(dlaf_comm::Error::Forked));
        self.0.verdict.get().cloned().or_else(|| self.0.origin.is_forked().then(forked).map(Err))
    }

    /// The first failure of some calls, for the user's own eyes. Whoever has seen a failure knows what
    /// was not done, so the matrices that this call and its causes have left untouched are good again.
    pub async fn receive_all(calls: &[Self]) -> Verdict {
        for call in calls {
            call.verdict().await.inspect_err(|_| call.give_back())?;
        }
        Ok(())
    }

    fn give_back(&self) {
        // Held throughout, so that no second thread returns from its wait before this is done.
        let mut own = self.0.fallout.lock();
        let mut calls = vec![(self.clone(), std::mem::take(&mut *own))];
        let mut next = 0;
        while let Some((_, fallout)) = calls.get_mut(next) {
            for cause in std::mem::take(&mut fallout.causes) {
                let fallout = std::mem::take(&mut *cause.0.fallout.lock());
                calls.push((cause, fallout));
            }
            next += 1;
        }
        // The earliest first, since undoing that takes its followers with it.
        for (call, Fallout { operands, .. }) in calls.iter().rev() {
            operands.iter().filter_map(Weak::upgrade).for_each(|history| history.undo(call));
        }
    }
}
