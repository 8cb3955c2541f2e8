//! Matrices as the checks use them: applied to a few vectors, and measured.

use dlaf::{Grid, Matrix, Norm, Op, Scalar, Side, Uplo};

use super::entries::exponent_range;
use crate::Result;

#[derive(Clone, Copy)]
pub enum Operator<'m, T> {
    General(Op, &'m Matrix<T>),
    Hermitian(Uplo, &'m Matrix<T>),
}

impl<'m, T: Scalar> Operator<'m, T> {
    pub fn plain(matrix: &'m Matrix<T>) -> Self {
        Self::General(Op::None, matrix)
    }

    pub fn adjoint(matrix: &'m Matrix<T>) -> Self {
        Self::General(Op::ConjugateTranspose, matrix)
    }

    pub fn matrix(self) -> &'m Matrix<T> {
        let (Self::General(_, matrix) | Self::Hermitian(_, matrix)) = self;
        matrix
    }

    /// The same use of another matrix.
    pub fn of(self, matrix: &Matrix<T>) -> Operator<'_, T> {
        match self {
            Self::General(op, _) => Operator::General(op, matrix),
            Self::Hermitian(uplo, _) => Operator::Hermitian(uplo, matrix),
        }
    }

    pub fn size(self) -> (usize, usize) {
        match self {
            Self::General(Op::None, matrix) | Self::Hermitian(_, matrix) => matrix.size(),
            Self::General(_, matrix) => (matrix.size().1, matrix.size().0),
        }
    }

    pub fn times(self, grid: &mut Grid, x: &Matrix<T>) -> Result<Matrix<T>> {
        let (mut y, one, zero) =
            (Matrix::zeros(grid, (self.size().0, x.size().1))?, T::one(), T::zero());
        let _ = match self {
            Self::General(op, a) => dlaf::multiply(grid, one, (op, a), (Op::None, x), zero, &mut y),
            Self::Hermitian(uplo, a) => {
                dlaf::hermitian_multiply(grid, Side::Left, one, (uplo, a), x, zero, &mut y)
            }
        };
        Ok(y)
    }

    pub fn norm(self, grid: &mut Grid, norm: Norm) -> Result<f64> {
        Ok(match self {
            Self::General(_, a) => dlaf::norm(grid, norm, a),
            Self::Hermitian(uplo, a) => dlaf::hermitian_norm(grid, norm, (uplo, a)),
        }
        .wait()?)
    }

    /// log₂ of the Frobenius norm, which itself may be out of range.
    pub fn log_norm(self, grid: &mut Grid) -> Result<f64> {
        let entries = (self.size().0 * self.size().1).max(1) as f64;
        let log = match self.norm(grid, Norm::Frobenius)? {
            f64::INFINITY => self.norm(grid, Norm::Max)?.log2().max(1024.0),
            norm => norm.log2(),
        };
        // Subnormal numbers are only as accurate as the smallest normal one.
        let smallest = -exponent_range::<T>();
        Ok(if log.is_nan() { log } else { log.max(smallest + entries.log2() / 2.0) })
    }
}
