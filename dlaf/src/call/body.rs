//! What a call's body adds its tasks to.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::SystemTime;

use dlaf_comm::{Line, Order, Pipeline, Shape};
use dlaf_kernels::Kernels;
use parking_lot::{Mutex, MutexGuard};

use super::stages::Stages;
use crate::device::Launches;
use crate::matrix::{Accesses, Granted, Job, Outcome, Tile, granted};
use crate::services::{Grain, Services};
use crate::task::{
    Activity, Interval, LOOK_AHEAD, Priority, Recording, Steps, Tickets, Urgency, Work,
    check_memory_for_tasks,
};
use crate::tuning::Tuning;
use crate::{Device, Error, Result, ScalarType};

/// A call in flight, and the device and scalar type of the temporaries that this handle makes.
#[derive(Clone)]
pub(crate) struct Call {
    pub(super) state: Arc<State>,
    pub(super) device: Device,
    pub(super) scalar: ScalarType,
    /// Whether this handle's tasks and messages go on after a failure.
    pub(super) insists: bool,
    pub(super) in_modulus: bool,
    /// Whether its panels go round a long line of ranks, and not down a tree.
    pub streams: bool,
}

pub(super) struct State {
    pub services: Arc<Services>,
    pub pipeline: Pipeline,
    pub name: &'static str,
    /// Its number in the runtime, for priorities.
    pub age: u64,
    pub steps: Mutex<Steps>,
    /// If they are timed.
    pub stages: Option<Arc<Stages>>,
    pub launches: Mutex<Launches>,
    pub outcome: Outcome,
    /// The outcomes of the calls that wrote its operands.
    pub inputs: Vec<Outcome>,
    /// What has gone wrong on this rank.
    pub error: Mutex<Option<Error>>,
}

impl Call {
    /// Ends a step of the algorithm, and waits until the work has nearly caught up with the body.
    pub async fn next_step(&self) {
        self.recording().inspect(|recording| recording.wait(LOOK_AHEAD - 1));
        let room = self.state.steps.lock().advance();
        room.await;
        if self.state.inputs.iter().any(Outcome::is_doomed) {
            self.doom();
        }
    }

    /// Waits until all tasks so far have ended.
    pub async fn catch_up(&self) {
        self.recording().inspect(|recording| recording.wait(0));
        let finished = self.state.steps.lock().finish();
        finished.await;
    }

    /// Waits for the calls that wrote the operands, and tells whether all have succeeded.
    pub async fn inputs_succeed(&self) -> bool {
        futures::future::try_join_all(self.state.inputs.iter().map(Outcome::verdict)).await.is_ok()
    }

    /// The tasks from here on belong to a stage of this name.
    pub fn begin_stage(&self, name: &'static str) {
        self.recording().inspect(|recording| recording.stage(name));
        self.state.stages.iter().for_each(|stages| stages.begin(name));
    }

    pub fn rank(&self) -> usize {
        self.state.pipeline.rank()
    }

    pub fn ranks(&self) -> usize {
        self.state.pipeline.size()
    }

    /// The call's ranks as a grid with so many rows, which need not be that of any matrix.
    pub fn lines(&self, rows: usize) -> (Line, Line) {
        Shape { rows, cols: self.ranks() / rows, order: Order::RowMajor }.lines(self.rank())
    }

    pub fn pipeline(&self) -> &Pipeline {
        &self.state.pipeline
    }

    pub fn services(&self) -> &Services {
        &self.state.services
    }

    /// Where a dry run writes its tasks down. It runs none of them.
    pub fn recording(&self) -> Option<&Recording> {
        self.services().recording.as_deref()
    }

    pub fn grain(&self) -> Grain {
        self.services().grain
    }

    /// A size, or the far smaller one with which tests reach every path on small matrices.
    pub fn by_grain(&self, size: usize, fine: usize) -> usize {
        if self.grain() == Grain::Coarse { size } else { fine }
    }

    pub fn kernels(&self) -> &Kernels {
        let Services { kernels, kernels_in_modulus, .. } = self.services();
        if self.in_modulus { kernels_in_modulus } else { kernels }
    }

    pub fn launches(&self) -> MutexGuard<'_, Launches> {
        self.state.launches.lock()
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn scalar(&self) -> ScalarType {
        self.scalar
    }

    /// The same call, for work on another device.
    pub fn on(&self, device: Device) -> Self {
        Self { state: Arc::clone(&self.state), device, ..*self }
    }

    pub fn on_host(&self) -> Self {
        self.on(Device::HOST)
    }

    pub fn tuning(&self) -> &'static Tuning {
        self.device.tuning()
    }

    /// The same call, for work in another scalar type.
    pub fn in_scalar(&self, scalar: ScalarType) -> Self {
        Self { scalar, ..self.clone() }
    }

    /// The same call, for work whose complex products need only be accurate in modulus.
    pub fn in_modulus(&self) -> Self {
        Self { in_modulus: true, ..self.clone() }
    }

    /// The same call, for panels that are spread some steps before they are needed. Their bytes count then,
    /// and not how many ranks they pass.
    pub fn streaming(&self) -> Self {
        Self { streams: true, ..self.clone() }
    }

    /// The same call, for copies that checks will read. Like those, they run after a failure too.
    pub fn insisting(&self) -> Self {
        Self { insists: true, ..self.clone() }
    }

    /// A compact tile with unspecified entries.
    pub fn temporary(&self, dim: (usize, usize)) -> Tile {
        match &self.device.0 {
            Some(gpu) => Tile::temporary_on(gpu, self.scalar, dim),
            None => Tile::temporary(&self.kernels().buffers, self.scalar, dim, false),
        }
    }

    /// Adds a host kernel that runs when its tiles are granted, unless the call has failed by then.
    pub fn compute<A: Accesses>(
        &self,
        work: Work,
        accesses: A,
        kernel: impl FnOnce(&mut A::Held, &Kernels) -> Result<()> + Send + 'static,
    ) {
        self.spawn_job(work, Job::new(accesses, kernel));
    }

    fn spawn_job(&self, work: Work, job: Job) {
        // A graph that has run out of memory must not go on growing.
        if self.skips(work) {
            return;
        }
        let activity = Activity::Kernel { kind: work.kind, flops: work.flops, bytes: job.bytes() };
        if let Some(recording) = self.recording() {
            return recording.task(self.priority(work.urgency), activity, &job);
        }
        let (call, membership) = (self.clone(), self.join_step());
        let run = move |job: Granted<Job>| {
            if call.skips(work) {
                return;
            }
            match job.hold() {
                // It gives up its tiles only after its failure is known.
                Ok(mut job) => {
                    let _interval = call.interval(activity);
                    call.run(&mut |kernels| job.run(kernels));
                }
                Err(error) => call.fail(error),
            }
        };
        self.services().scheduler.spawn_after(
            self.priority(work.urgency),
            granted(job),
            move |job| {
                dlaf_comm::without_unwinding("a task", || run(job));
                drop(membership);
            },
        );
    }

    pub fn skips(&self, work: Work) -> bool {
        !work.is_check && self.has_given_up()
    }

    /// Whether it skips kernels and sends blanks.
    pub fn has_given_up(&self) -> bool {
        !self.insists && self.is_doomed()
    }

    pub fn priority(&self, urgency: Urgency) -> Priority {
        Priority::Kernel { call: self.state.age, urgency }
    }

    /// Has a kernel's error or panic fail the call.
    pub fn run(&self, kernel: &mut dyn FnMut(&Kernels) -> Result<()>) {
        let result = catch_unwind(AssertUnwindSafe(|| {
            self.services().before_kernel.iter().for_each(|disturb| disturb());
            kernel(self.kernels())
        }));
        if let Err(error) = result.unwrap_or_else(|panic| Err(panic_error(&*panic))) {
            self.fail(error);
        }
        self.pipeline().note_progress();
    }

    /// Adds a task that waits for something else than a worker: a message, or work on a GPU.
    pub fn spawn<A: Tickets, F: Future<Output = ()> + Send + 'static>(
        &self,
        (priority, activity): (Priority, Activity),
        accesses: A,
        task: impl FnOnce(Self, A) -> F,
    ) {
        match self.recording() {
            Some(recording) => recording.task(priority, activity, &accesses),
            None => self.spawn_future(priority, task(self.clone(), accesses)),
        }
    }

    pub(super) fn spawn_future(
        &self,
        priority: Priority,
        task: impl Future<Output = ()> + Send + 'static,
    ) {
        let membership = self.join_step();
        self.services().scheduler.spawn(priority, async move {
            dlaf_comm::future_without_unwinding("a task", task).await;
            drop(membership);
        });
    }

    /// Keeps the current stage and step open. Unwinding must not drop it, since that would pass
    /// its task off as done.
    fn join_step(&self) -> impl Send + use<> {
        let token = self.state.steps.lock().token();
        check_memory_for_tasks(&token).unwrap_or_else(|error| self.fail(error));
        (self.state.stages.as_ref().map(Stages::enter), token)
    }

    /// Records an activity from now until the result is dropped, if there is a timeline.
    pub fn interval(&self, activity: Activity) -> Option<Interval<'_>> {
        let timeline = self.services().timeline.as_ref()?;
        Some(Interval { timeline, activity, call: self.state.name, start: SystemTime::now() })
    }

    pub fn is_doomed(&self) -> bool {
        self.state.outcome.is_doomed()
    }

    /// Notes that the call has failed on another rank.
    pub fn doom(&self) {
        self.state.outcome.doom();
    }

    /// Says that the body goes on to change the operand that it has [spared](crate::matrix::Undo)
    /// so far. All ranks come here, or none.
    pub fn stop_sparing(&self) {
        self.state.outcome.stop_sparing();
    }

    pub fn fail(&self, error: Error) {
        self.doom();
        let mut first = self.state.error.lock();
        if first.as_ref().is_none_or(|first| error.precedence() < first.precedence()) {
            *first = Some(error);
        }
    }

    /// The time of each stage, if they are timed. It then waits for the tasks so far.
    pub async fn stage_times(&self) -> Vec<(&'static str, std::time::Duration)> {
        let Some(stages) = &self.state.stages else { return Vec::new() };
        self.catch_up().await;
        stages.times()
    }
}

pub(super) fn panic_error(panic: &(dyn Any + Send)) -> Error {
    Error::Panic { message: dlaf_comm::panic_message(panic).into() }
}
