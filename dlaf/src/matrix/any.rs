//! A matrix whose scalar type is a value.

use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};

use super::access::Held;
use super::axis::{Axis, Span, local_spans};
use super::budget::{self, Charge};
use super::contents::Contents;
use super::courier::Courier;
use super::outcome::Outcome;
use super::record::Record;
use super::tile::Tile;
use crate::area::Area;
use crate::grid::Family;
use crate::task::Mode;
use crate::{Device, Error, Result, Scalar, ScalarType};

/// What is inside a [`Matrix`](crate::Matrix). Calls take this, so that they are compiled once.
pub(crate) struct AnyMatrix {
    pub scalar: ScalarType,
    pub rows: Axis,
    pub cols: Axis,
    /// This rank's tiles, a tile column at a time, or why it has no memory for them.
    pub tiles: Result<Vec<Tile>>,
    pub record: Record,
    /// For a part, the entries that its places in the tiles' queues are for.
    claim: Option<Arc<Area>>,
    device: Device,
    charge: Arc<Charge>,
}

impl AnyMatrix {
    /// A matrix whose entries are yet to be written. On the host it is zero.
    pub fn blank(
        device: &Device,
        family: &Arc<Family>,
        scalar: ScalarType,
        (rows, cols): (Axis, Axis),
    ) -> Result<Self> {
        family.services.scheduler.check_running()?;
        let is_dry = family.services.recording.is_some();
        let host_bytes = if device.is_gpu() || is_dry { 0 } else { scalar.bytes() };
        let charge = Charge::new(family, &rows, &cols, host_bytes)?;
        let tiles = charge.fits_now().and_then(|()| match &device.0 {
            // Only a task would give these their memory.
            _ if is_dry => Ok(Tile::temporaries(
                device,
                &family.services.kernels.buffers,
                scalar,
                (rows, cols),
            )),
            Some(gpu) => Tile::carve_on(gpu, scalar, rows, cols),
            None => Tile::carve(scalar, local_spans(rows, cols).map(|(i, j)| (i.len(), j.len()))),
        });
        match tiles {
            Err(error) if (rows.line.len, cols.line.len) == (1, 1) => Err(error),
            tiles => {
                let (record, device) =
                    (Record::new(family, (rows.len(), cols.len())), device.clone());
                Ok(Self {
                    scalar,
                    rows,
                    cols,
                    tiles,
                    record,
                    claim: None,
                    device,
                    charge: charge.into(),
                })
            }
        }
    }

    /// Zeros on the host, of which only the tiles that get used take memory.
    pub fn lazy(family: &Arc<Family>, scalar: ScalarType, (rows, cols): (Axis, Axis)) -> Self {
        let tile = |(i, j): (Span, Span)| {
            Tile::temporary(&family.services.kernels.buffers, scalar, (i.len(), j.len()), true)
        };
        Self::uncharged(
            family,
            scalar,
            (rows, cols),
            Ok(local_spans(rows, cols).map(tile).collect()),
        )
    }

    /// A matrix on the host in memory that it does not own. This rank's tiles come a tile column at a time.
    pub fn of_tiles(
        family: &Arc<Family>,
        scalar: ScalarType,
        (rows, cols): (Axis, Axis),
        tiles: impl Iterator<Item = Tile>,
    ) -> Result<Self> {
        family.services.scheduler.check_running()?;
        let tiles = Tile::handles(rows.local().len() * cols.local().len(), tiles);
        Ok(Self::uncharged(family, scalar, (rows, cols), tiles))
    }

    fn uncharged(
        family: &Arc<Family>,
        scalar: ScalarType,
        (rows, cols): (Axis, Axis),
        tiles: Result<Vec<Tile>>,
    ) -> Self {
        let (record, charge) =
            (Record::new(family, (rows.len(), cols.len())), Charge::nothing(family).into());
        Self { scalar, rows, cols, tiles, record, claim: None, device: Device::HOST, charge }
    }

    /// Another handle to some of its entries, which counts them from their corner.
    pub(super) fn part(&self, area: Area) -> Self {
        let (rows, cols) = (self.rows.part(area.rows.clone()), self.cols.part(area.cols.clone()));
        let tiles = self.tiles.as_ref().map_err(Error::clone).and_then(|tiles| {
            let piece = |(i, j): (Span, Span)| {
                let whole = &tiles[self.slot_of((i.start, j.start)).expect("it is local")];
                let (top, left) = (self.rows.span(i.tile).start, self.cols.span(j.tile).start);
                whole.clone().part(i.counted_from(top), j.counted_from(left))
            };
            Tile::handles(
                rows.local().len() * cols.local().len(),
                local_spans(rows, cols).map(piece),
            )
        });
        let record = self.record.part(area.rows, area.cols);
        Self {
            scalar: self.scalar,
            rows: rows.rebased(),
            cols: cols.rebased(),
            tiles,
            claim: Some(Arc::new(record.area.clone())),
            record,
            device: self.device.clone(),
            charge: Arc::clone(&self.charge),
        }
    }

    fn claim(&self, tile: &Tile, mode: Mode) -> Tile {
        tile.reserve(mode, self.claim.clone())
    }

    /// Takes one place in the queue of each of this rank's tiles.
    pub fn reserve(&self, mode: Mode) -> Result<Vec<Tile>> {
        let tiles = self.tiles.as_ref().map_err(Error::clone)?;
        let reserved = Tile::handles(tiles.len(), tiles.iter().map(|tile| self.claim(tile, mode)))?;
        budget::check_memory_for_panels(&self.rows, &self.cols).map(|()| reserved)
    }

    /// Gives new entries to each of this rank's tiles in turn.
    pub fn overwrite<T: Scalar>(&mut self, mut fill: impl FnMut(Span, Span, ArrayViewMut2<T>)) {
        self.overwrite_tiles(&mut |i, j, tile| fill(i, j, tile.block_mut()));
    }

    fn overwrite_tiles(&mut self, fill: &mut dyn FnMut(Span, Span, &mut Held<true>)) {
        let usable = self.tiles.as_ref().map(drop).map_err(Error::clone).and(self.check_process());
        if let Err(error) = usable {
            return self.record.filled(Err(error));
        }
        self.mark_unfinished();
        let mut courier = Courier::default();
        let mut tiles = self.spans_with_entries().zip(self.tiles.iter().flatten());
        let filled = tiles.try_for_each(|((i, j), tile)| {
            courier.deliver(&self.claim(tile, Mode::Write), |block| fill(i, j, block))
        });
        self.record.filled(filled.and(courier.finish()));
    }

    /// Those of this rank's tiles. In a dry run, none has entries.
    fn spans_with_entries(&self) -> impl Iterator<Item = (Span, Span)> + use<> {
        let is_dry = self.family().services.recording.is_some();
        local_spans(self.rows, self.cols).take(if is_dry { 0 } else { usize::MAX })
    }

    /// All of this rank's tiles at once, of a matrix on the host.
    pub fn hold_for_overwriting(&mut self) -> Vec<Held<true>> {
        self.mark_unfinished();
        let tiles = self.tiles.iter().flatten();
        tiles.map(|tile| tile.write().wait().expect("a matrix's memory is there")).collect()
    }

    /// The matrix counts as failed until it has been filled, so that one whose filling panics
    /// is not mistaken for a good one.
    fn mark_unfinished(&mut self) {
        self.record.close_books();
        self.record.filled(Err(Error::invalid("a matrix was only partly filled")));
    }

    /// A forked child has no threads to finish the calls that hold tiles, and no GPU.
    fn check_process(&self) -> Result<()> {
        match self.family().services.scheduler.origin.is_forked() {
            true => Err(Error::from_comm(dlaf_comm::Error::Forked)),
            false => Ok(()),
        }
    }

    /// Waits for the calls that wrote it last, then shows each of this rank's tiles in turn.
    pub fn inspect<T: Scalar>(
        &self,
        mut look: impl FnMut(Span, Span, ArrayView2<T>),
    ) -> Result<()> {
        self.inspect_tiles(&mut |i, j, tile| look(i, j, tile.block()))
    }

    fn inspect_tiles(&self, look: &mut dyn FnMut(Span, Span, &Held<false>)) -> Result<()> {
        self.wait_for_writers()?;
        if self.device.is_gpu() {
            self.check_process()?;
        }
        let tiles = self.tiles.as_ref().map_err(Error::clone)?;
        let mut courier = Courier::default();
        for ((i, j), tile) in self.spans_with_entries().zip(tiles) {
            look(i, j, &courier.fetch(&self.claim(tile, Mode::Read))?);
        }
        Ok(())
    }

    fn wait_for_writers(&self) -> Result<()> {
        let received = pollster::block_on(Outcome::receive_all(&self.record.outcomes()));
        received.map(drop).map_err(|failure| failure.inherited().error)
    }

    /// All of this rank's tiles at once, for the user's thread.
    pub fn lend(&self) -> Result<Vec<Held<false>>> {
        self.lendable()?.iter().map(|tile| self.claim(tile, Mode::Read).read().wait()).collect()
    }

    /// The same for writing. The matrix is failed until it is recorded as filled.
    pub fn lend_for_changing(&mut self) -> Result<Vec<Held<true>>> {
        self.check_process()?;
        self.lendable()?;
        self.mark_unfinished();
        let tiles = self.tiles.iter().flatten();
        tiles.map(|tile| self.claim(tile, Mode::Write).write().wait()).collect()
    }

    fn lendable(&self) -> Result<&[Tile]> {
        if self.device.is_gpu() {
            return Err(Error::invalid(
                "the tiles of a matrix on a GPU cannot be borrowed; use map, or to_device",
            ));
        }
        self.wait_for_writers()?;
        self.tiles.as_deref().map_err(Error::clone)
    }

    /// Where among this rank's tiles entry (i, j) is, if it is here.
    pub fn slot_of(&self, (i, j): (usize, usize)) -> Option<usize> {
        let Self { rows, cols, .. } = self;
        Some(rows.slot(rows.tile_of(i))? + cols.slot(cols.tile_of(j))? * rows.local().len())
    }

    pub fn size(&self) -> (usize, usize) {
        (self.rows.len(), self.cols.len())
    }

    pub fn block_size(&self) -> (usize, usize) {
        (self.rows.block, self.cols.block)
    }

    pub fn source_rank(&self) -> (usize, usize) {
        (self.rows.owner(0), self.cols.owner(0))
    }

    pub fn device(&self) -> &Device {
        &self.device
    }

    pub fn contents(&self) -> Contents {
        self.record.contents()
    }

    pub fn family(&self) -> &Arc<Family> {
        &self.record.family
    }
}
