//! Waiting for something that is likely to come soon.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use futures::FutureExt;

/// Waking a thread that sleeps takes up to 50 µs, which is as long as a small call or task.
const PATIENCE: Duration = Duration::from_micros(200);

/// Asks again and again for a short while. Any other thread that wants the core gets it meanwhile.
pub(super) fn spin<R>(mut ask: impl FnMut() -> Option<R>) -> Option<R> {
    let start = Instant::now();
    loop {
        match ask() {
            None if start.elapsed() < PATIENCE => thread::yield_now(),
            answer => return answer,
        }
    }
}

/// Blocks one of the user's threads.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    spin(|| future.as_mut().now_or_never()).unwrap_or_else(|| pollster::block_on(future))
}

/// The same, for no longer than about `timeout`.
pub(crate) fn block_for<F: Future>(timeout: Duration, future: F) -> Option<F::Output> {
    struct Sleeper(Thread);
    impl Wake for Sleeper {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (mut future, start) = (std::pin::pin!(future), Instant::now());
    spin(|| future.as_mut().now_or_never()).or_else(|| {
        let waker = Waker::from(Arc::new(Sleeper(thread::current())));
        loop {
            match future.as_mut().poll(&mut Context::from_waker(&waker)) {
                Poll::Ready(output) => return Some(output),
                Poll::Pending => thread::park_timeout(timeout.checked_sub(start.elapsed())?),
            }
        }
    })
}
