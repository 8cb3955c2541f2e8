//! A stand-in for CUDA, made of host memory. It is for tests, and is no GPU.
//!
//! It is as awkward as CUDA is allowed to be. Nothing runs before someone polls an event, and then
//! the streams take turns at random. New memory is full of NaN. And it records a *fault* for what
//! CUDA forbids: a call under the wrong context, an address outside the device's live memory, a
//! copy through memory that is not pinned, or a free on a thread that must not block.
#![allow(unsafe_code)]

mod arithmetic;
mod entries;
mod reflectors;

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::{Mutex, MutexGuard};

use crate::driver::{Allocation, Driver, Event, Extras, Raw, Space, Stream, Way};
use crate::{Device, Error, Kind, Platform, Result, Routine};

thread_local! {
    /// This thread's stack of contexts, each as the address of its device.
    static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
}

/// A node with some stand-in devices.
#[derive(Clone)]
pub struct StandIn(Vec<Chip>);

/// One of them.
#[derive(Clone)]
pub struct Chip(Arc<Mutex<State>>);

/// What a device has been asked to do, and what it holds.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Counts {
    pub launches: usize,
    pub high_priority_launches: usize,
    pub allocations: usize,
    pub streams: usize,
    pub live_device_bytes: usize,
    pub live_pinned_bytes: usize,
    pub faults: Vec<String>,
}

/// The ways in which a device can be told to behave.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quirks {
    /// The most device memory that it has.
    pub capacity: Option<usize>,
    /// It acts as if no stream had been told to wait for an event.
    pub ignores_waits: bool,
    /// It runs nothing, however often it is polled.
    pub paused: bool,
    /// These steps go wrong.
    pub failing: &'static [Step],
    /// They do so by a panic, and not with an error.
    pub panics: bool,
}

/// Something that a device is asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// Queueing a launch or a copy, which then runs all the same.
    Queueing,
    /// Recording an event.
    Recording,
    /// Asking whether an event has been reached.
    Querying,
    /// Waiting for a stream.
    Draining,
}

struct State {
    index: usize,
    random: fastrand::Rng,
    quirks: Quirks,
    counts: Counts,
    memory: BTreeMap<usize, (Space, Vec<Line>)>,
    /// The work of each stream that has any, by the stream's number.
    queues: BTreeMap<usize, VecDeque<Work>>,
}

#[derive(Clone, Copy)]
#[repr(align(256))]
struct Line(#[expect(dead_code, reason = "it is reached through addresses")] [u8; 256]);

enum Work {
    Wait(Arc<AtomicBool>),
    Record(Arc<AtomicBool>),
    Launch(Kind, Routine<Raw>, Extras),
    Copy(Way, Kind, Raw, usize),
}

impl StandIn {
    /// `seed` decides the order in which streams take turns.
    pub fn new(devices: usize, seed: u64) -> Self {
        let chip = |index| {
            let random = fastrand::Rng::with_seed(seed.wrapping_add(index as u64));
            let (quirks, counts, memory, queues) = Default::default();
            Chip(Arc::new(Mutex::new(State { index, random, quirks, counts, memory, queues })))
        };
        Self((0..devices).map(chip).collect())
    }

    /// Its devices.
    pub fn chips(&self) -> &[Chip] {
        &self.0
    }
}

impl Platform for StandIn {
    fn count(&self) -> Result<usize> {
        Some(self.0.len())
            .filter(|&count| count > 0)
            .ok_or(Error::Failed("no stand-in device".into()))
    }

    fn open(&self, index: usize) -> Result<Device> {
        Device::new(Arc::new(self.0[index].clone()))
    }
}

impl Chip {
    /// What has happened so far.
    pub fn counts(&self) -> Counts {
        self.0.lock().counts.clone()
    }

    /// Changes its behaviour from now on.
    pub fn set_quirks(&self, quirks: Quirks) {
        self.0.lock().quirks = quirks;
    }

    /// Runs `work` under this device's context, as a host program might, and tells whether that
    /// left the thread's stack of contexts as it was.
    pub fn is_undisturbed_by(&self, work: impl FnOnce()) -> bool {
        let _ = self.push_context();
        let before = CONTEXTS.with_borrow(Vec::clone);
        work();
        let after = CONTEXTS.with_borrow(Vec::clone);
        self.pop_context();
        before == after
    }

    /// Runs all that is queued, unless it is paused.
    pub fn catch_up(&self) {
        let mut state = self.0.lock();
        while !state.queues.is_empty() && !state.quirks.paused {
            state.advance();
        }
    }

    fn attempt(&self, step: Step) -> Result<()> {
        let Quirks { failing, panics, .. } = self.0.lock().quirks;
        match failing.contains(&step) {
            true if panics => panic!("{step:?} has failed"),
            true => Err(Error::Failed(format!("{step:?} has failed"))),
            false => Ok(()),
        }
    }

    /// The state, for a call that needs the context to be current.
    fn current(&self, call: &str) -> MutexGuard<'_, State> {
        let mut state = self.0.lock();
        if CONTEXTS.with_borrow(|stack| stack.last() != Some(&Arc::as_ptr(&self.0).addr())) {
            state.counts.faults.push(format!("{call} under another context"));
        }
        state
    }

    fn for_freeing(&self) -> MutexGuard<'_, State> {
        let mut state = self.current("a free");
        if std::thread::current().name() != Some("dlaf-gpu") {
            state.counts.faults.push("a free outside the device's thread".into());
        }
        state
    }
}

impl Driver for Chip {
    fn name(&self) -> String {
        format!("stand-in {}", self.0.lock().index)
    }

    fn push_context(&self) -> Result<()> {
        CONTEXTS.with_borrow_mut(|stack| stack.push(Arc::as_ptr(&self.0).addr()));
        Ok(())
    }

    fn pop_context(&self) {
        drop(self.current("a pop"));
        CONTEXTS.with_borrow_mut(Vec::pop);
    }

    fn allocate(&self, space: Space, bytes: usize) -> Result<Box<dyn Allocation>> {
        let state = &mut *self.current("an allocation");
        let room =
            state.quirks.capacity.unwrap_or(8 << 30).saturating_sub(state.counts.live_device_bytes);
        if space == Space::Device && bytes > room {
            return Err(Error::OutOfMemory(bytes));
        }
        let mut lines = vec![Line([0xff; 256]); bytes.div_ceil(size_of::<Line>())];
        let address = lines.as_mut_ptr().expose_provenance();
        state.memory.insert(address, (space, lines));
        state.counts.allocations += 1;
        *state.counts.live_bytes(space) += bytes;
        Ok(Box::new(Memory { chip: self.clone(), address, space, bytes }))
    }

    fn stream(&self, high_priority: bool) -> Result<Box<dyn Stream>> {
        let mut state = self.current("making a stream");
        state.counts.streams += 1;
        Ok(Box::new(Queue { chip: self.clone(), number: state.counts.streams, high_priority }))
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        drop(self.current("making an event"));
        Ok(Box::new(Flag { chip: self.clone(), recording: Mutex::new(Arc::new(true.into())) }))
    }
}

impl Counts {
    fn live_bytes(&mut self, space: Space) -> &mut usize {
        match space {
            Space::Device => &mut self.live_device_bytes,
            Space::Pinned => &mut self.live_pinned_bytes,
        }
    }
}

struct Memory {
    chip: Chip,
    address: usize,
    space: Space,
    bytes: usize,
}

impl Allocation for Memory {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let mut state = self.chip.for_freeing();
        state.memory.remove(&self.address);
        *state.counts.live_bytes(self.space) -= self.bytes;
    }
}

struct Flag {
    chip: Chip,
    recording: Mutex<Arc<AtomicBool>>,
}

impl Event for Flag {
    fn is_done(&self) -> Result<bool> {
        self.chip.attempt(Step::Querying)?;
        let mut state = self.chip.current("a query");
        // Mostly a little, so that work piles up, and now and then a lot, so that tests end.
        let most = if state.random.u8(..4) == 0 { 100 } else { 3 };
        (0..state.random.usize(..most)).for_each(|_| state.advance());
        Ok(self.recording.lock().load(SeqCst))
    }
}

impl Drop for Flag {
    fn drop(&mut self) {
        drop(self.chip.for_freeing());
    }
}

struct Queue {
    chip: Chip,
    number: usize,
    high_priority: bool,
}

impl Queue {
    fn push(&self, work: Work) -> Result<()> {
        let mut state = self.chip.current("queueing");
        let launch = matches!(work, Work::Launch(..));
        state.counts.launches += usize::from(launch);
        state.counts.high_priority_launches += usize::from(launch && self.high_priority);
        state.queues.entry(self.number).or_default().push_back(work);
        Ok(())
    }

    fn own<'e>(&self, event: &'e dyn Event) -> &'e Flag {
        let flag = (event as &dyn Any).downcast_ref::<Flag>();
        flag.filter(|flag| Arc::ptr_eq(&flag.chip.0, &self.chip.0)).expect("it is this device's")
    }
}

impl Stream for Queue {
    fn wait(&mut self, event: &dyn Event) -> Result<()> {
        let recording = Arc::clone(&self.own(event).recording.lock());
        self.push(Work::Wait(recording))
    }

    fn record(&mut self, event: &dyn Event) -> Result<()> {
        self.chip.attempt(Step::Recording)?;
        let recording = Arc::<AtomicBool>::default();
        *self.own(event).recording.lock() = Arc::clone(&recording);
        self.push(Work::Record(recording))
    }

    fn drain(&mut self) -> Result<()> {
        self.chip.attempt(Step::Draining)?;
        while self.chip.current("a wait for a stream").queues.contains_key(&self.number) {
            self.chip.catch_up();
        }
        Ok(())
    }

    fn workspace(&mut self, _: Kind, op: &Routine<Raw>) -> Result<usize> {
        Ok(if matches!(op, Routine::Potrf { .. } | Routine::Geqrt { .. }) { 1000 } else { 0 })
    }

    unsafe fn launch(&mut self, kind: Kind, op: &Routine<Raw>, extras: Extras) -> Result<()> {
        self.push(Work::Launch(kind, op.clone(), extras)).and(self.chip.attempt(Step::Queueing))
    }

    unsafe fn copy(&mut self, way: Way, kind: Kind, block: Raw, host: usize) -> Result<()> {
        self.push(Work::Copy(way, kind, block, host)).and(self.chip.attempt(Step::Queueing))
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        drop(self.chip.for_freeing());
    }
}

impl State {
    /// Does the next piece of work of one stream that is free to go on.
    fn advance(&mut self) {
        let Quirks { ignores_waits, paused, .. } = self.quirks;
        let is_free =
            |work: &Work| !matches!(work, Work::Wait(done) if !ignores_waits && !done.load(SeqCst));
        let free = self.queues.iter().filter(|(_, queue)| !paused && is_free(&queue[0]));
        let Some(number) = self.random.choice(free.map(|(&number, _)| number).collect::<Vec<_>>())
        else {
            return;
        };
        let work = self.queues.get_mut(&number).and_then(VecDeque::pop_front);
        self.queues.retain(|_, queue| !queue.is_empty());
        if let Err(fault) = self.run(work.expect("only queues with work are kept")) {
            self.counts.faults.push(fault);
        }
    }

    fn run(&self, work: Work) -> std::result::Result<(), String> {
        let extent = |kind: Kind, raw: Raw| ((raw.cols - 1) * raw.stride + raw.rows) * kind.bytes();
        match work {
            Work::Wait(_) => {}
            Work::Record(done) => done.store(true, SeqCst),
            Work::Launch(kind, op, extras) => {
                let mut runs = vec![(extras.workspace, extras.workspace_bytes), (extras.report, 8)];
                runs.retain(|&(address, _)| address != 0);
                let mut next = op.first_kind(kind);
                op.clone().map(|raw, _| {
                    runs.push((raw.address, extent(std::mem::replace(&mut next, kind), raw)))
                });
                runs.into_iter().try_for_each(|run| self.check(Space::Device, run))?;
                // SAFETY: all its memory is live, and the lock keeps other launches out.
                std::panic::catch_unwind(|| unsafe { arithmetic::run(kind, &op, extras.report) })
                    .map_err(|_| format!("bad arguments in {op:?}"))?;
            }
            Work::Copy(way, kind, block, host) => {
                let column = block.rows * kind.bytes();
                self.check(Space::Device, (block.address, extent(kind, block)))?;
                self.check(Space::Pinned, (host, column * block.cols))?;
                for j in 0..block.cols {
                    let ends = [host + j * column, block.address + j * block.stride * kind.bytes()];
                    let [host, device] = ends.map(std::ptr::with_exposed_provenance_mut::<u8>);
                    let (from, to) = if way == Way::Up { (host, device) } else { (device, host) };
                    // SAFETY: both are live, and are different allocations.
                    unsafe { from.copy_to_nonoverlapping(to, column) };
                }
            }
        }
        Ok(())
    }

    fn check(
        &self,
        space: Space,
        (address, bytes): (usize, usize),
    ) -> std::result::Result<(), String> {
        match self.memory.range(..=address).next_back() {
            Some((start, (found, lines)))
                if *found == space
                    && address + bytes <= start + size_of::<Line>() * lines.len() =>
            {
                Ok(())
            }
            _ => Err(format!(
                "{bytes} bytes at {address:#x} are not live {space:?} memory of this device"
            )),
        }
    }
}
