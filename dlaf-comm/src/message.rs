//! Sends and receives as futures that own their buffers.
#![allow(unsafe_code)]

use std::future::Future;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures::FutureExt;
use futures::channel::oneshot;

use crate::raw::{Address, Direction, Requests, Status};
use crate::window::TAGS;
use crate::{Pipeline, abort};

/// A message's place in its pipeline.
pub(crate) struct Envelope {
    /// Keeps the clone alive, and the call's slot taken, until the message completes.
    pub pipeline: Pipeline,
    pub direction: Direction,
    pub peer: usize,
    pub number: u64,
    pub len: usize,
}

impl Envelope {
    /// Hands the message to the executor. Without `bytes`, an empty message stands in for it.
    fn submit(self, bytes: Option<NonNull<u8>>, done: Box<dyn FnOnce(usize) + Send>) {
        let pipeline = self.pipeline.clone();
        let (received, incomplete) = (0.into(), 1.into());
        let transfer = Transfer { envelope: self, bytes, received, incomplete, done: Some(done) };
        pipeline.channel().submit(transfer);
    }
}

/// A send that has its number, and waits for its data. It must be posted: the peer expects it.
#[must_use]
pub struct Outgoing(pub(crate) Envelope);

impl Outgoing {
    /// Posts the send now. The buffer is dropped when it completes, whether or not the future is
    /// still there.
    pub fn post<B>(self, buffer: B) -> impl Future<Output = ()> + use<B>
    where
        B: AsRef<[u8]> + Send + 'static,
    {
        let buffer = Box::new(buffer);
        let bytes = (*buffer).as_ref();
        assert_eq!(bytes.len(), self.0.len, "the buffer has the length that was announced");
        self.finish(Some(NonNull::from(bytes).cast()), buffer)
    }

    /// The same for memory that only MPI can read, such as a GPU's.
    ///
    /// # Safety
    ///
    /// The bytes that were announced lie at `start`, and stay as they are while `owner` lives.
    pub unsafe fn post_foreign<K>(
        self,
        start: NonNull<u8>,
        owner: K,
    ) -> impl Future<Output = ()> + use<K>
    where
        K: Send + 'static,
    {
        self.finish(Some(start), owner)
    }

    /// Posts a blank in place of the data, which the receiver can tell from the real thing.
    pub fn post_blank(self) -> impl Future<Output = ()> + use<> {
        self.finish(None, ())
    }

    fn finish<K>(self, bytes: Option<NonNull<u8>>, keep: K) -> impl Future<Output = ()> + use<K>
    where
        K: Send + 'static,
    {
        let (sender, completed) = oneshot::channel::<()>();
        self.0.submit(bytes, Box::new(move |_| drop((keep, sender))));
        completed.map(drop)
    }
}

/// A receive that has its number, and waits for its buffer. It must be posted.
#[must_use]
pub struct Incoming(pub(crate) Envelope);

impl Incoming {
    /// Posts the receive now, of a message that its sender never leaves blank.
    pub fn bytes(self) -> impl Future<Output = Vec<u8>> + use<> {
        let Envelope { peer, len, .. } = self.0;
        let short = move |_| abort(&format!("rank {peer} sent fewer than the {len} bytes due"));
        self.post(vec![0; len]).map(move |received| received.unwrap_or_else(short))
    }

    /// Posts the receive now. The future gives the buffer back: `Ok` if it has been filled, and
    /// `Err` if the sender posted a blank.
    pub fn post<B>(self, buffer: B) -> impl Future<Output = Result<B, B>> + use<B>
    where
        B: AsMut<[u8]> + Send + 'static,
    {
        let mut buffer = Box::new(buffer);
        let bytes = (*buffer).as_mut();
        assert_eq!(bytes.len(), self.0.len, "the buffer has the length that was announced");
        let start = NonNull::from(bytes).cast();
        // SAFETY: the box keeps the bytes where they are, and nothing else can reach them.
        let received = unsafe { self.post_foreign(start, buffer) };
        received.map(|result| result.map(|buffer| *buffer).map_err(|buffer| *buffer))
    }

    /// The same for memory that only MPI can write, such as a GPU's.
    ///
    /// # Safety
    ///
    /// There is room at `start` for the bytes that were announced, and nothing else uses it while
    /// `owner` lives.
    pub unsafe fn post_foreign<K>(
        self,
        start: NonNull<u8>,
        owner: K,
    ) -> impl Future<Output = Result<K, K>> + use<K>
    where
        K: Send + 'static,
    {
        let (len, (sender, completed)) = (self.0.len, oneshot::channel());
        let done = move |received| {
            let _ = sender.send(if received == len { Ok(owner) } else { Err(owner) });
        };
        self.0.submit(Some(start), Box::new(done));
        completed.map(|result| result.expect("a transfer reports when it is dropped"))
    }
}

/// A message on its way. Each of its pieces holds it, so it is dropped when the last completes.
pub(crate) struct Transfer {
    pub envelope: Envelope,
    bytes: Option<NonNull<u8>>,
    received: AtomicUsize,
    /// The pieces that MPI has yet to complete. Until it is posted, it counts as one.
    incomplete: AtomicUsize,
    /// Holds the owner of the memory that `bytes` points into.
    done: Option<Box<dyn FnOnce(usize) + Send>>,
}

// SAFETY: the owner of `bytes` is `Send` and travels with it.
unsafe impl Send for Transfer {}
// SAFETY: `done` is touched only through `&mut self`, and the bytes only by MPI.
unsafe impl Sync for Transfer {}

impl Transfer {
    /// Posts the message in pieces of at most `piece` bytes. They share a tag, so they match in
    /// order.
    pub fn post(self, piece: usize, requests: &mut Requests<Arc<Self>>) {
        let Envelope { ref pipeline, direction, peer, number, len } = self.envelope;
        let comm = pipeline.channel().comm;
        let address = Address { comm, direction, peer, tag: (number % TAGS) as u16 };
        let transfer = Arc::new(self);
        let starts = (0..len.max(1)).step_by(piece);
        transfer.incomplete.store(starts.len(), Ordering::Relaxed);
        for start in starts {
            let (bytes, count) = match transfer.bytes {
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
        self.envelope.pipeline.note_progress();
    }
}

impl Drop for Transfer {
    fn drop(&mut self) {
        // MPI may be using the memory, and whoever waits would take the message for delivered.
        if *self.incomplete.get_mut() > 0 {
            abort("a message was dropped before it had completed");
        }
        if let Some(done) = self.done.take() {
            done(*self.received.get_mut());
        }
    }
}
