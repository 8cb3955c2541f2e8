//! What a rank has of a triangle of a block-cyclic matrix.

/// Where a rank's rows, or its columns, lie among all of them.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    /// The place of its first one.
    pub first: usize,
    /// How far into its tile that is.
    pub skipped: usize,
    /// The length of a tile.
    pub block: usize,
    /// How many the other ranks have between two of its tiles.
    pub gap: usize,
}

impl Cycle {
    fn place_of(self, local: usize) -> usize {
        self.first + local + (self.skipped + local) / self.block * self.gap
    }

    /// Whether it can be computed with, for any index of 31 bits.
    pub fn is_valid(self) -> bool {
        self.skipped < self.block
            && self.first.max(self.block) < 1 << 40
            && self.gap / self.block < 1 << 20
    }
}

/// The entries of a rank's block that are on or below the diagonal of the matrix, or all the others.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Stairs {
    pub rows: Cycle,
    pub cols: Cycle,
    pub below: bool,
}

impl Stairs {
    /// Whether an entry of the block is one of them.
    pub fn contain(self, i: usize, j: usize) -> bool {
        (self.rows.place_of(i) >= self.cols.place_of(j)) == self.below
    }
}
