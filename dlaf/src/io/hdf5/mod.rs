//! HDF5, through the system's library.
//!
//! Files are opened without locks, which many parallel file systems lack. Our own writers need
//! none, as they work on a draft.

mod read;
mod write;

pub(super) use read::Reader;
pub(super) use write::Writer;
