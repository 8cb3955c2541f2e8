//! How all ranks end together, with one message and one status, whichever of them has failed.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use dlaf::mpi::collective::SystemOperation;
use dlaf::mpi::traits::{Communicator, CommunicatorCollectives, Root};

use crate::{Failure, Result, World};

/// Where a rank stands. Of those that are not well, the last explains the others.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Working,
    Finished,
    Abandoned,
    Failed,
}

impl World {
    /// Returns when all ranks have come here. If some have concluded instead, it ends the process.
    pub(crate) fn roll_call(&self) {
        if self.standings(Standing::Working) != Standing::Working.bit() {
            let reason = "this rank was still at work when others had finished";
            let status = self.explain(Some(&Failure::Abandoned(reason.into())));
            std::process::exit(status.into());
        }
    }

    /// Every rank ends with this, or in a roll call that meets it.
    pub(crate) fn conclude(&self, result: Result<()>) -> ExitCode {
        let failure = result.err();
        match self.standings(Standing::of(failure.as_ref())) == Standing::Finished.bit() {
            true => ExitCode::SUCCESS,
            false => self.explain(failure.as_ref()).into(),
        }
    }

    /// The set of those that the ranks have.
    fn standings(&self, mine: Standing) -> u8 {
        let mut all = mine.bit();
        if let Some(world) = &self.0 {
            world.all_reduce_into(&mine.bit(), &mut all, SystemOperation::bitwise_or());
        }
        all
    }

    /// Has the first rank with a cause print it, and gives all ranks its status.
    fn explain(&self, failure: Option<&Failure>) -> u8 {
        let mine = failure.map(Failure::to_string).unwrap_or_default();
        let (standing, status) = (Standing::of(failure), failure.map_or(0, Failure::status));
        let all = self.gather_at_once([standing as usize, status.into(), mine.len()]);
        let worst = all.iter().map(|[standing, ..]| *standing).max();
        let speaker = all.iter().position(|[standing, ..]| Some(*standing) == worst).unwrap_or(0);
        let [_, status, len] = all[speaker];

        let (mut cause, mut rank) = (mine.clone().into_bytes(), 0);
        if let Some(world) = &self.0 {
            cause.resize(len, 0);
            world.process_at_rank(speaker as i32).broadcast_into(&mut cause[..]);
            rank = world.rank() as usize;
        }
        let shared = !self.gather_at_once(u8::from(cause == mine.as_bytes())).contains(&0);
        if rank == speaker {
            let place = format!(" ({})", place(rank));
            // In one piece, and not at all if there is no room for it.
            let line = format!("error: {mine}{}\n", if shared { "" } else { &place });
            let _ = std::io::stderr().write_all(line.as_bytes());
        }
        // The launcher ends all ranks as soon as one has left with a failure.
        self.0.iter().for_each(CommunicatorCollectives::barrier);
        status as u8
    }
}

fn place(rank: impl Display) -> String {
    format!("met by rank {rank} on {}", rustix::system::uname().nodename().to_string_lossy())
}

impl Failure {
    /// A rank that cannot start MPI can tell no other. It has its number from the launcher, which
    /// ends the others when it exits.
    pub(crate) fn met_before_mpi(self) -> Self {
        match ["PMIX_RANK", "PMI_RANK"].into_iter().find_map(|name| std::env::var(name).ok()) {
            Some(rank) => self.with_remark(&place(rank)),
            None => self,
        }
    }
}

impl Standing {
    fn of(failure: Option<&Failure>) -> Self {
        match failure {
            None => Self::Finished,
            Some(Failure::Abandoned(_)) => Self::Abandoned,
            Some(_) => Self::Failed,
        }
    }

    fn bit(self) -> u8 {
        1 << self as u8
    }
}
