//! The life of a collective call: vote, lease, body, close.
//!
//! Every algorithm goes through here, and so inherits the guarantees without code of its own. A
//! [`Request`] is what the caller's thread does before it returns, and a [`Call`] is what the body
//! uses to add tasks to the graph. Its operations on tiles run wherever the tiles are: as a
//! kernel on the host, or as a launch on a GPU.

mod blas;
mod close;
mod elementwise;
mod exchange;
mod launch;
mod message;
mod mosaic;
mod operand;
mod pending;
mod reflect;
mod request;
mod shapes;
mod transfer;
mod values;

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use dlaf_comm::{Line, Order, Pipeline, Shape};
use dlaf_gpu::Diagonals;
use parking_lot::Mutex;

pub(crate) use close::{Report, common_verdict};
pub(crate) use elementwise::Entries;
pub(crate) use mosaic::{Mosaic, Spot};
pub(crate) use operand::{Change, Reserved};
pub use pending::Pending;
pub(crate) use request::Request;
pub(crate) use values::Findings;

use crate::kernel::Kernels;
use crate::matrix::{Accesses, Outcome, Tile, granted};
use crate::services::{Grain, Services};
use crate::task::{Activity, Interval, Priority, Steps, Urgency, check_memory_for_tasks};
use crate::{Device, Error, Result, Scalar};

/// A call in flight, and the device on which this handle makes temporaries.
#[derive(Clone)]
pub(crate) struct Call(Arc<State>, Device);

struct State {
    services: Arc<Services>,
    pipeline: Pipeline,
    name: &'static str,
    /// Its number in the runtime, for priorities.
    age: u64,
    steps: Mutex<Steps>,
    launches: Mutex<launch::Launches>,
    outcome: Outcome,
    /// The outcomes of the calls that wrote its operands.
    inputs: Vec<Outcome>,
    /// What has gone wrong on this rank.
    error: Mutex<Option<Error>>,
}

/// What becomes of a task once the call is certain to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AfterFailure {
    Skip,
    /// For checks of the input, so that which error is reported does not depend on which was
    /// found first.
    Run,
}

impl Call {
    /// Ends a step of the algorithm, and waits until the work has nearly caught up with the body.
    pub async fn next_step(&self) {
        let room = self.0.steps.lock().advance();
        room.await;
        if self.0.inputs.iter().any(Outcome::is_doomed) {
            self.0.outcome.doom();
        }
    }

    /// Waits until all tasks so far have ended, so that the body can use what they found.
    pub async fn catch_up(&self) {
        let finished = self.0.steps.lock().finish();
        finished.await;
    }

    pub fn rank(&self) -> usize {
        self.0.pipeline.rank()
    }

    pub fn ranks(&self) -> usize {
        self.0.pipeline.size()
    }

    /// The call's ranks as a grid with so many rows, which need not be that of any matrix.
    pub fn lines(&self, rows: usize) -> (Line, Line) {
        Shape { rows, cols: self.ranks() / rows, order: Order::RowMajor }.lines(self.rank())
    }

    pub fn grain(&self) -> Grain {
        self.0.services.grain
    }

    pub fn device(&self) -> &Device {
        &self.1
    }

    /// The same call, for work on another device.
    pub fn on(&self, device: Device) -> Self {
        Self(Arc::clone(&self.0), device)
    }

    /// Adds a host kernel that runs when its tiles are granted, unless the call has failed by then.
    pub fn compute<A: Accesses>(
        &self,
        urgency: Urgency,
        accesses: A,
        kernel: impl FnOnce(&mut A::Held, &Kernels) -> Result<()> + Send + 'static,
    ) {
        self.spawn_kernel(urgency, AfterFailure::Skip, accesses, kernel);
    }

    /// A compact tile with unspecified entries.
    pub fn temporary<T: Scalar>(&self, dim: (usize, usize)) -> Tile<T> {
        match &self.1.0 {
            Some(gpu) => Tile::temporary_on(gpu, dim),
            None => Tile::temporary(&self.kernels().buffers, dim, false),
        }
    }

    pub fn zeros<T: Scalar>(&self, dim: (usize, usize)) -> Tile<T> {
        if !self.1.is_gpu() {
            return Tile::temporary(&self.kernels().buffers, dim, true);
        }
        let tile = self.temporary(dim);
        self.fill(0.0, &tile, Diagonals::ALL);
        tile
    }

    pub fn kernels(&self) -> &Kernels {
        &self.0.services.kernels
    }

    fn spawn_kernel<A: Accesses>(
        &self,
        urgency: Urgency,
        after_failure: AfterFailure,
        accesses: A,
        kernel: impl FnOnce(&mut A::Held, &Kernels) -> Result<()> + Send + 'static,
    ) {
        // A graph that has run out of memory must not go on growing.
        if after_failure == AfterFailure::Skip && self.is_doomed() {
            return;
        }
        let call = self.clone();
        self.spawn(Priority::Kernel { call: self.0.age, urgency }, async move {
            let accesses = granted(accesses).await;
            if after_failure == AfterFailure::Skip && call.is_doomed() {
                return;
            }
            match accesses.hold() {
                Ok(mut held) => {
                    let _interval =
                        call.interval(Activity::Kernel(std::any::type_name_of_val(&kernel)));
                    let mut kernel = Some(kernel);
                    call.run(&mut |kernels| {
                        kernel.take().map_or(Ok(()), |run| run(&mut held, kernels))
                    });
                }
                Err(error) => call.fail(error),
            }
        });
    }

    /// Free of type parameters, so that it is compiled once.
    fn run(&self, kernel: &mut dyn FnMut(&Kernels) -> Result<()>) {
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.0.services.before_kernel.iter().for_each(|disturb| disturb());
            kernel(self.kernels())
        }));
        if let Err(error) = result.unwrap_or_else(|panic| Err(panic_error(&*panic))) {
            self.fail(error);
        }
        self.0.pipeline.note_progress();
    }

    /// Adds a task to the current step.
    fn spawn(&self, priority: Priority, task: impl Future<Output = ()> + Send + 'static) {
        let token = self.0.steps.lock().token();
        check_memory_for_tasks(&token).unwrap_or_else(|error| self.fail(error));
        self.0.services.scheduler.spawn(priority, async move {
            // Unwinding would drop the token, and so pass the task off as done.
            dlaf_comm::future_without_unwinding("a task", task).await;
            drop(token);
        });
    }

    /// Records an activity from now until the result is dropped, if there is a timeline.
    fn interval(&self, activity: Activity) -> Option<Interval<'_>> {
        let timeline = self.0.services.timeline.as_ref()?;
        Some(Interval { timeline, activity, call: self.0.name, start: SystemTime::now() })
    }

    fn is_doomed(&self) -> bool {
        self.0.outcome.is_doomed()
    }

    /// Says that the body goes on to change the operand that it has [spared](crate::matrix::Undo)
    /// so far. All ranks come here, or none.
    pub fn stop_sparing(&self) {
        self.0.outcome.stop_sparing();
    }

    pub fn fail(&self, error: Error) {
        self.0.outcome.doom();
        let mut first = self.0.error.lock();
        if first.as_ref().is_none_or(|first| error.precedence() < first.precedence()) {
            *first = Some(error);
        }
    }
}

fn panic_error(panic: &(dyn Any + Send)) -> Error {
    Error::Panic { message: dlaf_comm::panic_message(panic).into() }
}
