//! The warning about a call that has stopped making progress.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::alarm::announce;
use crate::message::{Envelope, Transfer};
use crate::raw::Direction;

/// What is known of the progress of one call.
pub(crate) struct Watch {
    /// Reads as "`activity` has made no progress".
    activity: String,
    standstill: Mutex<Option<Standstill>>,
    /// While this is set, nobody is waiting for the messages.
    pub dormant: AtomicBool,
}

struct Standstill {
    progress: u64,
    since: Instant,
    warn_after: Duration,
}

impl Watch {
    pub fn new(activity: String) -> Self {
        Self { activity, standstill: Mutex::new(None), dormant: false.into() }
    }

    /// How long `progress` has stood still, if a warning is due. Each takes twice as long to come.
    fn overdue(&self, progress: u64, now: Instant, limit: Duration) -> Option<Duration> {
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

    pub fn inspect(&mut self, now: Instant, in_flight: &[Arc<Transfer>]) {
        if now - self.last_round < self.limit / 8 {
            return;
        }
        self.last_round = now;
        // A call is reported once, with its oldest receive: that is the likeliest cause.
        let mut envelopes: Vec<&Envelope> = in_flight.iter().map(|t| &t.envelope).collect();
        envelopes.sort_by_key(|e| (e.direction == Direction::Send, e.number, e.peer));
        for Envelope { pipeline, direction, peer, number, len } in envelopes {
            let group = &pipeline.channel().group;
            let progress = group.progress.load(Ordering::Relaxed);
            if let Some(watch) = pipeline.watch()
                && let Some(waited) = watch.overdue(progress, now, self.limit)
            {
                let way = match direction {
                    Direction::Send => "to be taken by",
                    Direction::Receive => "from",
                };
                announce!(
                    tracing::Level::WARN,
                    "{} has made no progress for {waited:.1?}: rank {} waits for message {number} \
                     ({len} bytes) {way} rank {peer}",
                    watch.activity,
                    group.rank,
                );
            }
        }
    }
}
