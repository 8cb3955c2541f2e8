//! A region of a caller's block-cyclic array, and checking its description.

use std::ffi::c_int;
use std::ops::Range;
use std::ptr::NonNull;

use dlaf::ndarray::{Ix2, RawArrayViewMut, ShapeBuilder};
use dlaf::{Grid, Matrix, Region, Result, Scalar, Tiling, Uplo};

use crate::{Checks, Dealing, Place};

/// What a descriptor says, each value with the place that it came from. Pairs are for the rows and
/// the columns.
pub struct Layout {
    /// The size of the first block.
    pub first: [(Place, c_int); 2],
    /// That of the others.
    pub block: [(Place, c_int); 2],
    /// The position in the grid of the first block.
    pub source: [(Place, c_int); 2],
    /// Where the region starts, counting from 0.
    pub offset: [(Place, c_int); 2],
    /// The distance between two local columns.
    pub leading: (Place, c_int),
}

/// The entries of a descriptor: ScaLAPACK's nine, or the eleven that PBLAS also takes.
#[derive(Clone, Copy)]
pub enum Descriptor {
    /// Type 1.
    Nine([c_int; 9]),
    /// Type 2, in which the size of the first block comes before that of the others.
    Eleven([c_int; 11]),
}

/// A region of an array. It is fit for use only after a legal verdict.
#[derive(Clone, Copy)]
pub struct Array<T> {
    /// This rank's first of the whole array.
    entries: *mut T,
    leading: usize,
    /// Those of its rows and its columns.
    pub dealings: [Dealing; 2],
}

impl Checks {
    /// An array of which a region of `size` is used.
    pub fn array<T>(
        &mut self,
        entries: (Place, *mut T),
        layout: Layout,
        size: [usize; 2],
    ) -> Array<T> {
        self.region_and_whole(entries, layout, size).0
    }

    fn region_and_whole<T>(
        &mut self,
        (place, entries): (Place, *mut T),
        layout: Layout,
        size: [usize; 2],
    ) -> (Array<T>, [Dealing; 2]) {
        let (ranks, position): ([usize; 2], [usize; 2]) =
            (self.ranks.shape.into(), self.ranks.position.into());
        let mut number = |(place, value): (Place, c_int), range| self.number(place, value, range);
        let whole = [0, 1].map(|k| Dealing {
            len: 0,
            first: number(layout.first[k], (1, usize::MAX)),
            block: number(layout.block[k], (1, usize::MAX)),
            source: number(layout.source[k], (0, ranks[k] - 1)),
            ranks: ranks[k],
            position: position[k],
            offset: 0,
            local_offset: 0,
        });
        let offset = layout.offset.map(|offset| number(offset, (0, usize::MAX)));
        let dealings = [0, 1].map(|k| whole[k].part(offset[k]..offset[k] + size[k]));
        let array = Array { entries, dealings, leading: layout.leading.1.try_into().unwrap_or(0) };
        let reach = array.local_size().map(|(rows, _)| dealings[0].local_offset + rows);
        self.require(layout.leading.0, array.leading >= reach.unwrap_or(1));
        if reach.is_some() {
            self.pointer(place, entries);
        }
        (array, whole)
    }

    /// The same from ScaLAPACK's four arguments, of which the first is at `place`.
    pub fn scalapack_array<T>(
        &mut self,
        place: Place,
        (entries, i, j, descriptor): (*mut T, c_int, c_int, Descriptor),
        context: c_int,
        size: [usize; 2],
    ) -> Array<T> {
        let (kind, descriptor, more) = match &descriptor {
            Descriptor::Nine(entries) => (1, &entries[..], 0),
            Descriptor::Eleven(entries) => (2, &entries[..], 2),
        };
        let entry = |index: i32| (place.after(3).entry(index), descriptor[index as usize - 1]);
        let offset = [(1, i), (2, j)].map(|(k, first)| (place.after(k), first.saturating_sub(1)));
        self.require(entry(1).0, entry(1).1 == kind);
        self.require(entry(2).0, entry(2).1 == context);
        let len = [3, 4].map(|index| self.number(entry(index).0, entry(index).1, (0, usize::MAX)));
        for k in (0..2).filter(|_| !size.contains(&0)) {
            let first = usize::try_from(offset[k].1).unwrap_or(0);
            // A region that starts inside and ends outside is the fault of the order. That is the
            // second argument in `libdlaf.so`, and the drop-in leaves the code to ScaLAPACK.
            let _ = self.require(entry(3 + k as i32).0, len[k] > 0)
                && self.require(offset[k].0, first < len[k])
                && self.require(Place::argument(2), first + size[k] <= len[k]);
        }
        let leading = entry(9 + more);
        let layout = Layout {
            first: [5, 6].map(entry),
            block: [5 + more, 6 + more].map(entry),
            source: [7 + more, 8 + more].map(entry),
            offset,
            leading,
        };
        let (array, whole) = self.region_and_whole((place, entries), layout, size);
        let [rows, cols] = [0, 1].map(|k| whole[k].local_count(len[k]));
        self.require(leading.0, array.leading >= rows || cols == 0);
        self.require(entry(5).0, array.dealings.iter().all(|dealing| dealing.cut().is_some()));
        array
    }
}

impl<T: Copy> Array<T> {
    /// Its rows and columns.
    pub fn size(&self) -> (usize, usize) {
        self.dealings.map(|dealing| dealing.len).into()
    }

    /// Some of its columns.
    pub fn columns(mut self, range: Range<usize>) -> Self {
        self.dealings[1] = self.dealings[1].part(range);
        self
    }

    /// The size of its blocks and the position of the first, if they are square and the region
    /// starts where one does. Most of ScaLAPACK takes nothing else.
    pub fn alignment(&self) -> Option<(usize, [usize; 2])> {
        let block = self.dealings[0].block;
        let aligned = |dealing: &Dealing| (dealing.first, dealing.block) == (block, block);
        self.dealings
            .iter()
            .all(aligned)
            .then(|| (block, self.dealings.map(|dealing| dealing.source)))
    }

    /// Where this rank's entry of some local row and column of the region is.
    pub fn at(&self, row: usize, col: usize) -> *mut T {
        let [top, left] = self.dealings.map(|dealing| dealing.local_offset);
        self.entries.wrapping_add(top + row + (left + col) * self.leading)
    }

    /// Whether the two may have an entry in common on this rank.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (low, high) =
            if self.at(0, 0) <= other.at(0, 0) { (self, other) } else { (other, self) };
        let Some(((rows, cols), (high_rows, _))) = low.local_size().zip(high.local_size()) else {
            return false;
        };
        let gap = high.at(0, 0).addr() - low.at(0, 0).addr();
        let row = gap / size_of::<T>() % low.leading;
        let has_other_rows = low.leading == high.leading
            && gap.is_multiple_of(size_of::<T>())
            && (rows <= row && row + high_rows <= low.leading);
        high.at(0, 0) < low.at(rows, cols - 1) && !has_other_rows
    }

    /// Its tiling, with these lengths for the first block and the others.
    pub(crate) fn region(&self, [rows, cols]: [(usize, usize); 2]) -> Region {
        let tiling = Tiling::new().source_rank(self.dealings[0].source, self.dealings[1].source);
        Region::new(tiling.block_size(rows.1, cols.1)).first_block(rows.0, cols.0)
    }

    /// The lengths that it has itself.
    pub(crate) fn cuts(&self) -> [(usize, usize); 2] {
        self.dealings.map(|dealing| dealing.cut().expect("the verdict was legal"))
    }

    /// This rank's entries of the region.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub(crate) unsafe fn local(&self) -> RawArrayViewMut<T, Ix2> {
        let (shape, start) = match self.local_size() {
            Some(dim) => (dim.strides((1, self.leading)), self.at(0, 0)),
            None => ((0, 0).f().into(), NonNull::dangling().as_ptr()),
        };
        // SAFETY: the view ends with the region.
        unsafe { RawArrayViewMut::from_shape_ptr(shape, start) }
    }
}

impl<T> Array<T> {
    /// This rank's rows and columns of the region, if it has any entry.
    fn local_size(&self) -> Option<(usize, usize)> {
        Some(self.dealings.map(Dealing::local_len))
            .filter(|size| !size.contains(&0))
            .map(Into::into)
    }
}

impl<T: Scalar> Array<T> {
    fn copied_region(&self, triangle: Option<Uplo>) -> Region {
        triangle.into_iter().fold(self.region(self.cuts()), Region::triangle)
    }

    /// Gives a matrix the entries of the region, or of one triangle. Collective.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub(crate) unsafe fn load(
        &self,
        grid: &mut Grid,
        matrix: &mut Matrix<T>,
        triangle: Option<Uplo>,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let local = unsafe { self.local().deref_into_view() };
        matrix.copy_from_block_cyclic(grid, self.copied_region(triangle), local)
    }

    /// The reverse, for as many of the matrix's columns as the region has.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub(crate) unsafe fn store(
        &self,
        grid: &mut Grid,
        matrix: &Matrix<T>,
        triangle: Option<Uplo>,
    ) -> Result<()> {
        let region = self.copied_region(triangle).first_columns(self.size().1);
        // SAFETY: the caller's promise.
        matrix.copy_to_block_cyclic(grid, region, unsafe { self.local().deref_into_view_mut() })
    }

    /// Sets those of this rank's entries of the region whose row and column are wanted.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub unsafe fn fill(&self, value: T, wanted: impl Fn(usize, usize) -> bool) {
        let [rows, cols] = self.dealings;
        for (col, j) in cols.indices().enumerate() {
            for (row, _) in rows.indices().enumerate().filter(|&(_, i)| wanted(i, j)) {
                // SAFETY: the caller's promise.
                unsafe { self.at(row, col).write(value) };
            }
        }
    }
}

/// Whether entry (i, j) is in a triangle.
pub fn is_in(uplo: Uplo, i: usize, j: usize) -> bool {
    if uplo == Uplo::Lower { i >= j } else { i <= j }
}
