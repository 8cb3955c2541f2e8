//! Our own kernels: which of them do an operation, on what grid, and with what parameter.

#[cfg(test)]
pub mod emulator;
mod entrywise;
mod launch;
mod products;
mod reflectors;

pub use launch::{BLOCK, Launch, Limits, Plan, Program, scalar_name};

use crate::driver::{Extras, Raw};
use crate::{Kind, Routine};

impl Plan {
    pub fn of(kind: Kind, op: &Routine<Raw>, limits: Limits, extras: Extras) -> Self {
        let workspace = extras.workspace;
        match *op {
            Routine::Stairs { a, within, b, adds, c } => {
                products::stairs(kind, (a, within, b), (adds, c), workspace)
            }
            Routine::Geqrt { a, t } => reflectors::geqrt(kind, (a, t), limits, workspace),
            Routine::Chase { band, left, ref leg } => {
                reflectors::chase(kind, (band, left), leg, workspace)
            }
            Routine::Sweeps { noted, vectors, width, positions } => {
                reflectors::sweeps(kind, (noted, vectors), (width, positions), workspace)
            }
            _ => Self {
                launches: Vec::from_iter(entrywise::launch(kind, op, extras.report)),
                workspace_bytes: 0,
            },
        }
    }
}
