//! Lending a rank's tiles to the program.

use ndarray::{ArrayView2, ArrayViewMut2};

use super::axis::local_spans;
use super::typed::Matrix;
use crate::{Result, Scalar};

impl<T: Scalar> Matrix<T> {
    /// Shows `look` all of this rank's tiles, where they lie. Each comes after the row and column of
    /// its first entry in the matrix. This waits for the calls that write the matrix, and is not collective.
    ///
    /// # Errors
    ///
    /// The error of the call that wrote it last, or [`InvalidArgument`](crate::Error::InvalidArgument)
    /// if it is on a GPU.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = dlaf::Matrix::<f64>::zeros(&grid, (3, 3))?;
    /// a.with_tiles_mut(|tiles| {
    ///     for ((top, left), mut tile) in tiles {
    ///         tile.indexed_iter_mut().for_each(|((i, j), entry)| *entry = ((top + i) * (left + j)) as f64);
    ///     }
    /// })?;
    /// let mine: f64 = a.with_tiles(|tiles| tiles.iter().map(|(_, tile)| tile.sum()).sum())?;
    /// assert_eq!(dlaf::sum_over_grid(&mut grid, mine).wait()?, 9.0);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn with_tiles<R>(
        &self,
        look: impl FnOnce(Vec<((usize, usize), ArrayView2<T>)>) -> R,
    ) -> Result<R> {
        let held = self.any.lend()?;
        Ok(look(self.corners().zip(&held).map(|(corner, tile)| (corner, tile.block())).collect()))
    }

    /// Like [`Matrix::with_tiles`], for changing them. It also waits for the calls that read the matrix.
    ///
    /// No messages are sent, but all ranks must do it at the same point in their calls. The entries
    /// are then taken on trust, like those that you have filled in. If `change` panics, the matrix is failed.
    pub fn with_tiles_mut<R>(
        &mut self,
        change: impl FnOnce(Vec<((usize, usize), ArrayViewMut2<T>)>) -> R,
    ) -> Result<R> {
        let mut held = self.any.lend_for_changing()?;
        let tiles = self.corners().zip(&mut held).map(|(corner, tile)| (corner, tile.block_mut()));
        let result = change(tiles.collect());
        self.any.record.filled(Ok(()));
        Ok(result)
    }

    fn corners(&self) -> impl Iterator<Item = (usize, usize)> {
        local_spans(self.any.rows, self.any.cols).map(|(i, j)| (i.start, j.start))
    }
}
