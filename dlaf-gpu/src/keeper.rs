//! The device's own thread. It turns events into futures, and does the frees, which can block.
//!
//! It holds the memory of all work in flight, so no panic may unwind its loop. And a device that
//! cannot tell whether some work has ended is *lost*: nothing of it is reused or freed any more.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use dlaf_pool::Lease;

use crate::driver::{Driver, Event, caught};
use crate::{Error, Result};

/// The pause between polls that found nothing. Dependent launches never wait for it.
const NAP: Duration = Duration::from_micros(25);

/// The point in a stream just after a launch.
pub(crate) struct Mark {
    pub stream: u64,
    /// Larger for later marks of the stream.
    pub time: u64,
    pub event: Lease<(), Kept<dyn Event>>,
    pub reached: AtomicBool,
}

impl Mark {
    /// Nothing while the launch runs. After an error, nobody knows whether it still does.
    pub fn poll(&self) -> Option<Result<()>> {
        match caught(|| self.event.is_done()) {
            Ok(false) => None,
            Ok(true) => {
                self.reached.store(true, Ordering::Release);
                Some(Ok(()))
            }
            Err(error) => Some(Err(error)),
        }
    }
}

type Done = Box<dyn FnOnce(Result<()>) + Send>;

enum Job {
    Watch(Arc<Mark>, Done),
    Free(Box<dyn Send>),
}

/// The way to the thread, which ends when the last of these has gone.
#[derive(Clone)]
pub(crate) struct Keeper {
    jobs: Sender<Job>,
    /// Why the device is lost.
    loss: Arc<OnceLock<Error>>,
}

impl Keeper {
    pub fn start(driver: Arc<dyn Driver>) -> Result<(Self, JoinHandle<()>)> {
        let (jobs, inbox) = mpsc::channel();
        let keeper = Self { jobs, loss: Arc::default() };
        let loss = Arc::clone(&keeper.loss);
        let thread = thread::Builder::new().name("dlaf-gpu".into()).spawn(move || {
            // If this fails so does everything else, and each event then reports it.
            let entered = driver.push_context();
            serve(&inbox, &loss);
            if entered.is_ok() {
                driver.pop_context();
            }
        });
        let failed =
            |error| Error::Failed(format!("cannot start the CUDA device's thread: {error}"));
        Ok((keeper, thread.map_err(failed)?))
    }

    /// Calls `done` when the mark has been reached. A stream's marks come in their order.
    pub fn watch(&self, mark: Arc<Mark>, done: Done) {
        let _ = self.jobs.send(Job::Watch(mark, done));
    }

    /// Gives the device up. This must come before the memory of the work in doubt is dropped.
    pub fn lose(&self, cause: Error) {
        let _ = self.loss.set(cause);
    }

    /// Fails if the device is lost.
    pub fn check(&self) -> Result<()> {
        self.loss.get().cloned().map_or(Ok(()), Err)
    }

    pub fn adopt<T: ?Sized + Send + 'static>(&self, item: Box<T>) -> Kept<T> {
        Kept { item: Some(item), keeper: self.clone() }
    }

    /// Waits until all that has been dropped so far is freed. The thread waits for nothing but
    /// the device, so this ends.
    pub fn flush(&self) {
        let (sender, freed) = mpsc::channel::<()>();
        drop(self.jobs.send(Job::Free(Box::new(sender))));
        let _ = freed.recv();
    }
}

fn serve(jobs: &Receiver<Job>, loss: &OnceLock<Error>) {
    let mut streams: BTreeMap<u64, VecDeque<(Arc<Mark>, Done)>> = BTreeMap::new();
    loop {
        let first = match streams.is_empty() {
            true => Some(if let Ok(job) = jobs.recv() { job } else { return }),
            false => None,
        };
        for job in first.into_iter().chain(jobs.try_iter()) {
            match job {
                Job::Watch(mark, done) => {
                    streams.entry(mark.stream).or_default().push_back((mark, done))
                }
                Job::Free(item) => contain(|| drop(item)),
            }
        }
        let mut progress = streams.is_empty();
        streams.retain(|_, marks| {
            while let Some(result) = marks.front().and_then(|(mark, _)| mark.poll()) {
                let result = result.inspect_err(|error| _ = loss.set(error.clone()));
                marks
                    .pop_front()
                    .into_iter()
                    .for_each(|(_, done)| contain(|| done(result.clone())));
                progress = true;
            }
            !marks.is_empty()
        });
        if !progress {
            thread::sleep(NAP);
        }
    }
}

/// Runs other people's destructors and wakers. The panic hook has already reported a panic.
fn contain(work: impl FnOnce()) {
    let _ = catch_unwind(AssertUnwindSafe(work));
}

/// Something of the driver's. Wherever it is dropped, it is freed on the device's thread.
pub(crate) struct Kept<T: ?Sized + Send + 'static> {
    item: Option<Box<T>>,
    keeper: Keeper,
}

impl<T: ?Sized + Send> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("the item leaves only on drop")
    }
}

impl<T: ?Sized + Send> DerefMut for Kept<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("the item leaves only on drop")
    }
}

impl<T: ?Sized + Send> Drop for Kept<T> {
    fn drop(&mut self) {
        match self.keeper.check() {
            Ok(()) => _ = self.keeper.jobs.send(Job::Free(Box::new(self.item.take()))),
            Err(_) => std::mem::forget(self.item.take()),
        }
    }
}
