//! Sends and receives as futures that own their buffers.
#![allow(unsafe_code)]

use std::future::Future;
use std::ptr::NonNull;
use std::sync::Arc;

use futures::FutureExt;
use futures::channel::oneshot;

use crate::alarm::abort;
use crate::transport::{Envelope, Message, Transport};

/// A send that has its number, and waits for its data. It must be posted: the peer expects it.
#[must_use]
pub struct Outgoing(pub(crate) Envelope, pub(crate) Arc<dyn Transport>);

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
        let done = Box::new(move |_| drop((keep, sender)));
        self.1.carry(Message { envelope: self.0, bytes, done });
        completed.map(drop)
    }
}

/// A receive that has its number, and waits for its buffer. It must be posted.
#[must_use]
pub struct Incoming(pub(crate) Envelope, pub(crate) Arc<dyn Transport>);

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
        self.1.carry(Message { envelope: self.0, bytes: Some(start), done: Box::new(done) });
        completed.map(|result| result.expect("a transport completes every message"))
    }
}
