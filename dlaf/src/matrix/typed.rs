//! The matrix that programs hold.

use std::fmt;
use std::marker::PhantomData;

use super::any::AnyMatrix;
use super::tiling::Tiling;
use crate::{Device, Grid, Result, Scalar};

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
/// [`InvalidArgument`](crate::Error::InvalidArgument). Entries that you have filled in or read are taken on trust.
pub struct Matrix<T> {
    pub(crate) any: AnyMatrix,
    scalar: PhantomData<T>,
}

impl<T: Scalar> Matrix<T> {
    /// A matrix of `size` rows and columns, whose entry (i, j) is `entry(i, j)`.
    ///
    /// Each rank evaluates its own entries, and has finished when this returns. No messages are
    /// sent, but all ranks must make the same matrix before they use it in a call.
    ///
    /// # Errors
    ///
    /// [`OutOfMemory`](crate::Error::OutOfMemory), on every rank, if the grid's nodes could never hold it. If it is
    /// only that some rank's memory is taken just now, the others cannot know yet. So unless it
    /// is alone, the matrix is returned failed, and the first call on it gives that error to all. So
    /// it is with [`OutOfGpuMemory`](crate::Error::OutOfGpuMemory).
    /// [`RuntimeEnded`](crate::Error::RuntimeEnded) once the runtime has been dropped.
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
    /// rank outside the grid, is an [`InvalidArgument`](crate::Error::InvalidArgument).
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
        if matrix.device().is_gpu() {
            matrix.any.overwrite(|_, _, mut block| block.fill(T::zero()));
        }
        Ok(matrix)
    }

    /// A matrix whose entries are yet to be written.
    pub(crate) fn blank(grid: &Grid, size: (usize, usize), tiling: Tiling) -> Result<Self> {
        Self::blank_on(grid.device(), grid, size, tiling)
    }

    pub(crate) fn blank_on(
        device: &Device,
        grid: &Grid,
        size: (usize, usize),
        tiling: Tiling,
    ) -> Result<Self> {
        AnyMatrix::blank(device, &grid.family, T::TYPE, tiling.axes(grid, T::TYPE, size)?)
            .map(Self::of)
    }

    pub(crate) fn of(any: AnyMatrix) -> Self {
        assert!(any.scalar == T::TYPE);
        Self { any, scalar: PhantomData }
    }

    /// The matrix, if this rank has its memory.
    pub(crate) fn allocated(self) -> Result<Self> {
        self.any.tiles.as_ref().map_err(Clone::clone)?;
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
        self.any.overwrite(|i, j, mut block| {
            for (col, column) in j.range().zip(block.columns_mut()) {
                i.range().zip(column).for_each(|(row, slot)| *slot = entry(row, col));
            }
        });
    }
}

impl<T> Matrix<T> {
    /// The number of rows and columns.
    pub fn size(&self) -> (usize, usize) {
        self.any.size()
    }

    /// The rows and columns of a tile.
    ///
    /// A [part](Matrix::part) may start inside a tile. This and its source rank then do not say where
    /// its entries are, but [`Matrix::local_rows`] and [`Matrix::local_cols`] do.
    pub fn block_size(&self) -> (usize, usize) {
        self.any.block_size()
    }

    /// The row and column in the grid of the rank that holds the first tile.
    pub fn source_rank(&self) -> (usize, usize) {
        self.any.source_rank()
    }

    /// Where it lives.
    pub fn device(&self) -> &Device {
        self.any.device()
    }

    /// The rows that this rank has entries of, ascending.
    pub fn local_rows(&self) -> Vec<usize> {
        self.any.rows.local().flat_map(|span| span.range()).collect()
    }

    /// The columns that this rank has entries of, ascending.
    pub fn local_cols(&self) -> Vec<usize> {
        self.any.cols.local().flat_map(|span| span.range()).collect()
    }
}

impl<T> fmt::Debug for Matrix<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (formatter.debug_struct("Matrix"))
            .field("size", &self.size())
            .field("block_size", &self.block_size())
            .field("source_rank", &self.source_rank())
            .field("device", self.device())
            .finish_non_exhaustive()
    }
}
