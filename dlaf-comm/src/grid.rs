//! Process grids: who sits where, and how a call on them begins.

use std::future::Future;
use std::sync::Arc;

use crate::channel::OverMpi;
use crate::ring::{Ring, Seat};
use crate::transport::{Direction, Message, Transport};
use crate::{Ballot, Error, Lane, Opening, Pipeline};

/// How ranks are laid onto a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Rank 1 sits to the right of rank 0.
    RowMajor,
    /// Rank 1 sits below rank 0.
    ColumnMajor,
}

/// The size and rank order of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Process rows.
    pub rows: usize,
    /// Process columns.
    pub cols: usize,
    /// Rank order.
    pub order: Order,
}

impl Shape {
    /// The column and the row of the grid that pass through `rank`.
    pub fn lines(&self, rank: usize) -> (Line, Line) {
        let line =
            |len: usize, stride: usize| Line { len, stride, position: rank / stride % len, rank };
        match self.order {
            Order::RowMajor => (line(self.rows, self.cols), line(self.cols, 1)),
            Order::ColumnMajor => (line(self.rows, 1), line(self.cols, self.rows)),
        }
    }
}

/// Evenly spaced ranks, such as a row or a column of a grid, as one of them sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line {
    /// How many ranks it has.
    pub len: usize,
    /// Where this rank sits in it.
    pub position: usize,
    stride: usize,
    rank: usize,
}

impl Line {
    /// The rank at a position of this line.
    pub fn rank_at(&self, position: usize) -> usize {
        self.rank - self.position * self.stride + position * self.stride
    }

    /// The rank at `position` of this line's direction and at `across_position` of the other.
    pub fn rank_crossing(&self, position: usize, across: &Self, across_position: usize) -> usize {
        position * self.stride + across_position * across.stride
    }
}

/// The transport of a grid without MPI.
struct Alone {
    _seat: Seat,
}

impl Transport for Alone {
    fn place(&self) -> (usize, usize) {
        (0, 1)
    }

    fn next_number(&self, _: Direction, _: usize) -> u64 {
        unreachable!("a grid of one rank sends no messages")
    }

    fn carry(self: Arc<Self>, _: Message) {
        unreachable!("no message has got a number")
    }
}

/// A grid of ranks with a control lane and a ring of pipelines. Dropping it never waits.
pub struct Grid {
    shape: Shape,
    lane: Option<Lane>,
    /// What carries all messages of a grid that has no lane, but other ranks.
    transport: Option<Arc<dyn Transport>>,
    ring: Ring,
    calls: u64,
}

impl Grid {
    /// A grid of one rank that never touches MPI.
    pub fn local() -> Self {
        Self::assemble(Shape { rows: 1, cols: 1, order: Order::RowMajor }, None)
    }

    /// One rank of a grid over another transport than MPI. Its votes send their messages, and all pass.
    pub fn over(transport: Arc<dyn Transport>, shape: Shape) -> Self {
        Self { transport: Some(transport), ..Self::assemble(shape, None) }
    }

    /// Makes a grid of the ranks of `parent`. Collective over them, and blocks.
    pub fn new(parent: &Lane, shape: Shape) -> Result<Self, Error> {
        let Shape { rows, cols, order } = shape;
        let mut ballot = Ballot::new("grid");
        ballot.item("shape", "", format_args!("{rows}x{cols}"));
        ballot.item("rank order", "", format_args!("{order:?}"));
        let fits = match rows.checked_mul(cols) {
            Some(size) if size == parent.size => Ok(()),
            _ => Err(Error::GridMismatch { rows, cols, ranks: parent.size }),
        };
        Ok(Self::assemble(shape, Some(parent.derive(ballot, fits)?)))
    }

    /// Makes a grid of the same ranks with its own order of calls. Collective, and blocks.
    pub fn fork(&self) -> Result<Self, Error> {
        let lane = self.lane.as_ref().map(|lane| lane.derive(Ballot::new("fork"), Ok(())));
        Ok(Self {
            transport: self.transport.clone(),
            ..Self::assemble(self.shape, lane.transpose()?)
        })
    }

    fn assemble(shape: Shape, lane: Option<Lane>) -> Self {
        Self { shape, lane, transport: None, ring: Ring::default(), calls: 0 }
    }

    /// The size and rank order.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// This process's rank.
    pub fn rank(&self) -> usize {
        let other = || self.transport.as_ref().map_or(0, |transport| transport.place().0);
        self.lane.as_ref().map_or_else(other, |lane| lane.rank)
    }

    /// The number that the next call will have.
    pub fn next_call(&self) -> u64 {
        self.calls
    }

    /// Begins a call: casts its ballot and queues it for its slot, both before returning. The
    /// future gives the pipeline once all ranks have agreed and the slot is free.
    pub fn open(&mut self, ballot: Ballot) -> impl Future<Output = Result<Opening, Error>> + use<> {
        let mut seat = self.ring.enqueue();
        let (call, number, objects) = (ballot.call(), self.calls, ballot.objects());
        self.calls += 1;
        let other = self.transport.clone().map(|other| (other, ballot.summary(self.rank())));
        let vote = self.lane.as_ref().map(|lane| lane.vote(ballot, Some(seat.slot)));
        async move {
            if let Some((transport, summary)) = other {
                let pipeline = Pipeline::new(transport);
                pipeline.all_max(summary).await;
                return Ok(Opening { pipeline, objection: objects });
            }
            let (channel, objection) = match vote {
                Some(vote) => {
                    vote.await.map(|consent| (Some(consent.channel), consent.objection))?
                }
                None => (None, objects),
            };
            seat.acquire().await;
            let transport: Arc<dyn Transport> = match channel {
                Some(channel) => {
                    OverMpi::new(channel, format!("{call} (call {number} of its grid)"), Some(seat))
                }
                None => Arc::new(Alone { _seat: seat }),
            };
            Ok(Opening { pipeline: Pipeline::new(transport), objection })
        }
    }

    /// Whether the host's MPI is below `MPI_THREAD_MULTIPLE`, so that messages move only while a
    /// caller is inside [`Self::block_on`].
    pub fn needs_caller(&self) -> bool {
        self.lane.as_ref().is_some_and(|lane| lane.core.needs_caller())
    }

    /// Fails if this thread cannot make a call: at the host's thread level, or in a forked child.
    pub fn check_thread(&self) -> Result<(), Error> {
        self.lane.as_ref().map_or(Ok(()), |lane| lane.core.check_thread())
    }

    /// Waits for a future that may depend on this grid's messages.
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        match &self.lane {
            Some(lane) => lane.core.block_on(future),
            None => pollster::block_on(future),
        }
    }
}
