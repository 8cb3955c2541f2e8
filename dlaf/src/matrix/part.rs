//! Rectangles of a matrix as operands.

use std::marker::PhantomData;
use std::ops::{Bound, Deref, DerefMut, Range, RangeBounds};

use super::typed::Matrix;
use crate::area::Area;
use crate::{Error, Result, Scalar};

/// A rectangle of a [`Matrix`], for reading. It stands wherever a `&Matrix` does.
///
/// Nothing is copied. Its indices count from its own corner, and its entries stay on their ranks, so
/// its first tile row and column may be shorter than the [block size](Matrix::block_size).
#[derive(Debug)]
pub struct Part<'m, T>(Matrix<T>, PhantomData<&'m Matrix<T>>);

/// Like a [`Part`], for writing too. It stands wherever a `&mut Matrix` does.
///
/// A call waits only for the calls that have used its own entries, and fails no others. Assigning a
/// matrix to it replaces the handle and not the entries; use [`copy`](crate::copy) for that.
#[derive(Debug)]
pub struct PartMut<'m, T>(Matrix<T>, PhantomData<&'m mut Matrix<T>>);

impl<T: Scalar> Matrix<T> {
    /// Some of its rows and columns. This neither waits nor sends a message.
    ///
    /// Give the part a name, or pass it as `&*a.part(…)?`. Rust does not dereference `&a.part(…)?`.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArgument`] if a range runs backwards or beyond the matrix.
    ///
    /// # Examples
    ///
    /// ```
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let a = dlaf::Matrix::from_fn(&grid, (4, 4), |i, j| (10 * i + j) as f64)?;
    /// let middle = a.part(1..3, ..2)?;
    /// assert_eq!(dlaf::norm(&mut grid, dlaf::Norm::Max, &middle).wait()?, 21.0);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn part(
        &self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<Part<'_, T>> {
        let area = area_in(self.size(), range(rows, self.size().0), range(cols, self.size().1))?;
        Ok(Part(Self::of(self.any.part(area)), PhantomData))
    }

    /// Like [`Matrix::part`], for a call to write.
    ///
    /// ```
    /// use dlaf::{Matrix, Uplo, ndarray::array};
    ///
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = Matrix::from_array(&grid, array![[-1.0, -1.0], [-1.0, 9.0]].view())?;
    /// let mut corner = a.part_mut(1.., 1..)?;
    /// dlaf::cholesky(&mut grid, Uplo::Lower, &mut corner).wait()?;
    /// assert_eq!(a.to_array(&mut grid)?, array![[-1.0, -1.0], [-1.0, 3.0]]);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn part_mut(
        &mut self,
        rows: impl RangeBounds<usize>,
        cols: impl RangeBounds<usize>,
    ) -> Result<PartMut<'_, T>> {
        Ok(PartMut(self.part(rows, cols)?.0, PhantomData))
    }

    /// Several parts at once, each given by its rows and columns, so that one call can read one and
    /// write another. They may share tiles.
    ///
    /// # Errors
    ///
    /// As [`Matrix::part`], and if two of them share an entry.
    ///
    /// # Examples
    ///
    /// ```
    /// use dlaf::{Matrix, ndarray::array};
    ///
    /// # let mut runtime = dlaf::Runtime::new()?;
    /// # let mut grid = runtime.local_grid()?;
    /// let mut a = Matrix::from_array(&grid, array![[1.0, 0.0], [2.0, 0.0]].view())?;
    /// let [left, mut right] = a.parts_mut([(0..2, 0..1), (0..2, 1..2)])?;
    /// dlaf::copy(&mut grid, &left, &mut right).wait()?;
    /// assert_eq!(a.to_array(&mut grid)?, array![[1.0, 1.0], [2.0, 2.0]]);
    /// # Ok::<(), dlaf::Error>(())
    /// ```
    pub fn parts_mut<const N: usize>(
        &mut self,
        parts: [(Range<usize>, Range<usize>); N],
    ) -> Result<[PartMut<'_, T>; N]> {
        let areas = disjoint_areas_in(self.size(), &parts)?;
        Ok(std::array::from_fn(|k| PartMut(Self::of(self.any.part(areas[k].clone())), PhantomData)))
    }
}

fn range(bounds: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match bounds.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    match bounds.end_bound() {
        Bound::Included(&end) => start..end.saturating_add(1),
        Bound::Excluded(&end) => start..end,
        Bound::Unbounded => start..len,
    }
}

fn area_in((m, n): (usize, usize), rows: Range<usize>, cols: Range<usize>) -> Result<Area> {
    let fits = |range: &Range<usize>, len| range.start <= range.end && range.end <= len;
    if fits(&rows, m) && fits(&cols, n) {
        return Ok(Area { rows, cols });
    }
    Err(Error::invalid(format!(
        "rows {rows:?} and columns {cols:?} are no part of a {m}x{n} matrix"
    )))
}

fn disjoint_areas_in(
    size: (usize, usize),
    parts: &[(Range<usize>, Range<usize>)],
) -> Result<Vec<Area>> {
    let mut areas: Vec<Area> = Vec::new();
    for (later, (rows, cols)) in parts.iter().cloned().enumerate() {
        let area = area_in(size, rows, cols)?;
        for (earlier, other) in areas.iter().enumerate() {
            if let Some(entry) = area.shared_with(other).as_ref().map(Area::corner) {
                return Err(Error::invalid(format!(
                    "parts {earlier} and {later} share the entry {entry:?}"
                )));
            }
        }
        areas.push(area);
    }
    Ok(areas)
}

impl<T> Deref for Part<'_, T> {
    type Target = Matrix<T>;

    fn deref(&self) -> &Matrix<T> {
        &self.0
    }
}

impl<T> Deref for PartMut<'_, T> {
    type Target = Matrix<T>;

    fn deref(&self) -> &Matrix<T> {
        &self.0
    }
}

impl<T> DerefMut for PartMut<'_, T> {
    fn deref_mut(&mut self) -> &mut Matrix<T> {
        &mut self.0
    }
}
