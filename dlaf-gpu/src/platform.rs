//! Where devices come from.

use crate::{Device, Result};

/// A maker of devices.
pub trait Platform: Send + Sync {
    /// How many devices this process can use. Where there is none, the error says why.
    fn count(&self) -> Result<usize>;

    /// Opens one of them.
    fn open(&self, index: usize) -> Result<Device>;
}
