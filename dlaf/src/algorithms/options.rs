//! The arguments that choose among an algorithm's variants.

use crate::Uplo;
use crate::call::{Request, Reserved};
use crate::matrix::Role;
use crate::ops::{Multiplicand, Triangle, View};

impl Uplo {
    /// The named triangle as a lower one.
    ///
    /// The transpose of a Hermitian matrix is its conjugate, and conjugating every operand only
    /// conjugates the result. So an algorithm that runs on the transposes leaves the right answer.
    pub(super) fn view(self, reserved: Reserved) -> View {
        View::from(reserved).t_if(self == Self::Upper)
    }

    /// From that view of a Hermitian matrix, its own lower triangle.
    pub(super) fn hermitian(self, view: &View) -> Multiplicand {
        Multiplicand::from(view).conjugate_if(self == Self::Upper)
    }

    /// From that view of a Cholesky factor of B, the L of `B = L·Lᴴ`.
    pub(super) fn factor(self, view: View) -> Triangle {
        view.as_factor().conjugate_if(self == Self::Upper)
    }
}

/// The side from which a square matrix acts on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// As in `A·B`.
    Left,
    /// As in `B·A`.
    Right,
}

impl Side {
    /// The dimensions of an A that acts on an m by n matrix.
    pub(super) fn letters(self) -> (char, char) {
        if self == Self::Left { ('m', 'm') } else { ('n', 'n') }
    }
}

/// What is done to an operand first. The documentation writes op(A) for the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Op {
    /// A as it is.
    None,
    /// Aᵀ
    Transpose,
    /// Aᴴ
    ConjugateTranspose,
}

impl Op {
    pub(super) fn size<D>(self, (rows, cols): (D, D)) -> (D, D) {
        if self == Self::None { (rows, cols) } else { (cols, rows) }
    }

    pub(super) fn apply(self, reserved: Reserved) -> Multiplicand {
        Multiplicand::from(View::from(reserved).t_if(self != Self::None))
            .conjugate_if(self == Self::ConjugateTranspose)
    }
}

/// What is on the diagonal of a triangular matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// The entries that are stored there.
    NonUnit,
    /// Ones. The stored entries are neither read nor written.
    Unit,
}

impl Diagonal {
    pub(super) fn role(self, uplo: Uplo) -> Role {
        if self == Self::Unit { Role::UnitTriangular(uplo) } else { Role::Triangular(uplo) }
    }

    pub(super) fn on(self, triangle: Triangle) -> Triangle {
        if self == Self::Unit { triangle.with_unit_diagonal() } else { triangle }
    }
}

/// How a triangular matrix acts in [`triangular_solve`](crate::triangular_solve) and
/// [`triangular_multiply`](crate::triangular_multiply).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Triangular {
    uplo: Uplo,
    pub(super) side: Side,
    op: Op,
    diagonal: Diagonal,
}

impl Triangular {
    /// That triangle as it is, with its own diagonal, from the left.
    pub fn new(uplo: Uplo) -> Self {
        Self { uplo, side: Side::Left, op: Op::None, diagonal: Diagonal::NonUnit }
    }

    /// From this side.
    pub fn side(self, side: Side) -> Self {
        Self { side, ..self }
    }

    /// After this operation.
    pub fn op(self, op: Op) -> Self {
        Self { op, ..self }
    }

    /// With this diagonal.
    pub fn diagonal(self, diagonal: Diagonal) -> Self {
        Self { diagonal, ..self }
    }

    pub(super) fn role(self) -> Role {
        self.diagonal.role(self.uplo)
    }

    pub(super) fn declare(self, request: &mut Request) {
        request.choice("triangle", self.uplo);
        request.choice("side", self.side);
        request.choice("operation", self.op);
        request.choice("diagonal", self.diagonal);
    }

    /// The operands with A on the left: `B·op(A)` is the transpose of `op(A)ᵀ·Bᵀ`.
    pub(super) fn on_the_left(self, a: Reserved, b: Reserved) -> (Triangle, View) {
        let (right, a) = (self.side == Side::Right, View::from(a));
        let a =
            self.diagonal.on(if self.uplo == Uplo::Upper { a.as_upper() } else { a.as_lower() });
        let a =
            a.t_if((self.op != Op::None) != right).conjugate_if(self.op == Op::ConjugateTranspose);
        (a, View::from(b).t_if(right))
    }
}

/// The kind of a generalized eigenproblem, with B positive definite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemType {
    /// `A·x = λ·B·x`, LAPACK's type 1.
    #[default]
    AxLambdaBx,
    /// `A·B·x = λ·x`, LAPACK's type 2.
    ABxLambdaX,
    /// `B·A·x = λ·x`, LAPACK's type 3.
    BAxLambdaX,
}
