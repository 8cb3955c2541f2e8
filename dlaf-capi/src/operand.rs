//! What a job does with an array, and whether it can do that in place.

use dlaf::{Error, Grid, Matrix, Norm, Region, Result, Scalar, Tiling, Uplo};

use crate::array::is_in;
use crate::{Array, Dealing};

/// Between these sides, tiles are about as fast as those of a copy, less the time for copying.
const SMALLEST: usize = 96;
const LARGEST: usize = 1024;
/// The handle of a tile with fewer entries costs more than copying them does.
const FEWEST_ENTRIES: usize = 256;
/// An update of a narrower or a smaller tile takes longer to read its factors than to multiply them.
const NARROWEST: usize = 32;
const LEAST_TARGET: usize = 64 * 128;

/// The tiles in which a job is fast.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tiles {
    /// It takes each entry once, or a panel at a time.
    Any,
    /// It adds products to them.
    Target,
    /// They also set its steps.
    Large,
    /// The diagonal runs through their corners too.
    Square,
}

/// What becomes of an array's entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// They stay as they are.
    Read,
    /// They are read, and may be left as anything.
    Destroyed,
    /// They are read, and replaced by a result.
    Updated,
    /// They are replaced unread.
    Written,
}

impl Use {
    /// That of a matrix that is first multiplied by a factor.
    pub fn scaled_by<T: Scalar>(factor: T) -> Self {
        if factor == T::zero() { Self::Written } else { Self::Updated }
    }
}

/// An array of a job.
#[derive(Clone, Copy)]
pub struct Operand<T> {
    pub(crate) array: Array<T>,
    pub(crate) how: Use,
    tiles: Tiles,
    triangle: Option<Uplo>,
    clears_the_rest: bool,
    is_divisor: bool,
}

impl<T: Scalar> Array<T> {
    /// All of the region, as an operand.
    pub fn operand(self, how: Use, tiles: Tiles) -> Operand<T> {
        Operand {
            array: self,
            how,
            tiles,
            triangle: None,
            clears_the_rest: false,
            is_divisor: false,
        }
    }

    /// An operand without entries, to stand for one that a call does not have.
    pub fn absent(mut self) -> Operand<T> {
        self.dealings = self.dealings.map(|dealing| dealing.part(0..0));
        self.operand(Use::Read, Tiles::Any)
    }
}

impl<T: Scalar> Operand<T> {
    /// The job leaves the other triangle alone.
    pub fn triangle(self, uplo: Uplo) -> Self {
        Self { triangle: Some(uplo), ..self }
    }

    /// Once the job has succeeded, the other triangle becomes zero.
    pub fn clearing_the_rest(self) -> Self {
        Self { clears_the_rest: true, ..self }
    }

    /// Whether the job divides by its diagonal.
    pub fn divisor(self, is_divisor: bool) -> Self {
        Self { is_divisor, ..self }
    }

    pub(crate) fn is_result(&self) -> bool {
        matches!(self.how, Use::Updated | Use::Written)
    }

    /// The array itself in tiles that suit the job, if it has such. `fast` is the best size. Where memory
    /// `is_short`, slow tiles suit it too.
    pub(crate) fn in_place(&self, fast: usize, is_short: bool) -> Option<Region> {
        // What a single rank has all of can be cut anywhere.
        let [rows, cols] =
            self.array.dealings.map(|dealing| dealing.cut().filter(|_| dealing.ranks > 1));
        let cuts = match self.tiles {
            Tiles::Square => [rows.or(cols), cols.or(rows)],
            _ => [rows, cols],
        };
        let cuts = cuts.map(|cut| cut.unwrap_or((fast, fast)));
        let (short, long) = (cuts[0].1.min(cuts[1].1), cuts[0].1.max(cuts[1].1));
        let is_fast = match self.tiles {
            Tiles::Any => true,
            Tiles::Target => short >= NARROWEST && short * long >= LEAST_TARGET && long <= LARGEST,
            Tiles::Large | Tiles::Square => short >= SMALLEST && long <= LARGEST,
        };
        let suits = (is_fast || is_short)
            && short * long >= FEWEST_ENTRIES
            && (self.tiles != Tiles::Square || cuts[0] == cuts[1]);
        suits.then(|| self.array.region(cuts))
    }

    /// The bytes of this rank's entries, and of a row and a column of them.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        let [rows, cols] = self.array.dealings.map(Dealing::local_len);
        (rows * cols * size_of::<T>(), (rows + cols) * size_of::<T>())
    }

    /// The matrix that a job works on: the array in such a region, or else a copy. Collective.
    ///
    /// # Safety
    ///
    /// The array is as it was described, and outlives the matrix and its calls.
    pub(crate) unsafe fn open(
        &self,
        grid: &mut Grid,
        in_place: Option<Region>,
        fast: usize,
    ) -> Result<Matrix<T>> {
        let size = self.array.size();
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(region) = in_place {
                return Matrix::in_block_cyclic(grid, size, region, self.array.local());
            }
            let mut copy = Matrix::zeros_with(grid, size, Tiling::new().block_size(fast, fast))?;
            if self.how != Use::Written && size.0 * size.1 > 0 {
                self.array.load(grid, &mut copy, self.triangle)?;
            }
            Ok(copy)
        }
    }

    /// Completes a result in the array, from the copy if there is one. Collective.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub(crate) unsafe fn close(&self, grid: &mut Grid, copy: Option<Matrix<T>>) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some(uplo) = self.triangle.filter(|_| self.clears_the_rest) {
                self.array.fill(T::zero(), |i, j| !is_in(uplo, i, j));
            }
            copy.map_or(Ok(()), |copy| self.array.store(grid, &copy, self.triangle))
        }
    }

    /// Finds what would make the job fail after its first write. An entry that is not finite counts as an
    /// overflow, since so would the result. Collective.
    pub(crate) fn check_entries(&self, grid: &mut Grid, matrix: &Matrix<T>) -> Result<()> {
        if self.how == Use::Written || matrix.size().0 * matrix.size().1 == 0 {
            return Ok(());
        }
        let largest = match self.triangle {
            Some(uplo) => dlaf::hermitian_norm(grid, Norm::Max, (uplo, matrix)),
            None => dlaf::norm(grid, Norm::Max, matrix),
        };
        if !largest.wait()?.is_finite() {
            return Err(Error::Overflow);
        }
        let diagonal =
            if self.is_divisor { dlaf::diagonal(grid, matrix).wait()? } else { Vec::new() };
        diagonal
            .iter()
            .position(|&entry| entry == T::zero())
            .map_or(Ok(()), |index| Err(Error::Singular { index }))
    }

    /// Makes sure that nobody takes what a failed job has left for its result.
    ///
    /// # Safety
    ///
    /// The array is as it was described.
    pub(crate) unsafe fn spoil(&self) {
        let wanted = |i, j| self.triangle.is_none_or(|uplo| is_in(uplo, i, j));
        // SAFETY: the caller's promise.
        unsafe { self.array.fill(T::constant(f64::NAN), wanted) }
    }
}
