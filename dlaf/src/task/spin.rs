//! Waiting for something that is likely to come soon.

use std::time::{Duration, Instant};

use futures::FutureExt;

/// Waking a thread that sleeps takes up to 50 µs, which is as long as a small call or task.
const PATIENCE: Duration = Duration::from_micros(200);

/// Asks again and again for a short while. Any other thread that wants the core gets it meanwhile.
pub(super) fn spin<R>(mut ask: impl FnMut() -> Option<R>) -> Option<R> {
    let start = Instant::now();
    loop {
        match ask() {
            None if start.elapsed() < PATIENCE => std::thread::yield_now(),
            answer => return answer,
        }
    }
}

/// Blocks one of the user's threads.
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    spin(|| future.as_mut().now_or_never()).unwrap_or_else(|| pollster::block_on(future))
}
