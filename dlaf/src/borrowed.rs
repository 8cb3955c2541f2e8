//! Block-cyclic arrays that the program owns, such as ScaLAPACK's: copying them, and working in them.
#![allow(unsafe_code)]

use std::ptr::NonNull;

use ndarray::{ArrayView2, ArrayViewMut2, Ix2, RawArrayViewMut};

use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Axis, Role, Span, Tile, local_spans};
use crate::ops::{Blend, Diagonals, View, blend, chunks};
use crate::{Error, Grid, Matrix, Result, Scalar, ScalarType, Tiling, Uplo};

/// Where in a block-cyclic array the entries of a matrix are. By default it has the matrix's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Region {
    tiling: Tiling,
    first_block: Option<(usize, usize)>,
    offset: (usize, usize),
    triangle: Option<Uplo>,
    columns: usize,
}

impl Region {
    /// At the top left of an array that has this tiling. Give it a block size.
    pub fn new(tiling: Tiling) -> Self {
        Self { tiling, first_block: None, offset: (0, 0), triangle: None, columns: usize::MAX }
    }

    /// The array's first tile has only so many rows and columns, as with PBLAS's `IMB` and `INB`.
    pub fn first_block(self, rows: usize, cols: usize) -> Self {
        Self { first_block: Some((rows, cols)), ..self }
    }

    /// The row and column in the whole array at which it starts, counting from 0.
    pub fn offset(self, row: usize, col: usize) -> Self {
        Self { offset: (row, col), ..self }
    }

    /// Only one triangle of it is copied, and the other is left as it was.
    pub fn triangle(self, uplo: Uplo) -> Self {
        Self { triangle: Some(uplo), ..self }
    }

    /// It has at most so many of the matrix's columns, such as the eigenvectors that were found.
    pub fn first_columns(self, count: usize) -> Self {
        Self { columns: count, ..self }
    }

    /// The array's rows and columns, up to the region's last.
    fn axes(self, grid: &Grid, scalar: ScalarType, size: (usize, usize)) -> Result<(Axis, Axis)> {
        const ADDRESSES: usize = 1 << 48;
        let end =
            |offset: usize, len: usize| offset.checked_add(len).filter(|&end| end < ADDRESSES);
        let end = end(self.offset.0, size.0).zip(end(self.offset.1, size.1.min(self.columns)));
        let end = end.ok_or_else(|| {
            Error::invalid(format!("offset {:?} is beyond any array", self.offset))
        })?;
        self.tiling.require_block_size()?;
        let (rows, cols) = self.tiling.axes(grid, scalar, end)?;
        let first = self.first_block.unwrap_or((rows.block, cols.block));
        let shortened = |axis: Axis, first| {
            let fits =
                first == axis.block || (first > 0 && first < axis.block && axis.block < ADDRESSES);
            fits.then(|| Axis { shift: axis.block - first, ..axis })
        };
        shortened(rows, first.0).zip(shortened(cols, first.1)).ok_or_else(|| {
            Error::invalid(format!(
                "a first block of {first:?} is empty, or larger than the others"
            ))
        })
    }
}

impl<T: Scalar> Matrix<T> {
    /// Takes its entries from a region of a block-cyclic array on `grid`, of which `local` is this
    /// rank's part. Collective, and blocks.
    ///
    /// The columns of `local` must be contiguous, and may be any distance apart. The array's layout
    /// need not be the matrix's. A region that covers it makes a failed matrix good.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if some rank's part is too small or not column-major, or the
    /// tiling is bad.
    ///
    /// # Examples
    ///
    /// ```
    /// use dlaf::ndarray::{Array2, ShapeBuilder, array};
    /// use dlaf::{Matrix, Region, Tiling};
    ///
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut local = Array2::from_shape_fn((4, 4).f(), |(i, j)| (10 * i + j) as f64);
    /// let region = Region::new(Tiling::new().block_size(32, 32)).offset(2, 1);
    /// let mut a = Matrix::zeros(&grid, (1, 2))?;
    /// a.copy_from_block_cyclic(&mut grid, region, local.view())?;
    /// assert_eq!(a.to_array(&mut grid)?, array![[21.0, 22.0]]);
    ///
    /// dlaf::scale(&mut grid, -1.0, &mut a);
    /// a.copy_to_block_cyclic(&mut grid, region, local.view_mut())?;
    /// assert_eq!(local.row(2), array![20.0, -21.0, -22.0, 23.0]);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn copy_from_block_cyclic(
        &mut self,
        grid: &mut Grid,
        region: Region,
        local: ArrayView2<T>,
    ) -> Result<()> {
        let loan = Loan::new(
            grid,
            region,
            self.size(),
            (local.as_ptr().cast_mut(), local.dim(), local.strides()),
        );
        let mut request = Request::new(grid, "copy_from_block_cyclic");
        let (part, contents) = (Change::of(Role::Opaque), self.any.contents());
        let change = match region.triangle {
            _ if region.columns < self.size().1 => part.leaving(contents),
            Some(uplo) => part.leaving(contents.given(uplo)),
            None => Change::overwrite(),
        };
        let matrix = request.write("the matrix", &mut self.any, change);
        // SAFETY: `local` is borrowed until this returns, and is only read.
        unsafe { transfer(request, (region, loan), View::from(matrix), Way::In) }
    }

    /// The reverse of [`Matrix::copy_from_block_cyclic`]. Nothing outside the region is written.
    ///
    /// # Errors
    ///
    /// The same, or the error of the call that wrote the matrix last. The array is then unchanged.
    pub fn copy_to_block_cyclic(
        &self,
        grid: &mut Grid,
        region: Region,
        mut local: ArrayViewMut2<T>,
    ) -> Result<()> {
        let loan = Loan::new(
            grid,
            region,
            self.size(),
            (local.as_mut_ptr(), local.dim(), local.strides()),
        );
        let mut request = Request::new(grid, "copy_to_block_cyclic");
        let matrix = View::from(request.read("the matrix", &self.any, Role::Opaque));
        // SAFETY: `local` is borrowed exclusively until this returns.
        unsafe { transfer(request, (region, loan), matrix, Way::Out) }
    }

    /// A matrix of `size` on the host, whose entries are those of a region, where they lie. It has the array's
    /// tiles, and all of the rectangle whatever the region's triangle. No messages are sent.
    ///
    /// A call that fails may leave anything in the entries that it was to write.
    ///
    /// # Errors
    ///
    /// As [`Matrix::copy_from_block_cyclic`], but only on the ranks where the fault is.
    ///
    /// # Safety
    ///
    /// The array lives until the matrix has been dropped and every call on it has ended. Meanwhile nothing else
    /// writes the region, or reads it if the matrix is written.
    ///
    /// # Examples
    ///
    /// ```
    /// use dlaf::ndarray::{Array2, ShapeBuilder};
    /// use dlaf::{Matrix, Region, Tiling, Uplo};
    ///
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut local = Array2::from_shape_fn((300, 300).f(), |(i, j)| (1 + i.min(j)) as f64);
    /// let region = Region::new(Tiling::new().block_size(128, 128));
    /// // SAFETY: the array is next used when the call has ended.
    /// let mut a = unsafe { Matrix::in_block_cyclic(&grid, (300, 300), region, local.raw_view_mut())? };
    /// dlaf::cholesky(&mut grid, Uplo::Lower, &mut a).wait()?;
    /// drop(a);
    /// assert_eq!(local[(299, 7)], 1.0);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub unsafe fn in_block_cyclic(
        grid: &Grid,
        size: (usize, usize),
        region: Region,
        mut local: RawArrayViewMut<T, Ix2>,
    ) -> Result<Self> {
        let region = region.first_columns(usize::MAX);
        let loan =
            Loan::new(grid, region, size, (local.as_mut_ptr(), local.dim(), local.strides()))?;
        let (rows, cols) = loan.axes_from(region.offset);
        // SAFETY: the tiles are disjoint, and the caller answers for the borrow.
        let tile = |(i, j): (Span, Span)| unsafe { loan.tile((i, j), (i.len(), j.len())) };
        let tiles = local_spans(rows, cols).map(tile);
        AnyMatrix::of_tiles(&grid.family, T::TYPE, (rows.rebased(), cols.rebased()), tiles)
            .map(Self::of)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    In,
    Out,
}

/// This rank's part of the array, which has been found large enough.
struct Loan {
    start: *mut u8,
    scalar: ScalarType,
    stride: usize,
    rows: Axis,
    cols: Axis,
}

// SAFETY: it stands for a borrowed view of scalars, which may be sent.
unsafe impl Send for Loan {}

impl Loan {
    fn new<T: Scalar>(
        grid: &Grid,
        region: Region,
        size: (usize, usize),
        (start, dim, strides): (*mut T, (usize, usize), &[isize]),
    ) -> Result<Self> {
        let (rows, cols) = region.axes(grid, T::TYPE, size)?;
        let (rank, needed) = (grid.rank(), (rows.local_len(), cols.local_len()));
        let used = rows.part(region.offset.0..rows.len()).local().len()
            * cols.part(region.offset.1..cols.len()).local().len()
            > 0;
        if used && (dim.0 < needed.0 || dim.1 < needed.1) {
            return Err(Error::invalid(format!(
                "the array's part on rank {rank} is {}x{}, and the region needs {}x{}",
                dim.0, dim.1, needed.0, needed.1
            )));
        }
        let stride = if dim.1 > 1 { strides[1] } else { dim.0 as isize };
        if used && ((dim.0 > 1 && strides[0] != 1) || stride < dim.0 as isize) {
            return Err(Error::invalid(format!(
                "the array's part on rank {rank} is not column-major"
            )));
        }
        Ok(Self { start: start.cast(), scalar: T::TYPE, stride: stride as usize, rows, cols })
    }

    fn axes_from(&self, (top, left): (usize, usize)) -> (Axis, Axis) {
        (self.rows.part(top..self.rows.len()), self.cols.part(left..self.cols.len()))
    }

    /// The local block of some size that starts where two of this rank's spans do.
    ///
    /// # Safety
    ///
    /// It lies in the region. The array is still borrowed, and tiles that are written do not overlap.
    unsafe fn tile(&self, (i, j): (Span, Span), dim: (usize, usize)) -> Tile {
        let (i, j) = (self.rows.local_range(i), self.cols.local_range(j));
        // SAFETY: `new` has checked that the region lies in the array.
        unsafe {
            let start = self.start.add((i.start + j.start * self.stride) * self.scalar.bytes());
            Tile::borrowed(NonNull::new_unchecked(start), self.scalar, dim, self.stride)
        }
    }

    /// # Safety
    ///
    /// As for [`Loan::tile`].
    unsafe fn view(&self, rows: Axis, cols: Axis) -> View {
        let (corner, dim) = (local_spans(rows, cols).next(), (rows.local_len(), cols.local_len()));
        // SAFETY: the caller's promise.
        View::over(rows, cols, corner.map(|corner| unsafe { self.tile(corner, dim) }))
    }
}

/// Waits for the call, all of whose tasks have ended by then.
///
/// # Safety
///
/// The array stays borrowed meanwhile, and exclusively if it is written.
unsafe fn transfer(
    mut request: Request,
    (region, loan): (Region, Result<Loan>),
    matrix: View,
    way: Way,
) -> Result<()> {
    request.choice("region", region);
    request.require(loan.as_ref().map(drop).map_err(Error::clone));
    let within = match region.triangle {
        None => Diagonals::ALL,
        Some(Uplo::Lower) => Diagonals::LOWER,
        Some(Uplo::Upper) => Diagonals::UPPER,
    };
    let matrix = matrix.in_cols(0..matrix.cols.len().min(region.columns));
    let body = async move |call: Call| {
        let Ok(loan) = loan else { return };
        // Tiles come as they are finished, and their call may yet fail.
        if way == Way::Out && !call.inputs_succeed().await {
            return;
        }
        let ((top, left), array) = (region.offset, loan.axes_from(region.offset));
        for (rows, cols) in chunks(&call, [array, (matrix.rows, matrix.cols)], within) {
            call.next_step().await;
            // SAFETY: the chunks are disjoint, and the caller answers for the borrow.
            let array =
                unsafe { loan.view(array.0.part(rows.clone()), array.1.part(cols.clone())) };
            let matrix = matrix.part(rows, cols);
            match way {
                Way::In => blend(&call, Blend::copy_of(within), &array, &matrix),
                Way::Out => {
                    blend(&call, Blend::copy_of(within.seen_from((left, top))), &matrix, &array)
                }
            }
        }
    };
    // Unwinding would end the borrow while workers still use the array.
    dlaf_comm::without_unwinding("a copy of a borrowed array", || request.start(body).wait())
}
