//! PBLAS.

use dlaf_capi::dlaf::{self, Diagonal, Grid, Matrix, Op, Pending, Scalar, Side, Triangular, Uplo};
use dlaf_capi::{Job, Operand, Tiles, Use, is_in};

use crate::arguments::{Argument, Arguments};
use crate::reader::Reader;

/// The size of an X for which op(X) has the given one.
fn before(op: Op, (rows, cols): (usize, usize)) -> (usize, usize) {
    if op == Op::None { (rows, cols) } else { (cols, rows) }
}

impl Reader<'_> {
    fn m_by_n(&mut self) -> (usize, usize) {
        (self.size(self.arguments.m), self.size(self.arguments.n))
    }

    fn factor<T: Scalar>(&mut self, entries: Argument, size: (usize, usize)) -> Operand<T> {
        self.array(entries, size).operand(Use::Read, Tiles::Any)
    }

    /// The square A that acts on a matrix of some size.
    fn acting<T: Scalar>(
        &mut self,
        (side, uplo): (Side, Uplo),
        (m, n): (usize, usize),
    ) -> Operand<T> {
        let order = if side == Side::Left { m } else { n };
        self.factor(self.arguments.a, (order, order)).triangle(uplo)
    }

    /// Beta and C.
    fn target<T: Scalar>(&mut self, size: (usize, usize), tiles: Tiles) -> (T, Operand<T>) {
        let beta = self.scalar(self.arguments.beta);
        (beta, self.array(self.arguments.c, size).operand(Use::scaled_by(beta), tiles))
    }
}

pub fn gemm<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let &Arguments { trans, transb, k, alpha, a, b, .. } = reader.arguments;
    let ([op_a, op_b], alpha) =
        ([trans, transb].map(|letter| reader.op(letter, b"TC")), reader.scalar(alpha));
    let ((m, n), k) = (reader.m_by_n(), reader.size(k));
    let (a, b) = (reader.factor(a, before(op_a, (m, k))), reader.factor(b, before(op_b, (k, n))));
    let (beta, c) = reader.target((m, n), Tiles::Target);
    Job::new([a, b, c], move |grid, [a, b, c]| {
        dlaf::multiply(grid, alpha, (op_a, a), (op_b, b), beta, c).wait()
    })
    .passing_nan()
}

/// The letters, factors and operands of `p?hemm` and `p?symm`.
fn one_sided<T: Scalar>(reader: &mut Reader) -> ((Side, Uplo), [T; 2], [Operand<T>; 3]) {
    let (how, size) = ((reader.side(), reader.uplo()), reader.m_by_n());
    let (a, b) = (reader.acting(how, size), reader.factor(reader.arguments.b, size));
    let (alpha, (beta, c)) =
        (reader.scalar(reader.arguments.alpha), reader.target(size, Tiles::Target));
    (how, [alpha, beta], [a, b, c])
}

pub fn hemm<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let ((side, uplo), [alpha, beta], operands) = one_sided(reader);
    Job::new(operands, move |grid, [a, b, c]| {
        dlaf::hermitian_multiply(grid, side, alpha, (uplo, a), b, beta, c).wait()
    })
    .passing_nan()
}

/// A complex symmetric A is written out in full.
pub fn symm<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let ((side, uplo), [alpha, beta], operands) = one_sided(reader);
    let job = Job::new(operands, move |grid, [a, b, c]| {
        let mut whole = Matrix::zeros(grid, a.size())?;
        dlaf::transpose(grid, a, &mut whole).wait()?;
        dlaf::zip(
            grid,
            a,
            &mut whole,
            move |i, j, own, mirrored| if is_in(uplo, i, j) { own } else { mirrored },
        )
        .wait()?;
        let (left, right) = if side == Side::Left { (&whole, &*b) } else { (&*b, &whole) };
        dlaf::multiply(grid, alpha, (Op::None, left), (Op::None, right), beta, c).wait()
    });
    job.passing_nan().with_workspace(1)
}

/// The letters and operands of a rank-k update whose A may be transposed as `allowed`.
fn rank_k<T: Scalar>(reader: &mut Reader, allowed: &[u8], how: Use) -> (Uplo, Op, [Operand<T>; 2]) {
    let &Arguments { trans, n, k, a, c, .. } = reader.arguments;
    let (uplo, op, n, k) =
        (reader.uplo(), reader.op(trans, allowed), reader.size(n), reader.size(k));
    let c = reader.array(c, (n, n)).operand(how, Tiles::Square).triangle(uplo);
    (uplo, op, [reader.factor(a, before(op, (n, k))), c])
}

pub fn herk<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let [alpha, beta]: [T::Real; 2] =
        [reader.arguments.alpha, reader.arguments.beta].map(|factor| reader.scalar(factor));
    let allowed: &[u8] = if T::TYPE == T::Real::TYPE { b"TC" } else { b"C" };
    let (uplo, op, operands) = rank_k(reader, allowed, Use::scaled_by(beta));
    let job = Job::new(operands, move |grid, [a, c]| {
        // PBLAS then leaves even the diagonal's imaginary parts.
        if beta.into() == 1.0 && (alpha.into() == 0.0 || a.size().0 * a.size().1 == 0) {
            return Ok(());
        }
        dlaf::hermitian_rank_k_update(grid, alpha, (op, a), beta, (uplo, c)).wait()
    });
    job.passing_nan()
}

/// A complex symmetric update is computed in full, for twice the flops.
pub fn syrk<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let [alpha, beta]: [T; 2] =
        [reader.arguments.alpha, reader.arguments.beta].map(|factor| reader.scalar(factor));
    let (uplo, op, operands) = rank_k(reader, b"T", Use::scaled_by(beta));
    let job = Job::new(operands, move |grid, [a, c]| {
        let (mut whole, other) =
            (Matrix::zeros(grid, c.size())?, if op == Op::None { Op::Transpose } else { Op::None });
        dlaf::multiply(grid, alpha, (op, a), (other, a), T::zero(), &mut whole).wait()?;
        let update = move |i, j, term: T, old: T| match is_in(uplo, i, j) {
            true if beta == T::zero() => term,
            true => term + beta * old,
            false => old,
        };
        dlaf::zip(grid, &whole, c, update).wait()
    });
    job.passing_nan().with_workspace(1)
}

type Action<T> = fn(&mut Grid, Triangular, T, &Matrix<T>, &mut Matrix<T>) -> Pending;

fn triangular<T: Scalar>(reader: &mut Reader, action: Action<T>, divides: bool) -> Job<T> {
    let &Arguments { trans, alpha, b, .. } = reader.arguments;
    let (side, uplo, diagonal, size) =
        (reader.side(), reader.uplo(), reader.diagonal(), reader.m_by_n());
    let (how, alpha) = (
        Triangular::new(uplo).side(side).op(reader.op(trans, b"TC")).diagonal(diagonal),
        reader.scalar(alpha),
    );
    let a = reader.acting((side, uplo), size).divisor(divides && diagonal == Diagonal::NonUnit);
    let b = reader.array(b, size).operand(Use::scaled_by(alpha), Tiles::Large);
    Job::new([a, b], move |grid, [a, b]| action(grid, how, alpha, a, b).wait())
}

pub fn trsm<T: Scalar>(reader: &mut Reader) -> Job<T> {
    triangular(reader, dlaf::triangular_solve, true)
}

pub fn trmm<T: Scalar>(reader: &mut Reader) -> Job<T> {
    triangular(reader, dlaf::triangular_multiply, false)
}

fn sum<T: Scalar>(reader: &mut Reader, op: Op) -> Job<T> {
    let (alpha, size) = (reader.scalar(reader.arguments.alpha), reader.m_by_n());
    let (a, (beta, c)) =
        (reader.factor(reader.arguments.a, before(op, size)), reader.target(size, Tiles::Any));
    Job::new([a, c], move |grid, [a, c]| dlaf::add(grid, alpha, (op, a), beta, c).wait())
        .passing_nan()
}

pub fn tranu<T: Scalar>(reader: &mut Reader) -> Job<T> {
    sum(reader, Op::Transpose)
}

pub fn tranc<T: Scalar>(reader: &mut Reader) -> Job<T> {
    sum(reader, Op::ConjugateTranspose)
}

pub fn geadd<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let op = reader.op(reader.arguments.trans, b"TC");
    sum(reader, op)
}
