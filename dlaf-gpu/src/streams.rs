//! Launching: streams wait on each other's events, so the host never waits between kernels.
#![allow(unsafe_code)]

use std::future::Future;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use dlaf_pool::Lease;
use futures::channel::oneshot;
use num_complex::Complex;
use parking_lot::Mutex;

use crate::device::Role;
use crate::driver::{Extras, Space, Stream, Way, caught};
use crate::keeper::Kept;
use crate::keeper::Mark;
use crate::{Block, Device, Diagonals, Error, Kind, Pinned, Report, Result, Routine, rules};

/// With more than one, the tail of a kernel overlaps the start of the next.
const BULK_STREAMS: usize = 3;
// The slots of a user's streams.
const CRITICAL: usize = 0;
const UPLOADS: usize = 1;
const DOWNLOADS: usize = 2;
const FIRST_BULK: usize = 3;

/// Which stream a launch goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamRole {
    /// The one with high priority.
    Critical,
    /// One of several others. Launches with the same number share one.
    Bulk(usize),
}

/// The streams that one user of a device has to itself. Each is leased when it is first needed.
pub struct Streams {
    device: Device,
    /// Each has a number of its own.
    slots: [Mutex<Option<Numbered>>; FIRST_BULK + BULK_STREAMS],
}

type Numbered = (u64, Lease<Role, Kept<dyn Stream>>);

/// The end of a launch. Dropping it changes nothing: the work goes on, and keeps its memory.
pub struct Completion(oneshot::Receiver<Result<Report>>);

impl Future for Completion {
    type Output = Result<Report>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Self::Output> {
        let lost = |_| Err(Error::Failed("a destructor panicked on the device's thread".into()));
        Pin::new(&mut self.0).poll(context).map(|ended| ended.unwrap_or_else(lost))
    }
}

/// What a launch holds until it has completed.
#[derive(Default)]
struct Holdings {
    others: Vec<Box<dyn Send>>,
    report: Option<(Pinned, usize)>,
}

impl Streams {
    /// None is leased yet.
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), slots: Default::default() }
    }

    /// Queues an operation, after all that have been queued on the entries that it touches.
    /// One that breaks the rules of [`Routine`] is an error, and queues nothing.
    pub fn launch(&self, role: StreamRole, op: Routine<Block>) -> Result<Completion> {
        rules::check_operation(&op)?;
        let report_words = op.report_words(Block::dim);
        let mut blocks = Vec::new();
        let op = op.map(|block, written| {
            let raw = block.raw();
            blocks.push((block, written));
            raw
        });
        let kind = blocks[blocks.len() - 1].0.buffer.kind;
        let slot = match role {
            StreamRole::Critical => (CRITICAL, Role::Critical),
            StreamRole::Bulk(number) => (FIRST_BULK + number % BULK_STREAMS, Role::Bulk),
        };
        self.enqueue(op.name(), slot, blocks, |stream, held| {
            let workspace_bytes = self.device.finding_room(|| stream.workspace(kind, &op))?;
            let mut extras = Extras { workspace_bytes, ..Extras::default() };
            if extras.workspace_bytes > 0 {
                let workspace = self.device.take(Space::Device, extras.workspace_bytes)?;
                extras.workspace = workspace.address();
                held.others.push(Box::new(workspace));
            }
            if report_words == 0 {
                // SAFETY: the operation keeps to the rules, and `enqueue` keeps the blocks and the
                // holdings until the work has completed.
                return unsafe { stream.launch(kind, &op, extras) };
            }
            let words = self.device.temporary(Kind::F64, (report_words, 1))?;
            let landing = self.device.pinned(words.bytes())?;
            let (y, host) = (words.raw(), landing.start().as_ptr().expose_provenance());
            held.others.push(Box::new(words));
            held.report = Some((landing, report_words));
            let (alpha, beta) = (Complex::ZERO, Complex::ZERO);
            let clear = Routine::Combine { alpha, x: None, beta, y, within: Diagonals::ALL };
            // SAFETY: as above.
            unsafe {
                stream.launch(Kind::F64, &clear, Extras::default())?;
                stream.launch(kind, &op, Extras { report: y.address, ..extras })?;
                stream.copy(Way::Down, Kind::F64, y, host)
            }
        })
    }

    /// Queues a copy to a block of its entries, packed in pinned memory. `from` is dropped when
    /// the copy has completed.
    pub fn upload(&self, from: impl AsRef<[u8]> + Send + 'static, to: Block) -> Result<Completion> {
        let from = Box::new(from);
        let host = std::ptr::from_ref((*from).as_ref());
        self.copy(Way::Up, to, host.cast_mut(), from)
    }

    /// The reverse.
    pub fn download(
        &self,
        from: Block,
        to: impl AsMut<[u8]> + Send + 'static,
    ) -> Result<Completion> {
        let mut to = Box::new(to);
        let host = std::ptr::from_mut((*to).as_mut());
        self.copy(Way::Down, from, host, to)
    }

    /// Completes when all that has been queued to write the block has.
    pub fn written(&self, block: Block) -> Result<Completion> {
        self.enqueue("a wait", (DOWNLOADS, Role::Copies), vec![(block, false)], |_, _| Ok(()))
    }

    fn copy(
        &self,
        way: Way,
        block: Block,
        host: *mut [u8],
        owner: Box<dyn Send>,
    ) -> Result<Completion> {
        if host.len() != block.bytes() {
            let sizes = format!("its sides have {} and {} bytes", host.len(), block.bytes());
            return Err(rules::refusal("a copy", &sizes));
        }
        let (kind, raw, up) = (block.buffer.kind, block.raw(), way == Way::Up);
        self.enqueue(
            "a copy",
            (if up { UPLOADS } else { DOWNLOADS }, Role::Copies),
            vec![(block, up)],
            |stream, held| {
                held.others.push(owner);
                // SAFETY: `enqueue` keeps the block and the boxed owner of `host` until it is done.
                unsafe { stream.copy(way, kind, raw, host.expose_provenance()) }
            },
        )
    }

    fn enqueue(
        &self,
        name: &str,
        (slot, role): (usize, Role),
        blocks: Vec<(Block, bool)>,
        work: impl FnOnce(&mut dyn Stream, &mut Holdings) -> Result<()>,
    ) -> Result<Completion> {
        rules::check_blocks(&self.device, name, &blocks)?;
        let _entered = self.device.enter()?;
        let event = self.device.event()?;
        let mut slot = self.slots[slot].lock();
        let (number, stream) = match &mut *slot {
            Some(leased) => leased,
            empty => empty.insert((self.device.tick(), self.device.stream(role)?)),
        };

        let mut earlier = Vec::new();
        for (block, written) in &blocks {
            block.buffer.hazards.lock().collect(&block.area, *written, &mut earlier);
        }
        for mark in earlier.iter().filter(|mark| mark.stream != *number) {
            stream.wait(&**mark.event)?;
        }

        // Work that fails or panics may be partly queued, so its memory is held like any other's.
        let mut held = Holdings::default();
        let queued = caught(|| work(&mut ***stream, &mut held));
        if let Err(error) = caught(|| stream.record(&**event)) {
            // Without the event, only waiting can tell when that memory is free.
            if let Err(cause) = caught(|| stream.drain()) {
                self.device.keeper().lose(cause);
            }
            return Err(error);
        }
        let (stream, time) = (*number, self.device.tick());
        let mark = Arc::new(Mark { stream, time, event, reached: false.into() });
        for (block, written) in &blocks {
            block.buffer.hazards.lock().add(block.area.clone(), *written, &mark);
        }
        let (sender, completion) = oneshot::channel();
        let failure = queued.clone();
        let done = move |ended: Result<()>| {
            let report = failure.and(ended).map(|()| held.into_report());
            drop(blocks);
            let _ = sender.send(report);
        };
        self.device.keeper().watch(mark, Box::new(done));
        queued.map(|()| Completion(completion))
    }
}

impl Holdings {
    fn into_report(self) -> Report {
        self.report.map_or_else(Report::default, |(landing, words)| {
            // SAFETY: the copy of this many words has completed, and pinned memory is aligned.
            Report(
                unsafe { std::slice::from_raw_parts(landing.start().as_ptr().cast(), words) }
                    .to_vec(),
            )
        })
    }
}
