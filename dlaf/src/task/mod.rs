//! The task runtime: access queues, workers and pooled memory. It knows nothing of matrices.

mod buffer;
mod memory;
mod queue;
mod steps;
mod timeline;
mod workers;

pub(crate) use buffer::{Buffer, Buffers, Pooled};
pub(crate) use memory::Memory;
pub(crate) use queue::{Mode, Queue, Ticket};
pub(crate) use steps::{Steps, check_memory_for_tasks};
pub(crate) use timeline::{Activity, Interval, Timeline};
pub(crate) use workers::{Admission, Disturbance, Priority, Scheduler, Urgency, Workers};
