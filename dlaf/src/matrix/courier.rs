//! A tile's entries for the user's own thread, wherever the tile is. All of this blocks.

use dlaf_gpu::{Completion, Streams};
use pollster::block_on;

use super::access::Held;
use super::tile::Tile;
use crate::Result;
use crate::task::Mode;

/// Serves tiles of one matrix. Those on a GPU pass through pinned memory.
#[derive(Default)]
pub(crate) struct Courier {
    streams: Option<Streams>,
    /// One upload runs while the next tile is being filled.
    upload: Option<Completion>,
}

impl Courier {
    pub fn fetch(&mut self, tile: &Tile) -> Result<Held<false>> {
        let Some(gpu) = tile.gpu() else { return tile.read().wait() };
        let (access, pinned) =
            (tile.gpu_access(Mode::Read), Tile::pinned(gpu, tile.scalar(), tile.dim()));
        block_on(access.granted());
        let streams = self.streams.get_or_insert_with(|| Streams::new(gpu));
        block_on(streams.download(access.block()?, pinned.write().wait()?)?)?;
        pinned.read().wait()
    }

    /// `fill` gives every entry of the tile.
    pub fn deliver(&mut self, tile: &Tile, fill: impl FnOnce(&mut Held<true>)) -> Result<()> {
        let Some(gpu) = tile.gpu() else {
            return tile.write().wait().map(|mut held| fill(&mut held));
        };
        let (access, pinned) =
            (tile.gpu_access(Mode::Write), Tile::pinned(gpu, tile.scalar(), tile.dim()));
        fill(&mut pinned.write().wait()?);
        self.finish()?;
        block_on(access.granted());
        let streams = self.streams.get_or_insert_with(|| Streams::new(gpu));
        self.upload = Some(streams.upload(pinned.read().wait()?, access.block()?)?);
        Ok(())
    }

    /// Waits for what has been delivered to arrive.
    pub fn finish(&mut self) -> Result<()> {
        Ok(self.upload.take().map(block_on).transpose().map(drop)?)
    }
}
