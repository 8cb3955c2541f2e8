//! The control lane: a private clone that carries one vote per call, in call order.

use std::future::Future;
use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::{Either, select};
use tokio::sync::mpsc;

use crate::ballot::Tally;
use crate::channel::OverMpi;
use crate::channel::{Channel, Group};
use crate::mpi_thread::{Closing, Core};
use crate::raw::Comm;
use crate::ring::SLOTS;
use crate::{Ballot, Error, Pipeline, future_without_unwinding};

/// A handle to a control lane. Dropping it never waits: the lane casts a last vote, to leave.
pub struct Lane {
    pub(crate) core: Arc<Core>,
    pub(crate) rank: usize,
    pub(crate) size: usize,
    /// Closing this is what makes the lane leave.
    motions: Option<mpsc::UnboundedSender<Motion>>,
    /// Why the lane takes no more votes.
    broken: Arc<OnceLock<Error>>,
    handed_over: oneshot::Receiver<()>,
}

impl Drop for Lane {
    fn drop(&mut self) {
        if self.core.origin.check().is_err() {
            return std::mem::forget(self.motions.take());
        }
        self.motions = None;
        // Below `MPI_THREAD_MULTIPLE` nothing else would post the vote to leave. This waits for the
        // lane's task, which is idle at that level, and never for another rank.
        if self.core.needs_caller() && self.core.check_thread().is_ok() {
            let _ = pollster::block_on(&mut self.handed_over);
            self.core.turn_once();
        }
    }
}

struct Motion {
    ballot: Ballot,
    slot: Option<usize>,
    reply: oneshot::Sender<Result<Consent, Error>>,
}

pub(crate) struct Consent {
    /// The clone of the slot that was asked for, or else the lane's own.
    pub channel: Arc<Channel>,
    pub objection: bool,
}

impl Lane {
    /// Starts a lane on clones of `parent`, with a ring of so many `slots`. Collective, and blocks.
    ///
    /// Its task owns the clones, so no handle keeps them beyond the executor.
    pub(crate) fn spawn(
        core: &Arc<Core>,
        parent: Comm,
        group: &Group,
        slots: usize,
    ) -> Result<Self, Error> {
        let mut ring = core.clones.make(parent, group, 1 + slots)?;
        let control = ring.remove(0);
        let (motions, queue) = mpsc::unbounded_channel();
        let broken = Arc::default();
        let (in_office, handed_over) = oneshot::channel();
        let chair = Chair { control, ring, queue, broken: Arc::clone(&broken), in_office };
        core.tasks.spawn(future_without_unwinding("a vote", chair.preside(core.closing.clone())));
        let (core, motions) = (Arc::clone(core), Some(motions));
        Ok(Self { core, rank: group.rank, size: group.size, motions, broken, handed_over })
    }

    /// Takes the next place in the order of votes now, and gives the result later.
    pub(crate) fn vote(
        &self,
        ballot: Ballot,
        slot: Option<usize>,
    ) -> impl Future<Output = Result<Consent, Error>> + use<> {
        let (reply, result) = oneshot::channel();
        // A lane that has ended drops the motion, which is the answer.
        let _ = self.motions.as_ref().map(|motions| motions.send(Motion { ballot, slot, reply }));
        let broken = Arc::clone(&self.broken);
        let ended = move |_| Err(broken.get().cloned().unwrap_or(Error::Ended));
        result.map(|result| result.unwrap_or_else(ended))
    }

    /// Votes, and then makes a new lane with a ring of clones over the same ranks. Blocks.
    ///
    /// The vote shows that every rank is on its way into the blocking `MPI_Comm_dup`.
    pub(crate) fn derive(
        &self,
        ballot: Ballot,
        precondition: Result<(), Error>,
    ) -> Result<Self, Error> {
        self.core.check_thread()?;
        let parent = self.core.block_on(self.vote(ballot, None))?.channel;
        precondition?;
        let group = Group { progress: Arc::default(), ..parent.group.clone() };
        Self::spawn(&self.core, parent.comm, &group, SLOTS)
    }
}

/// The task that holds a lane's votes.
///
/// It holds one at a time. So when a vote breaks the lane, every rank has cast exactly the same
/// number, and no message is left without its match.
struct Chair {
    control: Arc<Channel>,
    ring: Vec<Arc<Channel>>,
    queue: mpsc::UnboundedReceiver<Motion>,
    broken: Arc<OnceLock<Error>>,
    /// Dropped once the last vote has been handed to the engine.
    in_office: oneshot::Sender<()>,
}

impl Chair {
    async fn preside(mut self, closing: Closing) {
        while let Some(Motion { ballot, slot, reply }) = self.next_motion(closing.clone()).await {
            let pipeline =
                Pipeline::new(self.transport(format!("the opening vote of {}", ballot.call())));
            let tally = match Ballot::tally(pipeline.all_max(ballot.summary(pipeline.rank())).await)
            {
                Some(tally) => tally,
                None => ballot.compare(&pipeline.all_gather(ballot.encode()).await),
            };
            let result = match tally {
                Tally::Agreed { objection } => {
                    let channel = slot.map_or(&self.control, |slot| &self.ring[slot]);
                    Ok(Consent { channel: Arc::clone(channel), objection })
                }
                Tally::Refused(error) => Err(error),
                Tally::Broken(error) => {
                    let _ = self.broken.set(error);
                    return;
                }
            };
            let _ = reply.send(result);
        }
        self.leave(closing).await;
    }

    /// Motions that were queued before the handle was dropped or the executor closed still count.
    async fn next_motion(&mut self, closing: Closing) -> Option<Motion> {
        if let Either::Left((motion, _)) = select(pin!(self.queue.recv()), closing).await {
            return motion;
        }
        self.queue.close();
        self.queue.recv().await
    }

    /// The others may keep their grid for as long as they like. Waiting for them becomes a stall
    /// only once the executor is shutting down.
    async fn leave(self, closing: Closing) {
        let transport = self.transport("ending the runtime".into());
        let (watch, pipeline) = (Arc::clone(&transport.watch), Pipeline::new(transport));
        watch.set_dormant(true);
        let mut vote = pin!(pipeline.all_max(Ballot::leaving().summary(pipeline.rank())));
        let done = vote.as_mut().now_or_never().is_some();
        drop(self.in_office);
        if !done && let Either::Right((_, vote)) = select(vote, closing).await {
            watch.set_dormant(false);
            vote.await;
        }
    }

    fn transport(&self, activity: String) -> Arc<OverMpi> {
        OverMpi::new(Arc::clone(&self.control), activity, None)
    }
}
