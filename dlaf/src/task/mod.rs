//! The task runtime: access queues, workers and look-ahead. It knows nothing of matrices.

mod queue;
mod recording;
mod spin;
mod steps;
mod timeline;
mod work;
mod workers;

pub(crate) use queue::{Mode, Queue, Ticket};
pub(crate) use recording::{Recording, Tickets};
pub(crate) use spin::{block_for, block_on};
pub(crate) use steps::{LOOK_AHEAD, Steps, check_memory_for_tasks};
pub(crate) use timeline::{Activity, Interval, Timeline};
pub(crate) use work::{TaskKind, Work};
pub(crate) use workers::{
    Admission, Disturbance, NeutralThread, Priority, Scheduler, Urgency, Workers,
};
