//! Starting a call: its ballot, its places in the tile queues, and the task that runs its body.

use std::fmt::{Debug, Display};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};

use dlaf_comm::{Ballot, Opening};
use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::BoxFuture;
use num_complex::Complex;
use parking_lot::Mutex;

use super::{Call, Pending, State, panic_error};
use crate::kernel::SerialBlas;
use crate::matrix::{Axis, CallId, Failure, History, Outcome, Tile, Verdict};
use crate::task::{Admission, Mode, Priority};
use crate::{Device, Error, Grid, Matrix, Result, Scalar};

/// A call that is being described. Nothing here waits, and nothing returns early: a rank with a
/// bad argument must still vote, or the others would never hear of it.
pub(crate) struct Request<'g> {
    grid: &'g mut Grid,
    id: CallId,
    admission: Result<Admission>,
    ballot: Ballot,
    objection: Option<Error>,
    inputs: Vec<Outcome>,
    /// That of the matrix that the call writes.
    device: Device,
    outcome: Outcome,
    decide: oneshot::Sender<Verdict>,
}

/// One place in the queue of each of a matrix's tiles on this rank.
pub(crate) struct Reserved<T> {
    pub rows: Axis,
    pub cols: Axis,
    /// Empty if this rank objects to the call, whose body then never runs.
    pub tiles: Vec<Tile<T>>,
}

/// An operand's name and size.
type Shaped<'n> = (&'n str, (usize, usize));

impl<'g> Request<'g> {
    pub fn new(grid: &'g mut Grid, name: &'static str) -> Self {
        let id = CallId { grid: grid.id, number: grid.comm.next_call() };
        let allowed = grid.comm.check_thread().map_err(Error::from_comm);
        let admission = allowed.and_then(|()| grid.family.services.scheduler.admit());
        let (decide, outcome) = Outcome::open();
        let (ballot, inputs, device) = (Ballot::new(name), Vec::new(), Device::HOST);
        Self { grid, id, admission, ballot, objection: None, inputs, device, outcome, decide }
    }

    /// An argument that all ranks must agree on.
    pub fn option(&mut self, name: &'static str, value: impl Display) {
        self.ballot.item(name, "", value);
    }

    /// The same for one of an enum's variants.
    pub fn choice(&mut self, name: &'static str, value: impl Debug) {
        self.option(name, format_args!("{value:?}"));
    }

    /// The same for a scalar, which is returned in the widest type.
    pub fn factor<T: Scalar>(&mut self, name: &'static str, value: T) -> Complex<f64> {
        self.choice(name, value);
        value.to_complex()
    }

    /// A condition without which the call fails on every rank.
    pub fn require(&mut self, condition: Result<()>) {
        if let Err(error) = condition {
            self.ballot.object();
            self.objection.get_or_insert(error);
        }
    }

    pub fn require_square(&mut self, name: &str, size: (usize, usize)) {
        if size.0 != size.1 {
            self.require(Err(Error::NotSquare { matrix: name.into(), size }));
        }
    }

    /// The shape that an operand needs, to fit some others.
    pub fn require_shape(
        &mut self,
        (name, found): Shaped,
        expected: (usize, usize),
        others: &[Shaped],
    ) {
        if found != expected {
            let others =
                others.iter().map(|(name, (rows, cols))| format!("{name} ({rows}x{cols})"));
            let (matrix, other) = (name.into(), others.collect::<Vec<_>>().join(" and "));
            self.require(Err(Error::ShapeMismatch { matrix, found, expected, other }));
        }
    }

    pub fn read<T: Scalar>(&mut self, name: &'static str, matrix: &Matrix<T>) -> Reserved<T> {
        self.operand(name, matrix, Mode::Read)
    }

    pub fn write<T: Scalar>(&mut self, name: &'static str, matrix: &mut Matrix<T>) -> Reserved<T> {
        self.device = matrix.device().clone();
        self.operand(name, matrix, Mode::Write)
    }

    /// For a call that reads none of the old entries, and so makes a failed matrix good.
    pub fn overwrite<T: Scalar>(
        &mut self,
        name: &'static str,
        matrix: &mut Matrix<T>,
    ) -> Reserved<T> {
        let earlier = self.inputs.len();
        let reserved = self.write(name, matrix);
        self.inputs.truncate(earlier);
        reserved
    }

    /// For a call that starts by multiplying the matrix by `factor`.
    pub fn scaled_by<T: Scalar>(
        &mut self,
        factor: Complex<f64>,
        name: &'static str,
        matrix: &mut Matrix<T>,
    ) -> Reserved<T> {
        if factor == Complex::ZERO {
            self.overwrite(name, matrix)
        } else {
            self.write(name, matrix)
        }
    }

    /// Has a call that writes no matrix run on a device.
    pub fn run_on(&mut self, device: &Device) {
        self.device = device.clone();
    }

    fn describe<T: Scalar>(&mut self, name: &'static str, matrix: &Matrix<T>) {
        let (size, block) = (matrix.size(), matrix.block_size());
        self.ballot.item("scalar type", name, format_args!("{:?}", T::TYPE));
        self.ballot.item(
            "device",
            name,
            if matrix.device().is_gpu() { "a GPU" } else { "the host" },
        );
        self.ballot.item("size", name, format_args!("{}x{}", size.0, size.1));
        self.ballot.item("block size", name, format_args!("{}x{}", block.0, block.1));
        self.ballot.item("source rank", name, format_args!("{:?}", matrix.source_rank()));
    }

    fn operand<T: Scalar>(
        &mut self,
        name: &'static str,
        matrix: &Matrix<T>,
        mode: Mode,
    ) -> Reserved<T> {
        let at_home = matrix.family().mixes_with(&self.grid.family);
        let mut history = matrix.history.lock();
        match matrix.family().id {
            _ if !at_home => self.ballot.item("grid", name, "a foreign grid"),
            id if id == self.grid.family.id => self.ballot.item("grid", name, "this grid"),
            id => self.ballot.item("grid", name, format_args!("grid {id}")),
        }
        self.describe(name, matrix);
        self.ballot.item("history", name, history.describe(mode == Mode::Write));

        let mut reserved = Reserved { rows: matrix.rows, cols: matrix.cols, tiles: Vec::new() };
        let refusal = match at_home {
            true => self.admission.as_ref().err().cloned(),
            false => Some(Error::invalid(format!(
                "{name} was made by another runtime, or on other ranks, or on these in another order"
            ))),
        };
        if let Some(error) = refusal {
            // The call never touches the matrix, but its readers must not take it for the result.
            // Once the runtime has ended there are none, and the entries can still be fetched.
            if mode == Mode::Write && error != Error::RuntimeEnded {
                history.outcome = Some(Outcome::ended(Err(error.clone())));
            }
            self.require(Err(error));
        } else {
            match &matrix.tiles {
                Ok(tiles) => reserved.tiles = tiles.iter().map(|tile| tile.reserve(mode)).collect(),
                Err(error) => self.require(Err(error.clone())),
            }
            self.inputs.extend(history.outcome.clone());
            match mode {
                Mode::Read => history.add_reader(self.id),
                Mode::Write => *history = History::written_by(self.id, self.outcome.clone()),
            }
        }
        reserved
    }

    /// Votes and queues for a pipeline. The body runs on the workers once all ranks have agreed.
    pub fn start<V, F>(self, body: impl FnOnce(Call) -> F + Send + 'static) -> Pending<V>
    where
        V: Send + Sync + 'static,
        F: Future<Output = V> + Send + 'static,
    {
        let value = Arc::new(OnceLock::new());
        let slot = Arc::clone(&value);
        let body = |call| body(call).map(move |result| _ = slot.set(result)).boxed();
        Pending { outcome: self.start_boxed(Box::new(body)), value }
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
        request.describe("the matrix", &matrix);
        request.agree().map(|()| matrix)
    }

    /// Makes the call with no body, and waits for it.
    pub fn agree(self) -> Result<()> {
        self.start(async |_| ()).wait()
    }

    fn start_boxed(self, body: Body) -> Outcome {
        let Self { grid, id, admission, ballot, objection, inputs, device, outcome, decide } = self;
        let admission = match admission {
            Ok(admission) => admission,
            Err(error) => return Outcome::ended(Err(error)),
        };
        let pending = outcome.clone();
        let (name, opening) = (ballot.call(), grid.comm.open(ballot));
        let services = Arc::clone(&grid.family.services);
        grid.family.services.scheduler.spawn(Priority::Control, async move {
            let verdict = match opening.await {
                Ok(Opening { pipeline, objection: vetoed }) => {
                    let state = State {
                        services,
                        pipeline,
                        name,
                        age: admission.call,
                        steps: Mutex::default(),
                        launches: Mutex::default(),
                        outcome: outcome.clone(),
                        inputs,
                        error: Mutex::new(objection),
                    };
                    let call = Call(Arc::new(state), device);
                    call.run_body((!vetoed).then_some(body)).await;
                    call.close(id.number).await
                }
                // This waits for no input: ranks that disagree may have them in a cycle.
                Err(refusal) => Err(Failure { call: id.number, error: Error::from_comm(refusal) }),
            };
            if verdict.is_err() {
                outcome.doom();
            }
            let _ = decide.send(verdict);
            drop(admission);
        });
        if grid.comm.needs_caller() {
            let _ = grid.comm.block_on(pending.verdict());
        }
        pending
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
            if self.0.pipeline.size() > 1 {
                dlaf_comm::abort(&error.to_string());
            }
            self.fail(error);
        }
        self.catch_up().await;
    }
}
