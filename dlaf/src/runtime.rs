//! The runtime: the threads of one process, and the maker of grids.

use std::sync::Arc;
use std::time::Duration;

use dlaf_comm::{Ballot, Executor, Settings};
use mpi::topology::Communicator;

use crate::call::Request;
use crate::device::{DirectGpu, Gpus};
use crate::grid::RankOrder;
use crate::kernel::Kernels;
use crate::node::Node;
use crate::services::{Grain, Services};
use crate::task::{Disturbance, Workers};
use crate::{Device, Error, Grid, Kernel, Result};

const MOST_THREADS: usize = 4096;

/// Settings for [`Runtime::with_options`].
#[derive(Clone, Default)]
#[must_use]
pub struct RuntimeOptions {
    threads: Option<usize>,
    kernel: Kernel,
    cuda_aware_mpi: bool,
    timeline: bool,
    /// The tests' stand-in for CUDA.
    pub(crate) platform: Option<Arc<dyn dlaf_gpu::Platform>>,
    pub(crate) messages: Settings,
    pub(crate) grain: Grain,
    pub(crate) before_kernel: Option<Disturbance>,
}

impl RuntimeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of worker threads, from 1 to 4096. Results do not depend on it.
    ///
    /// The default is this rank's share of the cores in its affinity mask, among the ranks of the
    /// runtime's first grid.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The code that does the matrix products.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// Whether MPI is handed the memory of the runtime's first GPU directly. Otherwise, and below
    /// `MPI_THREAD_MULTIPLE`, messages pass through pinned host memory.
    pub fn cuda_aware_mpi(self, cuda_aware_mpi: bool) -> Self {
        Self { cuda_aware_mpi, ..self }
    }

    /// Whether to keep the start and length of every task, message and launch on a GPU, in about
    /// 100 bytes each, for [`Grid::write_timeline`].
    pub fn record_timeline(self, timeline: bool) -> Self {
        Self { timeline, ..self }
    }

    /// How long a call may make no progress before a [`tracing`](https://docs.rs/tracing) warning
    /// names it, and the message and rank that it waits for. The default is a minute. The call goes on waiting.
    pub fn stall_warning(mut self, after: Duration) -> Self {
        self.messages.stall_warning = after;
        self
    }
}

impl std::fmt::Debug for RuntimeOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        (formatter.debug_struct("RuntimeOptions"))
            .field("threads", &self.threads)
            .field("kernel", &self.kernel)
            .field("cuda_aware_mpi", &self.cuda_aware_mpi)
            .field("record_timeline", &self.timeline)
            .field("stall_warning", &self.messages.stall_warning)
            .finish()
    }
}

/// The worker threads and the MPI thread of one process.
///
/// Making one is not collective, and does not touch MPI. The first call that needs MPI adopts it
/// if the program has started it. Otherwise it starts MPI, which all ranks must then be doing,
/// and MPI is finalized when the process exits.
///
/// **Dropping a runtime is collective**, and is the only destructor here that waits: it finishes
/// the calls that were made, and leaves its grids. Their handles then give
/// [`Error::RuntimeEnded`].
pub struct Runtime {
    // In the order in which they end: calls need workers until their last message has completed.
    pub(crate) executor: Option<Executor>,
    workers: Workers,
    services: Arc<Services>,
    options: RuntimeOptions,
    node: Node,
    gpus: Gpus,
}

impl Runtime {
    /// A runtime with the default options.
    ///
    /// # Errors
    ///
    /// If `DLAF_KERNEL` names no kernel that this processor can run.
    pub fn new() -> Result<Self> {
        Self::with_options(RuntimeOptions::new())
    }

    /// A runtime with the given options.
    ///
    /// # Errors
    ///
    /// If the number of threads is out of range, or this processor cannot run the kernel.
    ///
    /// # Examples
    ///
    /// ```
    /// let mut runtime = dlaf::Runtime::with_options(dlaf::RuntimeOptions::new().threads(2))?;
    /// let _grid = runtime.local_grid()?;
    /// assert_eq!(runtime.threads(), 2);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn with_options(mut options: RuntimeOptions) -> Result<Self> {
        if let Some(threads) = options.threads.filter(|count| !(1..=MOST_THREADS).contains(count)) {
            let reason = format!("{threads} threads; a runtime has from 1 to {MOST_THREADS}");
            return Err(Error::invalid(reason));
        }
        let workers = Workers::default();
        options.messages.demand = Arc::clone(&workers.demand);
        options.messages.traffic = Arc::default();
        let direct_gpu = DirectGpu::default();
        if options.cuda_aware_mpi {
            let hook = &mut options.messages.before_posting;
            *hook = Some(direct_gpu.before_posting(hook.take()));
        }
        let services = Arc::new(Services {
            direct_gpu,
            grain: options.grain,
            timeline: options.timeline.then(Default::default),
            scheduler: Arc::clone(&workers.scheduler),
            traffic: Arc::clone(&options.messages.traffic),
            kernels: Kernels::new(options.kernel)?,
            before_kernel: options.before_kernel.clone(),
        });
        let gpus = Gpus::new(options.platform.clone());
        Ok(Self { executor: None, workers, services, options, node: Node::here(), gpus })
    }

    /// The number of worker threads. They start with the first grid, and until then this is 0.
    pub fn threads(&self) -> usize {
        self.workers.count()
    }

    /// The kernel in use, which is never [`Kernel::Auto`].
    pub fn kernel(&self) -> Kernel {
        self.services.kernels.choice()
    }

    /// This process's rank in `MPI_COMM_WORLD`. Starts MPI if it is not running.
    ///
    /// # Errors
    ///
    /// If MPI cannot be started, or has been finalized.
    pub fn world_rank(&mut self) -> Result<usize> {
        Ok(self.executor()?.world_position().map_err(Error::from_comm)?.0)
    }

    /// The number of ranks in `MPI_COMM_WORLD`. Starts MPI if it is not running.
    ///
    /// # Errors
    ///
    /// If MPI cannot be started, or has been finalized.
    pub fn world_size(&mut self) -> Result<usize> {
        Ok(self.executor()?.world_position().map_err(Error::from_comm)?.1)
    }

    /// A 1x1 grid of this process alone, which never touches MPI.
    ///
    /// # Errors
    ///
    /// If the workers cannot be started.
    pub fn local_grid(&mut self) -> Result<Grid> {
        self.equip(dlaf_comm::Grid::local(), &[self.node])
    }

    /// A grid of all ranks of `MPI_COMM_WORLD`, in row-major order. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// If `rows·cols` is not the number of ranks, ranks ask for different grids, or one has
    /// dropped its runtime. That last can be noticed only if this runtime started MPI, or has made
    /// such a grid before. A failure to start the workers reaches its own rank alone.
    ///
    /// # Examples
    ///
    /// ```
    /// # unsafe { std::env::set_var("OMPI_MCA_ess_singleton_isolated", "1") };
    /// let mut runtime = dlaf::Runtime::new()?;
    /// let ranks = runtime.world_size()?;
    /// let grid = runtime.grid(1, ranks)?;
    /// assert_eq!(grid.position(), (0, grid.rank()));
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn grid(&mut self, rows: usize, cols: usize) -> Result<Grid> {
        self.grid_with_order(rows, cols, RankOrder::RowMajor)
    }

    /// Like [`Runtime::grid`], in either order of ranks.
    pub fn grid_with_order(&mut self, rows: usize, cols: usize, order: RankOrder) -> Result<Grid> {
        let world = self.executor()?.world();
        let grid = world.and_then(|world| dlaf_comm::Grid::new(world, order.shape(rows, cols)));
        self.introduce(grid.map_err(Error::from_comm)?)
    }

    /// A grid of the ranks of the program's own communicator. Collective over those ranks alone,
    /// and blocks. The grid works on clones, so the communicator can be used or freed meanwhile.
    ///
    /// # Errors
    ///
    /// If `rows·cols` is not the number of ranks, or ranks ask for different grids.
    ///
    /// # Examples
    ///
    /// ```
    /// use dlaf::mpi::{self, Threading, traits::Communicator};
    ///
    /// # unsafe { std::env::set_var("OMPI_MCA_ess_singleton_isolated", "1") };
    /// let (universe, _) = mpi::initialize_with_threading(Threading::Multiple).unwrap();
    /// let (world, mut runtime) = (universe.world(), dlaf::Runtime::new()?);
    /// let grid = runtime.grid_on(&world, world.size() as usize, 1, dlaf::RankOrder::RowMajor)?;
    /// assert_eq!(grid.rank(), world.rank() as usize);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn grid_on(
        &mut self,
        communicator: &impl Communicator,
        rows: usize,
        cols: usize,
        order: RankOrder,
    ) -> Result<Grid> {
        let lane = self.executor()?.lane_on(communicator);
        let grid = lane.and_then(|lane| dlaf_comm::Grid::new(&lane, order.shape(rows, cols)));
        self.introduce(grid.map_err(Error::from_comm)?)
    }

    /// A grid of the same ranks, which takes the same matrices but has its own order of calls.
    /// Hand one to each thread that cannot order its calls with the others. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// If the grid is another runtime's, or some rank is making another call or has left.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut fork = runtime.fork(&grid)?;
    /// let mut a = dlaf::Matrix::from_fn(&grid, (2, 2), |_, _| 1.0)?;
    /// let other = std::thread::spawn(move || dlaf::scale(&mut fork, 2.0, &mut a).wait());
    /// other.join().unwrap()?;
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn fork(&mut self, grid: &Grid) -> Result<Grid> {
        grid.fork(&self.services)
    }

    /// This rank's GPU, which follows from its number on its node. Where a node has more ranks
    /// than GPUs, they share. Collective over the grid, and blocks.
    ///
    /// # Errors
    ///
    /// [`Error::Gpu`] with the cause, if any rank has none: a build without the `cuda` feature, no
    /// driver, no device or a missing library.
    ///
    /// # Examples
    ///
    /// ```
    /// use dlaf::{Device, Matrix, Uplo};
    ///
    /// let mut runtime = dlaf::Runtime::new()?;
    /// let mut grid = runtime.local_grid()?;
    /// let device = runtime.gpu(&mut grid).unwrap_or(Device::HOST);
    /// grid.set_device(device);
    /// let mut a = Matrix::from_fn(&grid, (100, 100), |i, j| (i.min(j) + 1) as f64)?;
    /// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a).wait()?;
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn gpu(&mut self, grid: &mut Grid) -> Result<Device> {
        self.open_gpu(grid, None)
    }

    /// Like [`Runtime::gpu`], by CUDA's number for it. Each rank gives its own.
    pub fn gpu_numbered(&mut self, grid: &mut Grid, number: usize) -> Result<Device> {
        self.open_gpu(grid, Some(number))
    }

    fn open_gpu(&mut self, grid: &mut Grid, number: Option<usize>) -> Result<Device> {
        let direct =
            self.options.cuda_aware_mpi && grid.shape() != (1, 1) && !grid.comm.needs_caller();
        let opened = self.gpus.open(number, grid.family.rank_on_node).and_then(|gpu| {
            // An MPI that took a GPU's address for the host's would crash.
            if direct
                && self.options.platform.is_none()
                && dlaf_gpu::mpi_is_cuda_aware() == Some(false)
            {
                return Err(Error::Gpu {
                    reason: "this MPI says that it is not CUDA-aware".into(),
                });
            }
            Ok(gpu)
        });
        let gpu = Request::agree_on(grid, "gpu", opened)?;
        if direct {
            self.services.direct_gpu.choose(&gpu);
        }
        Ok(Device(Some(gpu)))
    }

    fn executor(&mut self) -> Result<&mut Executor> {
        let executor = match self.executor.take() {
            Some(executor) => executor,
            None => Executor::new(self.options.messages.clone()).map_err(Error::from_comm)?,
        };
        Ok(self.executor.insert(executor))
    }

    /// Has the ranks of a new grid tell each other about their nodes.
    fn introduce(&mut self, mut grid: dlaf_comm::Grid) -> Result<Grid> {
        self.node.process = self.world_rank()? as u64;
        let (opening, mine) =
            (grid.open(Ballot::new("grid")), bytemuck::bytes_of(&self.node).to_vec());
        let all = grid.block_on(async { Ok(opening.await?.pipeline.all_gather(mine).await) });
        let all = all.map_err(Error::from_comm)?;
        let nodes: Vec<Node> =
            all.chunks(size_of::<Node>()).map(bytemuck::pod_read_unaligned).collect();
        self.equip(grid, &nodes)
    }

    fn equip(&mut self, grid: dlaf_comm::Grid, nodes: &[Node]) -> Result<Grid> {
        let threads = *self.options.threads.get_or_insert_with(|| self.node.share_of_cores(nodes));
        self.workers.grow_to(threads)?;
        let grid = Grid::new(grid, Arc::clone(&self.services), nodes);
        self.node.grids = grid.id + 1;
        Ok(grid)
    }
}

impl std::fmt::Debug for Runtime {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        (formatter.debug_struct("Runtime"))
            .field("threads", &self.threads())
            .field("kernel", &self.kernel())
            .finish_non_exhaustive()
    }
}
