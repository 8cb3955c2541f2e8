//! Sending and receiving tiles.
//!
//! The schedule of messages runs to its end whatever happens. A rank whose call has failed sends
//! blanks, which is also how the others learn to stop computing.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use dlaf_comm::{Incoming, Outgoing};
use dlaf_gpu::Block;

use super::gpu::{MOVING, moving};
use crate::Error;
use crate::call::Call;
use crate::device::Gpu;
use crate::matrix::{GpuAccess, Tile, granted};
use crate::task::{Activity, Mode, Priority};

fn start(block: &Block) -> NonNull<u8> {
    NonNull::new(std::ptr::with_exposed_provenance_mut(block.address())).expect("it was allocated")
}

impl Call {
    /// Sends a tile to each of `ranks`.
    pub fn send(&self, tile: &Tile, ranks: impl IntoIterator<Item = usize>) {
        let mut sendable = None;
        for rank in ranks {
            let tile = sendable.get_or_insert_with(|| self.sendable(tile));
            let bytes = tile.bytes();
            let (message, activity) = (
                self.pipeline().send(rank, bytes),
                Activity::Message { sent: true, peer: rank, bytes },
            );
            if let Some(gpu) = tile.gpu() {
                self.send_directly(gpu, tile.gpu_access(Mode::Read), (message, activity));
                continue;
            }
            self.spawn((Priority::Control, activity), tile.read(), |call, access| async move {
                let access = granted(access).await;
                let _interval = call.interval(activity);
                let held = (!call.has_given_up()).then(move || access.hold()).transpose();
                match held.map_err(|error| call.fail(error)) {
                    Ok(Some(held)) => message.post(held).await,
                    _ => message.post_blank().await,
                }
            });
        }
    }

    /// Receives a tile where MPI can put it, which for a GPU is usually pinned host memory.
    pub fn receive(&self, dim: (usize, usize), rank: usize) -> Tile {
        let len = dim.0 * dim.1 * self.scalar().bytes();
        let (message, activity) = (
            self.pipeline().receive(rank, len),
            Activity::Message { sent: false, peer: rank, bytes: len },
        );
        let tile = match &self.device().0 {
            Some(gpu) if !self.services().direct_gpu.is(gpu) => {
                Tile::pinned(gpu, self.scalar(), dim)
            }
            _ => self.temporary(dim),
        };
        if tile.gpu().is_some() {
            self.receive_directly(tile.gpu_access(Mode::Write), (message, activity), len);
            return tile;
        }
        self.spawn((Priority::Control, activity), tile.write(), |call, access| async move {
            let _interval = call.interval(activity);
            match granted(access).await.hold() {
                Ok(held) => call.note_arrival(&message.post(held).await),
                Err(error) => call.discard(message, len, error).await,
            }
        });
        tile
    }

    /// The tile or a copy, compact and where MPI can read it. MPI would move a strided message
    /// only while its sender polls.
    fn sendable(&self, tile: &Tile) -> Tile {
        let staged = tile.gpu().filter(|gpu| !self.services().direct_gpu.is(gpu));
        let mut tile = tile.clone();
        // A download packs the columns anyway.
        if !(tile.is_compact() || staged.is_some() && !tile.is_transposed()) {
            let copy = self.on(tile.device()).temporary(tile.dim());
            self.copy(&tile, &copy);
            tile = copy;
        }
        staged.map_or(tile.clone(), |gpu| self.download(gpu, &tile))
    }

    fn send_directly(
        &self,
        gpu: &Gpu,
        access: GpuAccess,
        (message, activity): (Outgoing, Activity),
    ) {
        let streams = self.launches().streams(gpu);
        self.spawn((Priority::Control, activity), access, |call, access| async move {
            access.granted().await;
            // MPI knows nothing of streams, so here alone the host waits for the kernels.
            let written = call.queue(MOVING, || Ok(streams.written(access.block()?)?));
            let block = call
                .completed(moving("written", 0), written)
                .await
                .and_then(|_| access.block().ok());
            let _interval = call.interval(activity);
            match block {
                // SAFETY: the block is compact, and the access keeps it, and keeps writers out.
                Some(block) => unsafe { message.post_foreign(start(&block), access) }.await,
                None => message.post_blank().await,
            }
        });
    }

    fn receive_directly(
        &self,
        access: GpuAccess,
        (message, activity): (Incoming, Activity),
        len: usize,
    ) {
        self.spawn((Priority::Control, activity), access, |call, access| async move {
            let _interval = call.interval(activity);
            match access.block() {
                Ok(block) => {
                    // SAFETY: the block is a new compact temporary, whose first access this is.
                    let arrival = unsafe { message.post_foreign(start(&block), access) };
                    call.note_arrival(&arrival.await);
                }
                Err(error) => call.discard(message, len, error).await,
            }
        });
    }

    fn note_arrival<B>(&self, filled: &Result<B, B>) {
        if filled.is_err() {
            self.doom();
        }
    }

    /// Takes a message for whose tile there is no memory, since its sender is waiting.
    async fn discard(&self, message: Incoming, len: usize, error: Error) {
        let mut sink = Vec::new();
        if sink.try_reserve_exact(len).is_err() {
            dlaf_comm::abort(&format!("cannot receive a message: {error}"));
        }
        self.fail(error);
        sink.resize(len, 0);
        let _ = message.post(sink).await;
    }
}
