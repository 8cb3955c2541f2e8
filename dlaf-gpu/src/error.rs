//! The crate's error type.

/// Why a device cannot do something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// An allocation of this many bytes was refused.
    OutOfMemory(usize),
    /// Anything else, in words for the user.
    Failed(String),
}

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;
