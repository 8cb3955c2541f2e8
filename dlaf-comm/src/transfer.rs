//! A message in the hands of MPI.
#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::alarm::abort;
use crate::raw::{Address, Comm, Requests, Status};
use crate::stall::Watch;
use crate::transport::{Direction, Envelope, Message, Transport};
use crate::window::TAGS;

/// Each of its pieces holds it, so it is dropped when the last completes.
pub(crate) struct Transfer {
    pub envelope: Envelope,
    pub watch: Arc<Watch>,
    comm: Comm,
    message: Option<Message>,
    received: AtomicUsize,
    /// The pieces that MPI has yet to complete. Until it is posted, it counts as one.
    incomplete: AtomicUsize,
    /// Keeps the clone alive, and the call's slot taken.
    transport: Arc<dyn Transport>,
}

// SAFETY: the message is touched only through `&mut self` or before it is shared, and its bytes only by MPI.
unsafe impl Sync for Transfer {}

impl Transfer {
    pub fn new(
        message: Message,
        comm: Comm,
        watch: Arc<Watch>,
        transport: Arc<dyn Transport>,
    ) -> Self {
        let (envelope, received, incomplete) = (message.envelope(), 0.into(), 1.into());
        Self { envelope, watch, comm, message: Some(message), received, incomplete, transport }
    }

    /// Posts the message in pieces of at most `piece` bytes. They share a tag, so they match in
    /// order.
    pub fn post(self, piece: usize, requests: &mut Requests<Arc<Self>>) {
        let (Envelope { direction, peer, number, len }, comm) = (self.envelope, self.comm);
        let first = self.message.as_ref().and_then(Message::bytes);
        let address = Address { comm, direction, peer, tag: (number % TAGS) as u16 };
        let transfer = Arc::new(self);
        let starts = (0..len.max(1)).step_by(piece);
        transfer.incomplete.store(starts.len(), Ordering::Relaxed);
        for start in starts {
            let (bytes, count) = match first {
                Some(bytes) => (bytes.as_ptr().wrapping_add(start), piece.min(len - start)),
                None => (NonNull::dangling().as_ptr(), 0),
            };
            // SAFETY: the transfer keeps the clone and the bytes' owner, which keeps writers out, and
            // for a receive readers too.
            unsafe { requests.post(address, bytes, count, Arc::clone(&transfer)) };
        }
    }

    pub fn piece_completed(&self, status: &Status) {
        if self.envelope.direction == Direction::Receive {
            self.received.fetch_add(status.received(), Ordering::Relaxed);
        }
        self.incomplete.fetch_sub(1, Ordering::Relaxed);
        self.transport.note_progress();
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        // MPI may be using the memory, and whoever waits would take the message for delivered.
        if *self.incomplete.get_mut() > 0 {
            abort("a message was dropped before it had completed");
        }
        if let Some(message) = self.message.take() {
            message.complete(*self.received.get_mut());
        }
    }
}
