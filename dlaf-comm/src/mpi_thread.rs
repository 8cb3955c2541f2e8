//! The dedicated MPI thread.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle, ThreadId};
use std::time::Duration;

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use mpi::Threading;
use mpi::topology::Communicator;
use parking_lot::{Condvar, Mutex};
use tokio::sync::mpsc;

use crate::channel::Group;
use crate::clones::Clones;
use crate::engine::{Demand, Engine, Settings};
use crate::environment::{self, User};
use crate::transfer::Transfer;
use crate::{Error, Origin, by_hand, piece_of_work, without_unwinding};

const WHO: &str = "the MPI thread";

/// The part of the executor that grids keep hold of.
pub(crate) struct Core {
    open: Mutex<Option<Open>>,
    /// Whoever finishes the executor holds the lock until that is done.
    running: Mutex<Option<Running>>,
    /// Below `MPI_THREAD_MULTIPLE` the engine is here, and callers turn it.
    borrowed_engine: Option<Mutex<Engine>>,
    pub tasks: tokio::runtime::Handle,
    pub closing: Closing,
    /// Below `MPI_THREAD_SERIALIZED`, the one thread that may call MPI.
    only_thread: Option<ThreadId>,
    pub clones: Arc<Clones>,
    /// Whether the thread has ended.
    ended: Arc<(Mutex<bool>, Condvar)>,
    pub origin: Origin,
    orphaned: AtomicBool,
    demand: Arc<Demand>,
}

/// Completes when the executor starts to shut down.
pub(crate) type Closing = Shared<oneshot::Receiver<()>>;

/// Once this is dropped, lanes leave their grids, and the engine ends with the last of their calls.
struct Open {
    engine: mpsc::UnboundedSender<Transfer>,
    _keep_open: oneshot::Sender<()>,
}

struct Running {
    keep_thread: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Core {
    pub fn start(settings: Settings, level: Threading) -> Result<Self, Error> {
        let refused = |error| Error::System(format!("cannot start the MPI thread: {error}"));
        let (to_engine, inbox) = mpsc::unbounded_channel();
        let demand = Arc::clone(&settings.demand);
        let engine = Engine::new(inbox, settings);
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
        let (clones, ended) = (Arc::<Clones>::default(), Arc::<(Mutex<bool>, Condvar)>::default());
        let (to_free, to_tell) = (Arc::clone(&clones), Arc::clone(&ended));
        let serve = async move {
            let Some(engine) = own_engine else { return released.await.unwrap_or(()) };
            engine.serve().await;
            piece_of_work(WHO, || to_free.free_all());
            *to_tell.0.lock() = true;
            to_tell.1.notify_all();
        };
        let run = move || without_unwinding(WHO, || tokio.block_on(serve));
        let thread = thread::Builder::new().name("dlaf-mpi".into());
        let thread = thread.spawn(run).map_err(refused)?;

        let (keep_open, closing) = oneshot::channel();
        let only_thread = (level < Threading::Serialized).then(|| thread::current().id());
        Ok(Self {
            open: Mutex::new(Some(Open { engine: to_engine, _keep_open: keep_open })),
            running: Mutex::new(Some(Running { keep_thread, thread })),
            borrowed_engine,
            tasks,
            closing: closing.shared(),
            only_thread,
            clones,
            ended,
            origin: Origin::default(),
            orphaned: false.into(),
            demand,
        })
    }

    pub fn check_thread(&self) -> Result<(), Error> {
        self.origin.check()?;
        match self.only_thread.is_none_or(|only| only == thread::current().id()) {
            true => Ok(()),
            false => Err(environment::wrong_thread()),
        }
    }

    /// Waits for the thread to end, unless there is no way to finish but to do its work.
    pub fn can_finish_within(&self, time: Duration) -> bool {
        let (ended, signal) = &*self.ended;
        let mut ended = ended.lock();
        self.needs_caller() || !signal.wait_while_for(&mut ended, |ended| !*ended, time).timed_out()
    }

    /// Leaves finishing it to the next executor's start, or to `MPI_Finalize`.
    pub fn orphan(&self) {
        self.orphaned.store(true, Ordering::Release);
    }

    /// Posts what is queued, if it is up to the caller to do so.
    pub fn turn_once(&self) {
        self.borrowed_engine.iter().for_each(|engine| _ = engine.lock().turn());
    }

    /// MPI is not finalized while the result lives, since that keeps the engine running.
    pub fn group_of(&self, host: &impl Communicator) -> Result<Group, Error> {
        self.check_thread()?;
        let engine = self.open.lock().as_ref().ok_or(Error::Ended)?.engine.clone();
        let (rank, size) = (host.rank() as usize, host.size() as usize);
        Ok(Group { rank, size, engine, demand: Arc::clone(&self.demand), progress: Arc::default() })
    }

    /// Whether messages move only while a caller is inside [`Self::block_on`].
    pub fn needs_caller(&self) -> bool {
        self.borrowed_engine.is_some()
    }

    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        match &self.borrowed_engine {
            Some(engine) => by_hand::block_on(engine, future),
            None => pollster::block_on(future),
        }
    }
}

impl User for Core {
    fn close(&self) {
        *self.open.lock() = None;
    }

    fn finish(&self) {
        let mut running = self.running.lock();
        let Some(Running { keep_thread, thread }) = running.take() else { return };
        self.borrowed_engine.iter().for_each(by_hand::finish);
        drop(keep_thread);
        let _ = thread.join();
        self.clones.free_all();
    }

    fn is_orphan(&self) -> bool {
        self.orphaned.load(Ordering::Acquire) && self.can_finish_within(Duration::ZERO)
    }
}
