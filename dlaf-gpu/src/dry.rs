//! A device for dry runs, which note their launches and make none. It has no memory and no streams.

use std::sync::Arc;

use crate::driver::{Allocation, Driver, Event, Space, Stream};
use crate::{Device, Error, Platform, Result};

/// A node with one such device.
pub struct Dry;

fn refusal<T>() -> Result<T> {
    Err(Error::Failed("a dry run has no GPU".into()))
}

impl Platform for Dry {
    fn count(&self) -> Result<usize> {
        Ok(1)
    }

    fn open(&self, _: usize) -> Result<Device> {
        Device::new(Arc::new(Self))
    }
}

impl Driver for Dry {
    fn name(&self) -> String {
        "the GPU of a dry run".into()
    }

    fn push_context(&self) -> Result<()> {
        Ok(())
    }

    fn pop_context(&self) {}

    fn allocate(&self, _: Space, _: usize) -> Result<Box<dyn Allocation>> {
        refusal()
    }

    fn stream(&self, _: bool) -> Result<Box<dyn Stream>> {
        refusal()
    }

    fn event(&self) -> Result<Box<dyn Event>> {
        refusal()
    }
}
