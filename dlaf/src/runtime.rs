//! The runtime: the threads of one process, and the maker of grids.

use std::sync::Arc;
use std::time::Duration;

use dlaf_comm::{Ballot, Executor, Settings};
use dlaf_kernels::secure_blas_buffers;
use dlaf_node::{Node, check_room};
use mpi::topology::Communicator;

use crate::call::{Report, Request, common_verdict};
use crate::device::{DirectGpu, Gpus};
use crate::grid::RankOrder;
use crate::matrix::Failure;
use crate::services::{Grain, Services};
use crate::task::{Disturbance, NeutralThread, Recording, Workers};
use crate::{Device, Error, Grid, Kernel, Result};

const MOST_THREADS: usize = 4096;
const STALL_WARNING: &str = "DLAF_STALL_WARNING";

/// Settings for [`Runtime::with_options`].
#[derive(Clone, Default)]
#[must_use]
pub struct RuntimeOptions {
    threads: Option<usize>,
    kernel: Kernel,
    cuda_aware_mpi: bool,
    timeline: bool,
    stall_warning: Option<Duration>,
    pub(crate) recording: Option<Arc<Recording>>,
    /// The tests' stand-in for CUDA, or that of a dry run.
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

    /// How long a call may make no progress before a warning names it, and the message and rank that
    /// it waits for. The call goes on waiting. The default is `DLAF_STALL_WARNING` seconds, or a minute.
    ///
    /// The warning goes to the program's [`tracing`](https://docs.rs/tracing) subscriber, and to
    /// standard error if none takes it.
    pub fn stall_warning(self, after: Duration) -> Self {
        Self { stall_warning: Some(after), ..self }
    }

    /// The delay of the [stall warning](Self::stall_warning), or an error if `DLAF_STALL_WARNING` is bad.
    pub fn stall_delay(&self) -> Result<Duration> {
        let setting = std::env::var_os(STALL_WARNING).filter(|text| !text.is_empty());
        let (None, Some(text)) = (self.stall_warning, setting) else {
            return Ok(self.stall_warning.unwrap_or(self.messages.stall_warning));
        };
        let seconds = text.to_str().and_then(|text| text.trim().parse().ok());
        seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
            Error::invalid(format!("{STALL_WARNING} is {text:?}, which is no number of seconds"))
        })
    }
}

impl std::fmt::Debug for RuntimeOptions {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        (formatter.debug_struct("RuntimeOptions"))
            .field("threads", &self.threads)
            .field("kernel", &self.kernel)
            .field("cuda_aware_mpi", &self.cuda_aware_mpi)
            .field("record_timeline", &self.timeline)
            .field("stall_warning", &self.stall_warning)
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
/// [`Error::RuntimeEnded`]. If the other ranks have not left within two seconds, the MPI thread waits
/// for them alone.
pub struct Runtime {
    // In the order in which they end. The workers stay until the last call has.
    workers: Workers,
    pub(crate) executor: Option<Executor>,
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
    /// If `DLAF_KERNEL` names no kernel that this processor can run, or `DLAF_STALL_WARNING` is no
    /// number of seconds. [`Error::OutOfMemory`] if `ulimit` leaves BLAS no room to work in.
    pub fn new() -> Result<Self> {
        Self::with_options(RuntimeOptions::new())
    }

    /// A runtime with the given options.
    ///
    /// # Errors
    ///
    /// If the number of threads is out of range, this processor cannot run the kernel, or as
    /// [`Runtime::new`].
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
        options.messages.stall_warning = options.stall_delay()?;
        // Before we take anything else: a program that goes on without us may need this buffer.
        secure_blas_buffers(1)?;
        options.kernel = options.kernel.resolve()?;
        let workers = Workers::default();
        options.messages.demand = Arc::clone(&workers.demand);
        options.messages.traffic = Arc::default();
        let direct_gpu = DirectGpu::default();
        if options.cuda_aware_mpi {
            let hook = &mut options.messages.before_posting;
            *hook = Some(direct_gpu.before_posting(hook.take()));
        }
        let kernels = options.kernel.kernels();
        let services = Arc::new(Services {
            direct_gpu,
            grain: options.grain,
            timeline: options.timeline.then(Default::default),
            recording: options.recording.clone(),
            scheduler: Arc::clone(&workers.scheduler),
            traffic: Arc::clone(&options.messages.traffic),
            kernels_in_modulus: kernels.in_modulus(),
            kernels,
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
        self.options.kernel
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
        self.grid_without_mpi(dlaf_comm::Grid::local())
    }

    /// All its ranks are taken to be like this one.
    pub(crate) fn grid_without_mpi(&mut self, grid: dlaf_comm::Grid) -> Result<Grid> {
        let nodes = vec![self.node; grid.shape().rows * grid.shape().cols];
        self.start_workers(&nodes)?;
        Ok(self.equip(grid, &nodes))
    }

    /// A grid of all ranks of `MPI_COMM_WORLD`, in row-major order. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// If `rows·cols` is not the number of ranks, ranks ask for different grids, or one has
    /// dropped its runtime. That last can be noticed only if this runtime started MPI, or has made
    /// such a grid before. It also fails on all ranks if any cannot start its workers.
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
        let _neutral = NeutralThread::enter();
        let direct =
            self.options.cuda_aware_mpi && grid.shape() != (1, 1) && !grid.comm.needs_caller();
        let opened = self.gpus.open(number, grid.family.rank_on_node).and_then(|gpu| {
            // An MPI that took a GPU's address for the host's would crash.
            if direct && self.options.platform.is_none() && !dlaf_gpu::mpi_is_cuda_aware() {
                let reason = "this MPI is not CUDA-aware, or its support is not switched on; Cray's \
                              needs MPICH_GPU_SUPPORT_ENABLED=1, and its library libmpi_gtl_cuda.so";
                return Err(Error::Gpu { reason: reason.into() });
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
            None => {
                check_room(room_for_executor())?;
                let _neutral = NeutralThread::enter();
                Executor::new(self.options.messages.clone()).map_err(Error::from_comm)?
            }
        };
        Ok(self.executor.insert(executor))
    }

    /// Has the ranks of a new grid tell each other about their nodes, and whether their workers run.
    fn introduce(&mut self, mut grid: dlaf_comm::Grid) -> Result<Grid> {
        self.node.process = self.world_rank()? as u64;
        let opening = grid.open(Ballot::new("grid"));
        let pipeline = grid.block_on(opening).map_err(Error::from_comm)?.pipeline;
        let all = grid.block_on(pipeline.all_gather(bytemuck::bytes_of(&self.node).to_vec()));
        let nodes: Vec<Node> =
            all.chunks(size_of::<Node>()).map(bytemuck::pod_read_unaligned).collect();
        let failure = self.start_workers(&nodes).err().map(|error| Failure::new(0, error));
        let verdict = common_verdict(&pipeline, failure.map(|failure| Report::new(true, failure)));
        grid.block_on(verdict).map_err(|failure| failure.error)?;
        Ok(self.equip(grid, &nodes))
    }

    fn start_workers(&mut self, nodes: &[Node]) -> Result<()> {
        let threads = *self.options.threads.get_or_insert_with(|| self.node.share_of_cores(nodes));
        secure_blas_buffers(threads)?;
        self.workers.grow_to(threads)
    }

    fn equip(&mut self, grid: dlaf_comm::Grid, nodes: &[Node]) -> Grid {
        let grid = Grid::new(grid, Arc::clone(&self.services), nodes);
        self.node.grids = grid.id + 1;
        grid
    }
}

impl Drop for Runtime {
    /// The grids are left first, since a call on one may wait for ranks that have yet to hear of that.
    fn drop(&mut self) {
        self.executor.iter().for_each(Executor::close);
    }
}

/// The address space for the MPI thread, and for MPI if it has yet to start. Open MPI maps its plug-ins
/// and a segment for each rank of the node, and may crash if it cannot.
fn room_for_executor() -> usize {
    let ranks = std::env::var("OMPI_COMM_WORLD_LOCAL_SIZE").ok().and_then(|text| text.parse().ok());
    match mpi::environment::is_initialized() {
        true => 2 << 20,
        false => (80 + 5 * usize::from(ranks.unwrap_or(1_u16))) << 20,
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
