//! The library that does the runs in dlaf's place, if there is one.

use super::counts::memory;
use crate::peers::{Peer, Solver};
use crate::{Options, Result};

/// What `--peer` takes, in a miniapp whose routine only ScaLAPACK has, in Cholesky, and in the eigensolvers.
pub const SCALAPACK: &[&str] = &["scalapack"];
pub const FACTORIZERS: &[&str] = &["scalapack", "elpa"];
pub const EIGENSOLVERS: &[&str] = &["scalapack", "elpa-1stage", "elpa-2stage"];

pub(super) struct Rival {
    pub peer: Peer,
    pub solver: Solver,
    /// What the process had resident before it had any matrix.
    pub memory: f64,
}

impl Rival {
    /// The one that the options name, if any.
    pub fn of(options: &Options, threads: usize) -> Result<Option<Self>> {
        let Some((name, library)) = options.peer.as_deref().zip(options.peer_library.as_deref())
        else {
            return Ok(None);
        };
        let solver = match name {
            "scalapack" => Solver::Scalapack,
            "elpa-2stage" => Solver::Elpa(2),
            _ => Solver::Elpa(1),
        };
        let peer = Peer::load(library)?;
        peer.set_threads(threads);
        Ok(Some(Self { peer, solver, memory: memory("VmRSS") }))
    }
}
