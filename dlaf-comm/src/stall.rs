//! The warning about a call that has stopped making progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::alarm::announce;
use crate::transport::{Direction, Envelope};

/// What is known of the progress of one call.
pub(crate) struct Watch {
    /// Reads as "`activity` has made no progress".
    activity: String,
    rank: usize,
    /// That of its grid.
    progress: Arc<AtomicU64>,
    standstill: Mutex<Option<Standstill>>,
    /// While this is set, nobody is waiting for the messages.
    dormant: AtomicBool,
}

struct Standstill {
    progress: u64,
    since: Instant,
    warn_after: Duration,
}

impl Watch {
    pub fn new(activity: String, rank: usize, progress: Arc<AtomicU64>) -> Self {
        Self { activity, rank, progress, standstill: Mutex::new(None), dormant: false.into() }
    }

    pub fn set_dormant(&self, dormant: bool) {
        self.dormant.store(dormant, Ordering::Relaxed);
    }

    pub fn is_awaited(&self) -> bool {
        !self.dormant.load(Ordering::Relaxed)
    }

    /// How long its progress has stood still, if a warning is due. Each takes twice as long to come.
    fn overdue(&self, now: Instant, limit: Duration) -> Option<Duration> {
        let progress = self.progress.load(Ordering::Relaxed);
        let mut standstill = self.standstill.lock();
        standstill.take_if(|seen| seen.progress != progress);
        let seen = standstill.get_or_insert(Standstill { progress, since: now, warn_after: limit });
        let waited = now - seen.since;
        (waited >= seen.warn_after).then(|| {
            seen.warn_after = 2 * waited;
            waited
        })
    }
}

pub(crate) struct Watchdog {
    limit: Duration,
    last_round: Instant,
}

impl Watchdog {
    pub fn new(limit: Duration) -> Self {
        Self { limit, last_round: Instant::now() }
    }

    pub fn inspect<'m>(
        &mut self,
        now: Instant,
        in_flight: impl Iterator<Item = (Envelope, &'m Watch)>,
    ) {
        if now - self.last_round < self.limit / 8 {
            return;
        }
        self.last_round = now;
        // A call is reported once, with its oldest receive: that is the likeliest cause.
        let mut awaited: Vec<_> = in_flight.filter(|(_, watch)| watch.is_awaited()).collect();
        awaited.sort_by_key(|(e, _)| (e.direction == Direction::Send, e.number, e.peer));
        for (Envelope { direction, peer, number, len }, watch) in awaited {
            if let Some(waited) = watch.overdue(now, self.limit) {
                let way = match direction {
                    Direction::Send => "to be taken by",
                    Direction::Receive => "from",
                };
                announce!(
                    tracing::Level::WARN,
                    "{} has made no progress for {waited:.1?}: rank {} waits for message {number} \
                     ({len} bytes) {way} rank {peer}",
                    watch.activity,
                    watch.rank,
                );
            }
        }
    }
}
