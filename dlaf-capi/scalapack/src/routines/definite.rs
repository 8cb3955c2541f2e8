//! Cholesky, and what is done with its factor.

use dlaf_capi::dlaf::{self, Diagonal, Scalar, Uplo};
use dlaf_capi::{Array, Job, Operand, Tiles, Use, hermitian};

use crate::reader::Reader;
use crate::workspace;

fn triangle<T: Scalar>(reader: &mut Reader) -> (Uplo, Array<T>) {
    let n = reader.size(reader.arguments.n);
    (reader.uplo(), reader.aligned((n, n)))
}

/// With the right-hand sides.
fn system<T: Scalar>(reader: &mut Reader) -> (Uplo, Array<T>, Operand<T>) {
    let ((uplo, a), count) = (triangle(reader), reader.size(reader.arguments.nrhs));
    (uplo, a, reader.right_hand_sides(&a, count).operand(Use::Updated, Tiles::Large))
}

pub fn potrf<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (uplo, a) = triangle(reader);
    hermitian::cholesky(uplo, a)
}

pub fn potrs<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (uplo, a, b) = system(reader);
    let a = a.operand(Use::Read, Tiles::Any).triangle(uplo).divisor(true);
    Job::new([a, b], move |grid, [a, b]| dlaf::cholesky_solve(grid, uplo, a, b).wait())
}

pub fn posv<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (uplo, a, b) = system(reader);
    Job::new([a.operand(Use::Updated, Tiles::Square).triangle(uplo), b], move |grid, [a, b]| {
        dlaf::cholesky(grid, uplo, a).wait()?;
        dlaf::cholesky_solve(grid, uplo, a, b).wait()
    })
}

pub fn potri<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (uplo, a) = triangle(reader);
    hermitian::inverse_from_cholesky(uplo, a)
}

pub fn trtri<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let ((uplo, a), diagonal) = (triangle(reader), reader.diagonal());
    let a = a
        .operand(Use::Updated, Tiles::Square)
        .triangle(uplo)
        .divisor(diagonal == Diagonal::NonUnit);
    Job::new([a], move |grid, [a]| dlaf::triangular_inverse(grid, uplo, diagonal, a).wait())
}

pub fn hegst<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let ((uplo, a), problem) = (triangle::<T>(reader), reader.problem_type());
    let (b, scale) =
        (reader.array(reader.arguments.b, a.size()), reader.output(reader.arguments.scale, true));
    reader.checks.require(reader.arguments.b.place(), b.alignment() == a.alignment());
    reader.least_workspace = Some(workspace::for_reduction(&a));
    let b = b.operand(Use::Read, Tiles::Square).divisor(true);
    let operands =
        [a.operand(Use::Updated, Tiles::Square), b].map(|operand| operand.triangle(uplo));
    Job::new(operands, move |grid, [a, b]| {
        // SAFETY: it is an output.
        unsafe { scale.write([T::Real::constant(1.0)]) };
        dlaf::gen_to_std_with(grid, problem, uplo, a, b).wait()
    })
}
