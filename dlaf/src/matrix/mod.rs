//! Tiled, block-cyclic matrices.

mod access;
mod any;
mod axis;
mod budget;
mod contents;
mod courier;
mod history;
mod lending;
mod memory;
mod outcome;
mod part;
mod place;
mod record;
mod state;
mod tile;
mod tiling;
mod touch;
mod typed;

pub(crate) use access::{Accesses, GpuAccess, Granted, Held, Job, granted};
pub(crate) use any::AnyMatrix;
pub(crate) use axis::{Axis, Holder, Span, local_spans};
pub use contents::Uplo;
pub(crate) use contents::{Contents, Kind, Role};
#[cfg(feature = "internal-testing")]
pub(crate) use courier::Courier;
pub(crate) use outcome::{Failure, Fallout, Judge, Outcome, Start, Undoable, Verdict};
pub use part::{Part, PartMut};
pub(crate) use record::Record;
pub(crate) use tile::Tile;
pub use tiling::Tiling;
pub(crate) use touch::{Actor, OperandId, Touch, Undo, Write};
pub use typed::Matrix;
