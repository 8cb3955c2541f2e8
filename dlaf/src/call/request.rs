//! Starting a call: its ballot, its conditions, and the task that runs its body.

use std::fmt::{Debug, Display};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use dlaf_comm::{Ballot, Opening};
use dlaf_kernels::SerialBlas;
use dlaf_node::DefaultArithmetic;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};
use num_complex::Complex;
use parking_lot::Mutex;

use super::body::{Call, State, panic_error};
use super::pending::Pending;
use super::stages::Stages;
use crate::matrix::{AnyMatrix, Failure, Fallout, Judge, Outcome, Record, Start};
use crate::scalar::typed;
use crate::task::{Admission, Mode, Priority};
use crate::{Device, Error, Grid, Matrix, Result, Scalar, ScalarType};

/// A call that is being described. Nothing here waits, and nothing returns early: a rank with a
/// bad argument must still vote, or the others would never hear of it.
pub(crate) struct Request<'g> {
    pub(super) grid: &'g mut Grid,
    pub(super) admission: Result<Admission>,
    pub(super) ballot: Ballot,
    objection: Option<Error>,
    /// An operand that holds something else than it is taken for. Other objections come first.
    pub(super) misuse: Option<Error>,
    /// The operands so far.
    pub(super) taken: Vec<(&'static str, Record, Mode)>,
    pub(super) inputs: Vec<Outcome>,
    pub(super) fallout: Fallout,
    pub(super) judge: Judge,
    /// That of the matrix that the call writes.
    device: Device,
    pub(super) scalar: ScalarType,
    times_stages: bool,
    /// An argument may be NaN, and MPI may run on this thread.
    _arithmetic: DefaultArithmetic,
}

impl<'g> Request<'g> {
    pub fn new(grid: &'g mut Grid, name: &'static str) -> Self {
        let allowed = grid.comm.check_thread().map_err(Error::from_comm);
        Self {
            admission: allowed.and_then(|()| grid.family.services.scheduler.admit()),
            grid,
            ballot: Ballot::new(name),
            objection: None,
            misuse: None,
            taken: Vec::new(),
            inputs: Vec::new(),
            fallout: Fallout::default(),
            judge: Outcome::open(),
            device: Device::HOST,
            scalar: ScalarType::F64,
            times_stages: false,
            _arithmetic: DefaultArithmetic::enter(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.ballot.call()
    }

    /// An argument that all ranks must agree on.
    pub fn option(&mut self, name: &'static str, value: impl Display) {
        self.ballot.item(name, "", value);
    }

    /// The same for one of an enum's variants.
    pub fn choice(&mut self, name: &'static str, value: impl Debug) {
        self.option(name, format_args!("{value:?}"));
    }

    /// The same for a scalar.
    pub fn factor(&mut self, name: &'static str, scalar: ScalarType, value: Complex<f64>) {
        typed!(scalar, T => self.choice(name, T::from_complex(value)));
    }

    /// For a call that may have no matrix to show its type.
    pub fn compute_in(&mut self, scalar: ScalarType) {
        self.choice("scalar type", scalar);
        self.scalar = scalar;
    }

    pub fn time_stages(&mut self, timed: bool) {
        self.choice("timing", timed);
        self.times_stages = timed;
    }

    pub(super) fn describe(&mut self, name: &'static str, matrix: &AnyMatrix) {
        let (size, block) = (matrix.size(), matrix.block_size());
        let shift = (matrix.rows.shift, matrix.cols.shift);
        let device = if matrix.device().is_gpu() { "a GPU" } else { "the host" };
        self.ballot.item("scalar type", name, format_args!("{:?}", matrix.scalar));
        self.ballot.item("device", name, device);
        self.ballot.item("size", name, format_args!("{}x{}", size.0, size.1));
        self.ballot.item("offset", name, format_args!("{:?}", matrix.record.area.corner()));
        self.ballot.item("offset in the first tile", name, format_args!("{shift:?}"));
        self.ballot.item("block size", name, format_args!("{}x{}", block.0, block.1));
        self.ballot.item("source rank", name, format_args!("{:?}", matrix.source_rank()));
    }

    /// A condition without which the call fails on every rank.
    pub fn require(&mut self, condition: Result<()>) {
        if let Err(error) = condition {
            self.ballot.object();
            self.objection.get_or_insert(error);
        }
    }

    /// Has a call that writes no matrix run on a device.
    pub fn run_on(&mut self, device: &Device) {
        self.device = device.clone();
    }

    /// Votes and queues for a pipeline. The body runs on the workers once all ranks have agreed.
    pub fn start<V, F>(self, body: impl FnOnce(Call) -> F + Send + 'static) -> Pending<V>
    where
        V: Clone + Send + Sync + 'static,
        F: Future<Output = V> + Send + 'static,
    {
        let value = Arc::new(OnceLock::new());
        let slot = Arc::clone(&value);
        let body = |call| body(call).map(move |result| _ = slot.set(result)).boxed();
        Pending::of(self.start_boxed(Box::new(body)), value)
    }

    /// A blocking call with no body: if `result` is an error on any rank, all get the same one.
    pub fn agree_on<V>(grid: &mut Grid, name: &'static str, result: Result<V>) -> Result<V> {
        let mut request = Request::new(grid, name);
        request.require(result.as_ref().map(drop).map_err(Error::clone));
        request.agree().and(result)
    }

    /// The same for a new matrix, of which all ranks must then also have the same kind.
    pub fn agree_on_matrix<T: Scalar>(
        grid: &mut Grid,
        name: &'static str,
        made: Result<Matrix<T>>,
    ) -> Result<Matrix<T>> {
        let matrix = Request::agree_on(grid, name, made)?;
        let mut request = Request::new(grid, name);
        request.describe("the matrix", &matrix.any);
        request.agree().map(|()| matrix)
    }

    /// Makes the call with no body, and waits for it.
    pub fn agree(self) -> Result<()> {
        self.start(async |_| ()).wait()
    }

    fn start_boxed(mut self, body: Body) -> Outcome {
        let misuse = self.misuse.take();
        self.require(misuse.map_or(Ok(()), Err));
        let (scalar, times_stages) = (self.scalar, self.times_stages);
        let Self { grid, admission, ballot, objection, inputs, mut fallout, judge, device, .. } =
            self;
        let (name, number) = (ballot.call(), grid.comm.next_call());
        let admission = match admission {
            Ok(admission) => admission,
            Err(error) => return Outcome::refused_here(name, error, fallout),
        };
        let (outcome, opening) = (judge.outcome().clone(), grid.comm.open(ballot));
        let services = Arc::clone(&grid.family.services);
        grid.family.services.scheduler.spawn(Priority::Control, async move {
            let verdict = match opening.await {
                Ok(Opening { pipeline, objection: vetoed }) => {
                    let starts = join_all(inputs.iter().map(Outcome::start)).await;
                    // Operands that look alike because of an unmatched call need not be.
                    let own = if vetoed { Start::Refused } else { Start::Running };
                    let start = starts.into_iter().fold(own, Start::max);
                    judge.start(start);
                    fallout.causes.extend(inputs.iter().cloned());
                    let state = State {
                        services,
                        pipeline,
                        name,
                        age: admission.call,
                        steps: Mutex::default(),
                        stages: times_stages.then(Stages::new),
                        launches: Mutex::default(),
                        outcome: judge.outcome().clone(),
                        inputs,
                        error: Mutex::new(objection),
                    };
                    let call = Call {
                        state: Arc::new(state),
                        device,
                        scalar,
                        insists: false,
                        in_modulus: false,
                        streams: false,
                    };
                    call.run_body((start == Start::Running).then_some(body)).await;
                    call.close(number).await
                }
                // This waits for no input: ranks that disagree may have them in a cycle.
                Err(refusal) => {
                    judge.start(Start::Unmatched);
                    drop(body);
                    Err(Failure::new(number, Error::from_comm(refusal)))
                }
            };
            judge.end(verdict, fallout);
            drop(admission);
        });
        // The calls of a dry run are written down one after another.
        if grid.comm.needs_caller() || grid.family.services.recording.is_some() {
            let _ = grid.comm.block_on(outcome.verdict());
        }
        outcome
    }
}

type Body = Box<dyn FnOnce(Call) -> BoxFuture<'static, ()> + Send>;

impl Call {
    /// Runs the body and all its tasks.
    async fn run_body(&self, body: Option<Body>) {
        let Some(body) = body else { return };
        let _serial = SerialBlas::hold();
        self.next_step().await;
        if let Err(panic) = AssertUnwindSafe(body(self.clone())).catch_unwind().await {
            let error = panic_error(&*panic);
            // A kernel's failure leaves the schedule of messages intact, but the body's does not.
            if self.state.pipeline.size() > 1 {
                dlaf_comm::abort(&error.to_string());
            }
            self.fail(error);
        }
        self.catch_up().await;
    }
}
