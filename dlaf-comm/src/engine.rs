//! The loop that posts and polls messages, and the pace at which it does so.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures::future::{Either, select};
use tokio::sync::Notify;
use tokio::sync::futures::OwnedNotified;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::mpsc::error::TryRecvError;

use crate::raw::Requests;
use crate::stall::Watchdog;
use crate::transfer::Transfer;
use crate::transport::{Direction, Envelope};
use crate::{piece_of_work, without_unwinding};

const WHO: &str = "the MPI executor";

/// How long the engine polls flat out for an idle worker before it starts to nap.
const PATIENCE: Duration = Duration::from_millis(50);
/// Tokio rounds this up to its next millisecond, which costs a kernel on the same core about 3%.
const SHORT_NAP: Duration = Duration::from_micros(500);
/// For messages that nobody waits for, or that have been long in coming.
pub(crate) const LONG_NAP: Duration = Duration::from_millis(50);

/// How an [`Executor`](crate::Executor) works.
#[derive(Clone)]
pub struct Settings {
    /// Longer messages go in pieces, since MPI counts in 31 bits. The same on every rank.
    pub piece_bytes: usize,
    /// How long a call may stand still before a warning says what it waits for.
    pub stall_warning: Duration,
    /// Whether workers are idle.
    pub demand: Arc<Demand>,
    /// Where messages are counted.
    pub traffic: Arc<Traffic>,
    /// Runs before each message is posted: to make a GPU's context current, or for a test's delays.
    pub before_posting: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            piece_bytes: 1 << 30,
            stall_warning: Duration::from_secs(60),
            demand: Arc::default(),
            traffic: Arc::default(),
            before_posting: None,
        }
    }
}

/// Tells the executor when a core has nothing better to do than to wait for messages.
#[derive(Default)]
pub struct Demand {
    idle: AtomicUsize,
    /// Messages that wait for the executor's thread to post them.
    pub(crate) unposted: AtomicUsize,
    changed: Arc<Notify>,
}

impl Demand {
    /// Runs `wait`, during which the executor may use the calling thread's core.
    pub fn while_idle<R>(&self, wait: impl FnOnce() -> R) -> R {
        self.idle.fetch_add(1, Ordering::SeqCst);
        self.changed.notify_waiters();
        let result = wait();
        self.idle.fetch_sub(1, Ordering::SeqCst);
        result
    }

    /// Offers the calling thread's core to the executor, if that has messages to post. It would
    /// otherwise get a busy core only at the end of a time slice, which is milliseconds away.
    pub fn make_way(&self) {
        if self.unposted.load(Ordering::Relaxed) > 0 {
            std::thread::yield_now();
        }
    }
}

/// What has been posted so far, votes included.
#[derive(Default)]
pub struct Traffic {
    /// Sends and receives.
    pub messages: AtomicU64,
    /// The lengths of the sends.
    pub bytes_sent: AtomicU64,
    /// Those of the receives.
    pub bytes_received: AtomicU64,
}

impl Traffic {
    fn count(&self, envelope: &Envelope) {
        let bytes = match envelope.direction {
            Direction::Send => &self.bytes_sent,
            Direction::Receive => &self.bytes_received,
        };
        bytes.fetch_add(envelope.len as u64, Ordering::Relaxed);
        self.messages.fetch_add(1, Ordering::Relaxed);
    }
}

/// What to do after a turn.
pub(crate) enum Next {
    /// Let other threads run, and come straight back.
    Yield,
    Nap(Duration),
    /// Nothing is in flight.
    Park,
    /// Nothing is in flight, and nothing ever will be.
    End,
}

pub(crate) struct Engine {
    inbox: UnboundedReceiver<Transfer>,
    requests: Requests<Arc<Transfer>>,
    settings: Settings,
    watchdog: Watchdog,
    last_event: Instant,
}

impl Engine {
    pub fn new(inbox: UnboundedReceiver<Transfer>, settings: Settings) -> Self {
        let (requests, watchdog) = (Requests::new(), Watchdog::new(settings.stall_warning));
        Self { inbox, requests, settings, watchdog, last_event: Instant::now() }
    }

    /// Posts the queued messages and polls what is in flight. Never waits, and never unwinds.
    pub fn turn(&mut self) -> Next {
        piece_of_work(WHO, || self.post_and_poll())
    }

    fn post_and_poll(&mut self) -> Next {
        let ended = loop {
            match self.inbox.try_recv() {
                Ok(transfer) => self.post(transfer),
                Err(reason) => break reason == TryRecvError::Disconnected,
            }
        };
        if self.requests.values().is_empty() {
            return if ended { Next::End } else { Next::Park };
        }
        // A test that makes progress may report it only in the next one.
        let mut test = || self.requests.test(|transfer, status| transfer.piece_completed(&status));
        let completed = test() + test();
        let now = Instant::now();
        if completed > 0 {
            self.last_event = now;
        }
        let in_flight = self.requests.values();
        if in_flight.is_empty() {
            return Next::Park;
        }
        self.watchdog
            .inspect(now, in_flight.iter().map(|transfer| (transfer.envelope, &*transfer.watch)));

        let quiet = now - self.last_event;
        let awaited = in_flight.iter().any(|transfer| transfer.watch.is_awaited());
        if !awaited {
            Next::Nap(LONG_NAP)
        } else if quiet < PATIENCE && self.settings.demand.idle.load(Ordering::SeqCst) > 0 {
            Next::Yield
        } else {
            Next::Nap((quiet / 50).clamp(SHORT_NAP, LONG_NAP))
        }
    }

    /// Posts the next message, or else has its arrival wake the context.
    pub fn poll_inbox(&mut self, context: &mut Context) -> Poll<()> {
        self.inbox.poll_recv(context).map(|arrived| self.post_arrival(arrived))
    }

    /// Completes when a worker next falls idle. It misses none that does so after this call.
    pub fn next_demand(&self) -> OwnedNotified {
        Arc::clone(&self.settings.demand.changed).notified_owned()
    }

    /// Polls flat out again for the worker that has fallen idle.
    pub fn note_demand(&mut self) {
        self.last_event = Instant::now();
    }

    /// Turns the engine on the executor's thread until it ends.
    pub async fn serve(mut self) {
        loop {
            let demand_changed = pin!(self.next_demand());
            let arrived = match self.turn() {
                Next::End => return,
                Next::Park => self.inbox.recv().await,
                Next::Yield => {
                    std::thread::yield_now();
                    tokio::task::yield_now().await;
                    None
                }
                Next::Nap(time) => {
                    let arrival = pin!(self.inbox.recv());
                    match tokio::time::timeout(time, select(arrival, demand_changed)).await {
                        Ok(Either::Left((transfer, _))) => transfer,
                        Ok(Either::Right(_)) => {
                            self.last_event = Instant::now();
                            None
                        }
                        Err(_) => None,
                    }
                }
            };
            self.post_arrival(arrived);
        }
    }

    fn post_arrival(&mut self, arrived: Option<Transfer>) {
        arrived.into_iter().for_each(|transfer| piece_of_work(WHO, || self.post(transfer)));
    }

    fn post(&mut self, transfer: Transfer) {
        if let Some(disturb) = &self.settings.before_posting {
            without_unwinding(WHO, || disturb());
        }
        self.settings.traffic.count(&transfer.envelope);
        self.settings.demand.unposted.fetch_sub(1, Ordering::Relaxed);
        transfer.post(self.settings.piece_bytes, &mut self.requests);
        self.last_event = Instant::now();
    }
}
