//! The use of one communicator clone, which lasts as long as anything may still send on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::mpsc::UnboundedSender;

use crate::engine::Demand;
use crate::raw::Comm;
use crate::ring::Seat;
use crate::stall::Watch;
use crate::transfer::Transfer;
use crate::transport::{Direction, Message, Transport};
use crate::window::{TAGS, Window};

/// What the clones of one grid have in common.
#[derive(Clone)]
pub(crate) struct Group {
    pub rank: usize,
    pub size: usize,
    pub engine: UnboundedSender<Transfer>,
    pub demand: Arc<Demand>,
    /// Goes up whenever a call on the grid completes a message or a task.
    pub progress: Arc<AtomicU64>,
}

pub(crate) struct Channel {
    pub comm: Comm,
    pub group: Group,
    windows: Mutex<HashMap<(Direction, usize), Window<Transfer>>>,
}

impl Channel {
    pub fn new(comm: Comm, group: Group) -> Self {
        Self { comm, group, windows: Mutex::default() }
    }

    fn next_number(&self, direction: Direction, peer: usize) -> u64 {
        let mut windows = self.windows.lock();
        windows.entry((direction, peer)).or_insert_with(|| Window::new(TAGS)).next_number()
    }

    fn submit(&self, transfer: Transfer) {
        let envelope = &transfer.envelope;
        let (key, number) = ((envelope.direction, envelope.peer), envelope.number);
        // The lock is held while messages are queued, so that they reach the engine in this order.
        let mut windows = self.windows.lock();
        let window = windows.get_mut(&key).expect("the message got its number from this window");
        window.offer(number, transfer, |ready| {
            self.group.demand.unposted.fetch_add(1, Ordering::Relaxed);
            // The engine runs until its last sender is gone, and this channel holds one.
            let _ = self.group.engine.send(ready);
        });
    }
}

/// A channel in the use of one call or vote.
pub(crate) struct OverMpi {
    channel: Arc<Channel>,
    pub watch: Arc<Watch>,
    _seat: Option<Seat>,
}

impl OverMpi {
    pub fn new(channel: Arc<Channel>, activity: String, seat: Option<Seat>) -> Arc<Self> {
        let Group { rank, progress, .. } = &channel.group;
        let watch = Arc::new(Watch::new(activity, *rank, Arc::clone(progress)));
        Arc::new(Self { channel, watch, _seat: seat })
    }
}

impl Transport for OverMpi {
    fn place(&self) -> (usize, usize) {
        (self.channel.group.rank, self.channel.group.size)
    }

    fn next_number(&self, direction: Direction, peer: usize) -> u64 {
        self.channel.next_number(direction, peer)
    }

    fn carry(self: Arc<Self>, message: Message) {
        let (comm, watch) = (self.channel.comm, Arc::clone(&self.watch));
        self.channel.submit(Transfer::new(message, comm, watch, self.clone()));
    }

    fn note_progress(&self) {
        self.channel.group.progress.fetch_add(1, Ordering::Relaxed);
    }
}
