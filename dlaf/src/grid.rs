//! Process grids.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use dlaf_comm::{Line, Order, Shape};
use dlaf_node::{Capacity, Node, digest};
use parking_lot::Mutex;

use crate::services::Services;
use crate::{Device, Error, Result, ScalarType};

/// How ranks are laid onto a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RankOrder {
    /// Rank 1 sits to the right of rank 0.
    RowMajor,
    /// Rank 1 sits below rank 0.
    ColumnMajor,
}

impl RankOrder {
    pub(crate) fn shape(self, rows: usize, cols: usize) -> Shape {
        let order = match self {
            Self::RowMajor => Order::RowMajor,
            Self::ColumnMajor => Order::ColumnMajor,
        };
        Shape { rows, cols, order }
    }
}

/// What a grid shares with its forks and its matrices.
pub(crate) struct Family {
    pub services: Arc<Services>,
    /// That of its first grid.
    pub id: u64,
    /// A digest of its processes, in the order of their ranks.
    members: u64,
    /// The ranks that a matrix's rows are dealt to, and those that its columns are.
    pub lines: (Line, Line),
    pub capacity: Capacity,
    pub rank_on_node: usize,
    /// How many of its ranks this node has.
    ranks_on_node: usize,
    /// The size of the family's matrices, over all ranks.
    pub matrix_bytes: Mutex<u128>,
}

impl Family {
    /// Whether a call on a grid of one can take the matrices of the other.
    pub fn mixes_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.services, &other.services) && self.members == other.members
    }
}

/// A 2D grid of ranks, made by a [`Runtime`](crate::Runtime).
///
/// Calls on a grid match by their order, so each takes `&mut Grid`, and two threads cannot share
/// one:
///
/// ```compile_fail,E0499
/// # use dlaf::{Grid, Matrix, Uplo};
/// fn race(grid: &mut Grid, a: &mut Matrix<f64>, b: &mut Matrix<f64>) {
///     std::thread::scope(|scope| {
///         scope.spawn(|| dlaf::cholesky(&mut *grid, Uplo::Lower, a).wait());
///         scope.spawn(|| dlaf::cholesky(&mut *grid, Uplo::Lower, b).wait());
///     });
/// }
/// ```
///
/// Give each thread a [fork](crate::Runtime::fork) instead:
///
/// ```
/// # use dlaf::{Grid, Matrix, Uplo};
/// fn both(grid: &mut Grid, fork: &mut Grid, a: &mut Matrix<f64>, b: &mut Matrix<f64>) {
///     std::thread::scope(|scope| {
///         scope.spawn(|| dlaf::cholesky(&mut *grid, Uplo::Lower, a).wait());
///         scope.spawn(|| dlaf::cholesky(&mut *fork, Uplo::Lower, b).wait());
///     });
/// }
/// ```
///
/// Dropping a grid never waits. Its calls go on, and other ranks that make a further call get
/// [`Error::RankLeft`].
pub struct Grid {
    pub(crate) comm: dlaf_comm::Grid,
    pub(crate) family: Arc<Family>,
    /// Tells it from the other grids of its ranks, and is the same on every rank.
    pub(crate) id: u64,
    forks: AtomicU64,
    device: Device,
}

impl Grid {
    pub(crate) fn new(comm: dlaf_comm::Grid, services: Arc<Services>, nodes: &[Node]) -> Self {
        let id = nodes.iter().map(|node| node.grids).max().unwrap_or(0);
        // A local grid does not know its process, and a grid of one rank need not.
        let processes = nodes.iter().map(|node| node.process).filter(|_| nodes.len() > 1);
        let family = Arc::new(Family {
            services,
            id,
            members: digest(processes.collect::<Vec<_>>()),
            lines: comm.shape().lines(comm.rank()),
            capacity: Node::capacity(nodes),
            rank_on_node: Node::rank_on_node(nodes, comm.rank()),
            ranks_on_node: Node::ranks_on_node(nodes, comm.rank()),
            matrix_bytes: Mutex::new(0),
        });
        Self { comm, family, id, forks: AtomicU64::new(0), device: Device::HOST }
    }

    pub(crate) fn fork(&self, services: &Arc<Services>) -> Result<Self> {
        if !Arc::ptr_eq(services, &self.family.services) {
            return Err(Error::invalid("the grid to be forked belongs to another runtime"));
        }
        let comm = self.comm.fork().map_err(Error::from_comm)?;
        let id = digest((self.id, self.forks.fetch_add(1, Ordering::Relaxed)));
        let (family, device) = (Arc::clone(&self.family), self.device.clone());
        Ok(Self { comm, family, id, forks: AtomicU64::new(0), device })
    }

    /// Where the matrices that are made on this grid live. At first it is the host.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// Chooses where the matrices that are made from now on live, here and on later forks. It sends
    /// no message. All ranks choose the host, or all a GPU.
    pub fn set_device(&mut self, device: Device) {
        self.device = device;
    }

    /// The side of the square tiles that a matrix gets by default, for its longer side.
    pub fn default_block_size(&self, scalar: ScalarType, order: usize) -> usize {
        let (rows, cols) = self.shape();
        (self.device.tuning().block)(scalar, order, rows.max(cols))
    }

    /// Fails with [`Error::OutOfMemory`] unless each of the grid's ranks on this node could take `bytes` more of
    /// the host's memory just now. It sends no message, so ranks may get different answers.
    pub fn check_free_memory(&self, bytes: usize) -> Result<()> {
        Ok(dlaf_node::check_free_memory_for_each(self.family.ranks_on_node, bytes)?)
    }

    /// The number of process rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.family.lines.0.len, self.family.lines.1.len)
    }

    /// This process's row and column.
    pub fn position(&self) -> (usize, usize) {
        (self.family.lines.0.position, self.family.lines.1.position)
    }

    /// This process's rank in the communicator that the grid was made from.
    pub fn rank(&self) -> usize {
        self.comm.rank()
    }
}

impl fmt::Debug for Grid {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Grid"))
            .field("shape", &self.shape())
            .field("position", &self.position())
            .finish_non_exhaustive()
    }
}
