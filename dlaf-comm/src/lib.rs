//! Communication for `dlaf`: an MPI executor, process grids and communicator pipelines.
//!
//! This crate moves bytes and knows nothing of matrices. It exports what `dlaf` needs and changes
//! with it; programs should depend on `dlaf`.
//!
//! - An [`Executor`] owns the one thread that posts and polls messages.
//! - A [`Grid`] opens each call with a vote on its control lane, and then leases it a
//!   [`Pipeline`]: a communicator clone that no other call in flight uses.
//! - A pipeline numbers its messages in program order, and each is a future. A [`Transport`]
//!   carries them.

mod alarm;
mod ballot;
mod by_hand;
mod channel;
mod clones;
mod engine;
mod environment;
mod error;
mod executor;
mod grid;
mod lane;
mod message;
mod mpi_thread;
mod pipeline;
mod process;
mod raw;
mod ring;
mod stall;
mod transfer;
mod transport;
mod turn;
mod window;

pub use alarm::{abort, future_without_unwinding, panic_message, without_unwinding};
pub use ballot::Ballot;
pub use engine::{Demand, Settings, Traffic};
pub use environment::attribute_key;
pub use error::Error;
pub use executor::Executor;
pub use grid::{Grid, Line, Order, Shape};
pub use lane::Lane;
pub use message::{Incoming, Outgoing};
pub use pipeline::{Opening, Pipeline};
pub use process::{Origin, piece_of_work};
pub use transport::{Direction, Envelope, Message, Transport};
