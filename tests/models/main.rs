//! Model checks: loom runs the library's own tile queue, slot ring and tag window through every
//! interleaving of a few threads that has at most three preemptions.
//!
//! Their files are compiled here a second time, with this crate standing in for `parking_lot`.
#![allow(dead_code)]

extern crate self as parking_lot;

#[path = "../../dlaf/src/area.rs"]
mod area;
#[path = "../../dlaf/src/task/queue.rs"]
mod queue;
#[path = "../../dlaf-comm/src/ring.rs"]
mod ring;
#[path = "../../dlaf-comm/src/window.rs"]
mod window;

use std::cell::Cell;
use std::future::poll_fn;
use std::ops::DerefMut;
use std::sync::Arc;

use loom::future::block_on;
use loom::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use loom::thread;
use queue::Mode::{Read, Write};
use queue::{Queue, Ticket};
use ring::{Ring, SLOTS};
use window::Window;

thread_local!(static IN_MODEL: Cell<bool> = const { Cell::new(false) });

/// Loom's mutex inside a model, and an ordinary one for the unit tests that come with the files.
enum Mutex<T> {
    Modelled(loom::sync::Mutex<T>),
    Plain(std::sync::Mutex<T>),
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        if IN_MODEL.get() {
            Self::Modelled(Default::default())
        } else {
            Self::Plain(Default::default())
        }
    }
}

impl<T> Mutex<T> {
    fn lock(&self) -> Box<dyn DerefMut<Target = T> + '_> {
        match self {
            Self::Modelled(mutex) => Box::new(mutex.lock().unwrap()),
            Self::Plain(mutex) => Box::new(mutex.lock().unwrap()),
        }
    }
}

/// Loom fails a model that deadlocks, which is how a lost wake-up would show.
///
/// Counters are read with `fetch_add(0)`. Loom cannot see the ordering that `Arc` and `oneshot`
/// give, and would hand a plain load a stale value.
fn model(body: impl Fn() + Send + Sync + 'static) {
    IN_MODEL.set(true);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(body);
}

/// A task that waits for its ticket, asserts how many writes came before it, and adds `writes`.
fn task(
    ticket: Ticket,
    tile: &Arc<AtomicUsize>,
    before: usize,
    writes: usize,
) -> thread::JoinHandle<()> {
    let tile = Arc::clone(tile);
    thread::spawn(move || {
        block_on(poll_fn(|context| ticket.poll_granted(context)));
        assert_eq!(tile.fetch_add(0, SeqCst), before);
        assert_eq!(tile.fetch_add(writes, SeqCst), before);
    })
}

fn join<const N: usize>(threads: [thread::JoinHandle<()>; N]) {
    threads.into_iter().for_each(|thread| thread.join().unwrap());
}

#[test]
fn tasks_touch_a_tile_in_the_order_of_their_requests() {
    model(|| {
        let (queue, tile) = (Arc::new(Queue::default()), Arc::default());
        // Each request races with the tasks that are already running.
        let write = task(queue.request(Write), &tile, 0, 1);
        let read = task(queue.request(Read), &tile, 1, 0);
        let given_up = queue.request(Read);
        let last = task(queue.request(Write), &tile, 1, 1);
        drop(given_up);
        join([write, read, last]);
    });
}

#[test]
fn a_retired_tile_passes_to_the_next_call_only_after_its_last_task() {
    model(|| {
        let (queue, tile) = (Arc::new(Queue::default()), Arc::default());
        let [first, refused, second] = [Write, Write, Read].map(|mode| queue.reserve(mode, None));
        // The later call's body runs first.
        let reader = task(second.request(Read), &tile, 2, 0);
        let writers = [0, 1].map(|before| task(first.request(Write), &tile, before, 1));
        drop((refused, first, second));
        join(writers);
        join([reader]);
    });
}

#[test]
fn a_place_for_a_whole_tile_comes_after_those_for_its_parts_in_whichever_order_they_end() {
    model(|| {
        let (queue, tile) = (Arc::new(Queue::default()), Arc::default());
        let half = |rows| queue.reserve(Read, Some(Arc::new(area::Area { rows, cols: 0..2 })));
        let halves = [0..1, 1..2].map(half).map(|place| task(place.request(Read), &tile, 0, 0));
        let whole = task(queue.request(Write), &tile, 0, 1);
        join(halves);
        join([whole]);
    });
}

#[test]
fn a_slot_has_one_call_at_a_time_in_call_order_whoever_gives_up() {
    for refused in 0..4 {
        model(move || {
            let (mut ring, finished) = (Ring::default(), Arc::new(AtomicUsize::new(0)));
            let mut leases: Vec<_> =
                (0..4 * SLOTS).map(|_| ring.enqueue()).filter(|lease| lease.slot == 0).collect();
            let (refused, mut leases) = (leases.remove(refused), leases.into_iter());
            let calls = [0, 1, 2].map(|before| {
                let (mut lease, finished) = (leases.next().unwrap(), Arc::clone(&finished));
                thread::spawn(move || {
                    block_on(lease.acquire());
                    assert_eq!(finished.fetch_add(0, SeqCst), before);
                    assert_eq!(finished.fetch_add(1, SeqCst), before);
                })
            });
            // An access that loom sees, so that it also tries the drop at every later point.
            finished.fetch_add(0, SeqCst);
            drop(refused);
            join(calls);
        });
    }
}

#[test]
fn workers_that_race_to_post_keep_each_tag_in_order_and_lose_nothing() {
    model(|| {
        let channel = Arc::new(loom::sync::Mutex::new((Window::new(2), Vec::new())));
        join([[4, 1], [3, 0], [5, 2]].map(|numbers| {
            let channel = Arc::clone(&channel);
            thread::spawn(move || {
                for number in numbers {
                    let (window, posted) = &mut *channel.lock().unwrap();
                    window.offer(number, number, |message| posted.push(message));
                }
            })
        }));
        let mut posted = channel.lock().unwrap().1.clone();
        posted.sort_by_key(|number| number % 2);
        assert_eq!(posted, [0, 2, 4, 1, 3, 5]);
    });
}
