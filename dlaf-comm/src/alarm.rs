//! The two things that the library says unasked: that a call stands still, and why it aborts.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Gives a text to the program's `tracing` subscriber, or prints it if none takes it. Never unwinds.
macro_rules! announce {
    ($level:expr, $($text:tt)+) => {{
        let text = format!($($text)+);
        let heard = std::panic::catch_unwind(|| {
            let listening = tracing::event_enabled!($level);
            tracing::event!($level, "{text}");
            listening
        });
        if !heard.unwrap_or(false) {
            $crate::alarm::print(&text);
        }
    }};
}
pub(crate) use announce;

/// Rust's own standard error has a lock, which a thread that waits for a call may be holding.
#[allow(unsafe_code)]
pub(crate) fn print(text: &str) {
    let line = format!("dlaf: {text}\n");
    // SAFETY: the bytes are the line's own.
    unsafe { libc::write(libc::STDERR_FILENO, line.as_ptr().cast(), line.len()) };
}

/// Ends this process at once, which makes the launcher end the job. It is the last resort of a rank
/// that cannot send or receive what the others are waiting for.
///
/// Unlike `MPI_Abort`, this is allowed on any thread at every thread level.
pub fn abort(reason: &str) -> ! {
    announce!(tracing::Level::ERROR, "aborting the job: {reason}");
    std::process::abort()
}

/// Runs `work`, and aborts if it panics. So the caller's frames are never unwound, and whatever
/// they have lent to MPI or to other threads stays where it is.
pub fn without_unwinding<R>(who: &str, work: impl FnOnce() -> R) -> R {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| abort(&format!("{who} panicked: {}", panic_message(&*panic))))
}

/// The same for a future.
pub async fn future_without_unwinding<F: Future>(who: &str, future: F) -> F::Output {
    let mut future = std::pin::pin!(future);
    std::future::poll_fn(|context| without_unwinding(who, || future.as_mut().poll(context))).await
}

/// The text that was given to `panic!`.
pub fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let literal = panic.downcast_ref::<&str>().copied();
    literal.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
