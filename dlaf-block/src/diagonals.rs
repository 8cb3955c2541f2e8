//! Triangles and bands of a block.

/// The entries (i, j) of a block for which `i − j` lies in a closed range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Diagonals {
    /// The one that is furthest up and to the right.
    pub first: i64,
    /// The one that is furthest down and to the left.
    pub last: i64,
}

impl Diagonals {
    /// Beyond any matrix, and far from overflowing.
    const FAR: i64 = 1 << 60;
    /// Every entry.
    pub const ALL: Self = Self { first: -Self::FAR, last: Self::FAR };
    /// The main diagonal.
    pub const MAIN: Self = Self { first: 0, last: 0 };
    /// The main diagonal and below.
    pub const LOWER: Self = Self { first: 0, ..Self::ALL };
    /// The main diagonal and above.
    pub const UPPER: Self = Self::LOWER.t();
    /// Below the main diagonal.
    pub const BELOW: Self = Self { first: 1, ..Self::ALL };
    /// Above the main diagonal.
    pub const ABOVE: Self = Self::BELOW.t();

    /// The main diagonal and `band` more below it.
    pub fn lower_band(band: usize) -> Self {
        Self { first: 0, last: band.min(Self::FAR as usize) as i64 }
    }

    /// Whether any index can be added to its ends.
    pub fn is_far_from_overflow(self) -> bool {
        [self.first, self.last].iter().all(|end| (-4 * Self::FAR..=4 * Self::FAR).contains(end))
    }

    /// The same entries of the transpose.
    pub const fn t(self) -> Self {
        Self { first: -self.last, last: -self.first }
    }

    /// The same entries, counted in a block that starts at `corner`.
    pub fn seen_from(self, corner: (usize, usize)) -> Self {
        let shift = corner.1 as i64 - corner.0 as i64;
        Self { first: self.first + shift, last: self.last + shift }
    }

    /// The rows of column `j` that count, of `0..rows`.
    pub fn rows_of(self, j: usize, rows: usize) -> std::ops::Range<usize> {
        let row = |diagonal: i64| (diagonal + j as i64).clamp(0, rows as i64) as usize;
        row(self.first)..row(self.last + 1)
    }

    /// Whether any entry of a block of this size counts.
    pub fn meet(self, (rows, cols): (usize, usize)) -> bool {
        self.first < rows as i64 && self.last > -(cols as i64)
    }

    /// Whether all do.
    pub fn cover(self, (rows, cols): (usize, usize)) -> bool {
        self.first <= 1 - cols as i64 && self.last >= rows as i64 - 1
    }
}
