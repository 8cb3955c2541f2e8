//! How long the stages of a call take on this rank.
//!
//! A stage lasts from the end of the one before until its own last task ends. So the times add up
//! to that of the call, and timing changes nothing about how the stages overlap.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub(super) struct Stages {
    start: Instant,
    /// Each one's name, and when its last task so far has ended.
    ends: Mutex<Vec<(&'static str, Instant)>>,
}

/// Held by a task until it ends.
pub(super) struct Member(Arc<Stages>, usize);

impl Stages {
    pub fn new() -> Arc<Self> {
        Arc::new(Self { start: Instant::now(), ends: Mutex::default() })
    }

    pub fn begin(&self, name: &'static str) {
        let mut ends = self.ends.lock();
        if ends.last().is_none_or(|&(last, _)| last != name) {
            ends.push((name, Instant::now()));
        }
    }

    /// Tasks before the first stage count towards it.
    pub fn enter(self: &Arc<Self>) -> Member {
        Member(Arc::clone(self), self.ends.lock().len().saturating_sub(1))
    }

    pub fn times(&self) -> Vec<(&'static str, Duration)> {
        let lap = |before: &mut Instant, &(name, end): &(_, Instant)| {
            let time = end.saturating_duration_since(*before);
            *before += time;
            Some((name, time))
        };
        self.ends.lock().iter().scan(self.start, lap).collect()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if let Some((_, end)) = self.0.ends.lock().get_mut(self.1) {
            *end = Instant::now();
        }
    }
}
