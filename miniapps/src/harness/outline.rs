//! The whole matrix that a triangle stands for.

use dlaf::measuring::with_adjoint;
use dlaf::{Diagonal, Grid, Matrix, Scalar, Uplo};

use crate::Result;
use crate::check::distance;

/// What a triangle stands for.
#[derive(Clone, Copy)]
pub enum Outline {
    Triangular(Diagonal),
    /// A Hermitian matrix with so many diagonals beside the main one. Reflectors may lie beyond them.
    Band(usize),
}

impl Outline {
    pub const HERMITIAN: Self = Self::Band(usize::MAX);

    /// Writes out the entries that the triangle only implies.
    pub fn fill_in<T: Scalar>(self, grid: &mut Grid, uplo: Uplo, a: &mut Matrix<T>) -> Result<()> {
        Ok(with_adjoint(grid, a, move |(i, j), entry, mirror| {
            *entry = match (self, distance(uplo, i, j)) {
                (Self::Triangular(Diagonal::Unit), Some(0)) => T::one(),
                (Self::Band(_), Some(0)) => T::from_complex(entry.to_complex().re.into()),
                (_, Some(_)) => *entry,
                (Self::Band(band), None) if i.abs_diff(j) <= band => mirror,
                (_, None) => T::zero(),
            }
        })?)
    }
}
