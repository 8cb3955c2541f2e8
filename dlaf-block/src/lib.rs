//! The words in which the host's kernels and a GPU are asked about dense blocks.
//!
//! It serves `dlaf`, and changes with it; programs should depend on `dlaf`.

mod diagonals;
mod leg;
mod merge;
mod rows;
mod stairs;
mod survey;

pub use diagonals::Diagonals;
pub use leg::Leg;
pub use merge::{Source, Target};
pub use rows::{Move, digest_term};
pub use stairs::{Cycle, Stairs};
pub use survey::{Survey, Total};
