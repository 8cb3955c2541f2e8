//! The dedicated MPI thread, and its stand-in below `MPI_THREAD_MULTIPLE`.

use std::future::Future;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use mpi::Threading;
use mpi::topology::{Communicator, SimpleCommunicator};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::channel::{Channel, Group};
use crate::engine::{Command, Demand, Engine, Next, Traffic};
use crate::environment::{self, FinalizeHook};
use crate::raw::Comm;
use crate::{Error, Lane};

/// How an [`Executor`] works.
#[derive(Clone)]
pub struct Settings {
    /// Longer messages go in pieces, since MPI counts in 31 bits. The same on every rank.
    pub piece_bytes: usize,
    /// How long a call may stand still before a warning says what it waits for.
    pub stall_warning: Duration,
    /// Whether workers are idle.
    pub demand: Arc<Demand>,
    /// Where messages are counted.
    pub traffic: Arc<Traffic>,
    /// Runs before each message is posted: to make a GPU's context current, or for a test's delays.
    pub before_posting: Option<Arc<dyn Fn() + Send + Sync>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            piece_bytes: 1 << 30,
            stall_warning: Duration::from_secs(60),
            demand: Arc::default(),
            traffic: Arc::default(),
            before_posting: None,
        }
    }
}

/// Makes the MPI calls of all grids of one runtime.
///
/// Dropping it is collective: it leaves its grids, and waits until their calls have ended and the
/// other ranks have left them too. The same happens at the start of `MPI_Finalize`.
pub struct Executor {
    core: Arc<Core>,
    world: Option<Lane>,
    _shutdown: FinalizeHook,
}

/// The part of the executor that grids keep hold of.
pub(crate) struct Core {
    running: Mutex<Option<Running>>,
    /// Below `MPI_THREAD_MULTIPLE` the engine is here, and callers turn it.
    borrowed_engine: Option<Mutex<Engine>>,
    pub tasks: tokio::runtime::Handle,
    pub closing: Closing,
    /// Below `MPI_THREAD_SERIALIZED`, the one thread that may call MPI.
    only_thread: Option<ThreadId>,
    communicators: Arc<AtomicUsize>,
    demand: Arc<Demand>,
}

/// Completes when the executor starts to shut down.
pub(crate) type Closing = Shared<oneshot::Receiver<()>>;

struct Running {
    commands: mpsc::UnboundedSender<Command>,
    keep_open: oneshot::Sender<()>,
    keep_thread: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Executor {
    /// Adopts the host's MPI, or starts it. Only starting MPI is collective.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let environment = environment::start()?;
        let core = Arc::new(Core::start(settings, environment.level)?);
        let ending = Arc::clone(&core);
        let hook = FinalizeHook::new(Box::new(move || ending.shut_down()))?;
        let mut executor = Self { core, world: None, _shutdown: hook };
        if environment.started_here {
            // All ranks are here now. With the lane in place, the others will notice one that
            // gives up before its first grid.
            executor.world()?;
        }
        Ok(executor)
    }

    /// This process's rank in `MPI_COMM_WORLD`, and the number of ranks there.
    pub fn world_position(&self) -> Result<(usize, usize), Error> {
        let group = self.core.group_of(&SimpleCommunicator::world())?;
        Ok((group.rank, group.size))
    }

    /// The control lane over `MPI_COMM_WORLD`. Collective the first time.
    pub fn world(&mut self) -> Result<&Lane, Error> {
        let lane = match self.world.take() {
            Some(lane) => lane,
            None => self.lane_on(&SimpleCommunicator::world())?,
        };
        Ok(self.world.insert(lane))
    }

    /// A control lane over a host's communicator, from which to make a grid. Collective over it.
    pub fn lane_on(&mut self, host: &impl Communicator) -> Result<Lane, Error> {
        let group = self.core.group_of(host)?;
        if host.test_inter() {
            return Err(Error::System("a grid cannot be made on an intercommunicator".into()));
        }
        Ok(Lane::spawn(&self.core, Channel::duplicate(Comm::of(host), &group)?, Vec::new()))
    }

    /// How many communicators this executor has made and not yet freed.
    pub fn live_communicators(&self) -> usize {
        self.core.communicators.load(Ordering::Relaxed)
    }
}

impl Core {
    fn start(settings: Settings, level: Threading) -> Result<Self, Error> {
        let refused = |error| Error::System(format!("cannot start the MPI thread: {error}"));
        let (commands, inbox) = mpsc::unbounded_channel();
        let (communicators, demand) = (Arc::default(), Arc::clone(&settings.demand));
        let engine = Engine::new(inbox, settings, Arc::clone(&communicators));
        let (own_engine, borrowed_engine) = if level == Threading::Multiple {
            (Some(engine), None)
        } else {
            (None, Some(Mutex::new(engine)))
        };

        // The thread also runs the control lanes, which make no MPI calls of their own.
        let tokio =
            tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(refused)?;
        let tasks = tokio.handle().clone();
        let (keep_thread, released) = oneshot::channel();
        let serve = async {
            match own_engine {
                Some(engine) => engine.serve().await,
                None => _ = released.await,
            }
        };
        let thread = thread::Builder::new().name("dlaf-mpi".into());
        let thread = thread.spawn(move || tokio.block_on(serve)).map_err(refused)?;

        let (keep_open, closing) = oneshot::channel();
        let running = Mutex::new(Some(Running { commands, keep_open, keep_thread, thread }));
        let only_thread = (level < Threading::Serialized).then(|| thread::current().id());
        Ok(Self {
            running,
            borrowed_engine,
            tasks,
            closing: closing.shared(),
            only_thread,
            communicators,
            demand,
        })
    }

    pub fn check_thread(&self) -> Result<(), Error> {
        match self.only_thread.is_none_or(|only| only == thread::current().id()) {
            true => Ok(()),
            false => Err(environment::wrong_thread()),
        }
    }

    /// Posts what is queued, if it is up to the caller to do so.
    pub fn turn_once(&self) {
        self.borrowed_engine.iter().for_each(|engine| _ = engine.lock().turn());
    }

    fn group_of(&self, host: &impl Communicator) -> Result<Group, Error> {
        self.check_thread()?;
        let engine = self.running.lock().as_ref().ok_or(Error::Ended)?.commands.clone();
        let (rank, size) = (host.rank() as usize, host.size() as usize);
        Ok(Group { rank, size, engine, demand: Arc::clone(&self.demand), progress: Arc::default() })
    }

    /// Whether messages move only while a caller is inside [`Self::block_on`].
    pub fn needs_caller(&self) -> bool {
        self.borrowed_engine.is_some()
    }

    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        let Some(engine) = &self.borrowed_engine else {
            return pollster::block_on(future);
        };
        let mut future = pin!(future);
        loop {
            if let Some(output) = future.as_mut().now_or_never() {
                return output;
            }
            turn_by_hand(engine);
        }
    }

    fn shut_down(&self) {
        let Some(running) = self.running.lock().take() else { return };
        // Lanes leave their grids, clones are freed as their calls end, and then the engine ends.
        drop((running.keep_open, running.commands));
        if let Some(engine) = &self.borrowed_engine {
            while turn_by_hand(engine) {}
        }
        drop(running.keep_thread);
        let _ = running.thread.join();
    }
}

/// One turn of the engine on the caller's thread. Returns whether it is still running.
fn turn_by_hand(engine: &Mutex<Engine>) -> bool {
    let next = engine.lock().turn();
    match next {
        Next::End => return false,
        Next::Yield => thread::yield_now(),
        // Nothing wakes this thread when a worker submits a message, so its naps stay short.
        Next::Nap(_) | Next::Park => thread::sleep(Duration::from_micros(200)),
    }
    true
}
