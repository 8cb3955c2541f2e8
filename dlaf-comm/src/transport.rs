//! What carries the messages of a pipeline.

use std::ptr::NonNull;
use std::sync::Arc;

/// Which way a message goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Direction {
    Send,
    Receive,
}

/// The n-th send from one rank to another meets that rank's n-th receive from it.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Envelope {
    pub direction: Direction,
    pub peer: usize,
    pub number: u64,
    pub len: usize,
}

/// A send or a receive whose memory is ready.
pub struct Message {
    pub(crate) envelope: Envelope,
    pub(crate) bytes: Option<NonNull<u8>>,
    /// Holds the owner of the memory.
    pub(crate) done: Box<dyn FnOnce(usize) + Send>,
}

impl Message {
    #[allow(missing_docs)]
    pub fn envelope(&self) -> Envelope {
        self.envelope
    }

    /// Where its bytes are, until it is completed. A blank has none.
    pub fn bytes(&self) -> Option<NonNull<u8>> {
        self.bytes
    }

    /// Gives the memory back. A receive says how many bytes have arrived.
    pub fn complete(self, received: usize) {
        (self.done)(received);
    }
}

// SAFETY: the owner of `bytes` is `Send` and travels with it.
#[allow(unsafe_code)]
unsafe impl Send for Message {}

/// The ranks of one call, and the way between them. Nothing here waits.
pub trait Transport: Send + Sync {
    /// This process's rank, and the number of ranks.
    fn place(&self) -> (usize, usize);

    /// Counts the messages to a peer, or those from it.
    fn next_number(&self, direction: Direction, peer: usize) -> u64;

    /// Starts a message, which it later [completes](Message::complete). They come in any order.
    fn carry(self: Arc<Self>, message: Message);

    /// Hears that the call is getting on.
    fn note_progress(&self) {}
}
