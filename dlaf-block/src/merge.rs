//! The matrix that takes the eigenvectors of two halves to those of their merge.
//!
//! It is never stored. Each entry follows from a few numbers of its row and of its column.

/// An eigenvector of a half: a row of the matrix.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Source {
    /// Its term in the vector of a root λ is `numerator/(pole − λ)`.
    pub numerator: f64,
    pub pole: f64,
    /// A number of its own. Those of one chain of rotations follow each other.
    pub place: f64,
    pub z: f64,
}

/// An eigenvector of the merge: a column of the matrix.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Target {
    /// That of the root `pole + offset` of the secular equation.
    Root { pole: f64, offset: f64, scale: f64 },
    /// `shared·z` times the sources from place `first` on, and `own` times the one at `last`.
    Deflated { first: f64, last: f64, shared: f64, own: f64 },
}

/// A pole that no root can be told from zero beside.
const DISTANT: f64 = 1e150;

impl Source {
    /// One whose term is −1 in the vector of every root.
    pub fn constant(place: f64) -> Self {
        Self { numerator: -DISTANT, pole: DISTANT, place, z: 0.0 }
    }

    /// Whether it is such a one.
    pub fn is_constant(&self) -> bool {
        self.pole == DISTANT
    }

    /// As a GPU reads it.
    pub fn words(self) -> [f64; 5] {
        [self.numerator, self.pole, self.place, self.z, 0.0]
    }

    /// The reverse.
    pub fn from_words([numerator, pole, place, z, _]: [f64; 5]) -> Self {
        Self { numerator, pole, place, z }
    }
}

impl Target {
    /// What a source counts for in it.
    #[inline(always)]
    pub fn coefficient(self, source: Source) -> f64 {
        match self {
            Self::Root { pole, offset, scale } => {
                source.numerator / (source.pole - pole - offset) * scale
            }
            Self::Deflated { last, own, .. } if source.place == last => own,
            Self::Deflated { first, last, shared, .. } if (first..last).contains(&source.place) => {
                shared * source.z
            }
            Self::Deflated { .. } => 0.0,
        }
    }

    /// As a GPU reads it.
    pub fn words(self) -> [f64; 5] {
        match self {
            Self::Root { pole, offset, scale } => [1.0, pole, offset, scale, 0.0],
            Self::Deflated { first, last, shared, own } => [0.0, first, last, shared, own],
        }
    }

    /// The reverse.
    pub fn from_words(words: [f64; 5]) -> Self {
        match words {
            [0.0, first, last, shared, own] => Self::Deflated { first, last, shared, own },
            [_, pole, offset, scale, _] => Self::Root { pole, offset, scale },
        }
    }
}
