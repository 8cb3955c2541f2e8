//! A device, its context and its pools.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread::JoinHandle;

use dlaf_pool::{Lease, Pool, size_class};

use crate::driver::{Allocation, Driver, Event, Space, Stream};
use crate::keeper::{Keeper, Kept};
use crate::{Error, Result};

/// The most that a device's idle temporaries hold, on it and again pinned on the host. What one stage
/// leaves idle adds to the peak of the next.
const IDLE_BYTES: usize = 1 << 30;
/// A stream's library handles hold device memory of their own.
const IDLE_STREAMS: usize = 32;
const IDLE_EVENTS: usize = 4096;

pub(crate) type Memory = Lease<usize, Kept<dyn Allocation>>;

/// What a stream is for. Those that only copy never get library handles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Critical,
    Bulk,
    Copies,
}

/// A handle to one device. It can be used and dropped on any thread, and dropping never waits.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    driver: Arc<dyn Driver>,
    keeper: Keeper,
    thread: JoinHandle<()>,
    device_memory: Arc<Pool<usize, Kept<dyn Allocation>>>,
    pinned_memory: Arc<Pool<usize, Kept<dyn Allocation>>>,
    streams: Arc<Pool<Role, Kept<dyn Stream>>>,
    events: Arc<Pool<(), Kept<dyn Event>>>,
    clock: AtomicU64,
}

/// While this lives, the device's context is current on this thread.
pub(crate) struct Entered<'d>(&'d dyn Driver, std::marker::PhantomData<*const ()>);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.pop_context();
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Device {
    pub(crate) fn new(driver: Arc<dyn Driver>) -> Result<Self> {
        let (keeper, thread) = Keeper::start(Arc::clone(&driver))?;
        Ok(Self(Arc::new(Shared {
            driver,
            keeper,
            thread,
            device_memory: Pool::new(IDLE_BYTES),
            pinned_memory: Pool::new(IDLE_BYTES),
            streams: Pool::new(IDLE_STREAMS),
            events: Pool::new(IDLE_EVENTS),
            clock: AtomicU64::new(0),
        })))
    }

    /// What it is called in messages.
    pub fn name(&self) -> String {
        self.0.driver.name()
    }

    /// Makes the device's context current on this thread for good. A CUDA-aware MPI needs that of
    /// the thread that calls it.
    pub fn claim_thread(&self) -> Result<()> {
        self.0.driver.push_context()
    }

    /// Frees all that is idle, and waits for that. If this is the last handle, it also waits for
    /// the device's thread, which would otherwise race with CUDA's own clean-up at exit.
    pub fn close(self) {
        self.0.streams.clear();
        self.0.events.clear();
        self.free_idle_memory();
        if let Some(thread) = Arc::into_inner(self.0).map(|shared| shared.thread) {
            let _ = thread.join();
        }
    }

    /// Fails if the device is lost.
    pub(crate) fn enter(&self) -> Result<Entered<'_>> {
        self.0.keeper.check()?;
        self.0.driver.push_context()?;
        Ok(Entered(&*self.0.driver, std::marker::PhantomData))
    }

    pub(crate) fn keeper(&self) -> &Keeper {
        &self.0.keeper
    }

    /// A number that is larger than all before it.
    pub(crate) fn tick(&self) -> u64 {
        self.0.clock.fetch_add(1, Ordering::Relaxed)
    }

    /// Memory that is freed when it is dropped.
    pub(crate) fn allocate(&self, space: Space, bytes: usize) -> Result<Memory> {
        self.make(|driver| driver.allocate(space, bytes.max(1))).map(Lease::unpooled)
    }

    /// At least `bytes` bytes from the pool, holding whatever their last user left.
    pub(crate) fn take(&self, space: Space, bytes: usize) -> Result<Memory> {
        let pool = match space {
            Space::Device => &self.0.device_memory,
            Space::Pinned => &self.0.pinned_memory,
        };
        let class = size_class(bytes);
        let memory = pool.lease(class, class, || self.make(|driver| driver.allocate(space, class)));
        // Its last user may be the very work with which the device was lost.
        self.0.keeper.check().and(memory)
    }

    pub(crate) fn stream(&self, role: Role) -> Result<Lease<Role, Kept<dyn Stream>>> {
        self.0.streams.lease(role, 1, || self.make(|driver| driver.stream(role != Role::Bulk)))
    }

    pub(crate) fn event(&self) -> Result<Lease<(), Kept<dyn Event>>> {
        self.0.events.lease((), 1, || self.make(|driver| driver.event()))
    }

    fn make<T>(&self, make: impl Fn(&dyn Driver) -> Result<Box<T>>) -> Result<Kept<T>>
    where
        T: ?Sized + Send + 'static,
    {
        let _entered = self.enter()?;
        self.finding_room(|| make(&*self.0.driver)).map(|item| self.0.keeper.adopt(item))
    }

    /// Memory that is idle, or dropped and not yet freed, is not really taken. So if `attempt` runs
    /// out, this frees all that and tries once more.
    pub(crate) fn finding_room<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        match attempt() {
            Err(Error::OutOfMemory(_)) => {
                self.free_idle_memory();
                attempt()
            }
            result => result,
        }
    }

    fn free_idle_memory(&self) {
        self.0.device_memory.clear();
        self.0.pinned_memory.clear();
        self.0.keeper.flush();
    }
}
