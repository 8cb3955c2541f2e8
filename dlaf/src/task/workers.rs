//! The worker pool and its priority queue.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::thread::{self, JoinHandle};

use async_task::Runnable;
use dlaf_comm::{Demand, Origin, piece_of_work};
use dlaf_node::{AllPlaces, DefaultArithmetic};
use futures::future::maybe_done;

use super::spin::spin;
use crate::{Error, Result};

/// LAPACK and OpenBLAS keep large arrays on the stack.
const STACK: usize = 8 << 20;

/// So many idle workers look for tasks before they sleep. More would only crowd the lock.
const LOOKOUTS: usize = 4;

/// Runs before a task. Tests inject delays and panics here.
pub(crate) type Disturbance = Arc<dyn Fn() + Send + Sync>;

/// While this lives, the threads that are started inherit neither the program's floating-point traps
/// nor the one core to which OpenMP may have pinned it.
pub(crate) struct NeutralThread {
    _places: AllPlaces,
    _arithmetic: DefaultArithmetic,
}

impl NeutralThread {
    pub fn enter() -> Self {
        Self { _places: AllPlaces::enter(), _arithmetic: DefaultArithmetic::enter() }
    }
}

/// Whether the next step of the algorithm waits for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    Critical,
    Bulk,
}

/// The smallest runs first. Among equals, the task that was spawned first does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Bodies and messages: they are short, and other work or other ranks wait for them.
    Control,
    /// Older calls first, then the critical path.
    Kernel { call: u64, urgency: Urgency },
}

/// Where tasks are spawned. Handles may outlive the workers, and are then refused new calls.
#[derive(Default)]
pub(crate) struct Scheduler {
    /// These two are not `parking_lot`'s, whose table of sleeping threads a forked child would inherit.
    state: Mutex<State>,
    wake: Condvar,
    /// Whether any task is ready, for those who look without the lock.
    has_tasks: AtomicBool,
    spawned: AtomicU64,
    pub origin: Origin,
}

#[derive(Default)]
struct State {
    ready: BTreeMap<(Priority, u64), Runnable>,
    /// The idle workers that are still awake.
    lookouts: usize,
    sleepers: usize,
    queued: u64,
    calls_admitted: u64,
    calls_in_flight: usize,
    ending: bool,
}

impl Scheduler {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `task` on the workers. Whoever wakes it queues it, with no hop to another thread.
    pub fn spawn(
        self: &Arc<Self>,
        priority: Priority,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        self.runnable(priority, task).schedule();
    }

    /// Runs `work` on a worker when `turn` has come. This thread polls `turn` first, so no worker
    /// is woken for a task that must still wait.
    pub fn spawn_after<T: Send>(
        self: &Arc<Self>,
        priority: Priority,
        turn: impl Future<Output = T> + Send + 'static,
        work: impl FnOnce(T) + Send + 'static,
    ) {
        let task = async move {
            let (mut turn, mut is_first) = (pin!(maybe_done(turn)), true);
            poll_fn(|context| {
                let poll = turn.as_mut().poll(context);
                if !std::mem::take(&mut is_first) {
                    return poll;
                }
                if poll.is_ready() {
                    context.waker().wake_by_ref();
                }
                Poll::Pending
            })
            .await;
            work(turn.take_output().expect("it has come"));
        };
        self.runnable(priority, task).run();
    }

    fn runnable(
        self: &Arc<Self>,
        priority: Priority,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> Runnable {
        let key = (priority, self.spawned.fetch_add(1, Ordering::Relaxed));
        let scheduler = Arc::clone(self);
        let (runnable, handle) =
            async_task::spawn(task, move |ready| scheduler.enqueue(key, ready));
        handle.detach();
        runnable
    }

    /// How often a task has been queued. Each time, the lock is taken to put it in and to take it out.
    #[cfg_attr(not(feature = "internal-measuring"), allow(dead_code))]
    pub fn queued(&self) -> u64 {
        self.state().queued
    }

    /// How many tasks there have been.
    #[cfg_attr(not(feature = "internal-measuring"), expect(dead_code))]
    pub fn spawned(&self) -> u64 {
        self.spawned.load(Ordering::Relaxed)
    }

    fn enqueue(&self, key: (Priority, u64), task: Runnable) {
        let mut state = self.state();
        state.ready.insert(key, task);
        state.queued += 1;
        self.has_tasks.store(true, Ordering::Relaxed);
        let is_covered = state.ready.len() <= state.lookouts || state.sleepers == 0;
        drop(state);
        if !is_covered {
            self.wake.notify_one();
        }
    }

    /// Lets a call in. The workers stay until its admission is dropped.
    pub fn admit(self: &Arc<Self>) -> Result<Admission> {
        self.origin.check().map_err(Error::from_comm)?;
        let mut state = self.state();
        if state.ending {
            return Err(Error::RuntimeEnded);
        }
        state.calls_admitted += 1;
        state.calls_in_flight += 1;
        Ok(Admission { scheduler: Arc::clone(self), call: state.calls_admitted })
    }

    /// Fails if it would refuse a call.
    pub fn check_running(&self) -> Result<()> {
        self.origin.check().map_err(Error::from_comm)?;
        if self.state().ending { Err(Error::RuntimeEnded) } else { Ok(()) }
    }

    fn next(&self, demand: &Demand) -> Option<Runnable> {
        let (mut state, mut is_hopeful) = (self.state(), true);
        loop {
            if let Some(((priority, _), task)) = state.ready.pop_first() {
                self.has_tasks.store(!state.ready.is_empty(), Ordering::Relaxed);
                drop(state);
                if priority != Priority::Control {
                    demand.make_way();
                }
                return Some(task);
            }
            if state.ending && state.calls_in_flight == 0 {
                return None;
            }
            state = demand.while_idle(|| {
                if is_hopeful && state.lookouts < LOOKOUTS {
                    state.lookouts += 1;
                    drop(state);
                    is_hopeful =
                        spin(|| self.has_tasks.load(Ordering::Relaxed).then_some(())).is_some();
                    state = self.state();
                    state.lookouts -= 1;
                } else {
                    state.sleepers += 1;
                    state = self.wake.wait(state).unwrap_or_else(PoisonError::into_inner);
                    state.sleepers -= 1;
                    is_hopeful = true;
                }
                state
            });
        }
    }
}

pub(crate) struct Admission {
    scheduler: Arc<Scheduler>,
    /// The call's number in its runtime.
    pub call: u64,
}

impl Drop for Admission {
    fn drop(&mut self) {
        let mut state = self.scheduler.state();
        state.calls_in_flight -= 1;
        if state.ending {
            self.scheduler.wake.notify_all();
        }
    }
}

/// The threads. Dropping them waits for the calls in flight.
#[derive(Default)]
pub(crate) struct Workers {
    pub scheduler: Arc<Scheduler>,
    pub demand: Arc<Demand>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn count(&self) -> usize {
        self.threads.len()
    }

    pub fn grow_to(&mut self, count: usize) -> Result<()> {
        self.scheduler.check_running()?;
        if count <= self.threads.len() {
            return Ok(());
        }
        let _neutral = NeutralThread::enter();
        dlaf_node::check_room((count - self.threads.len()) * STACK).map_err(|error| {
            Error::System {
                reason: format!("{} for the stacks of {count} workers", Error::from(error)),
            }
        })?;
        for index in self.threads.len()..count {
            let (scheduler, demand) = (Arc::clone(&self.scheduler), Arc::clone(&self.demand));
            let work = move || {
                dlaf_node::start_no_teams();
                while let Some(task) = scheduler.next(&demand) {
                    piece_of_work("a worker", || task.run());
                }
            };
            let thread = thread::Builder::new().name(format!("dlaf-{index}")).stack_size(STACK);
            self.threads.push(thread.spawn(work).map_err(|error| Error::System {
                reason: format!("cannot start worker {} of {count}: {error}", index + 1),
            })?);
        }
        Ok(())
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        if self.scheduler.origin.check().is_err() {
            return std::mem::forget(std::mem::take(&mut self.threads));
        }
        self.scheduler.state().ending = true;
        self.scheduler.wake.notify_all();
        for thread in self.threads.drain(..) {
            let _ = thread.join();
        }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::Urgency::{Bulk, Critical};
    use super::*;

    #[test]
    fn bodies_run_first_then_older_calls_then_the_critical_path() {
        let mut workers = Workers::default();
        let order = Arc::new(Mutex::new(Vec::new()));
        let kernel = |call, urgency| Priority::Kernel { call, urgency };
        let tasks = [kernel(2, Critical), kernel(1, Bulk), kernel(1, Bulk), kernel(1, Critical)];
        for (index, priority) in tasks.into_iter().chain([Priority::Control]).enumerate() {
            let order = Arc::clone(&order);
            workers.scheduler.spawn(priority, async move { order.lock().push(index) });
        }
        workers.grow_to(1).unwrap();
        drop(workers);
        assert_eq!(*order.lock(), [4, 3, 1, 2, 0]);
    }

    #[test]
    fn a_task_is_queued_once_when_its_turn_has_come_and_runs_on_a_worker() {
        let mut workers = Workers::default();
        let (scheduler, (ran, threads)) =
            (Arc::clone(&workers.scheduler), std::sync::mpsc::channel());
        let (come, turn) = futures::channel::oneshot::channel();
        let work = move |()| ran.send(thread::current().id()).unwrap();
        scheduler.spawn_after(Priority::Control, async { turn.await.unwrap() }, work.clone());
        assert_eq!(scheduler.queued(), 0);
        scheduler.spawn_after(Priority::Control, async {}, work);
        come.send(()).unwrap();
        workers.grow_to(1).unwrap();
        let worker = workers.threads[0].thread().id();
        assert_eq!((threads.iter().collect::<Vec<_>>(), scheduler.queued()), (vec![worker; 2], 2));
    }
}
