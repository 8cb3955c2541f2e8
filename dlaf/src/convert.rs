//! Matrices to and from `ndarray`, and between devices.

use std::sync::Arc;

use ndarray::{Array2, ArrayView2, ShapeBuilder, s};
use parking_lot::Mutex;

use crate::call::{Change, Request};
use crate::matrix::{AnyMatrix, Held, Role, Span, Undo};
use crate::ops::{Blend, View, redistribute};
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::{Device, Error, Grid, Matrix, Result, Scalar, Tiling};

impl<T: Scalar> Matrix<T> {
    /// A matrix with the entries of `whole`, which every rank has. Otherwise like
    /// [`Matrix::from_fn`].
    pub fn from_array(grid: &Grid, whole: ArrayView2<T>) -> Result<Self> {
        Self::from_array_with(grid, Tiling::new(), whole)
    }

    /// Like [`Matrix::from_array`], with a chosen block size or source rank.
    pub fn from_array_with(grid: &Grid, tiling: Tiling, whole: ArrayView2<T>) -> Result<Self> {
        let mut matrix = Self::blank(grid, whole.dim(), tiling)?;
        matrix.any.overwrite(|i, j, block| {
            dlaf_kernels::copy(whole.slice(s![i.range(), j.range()]), block)
        });
        Ok(matrix)
    }

    /// A matrix of `size`, from this rank's part of it as ScaLAPACK stores it: the entries in
    /// [`Matrix::local_rows`] and [`Matrix::local_cols`]. Collective, and blocks.
    ///
    /// The first tile is a whole one. So for the entries of a [`Matrix::part`] that starts inside a
    /// tile, take the local array of a copy of it.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if the grid has several ranks and `tiling` states no block size,
    /// [`Error::ShapeMismatch`] if some rank's part has the wrong size, or as [`Matrix::from_fn`].
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let a = dlaf::Matrix::from_fn(&grid, (3, 3), |i, j| (10 * i + j) as f64)?;
    /// let part = a.to_local_array()?;
    /// assert_eq!(part.dim(), (a.local_rows().len(), a.local_cols().len()));
    /// let tiling = dlaf::Tiling::new().block_size(a.block_size().0, a.block_size().1);
    /// let b = dlaf::Matrix::from_local_array(&mut grid, a.size(), tiling, part.view())?;
    /// assert_eq!(b.to_array(&mut grid)?, a.to_array(&mut grid)?);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn from_local_array(
        grid: &mut Grid,
        size: (usize, usize),
        tiling: Tiling,
        part: ArrayView2<T>,
    ) -> Result<Self> {
        // A part in other blocks often has the same shape, and would be taken in the wrong order.
        let stated = if grid.shape() == (1, 1) { Ok(()) } else { tiling.require_block_size() };
        let made = stated.and_then(|()| Self::blank(grid, size, tiling)).and_then(|mut matrix| {
            let (rows, cols) = (matrix.any.rows, matrix.any.cols);
            let (found, expected) = (part.dim(), (rows.local_len(), cols.local_len()));
            if found != expected {
                let matrix = format!("the part on rank {}", grid.rank());
                return Err(Error::ShapeMismatch {
                    matrix,
                    found,
                    expected,
                    other: "its tiling".into(),
                });
            }
            matrix.any.overwrite(|i, j, block| {
                dlaf_kernels::copy(part.slice(s![rows.local_range(i), cols.local_range(j)]), block);
            });
            matrix.allocated()
        });
        Request::agree_on_matrix(grid, "from_local_array", made)
    }

    /// This rank's part, column-major as ScaLAPACK stores it: the entries in
    /// [`Matrix::local_rows`] and [`Matrix::local_cols`]. Waits for the call that wrote the matrix
    /// last, and is not collective.
    ///
    /// # Errors
    ///
    /// The error of that call, or [`Error::OutOfMemory`].
    pub fn to_local_array(&self) -> Result<Array2<T>> {
        let (rows, cols) = (self.any.rows, self.any.cols);
        let mut part = zeros((rows.local_len(), cols.local_len()))?;
        self.any.inspect(|i, j, block| {
            dlaf_kernels::copy(block, part.slice_mut(s![rows.local_range(i), cols.local_range(j)]));
        })?;
        Ok(part)
    }

    /// A copy on `device`, with the same block size and source rank. Collective; returns at once, and later calls
    /// take each tile of the copy as it arrives. [`Matrix::pending`] tells when all have.
    ///
    /// # Errors
    ///
    /// As [`Matrix::from_fn`]. If the copying fails, the copy is a failed matrix.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let device = runtime.gpu(&mut grid).unwrap_or(dlaf::Device::HOST);
    /// let a = dlaf::Matrix::from_fn(&grid, (3, 3), |i, j| (i + j) as f32)?;
    /// let there = a.to_device(&mut grid, &device)?;
    /// assert_eq!(there.to_array(&mut grid)?, a.to_array(&mut grid)?);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn to_device(&self, grid: &mut Grid, device: &Device) -> Result<Self> {
        copy_to(grid, "to_device", &self.any, device).map(Self::of)
    }

    /// A copy with the same block size, source rank and device. Otherwise like [`Matrix::to_device`]. The copy of a
    /// [part](Matrix::part) is a matrix of its own, whose first tile is a whole one.
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = dlaf::Matrix::from_fn(&grid, (1, 1), |_, _| 4.0)?;
    /// let original = a.try_clone(&mut grid)?;
    /// dlaf::cholesky(&mut grid, dlaf::Uplo::Lower, &mut a);
    /// assert_eq!(dlaf::inner_product(&mut grid, &a, &original).wait()?, 8.0);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn try_clone(&self, grid: &mut Grid) -> Result<Self> {
        copy_to(grid, "try_clone", &self.any, self.device()).map(Self::of)
    }

    /// The whole matrix, column-major, on every rank. Collective, and blocks.
    ///
    /// # Errors
    ///
    /// The error of the call that wrote the matrix last, or [`Error::OutOfMemory`].
    pub fn to_array(&self, grid: &mut Grid) -> Result<Array2<T>> {
        let mut request = Request::new(grid, "to_array");
        let a = View::from(request.read("the matrix", &self.any, Role::Opaque));
        let whole = zeros(self.size()).unwrap_or_else(|error| {
            request.require(Err(error));
            Array2::zeros((0, 0))
        });
        let whole = Arc::new(Mutex::new(whole));
        let target = Arc::clone(&whole);
        let place = move |i: Span, j: Span, tile: &Held<false>| {
            dlaf_kernels::copy(
                tile.block::<T>(),
                target.lock().slice_mut(s![i.range(), j.range()]),
            );
        };
        show_to_all(request, a, Arc::new(place))?;
        Ok(std::mem::replace(&mut whole.lock(), Array2::zeros((0, 0))))
    }
}

fn copy_to(
    grid: &mut Grid,
    name: &'static str,
    a: &AnyMatrix,
    device: &Device,
) -> Result<AnyMatrix> {
    let axes = (a.rows.in_blocks(a.rows.block), a.cols.in_blocks(a.cols.block));
    let mut copy = AnyMatrix::blank(device, a.family(), a.scalar, axes)?;
    let mut request = Request::new(grid, name);
    let from = View::from(request.read("the matrix", a, Role::Opaque));
    let made = Change::overwrite().leaving(a.contents()).undo(Undo::Never);
    let to = View::from(request.write("the copy", &mut copy, made));
    let _ = request.start(async move |call| redistribute(&call, Blend::COPY, &from, &to).await);
    Ok(copy)
}

type Look = dyn Fn(Span, Span, &Held<false>) + Send + Sync;

/// Has every rank look at every tile, on the host.
fn show_to_all(request: Request, a: View, look: Arc<Look>) -> Result<()> {
    let shown = request.start(async move |call| {
        for j in a.cols.spans() {
            call.next_step().await;
            for (i, j, tile) in a.in_cols(j.range()).here(&call).spread_everywhere(&call).tiles() {
                let look = Arc::clone(&look);
                call.compute(TaskKind::Copy.at(Bulk), tile.read(), move |tile, _| {
                    look(i, j, tile);
                    Ok(())
                });
            }
        }
    });
    shown.wait()
}

fn zeros<T: Scalar>(dim: (usize, usize)) -> Result<Array2<T>> {
    let (len, mut entries) = (dim.0 * dim.1, Vec::new());
    let bytes = len * size_of::<T>();
    dlaf_node::with_room(bytes, || entries.try_reserve_exact(len))?
        .map_err(|_| Error::out_of_memory(bytes as u128))?;
    dlaf_node::commit(bytes, |chunk| entries.resize(chunk.end / size_of::<T>(), T::zero()))?;
    Ok(Array2::from_shape_vec(dim.f(), entries).expect("the lengths match"))
}
