//! The first-in, first-out queue of reads and writes that every tile has.
//!
//! A place is taken when an access is *requested*, not when it is first polled. So tasks touch a
//! tile in program order, whatever order they are started in, and results do not depend on timing.
//! Only places for parts of a matrix that share no entry pass each other.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::task::{Context, Poll, Waker, ready};

use parking_lot::Mutex;

use crate::area::Area;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Read,
    Write,
}

#[derive(Default)]
pub(crate) struct Queue {
    /// A call's queue lies inside one place of the matrix's queue. It serves nobody before that
    /// place is granted, and gives it up when its own last handle and ticket are gone.
    outer: Option<Ticket>,
    read_only: bool,
    /// One more than its number in a dry run, once it has got one.
    number: AtomicU32,
    state: Mutex<State>,
}

struct State {
    /// The number of the front turn, which is always being served.
    front: u64,
    turns: VecDeque<Turn>,
}

impl Default for State {
    /// With room for one turn, so that a tile costs from the start what it mostly ever will.
    fn default() -> Self {
        Self { front: 0, turns: VecDeque::with_capacity(1) }
    }
}

/// One write, or a run of reads that may go on together.
struct Turn {
    mode: Mode,
    /// The entries of the matrix that it is for, unless it is for the whole tile.
    area: Option<Arc<Area>>,
    holders: usize,
    /// Those who wait for it to end.
    waiting: Vec<Waker>,
}

impl Turn {
    fn holds_up(&self, later: &Self) -> bool {
        self.holders > 0
            && (self.mode, later.mode) != (Mode::Read, Mode::Read)
            && self.area.as_ref().zip(later.area.as_ref()).is_none_or(|(a, b)| a.overlaps(b))
    }
}

/// A place in a queue. Dropping it, granted or not, gives the place up and never waits.
pub(crate) struct Ticket {
    queue: Arc<Queue>,
    turn: u64,
}

impl Queue {
    /// Takes one place now, and gives a queue for the accesses inside it.
    pub fn reserve(self: &Arc<Self>, mode: Mode, area: Option<Arc<Area>>) -> Arc<Self> {
        let outer = Some(self.request_for(mode, area));
        Arc::new(Self { outer, read_only: mode == Mode::Read, ..Self::default() })
    }

    pub fn request(self: &Arc<Self>, mode: Mode) -> Ticket {
        self.request_for(mode, None)
    }

    fn request_for(self: &Arc<Self>, mode: Mode, area: Option<Arc<Area>>) -> Ticket {
        assert!(mode == Mode::Read || !self.read_only, "a write inside a place for reading");
        let mut state = self.state.lock();
        match state.turns.back_mut() {
            Some(last) if (last.mode, mode) == (Mode::Read, Mode::Read) && last.area == area => {
                last.holders += 1
            }
            _ => state.turns.push_back(Turn { mode, area, holders: 1, waiting: Vec::new() }),
        }
        Ticket { queue: Arc::clone(self), turn: state.front + state.turns.len() as u64 - 1 }
    }
}

impl Ticket {
    pub fn mode(&self) -> Mode {
        let state = self.queue.state.lock();
        state.turns[(self.turn - state.front) as usize].mode
    }

    /// What tells its queue from the others. A queue that has no number yet gets the `next`.
    pub fn number_of_queue(&self, next: impl FnOnce() -> usize) -> usize {
        if self.queue.number.load(Relaxed) == 0 {
            self.queue.number.store(next() as u32 + 1, Relaxed);
        }
        self.queue.number.load(Relaxed) as usize - 1
    }

    /// Ready once the place is granted, and from then on.
    pub fn poll_granted(&self, context: &mut Context) -> Poll<()> {
        if let Some(outer) = &self.queue.outer {
            ready!(outer.poll_granted(context));
        }
        let mut state = self.queue.state.lock();
        let position = (self.turn - state.front) as usize;
        let own = &state.turns[position];
        let Some(ahead) = state.turns.range(..position).rposition(|turn| turn.holds_up(own)) else {
            return Poll::Ready(());
        };
        state.turns[ahead].waiting.push(context.waker().clone());
        Poll::Pending
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut state = self.queue.state.lock();
        let position = (self.turn - state.front) as usize;
        let turn = &mut state.turns[position];
        turn.holders -= 1;
        let waiting = (turn.holders == 0).then(|| std::mem::take(&mut turn.waiting));
        while state.turns.pop_front_if(|turn| turn.holders == 0).is_some() {
            state.front += 1;
        }
        drop(state);
        waiting.into_iter().flatten().for_each(Waker::wake);
    }
}

#[cfg(test)]
mod tests {
    use super::Mode::{Read, Write};
    use super::*;

    fn is_granted(ticket: &Ticket) -> bool {
        ticket.poll_granted(&mut Context::from_waker(Waker::noop())).is_ready()
    }

    #[test]
    fn reads_share_a_turn_but_do_not_overtake_a_write() {
        let queue = Arc::new(Queue::default());
        let [read_1, read_2, write, read_3] = [Read, Read, Write, Read].map(|m| queue.request(m));
        assert_eq!([&read_1, &read_2, &write, &read_3].map(is_granted), [true, true, false, false]);
        drop(read_2);
        assert!(!is_granted(&write));
        drop(read_1);
        assert_eq!([&write, &read_3].map(is_granted), [true, false]);
    }

    #[test]
    fn a_place_for_an_area_waits_only_for_those_that_share_an_entry() {
        let queue = Arc::new(Queue::default());
        let write = |rows| queue.request_for(Write, Some(Arc::new(Area { rows, cols: 0..4 })));
        let [top, bottom, middle] = [0..2, 2..4, 1..3].map(write);
        let whole = queue.request(Read);
        assert_eq!([&top, &bottom, &middle, &whole].map(is_granted), [true, true, false, false]);
        drop(bottom);
        assert!(!is_granted(&middle));
        drop(top);
        assert_eq!([&middle, &whole].map(is_granted), [true, false]);
    }

    #[test]
    fn a_place_given_up_early_is_skipped_and_grants_nothing() {
        let queue = Arc::new(Queue::default());
        let [first, second, third] = [Write; 3].map(|mode| queue.request(mode));
        drop(second);
        assert!(!is_granted(&third));
        drop(first);
        assert!(is_granted(&third));
    }

    #[test]
    fn a_call_keeps_its_place_until_it_is_retired_and_its_tasks_are_done() {
        let tile = Arc::new(Queue::default());
        let earlier = tile.request(Write);
        let call = tile.reserve(Write, None);
        let later = tile.request(Read);
        let task = call.request(Write);
        assert!(!is_granted(&task));
        drop(earlier);
        assert!(is_granted(&task));
        drop(call);
        assert!(!is_granted(&later));
        drop(task);
        assert!(is_granted(&later));
    }
}
