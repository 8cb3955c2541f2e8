//! A runtime's hold on MPI, from its start to its end.

use std::sync::Arc;

use mpi::topology::{Communicator, SimpleCommunicator};

use crate::engine::Settings;
use crate::environment::{self, Entry, GRACE, User};
use crate::mpi_thread::Core;
use crate::raw::Comm;
use crate::{Error, Lane};

/// Makes the MPI calls of all grids of one runtime.
///
/// Dropping it is collective: it leaves its grids, and ends when their calls have ended and the
/// other ranks have left them too. The same happens at the start of `MPI_Finalize`.
///
/// If the others are late, its own thread does the rest, so that a rank which has failed can get on
/// to its exit. On a thread that may not call MPI, the rest is left to the next executor's start, or
/// to `MPI_Finalize`.
pub struct Executor {
    core: Arc<Core>,
    world: Option<Lane>,
}

impl Executor {
    /// Adopts the host's MPI, or starts it. Only starting MPI is collective.
    pub fn new(settings: Settings) -> Result<Self, Error> {
        let Entry { user, started_here } =
            environment::enter(|level| Core::start(settings, level))?;
        let mut executor = Self { core: user, world: None };
        if started_here {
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
        Lane::spawn(&self.core, Comm::of(host), &group, 0)
    }

    /// Starts to leave its grids, and never waits.
    pub fn close(&self) {
        if self.core.origin.check().is_ok() {
            self.core.close();
        }
    }

    /// How many communicators this executor has made and not yet freed.
    pub fn live_communicators(&self) -> usize {
        self.core.clones.count()
    }
}

impl Drop for Executor {
    fn drop(&mut self) {
        if self.core.origin.check().is_err() {
            return;
        }
        self.core.close();
        if self.core.check_thread().is_ok() && self.core.can_finish_within(GRACE) {
            self.core.finish();
            environment::leave(&*self.core);
        } else {
            self.core.orphan();
        }
    }
}
