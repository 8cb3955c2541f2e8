//! The one implementation beneath `libdlaf.so`, `libdlaf_scalapack.so` and `libdlaf_elpa.so`.
//!
//! Each of them reads its arguments through [`Checks`] into a [`Job`], on the [`Ranks`] of a grid.
//! The job works in the caller's arrays where it may and their layout allows, and otherwise in copies.
#![allow(unsafe_code)]

mod array;
mod attribute;
mod blacs;
mod checks;
mod dealing;
pub mod hermitian;
mod job;
mod operand;
mod process;
mod ranks;
mod report;
pub mod session;
mod symbols;
mod trouble;

pub use array::{Array, Descriptor, Layout, is_in};
pub use attribute::Attribute;
pub use blacs::{blacs_is_wide, context_of, is_grid_of_several, ranks_of_blacs};
pub use checks::{Checks, Place, Verdict};
pub use dealing::{Dealing, local_count};
pub use dlaf;
pub use job::{Failure, Job, Placement};
pub use operand::{Operand, Tiles, Use};
pub use process::{is_forked_child, refuses_forked_child};
pub use ranks::{Ranks, mpi_error_text};
pub use report::{Calls, Report, Stopwatch};
pub use symbols::foreign_symbol;
pub use trouble::{abort, guarded, warn};

/// The `info` of a call that has failed for a reason that ScaLAPACK has no code for.
pub const INFO_FAILURE: i32 = -10000;
