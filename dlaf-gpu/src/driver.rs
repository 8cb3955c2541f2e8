//! The thin layer: all that the rest of the crate asks of CUDA, or of the stand-in.
//!
//! Apart from [`Driver::push_context`], everything here is called, and dropped, with the device's
//! context current. A [`Driver`] itself is dropped last, under any context.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::{Error, Kind, Result, Routine};

/// Makes a panic an error. Unwinding any further could drop memory that the device is using.
pub(crate) fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let literal = panic.downcast_ref::<&str>().copied();
        let text = literal.or(panic.downcast_ref::<String>().map(String::as_str));
        Err(Error::Failed(format!("work for the device panicked: {}", text.unwrap_or_default())))
    })
}

/// Where memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Space {
    Device,
    /// Host memory that the device can copy while the host goes on.
    Pinned,
}

/// A column-major block of device memory, whose columns start `stride` scalars apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Raw {
    pub address: usize,
    pub rows: usize,
    pub cols: usize,
    pub stride: usize,
}

/// Device memory that a launch has to itself. An address is 0 where none is needed.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extras {
    /// As many bytes as [`Stream::workspace`] asked for.
    pub workspace: usize,
    pub workspace_bytes: usize,
    /// The words of the [`Report`](crate::Report).
    pub report: usize,
}

/// Which way a copy between host and device goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    Up,
    Down,
}

/// One device.
pub(crate) trait Driver: Send + Sync {
    /// What it is called in messages.
    fn name(&self) -> String;

    /// Makes the device's context current on this thread, over whichever was.
    fn push_context(&self) -> Result<()>;
    fn pop_context(&self);

    /// At least one byte, aligned to 256. Fails with `OutOfMemory` if there is no room.
    fn allocate(&self, space: Space, bytes: usize) -> Result<Box<dyn Allocation>>;
    /// A stream that never waits for the default stream, with library handles of its own.
    fn stream(&self, high_priority: bool) -> Result<Box<dyn Stream>>;
    fn event(&self) -> Result<Box<dyn Event>>;
}

/// Dropping it frees it, which may wait for the whole device.
pub(crate) trait Allocation: Send + Sync {
    fn address(&self) -> usize;
}

pub(crate) trait Event: Any + Send + Sync {
    /// Whether the work before its last recording has completed. Never waits.
    fn is_done(&self) -> Result<bool>;
}

/// Only `drain` waits for the device.
pub(crate) trait Stream: Send {
    /// Holds later work back until the event's last recording so far has completed.
    fn wait(&mut self, event: &dyn Event) -> Result<()>;
    fn record(&mut self, event: &dyn Event) -> Result<()>;
    /// Waits until all that has been queued has completed.
    fn drain(&mut self) -> Result<()>;

    /// How many bytes of device memory the operation needs for itself. After `OutOfMemory`, it can
    /// be asked again.
    fn workspace(&mut self, kind: Kind, op: &Routine<Raw>) -> Result<usize>;

    /// # Safety
    ///
    /// The operation keeps to the rules of [`Routine`], and its blocks have this kind. They and the extras
    /// lie in this device's memory, and stay until the work has completed.
    unsafe fn launch(&mut self, kind: Kind, op: &Routine<Raw>, extras: Extras) -> Result<()>;

    /// Copies between a block and its entries packed in pinned memory at `host`.
    ///
    /// # Safety
    ///
    /// Both stay, and the host leaves its side alone, until the copy has completed.
    unsafe fn copy(&mut self, way: Way, kind: Kind, block: Raw, host: usize) -> Result<()>;
}
