//! A call's own communicator clone, and the messages and collectives on it.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::{join, join_all};

use crate::channel::Channel;
use crate::message::Envelope;
use crate::raw::Direction;
use crate::ring::Lease;
use crate::stall::Watch;
use crate::{Incoming, Outgoing};

/// Up to this many ranks gather in one round, each hearing directly from every other.
const GATHER_RADIX: usize = 8;

/// A call on which all ranks have agreed.
pub struct Opening {
    /// The call's pipeline.
    pub pipeline: Pipeline,
    /// Whether any rank said that it cannot take part.
    pub objection: bool,
}

/// The lease of one communicator clone to one call.
///
/// Operations match in the order in which they are *requested*, and run in any order: none waits
/// for an earlier one to complete. The lease ends when the last handle has been dropped and the
/// last message has completed.
#[derive(Clone)]
pub struct Pipeline(Arc<Inner>);

struct Inner {
    /// A grid without MPI has none.
    channel: Option<Arc<Channel>>,
    watch: Option<Watch>,
    _lease: Option<Lease>,
}

impl Pipeline {
    pub(crate) fn new(
        channel: Option<Arc<Channel>>,
        activity: Option<String>,
        lease: Option<Lease>,
    ) -> Self {
        Self(Arc::new(Inner { channel, watch: activity.map(Watch::new), _lease: lease }))
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        self.0.channel.as_ref().map_or(0, |channel| channel.group.rank)
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.0.channel.as_ref().map_or(1, |channel| channel.group.size)
    }

    /// Requests the next send to another rank, of `len` bytes.
    pub fn send(&self, to: usize, len: usize) -> Outgoing {
        Outgoing(self.envelope(Direction::Send, to, len))
    }

    /// Requests the next receive from another rank, of `len` bytes.
    pub fn receive(&self, from: usize, len: usize) -> Incoming {
        Incoming(self.envelope(Direction::Receive, from, len))
    }

    /// Gives every rank the bytes of all, in rank order. All pass the same length.
    ///
    /// This is Bruck's algorithm: a rank holds the blocks of a run of ranks that starts with its
    /// own, and each round lengthens the run by what the ranks further on hold.
    pub fn all_gather(&self, mine: Vec<u8>) -> impl Future<Output = Vec<u8>> + use<> {
        let (rank, size, len) = (self.rank(), self.size(), mine.len());
        let mut rounds = Vec::new();
        let mut held = 1;
        while held < size {
            let exchange = |distance: usize| {
                let bytes = len * held.min(size - distance);
                let send = self.send((rank + size - distance) % size, bytes);
                (bytes, send, self.receive((rank + distance) % size, bytes))
            };
            let distances = (held..size.min(held * GATHER_RADIX)).step_by(held);
            rounds.push(distances.map(exchange).collect::<Vec<_>>());
            held *= GATHER_RADIX;
        }
        async move {
            let mut blocks = mine;
            for round in rounds {
                let (sends, receives): (Vec<_>, Vec<_>) = round
                    .into_iter()
                    .map(|(bytes, send, receive)| {
                        (send.post(blocks[..bytes].to_vec()), receive.bytes())
                    })
                    .unzip();
                let (_, runs) = join(join_all(sends), join_all(receives)).await;
                blocks.extend(runs.into_iter().flatten());
            }
            blocks.rotate_right(rank * len);
            blocks
        }
    }

    /// Tells the stall warning that the call is getting on.
    pub fn note_progress(&self) {
        if let Some(channel) = &self.0.channel {
            channel.note_progress();
        }
    }

    pub(crate) fn channel(&self) -> &Channel {
        self.0.channel.as_ref().expect("a grid of one rank sends no messages")
    }

    pub(crate) fn watch(&self) -> Option<&Watch> {
        self.0.watch.as_ref().filter(|watch| !watch.dormant.load(Ordering::Relaxed))
    }

    /// Says whether nobody is waiting for the messages, so that they can take their time.
    pub(crate) fn set_dormant(&self, dormant: bool) {
        self.0.watch.iter().for_each(|watch| watch.dormant.store(dormant, Ordering::Relaxed));
    }

    fn envelope(&self, direction: Direction, peer: usize, len: usize) -> Envelope {
        let number = self.channel().next_number(direction, peer);
        Envelope { pipeline: self.clone(), direction, peer, number, len }
    }
}
