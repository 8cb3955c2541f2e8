//! Tiled, block-cyclic matrices.

mod access;
mod axis;
mod budget;
mod contents;
mod courier;
mod history;
mod outcome;
mod tile;
mod tiling;

use std::fmt;
use std::sync::Arc;

use ndarray::{ArrayView2, ArrayViewMut2};
use parking_lot::Mutex;

pub(crate) use access::{Accesses, GpuAccess, Held, granted};
pub(crate) use axis::{Axis, Holder, Span};
use budget::Charge;
pub use contents::Uplo;
pub(crate) use contents::{Contents, Kind, Role};
pub(crate) use courier::Courier;
pub(crate) use history::{History, OperandId, Touch, Undo, Write};
pub(crate) use outcome::{Failure, Fallout, Judge, Outcome, Start, Verdict};
pub(crate) use tile::Tile;
pub use tiling::Tiling;
pub(crate) use tiling::{default_block, is_too_fine, needs_square_copy};

use crate::grid::Family;
use crate::task::Mode;
use crate::{Device, Error, Grid, Result, Scalar};

/// A dense matrix, cut into tiles that are dealt over a grid in a 2D block-cyclic layout.
///
/// It has the layout of the grid that it was made on, and lives on that grid's
/// [device](Grid::device). A call on any grid of the same runtime and the same ranks can take it,
/// whatever that grid's shape. Dropping it never waits: calls that use it go on.
///
/// A call that fails leaves the matrices that it writes *failed*. They give that error to whatever
/// reads them, until [`Matrix::fill_with`] or a call such as [`copy`](crate::copy) gives them all
/// new entries. After a call that was only [refused](crate::Pending), they are as they were.
///
/// A matrix knows what the last call has left in a triangle, such as a factor, reflectors or nothing
/// usable, and so does a copy of it. A call that would take it for something else is refused with
/// [`Error::InvalidArgument`]. Entries that you have filled in or read are taken on trust.
pub struct Matrix<T> {
    pub(crate) rows: Axis,
    pub(crate) cols: Axis,
    /// This rank's tiles, a tile column at a time, or why it has no memory for them.
    pub(crate) tiles: Result<Vec<Tile<T>>>,
    pub(crate) history: Arc<Mutex<History>>,
    device: Device,
    charge: Charge,
}

impl<T: Scalar> Matrix<T> {
    /// A matrix of `size` rows and columns, whose entry (i, j) is `entry(i, j)`.
    ///
    /// Each rank evaluates its own entries, and has finished when this returns. No messages are
    /// sent, but all ranks must make the same matrix before they use it in a call.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfMemory`], on every rank, if the grid's nodes could never hold it. If it is
    /// only that some rank's memory is taken just now, the others cannot know yet. So unless it
    /// is alone, the matrix is returned failed, and the first call on it gives that error to all. So
    /// it is with [`Error::OutOfGpuMemory`]. [`Error::RuntimeEnded`] once the runtime has been dropped.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let hilbert = dlaf::Matrix::from_fn(&grid, (4, 4), |i, j| 1.0 / (1 + i + j) as f64)?;
    /// assert_eq!(hilbert.to_array(&mut grid)?[(1, 2)], 0.25);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn from_fn(
        grid: &Grid,
        size: (usize, usize),
        entry: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        Self::from_fn_with(grid, size, Tiling::new(), entry)
    }

    /// Like [`Matrix::from_fn`], with a chosen block size or source rank. An empty block, or a source
    /// rank outside the grid, is an [`Error::InvalidArgument`].
    pub fn from_fn_with(
        grid: &Grid,
        size: (usize, usize),
        tiling: Tiling,
        entry: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        let mut matrix = Self::blank(grid, size, tiling)?;
        matrix.fill_with(entry);
        Ok(matrix)
    }

    /// A matrix of zeros, such as for a call to write. Otherwise like [`Matrix::from_fn`].
    pub fn zeros(grid: &Grid, size: (usize, usize)) -> Result<Self> {
        Self::zeros_with(grid, size, Tiling::new())
    }

    /// Like [`Matrix::zeros`], with a chosen block size or source rank.
    pub fn zeros_with(grid: &Grid, size: (usize, usize), tiling: Tiling) -> Result<Self> {
        let mut matrix = Self::blank(grid, size, tiling)?;
        if matrix.device.is_gpu() {
            matrix.overwrite(|_, _, mut block| block.fill(T::zero()));
        }
        Ok(matrix)
    }

    /// A matrix whose entries are yet to be written.
    pub(crate) fn blank(grid: &Grid, size: (usize, usize), tiling: Tiling) -> Result<Self> {
        Self::blank_on(grid.device(), &grid.family, tiling.axes::<T>(grid, size)?)
    }

    /// The same on any device. On the host it is zero.
    pub(crate) fn blank_on(
        device: &Device,
        family: &Arc<Family>,
        (rows, cols): (Axis, Axis),
    ) -> Result<Self> {
        family.services.scheduler.check_running()?;
        let host_bytes = if device.is_gpu() { 0 } else { size_of::<T>() };
        let charge = Charge::new(family, &rows, &cols, host_bytes)?;
        let tiles = charge.fits_now().and_then(|()| match &device.0 {
            Some(gpu) => Tile::carve_on(gpu, rows, cols),
            None => Tile::carve(local_spans(rows, cols).map(|(i, j)| (i.len(), j.len()))),
        });
        match tiles {
            Err(error) if (rows.line.len, cols.line.len) == (1, 1) => Err(error),
            tiles => {
                let (history, device) = (Arc::default(), device.clone());
                Ok(Self { rows, cols, tiles, history, device, charge })
            }
        }
    }

    /// Zeros on the host, of which only the tiles that get used take memory.
    pub(crate) fn lazy(family: &Arc<Family>, (rows, cols): (Axis, Axis)) -> Self {
        let tile = |(i, j): (Span, Span)| {
            Tile::temporary(&family.services.kernels.buffers, (i.len(), j.len()), true)
        };
        let (tiles, charge) =
            (Ok(local_spans(rows, cols).map(tile).collect()), Charge::nothing(family));
        Self { rows, cols, tiles, history: Arc::default(), device: Device::HOST, charge }
    }

    /// Takes one place in the queue of each of this rank's tiles.
    pub(crate) fn reserve(&self, mode: Mode) -> Result<Vec<Tile<T>>> {
        let tiles = self.tiles.as_ref().map_err(Error::clone)?;
        let reserved = Tile::handles(tiles.len(), tiles.iter().map(|tile| tile.reserve(mode)))?;
        budget::check_memory_for_panels(&self.rows, &self.cols).map(|()| reserved)
    }

    /// The matrix, if this rank has its memory.
    pub(crate) fn allocated(self) -> Result<Self> {
        self.tiles.as_ref().map_err(Error::clone)?;
        Ok(self)
    }

    /// Overwrites every entry (i, j) with `entry(i, j)`, which also makes a failed matrix good.
    ///
    /// This waits until earlier calls are done with this rank's tiles. No messages are sent, but
    /// all ranks must do it at the same point in their calls. A matrix that never got its memory
    /// stays failed; make a new one. In a forked child, filling fails the matrix.
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = dlaf::Matrix::from_fn(&grid, (1, 1), |_, _| -1.0)?;
    /// assert!(dlaf::cholesky(&mut grid, dlaf::Uplo::Lower, &mut a).wait().is_err());
    /// a.fill_with(|_, _| 4.0);
    /// dlaf::cholesky(&mut grid, dlaf::Uplo::Lower, &mut a).wait()?;
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn fill_with(&mut self, mut entry: impl FnMut(usize, usize) -> T) {
        self.overwrite(|i, j, mut block| {
            for (col, column) in j.range().zip(block.columns_mut()) {
                i.range().zip(column).for_each(|(row, slot)| *slot = entry(row, col));
            }
        });
    }

    /// Gives new entries to each of this rank's tiles in turn.
    pub(crate) fn overwrite(&mut self, mut fill: impl FnMut(Span, Span, ArrayViewMut2<T>)) {
        if let Err(error) = self.check_process() {
            return self.history.lock().filled(Err(error));
        }
        self.mark_unfinished();
        let mut courier = Courier::default();
        let mut tiles = local_spans(self.rows, self.cols).zip(self.tiles.iter().flatten());
        let filled =
            tiles.try_for_each(|((i, j), tile)| courier.deliver(tile, |block| fill(i, j, block)));
        let filled = filled.and(courier.finish());
        self.history.lock().filled(filled);
    }

    /// All of this rank's tiles at once, of a matrix on the host.
    pub(crate) fn hold_for_overwriting(&mut self) -> Vec<Held<T, true>> {
        self.mark_unfinished();
        let tiles = self.tiles.iter().flatten();
        tiles.map(|tile| tile.write().wait().expect("a matrix's memory is there")).collect()
    }

    /// The matrix counts as failed until it has been filled, so that one whose filling panics
    /// is not mistaken for a good one.
    fn mark_unfinished(&mut self) {
        let mut history = self.history.lock();
        history.close_books();
        history.filled(Err(Error::invalid("a matrix was only partly filled")));
    }

    /// A forked child has no threads to finish the calls that hold tiles, and no GPU.
    fn check_process(&self) -> Result<()> {
        match self.family().services.scheduler.origin.is_forked() {
            true => Err(Error::from_comm(dlaf_comm::Error::Forked)),
            false => Ok(()),
        }
    }

    /// Waits for the call that wrote it last, then shows each of this rank's tiles in turn.
    pub(crate) fn inspect(&self, mut look: impl FnMut(Span, Span, ArrayView2<T>)) -> Result<()> {
        let outcome = self.history.lock().outcome();
        if let Some(outcome) = outcome {
            pollster::block_on(outcome.receive()).map_err(|failure| failure.inherited().error)?;
        }
        if self.device.is_gpu() {
            self.check_process()?;
        }
        let tiles = self.tiles.as_ref().map_err(Error::clone)?;
        let mut courier = Courier::default();
        for ((i, j), tile) in local_spans(self.rows, self.cols).zip(tiles) {
            look(i, j, courier.fetch(tile)?.block());
        }
        Ok(())
    }

    /// Where among this rank's tiles entry (i, j) is, if it is here.
    pub(crate) fn slot_of(&self, (i, j): (usize, usize)) -> Option<usize> {
        let (row, col) =
            (self.rows.slot(i / self.rows.block)?, self.cols.slot(j / self.cols.block)?);
        Some(row + col * self.rows.local().len())
    }

    #[cfg(feature = "internal-testing")]
    pub(crate) fn tile_with(&self, entry: (usize, usize)) -> Option<&Tile<T>> {
        self.tiles.as_ref().ok()?.get(self.slot_of(entry)?)
    }
}

impl<T> Matrix<T> {
    /// The number of rows and columns.
    pub fn size(&self) -> (usize, usize) {
        (self.rows.len(), self.cols.len())
    }

    /// The rows and columns of a tile.
    pub fn block_size(&self) -> (usize, usize) {
        (self.rows.block, self.cols.block)
    }

    /// The row and column in the grid of the rank that holds the first tile.
    pub fn source_rank(&self) -> (usize, usize) {
        (self.rows.owner(0), self.cols.owner(0))
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The rows that this rank has entries of, ascending.
    pub fn local_rows(&self) -> Vec<usize> {
        self.rows.local().flat_map(|span| span.range()).collect()
    }

    /// The columns that this rank has entries of, ascending.
    pub fn local_cols(&self) -> Vec<usize> {
        self.cols.local().flat_map(|span| span.range()).collect()
    }

    pub(crate) fn contents(&self) -> Contents {
        self.history.lock().contents()
    }

    pub(crate) fn family(&self) -> &Arc<Family> {
        &self.charge.family
    }
}

/// This rank's tiles, a tile column at a time.
pub(crate) fn local_spans(rows: Axis, cols: Axis) -> impl Iterator<Item = (Span, Span)> + Clone {
    cols.local().flat_map(move |j| rows.local().map(move |i| (i, j)))
}

impl<T> fmt::Debug for Matrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Matrix"))
            .field("size", &self.size())
            .field("block_size", &self.block_size())
            .field("source_rank", &self.source_rank())
            .field("device", &self.device)
            .finish_non_exhaustive()
    }
}
