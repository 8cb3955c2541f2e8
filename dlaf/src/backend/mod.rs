//! The one interface to the devices, and moving tiles between them and between ranks.
//!
//! Nothing above this layer asks where it runs. The host packs panels and takes a tile to a task.
//! A GPU takes as many tiles as lie side by side, since launches are dear and kernels wide.

mod gpu;
mod host;
mod interface;
mod message;
mod mosaic;
mod tiles;
mod transfer;

pub(crate) use interface::{Backend, Entries, Next, Panels, Shares, Update};
pub(crate) use mosaic::{Mosaic, Spot};

use crate::Device;
use crate::call::Call;

fn of(device: &Device) -> &'static dyn Backend {
    if device.is_gpu() { &gpu::Gpu } else { &host::Host }
}

impl Call {
    pub fn backend(&self) -> &'static dyn Backend {
        of(self.device())
    }
}
