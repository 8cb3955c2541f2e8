//! Below `MPI_THREAD_MULTIPLE`, a caller turns the engine, at the pace that the MPI thread would.

use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use parking_lot::Mutex;

use crate::engine::{Engine, LONG_NAP, Next};

struct Sleeper(Thread);

impl Wake for Sleeper {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

fn waker() -> Waker {
    Arc::new(Sleeper(thread::current())).into()
}

pub fn block_on<F: Future>(engine: &Mutex<Engine>, future: F) -> F::Output {
    let (mut future, waker) = (pin!(future), waker());
    let mut context = Context::from_waker(&waker);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
        turn(engine, &mut context);
    }
}

/// Turns it until it ends.
pub fn finish(engine: &Mutex<Engine>) {
    let waker = waker();
    while turn(engine, &mut Context::from_waker(&waker)) {}
}

/// One turn, and the nap after it, which ends when the context is woken. Returns whether the engine is still running.
fn turn(engine: &Mutex<Engine>, context: &mut Context) -> bool {
    let mut locked = engine.lock();
    let mut demand = pin!(locked.next_demand());
    let (nap, heeds_demand) = match locked.turn() {
        Next::End => return false,
        Next::Yield => {
            drop(locked);
            thread::yield_now();
            return true;
        }
        Next::Nap(time) => (time, true),
        // The inbox wakes only the last thread that has looked at it, and that may be another.
        Next::Park => (LONG_NAP, false),
    };
    let has_posted = locked.poll_inbox(context).is_ready();
    drop(locked);
    let mut is_in_demand = || heeds_demand && demand.as_mut().poll(context).is_ready();
    if !has_posted && !is_in_demand() {
        thread::park_timeout(nap);
    }
    if is_in_demand() {
        engine.lock().note_demand();
    }
    true
}
