//! Whole rows of a block: swapping them, and telling them apart.

/// What becomes of one of the first rows of a matrix when they are swapped with others. It is told to a
/// rank that may have only some of the rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Move {
    /// It gets one of this rank's rows further down, and that gets the old first row `top`.
    Exchange { row: usize, top: usize },
    /// It gets another of the old first rows.
    Within { top: usize },
    /// Another rank has its new entries, so here they are zeros.
    Elsewhere,
}

impl Move {
    /// As it is stored in a table.
    pub fn words(self) -> [f64; 2] {
        match self {
            Self::Exchange { row, top } => [row as f64, top as f64],
            Self::Within { top } => [-1.0, top as f64],
            Self::Elsewhere => [-1.0; 2],
        }
    }

    /// The reverse.
    pub fn from_words([row, top]: [f64; 2]) -> Self {
        match (row >= 0.0, top >= 0.0) {
            (true, _) => Self::Exchange { row: row as usize, top: top as usize },
            (false, true) => Self::Within { top: top as usize },
            (false, false) => Self::Elsewhere,
        }
    }
}

/// What a real number adds to the digest of its row, which is a wrapping sum. Column j has its real
/// part at place 2j, and any imaginary part at the next.
#[inline(always)]
pub fn digest_term(part: f64, place: usize) -> u64 {
    const ODD: u64 = 0x9e37_79b9_7f4a_7c15;
    // Both zeros count alike.
    let bits = (part + 0.0).to_bits() ^ (place as u64).wrapping_mul(ODD);
    let bits = (bits ^ bits >> 32).wrapping_mul(ODD);
    (bits ^ bits >> 29).wrapping_mul(ODD)
}
