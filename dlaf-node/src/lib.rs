//! What a process of `dlaf` may use of its node: memory, cores, and the libraries that it has loaded.
//!
//! It exports what `dlaf` needs and changes with it; programs should depend on `dlaf`.
#![allow(missing_docs, reason = "it is no interface for programs")]

mod address_space;
mod arithmetic;
mod buffer;
mod cgroup;
mod memory;
mod openmp;
mod rank;
mod symbols;

pub use address_space::{check_room, room, with_room};
pub use arithmetic::DefaultArithmetic;
pub use buffer::{Buffer, Buffers, Pooled};
pub use memory::{check_free_memory, check_free_memory_for_each, commit};
pub use openmp::{AllPlaces, start_no_teams};
pub use rank::{Capacity, Node, digest};
pub use symbols::Library;

/// What the node has refused.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// So many bytes.
    OutOfMemory(u128),
    /// Anything else, in words for the user.
    System(String),
}

pub type Result<T> = std::result::Result<T, Error>;
