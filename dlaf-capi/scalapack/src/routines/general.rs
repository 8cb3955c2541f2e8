//! LU and QR, and the solves with them.

use std::ffi::c_int;

use dlaf_capi::dlaf::{
    self, Grid, Matrix, Norm, Op, Pivots, Result, Scalar, Side, Triangular, Uplo,
};
use dlaf_capi::{Array, Dealing, Job, Tiles, Use};

use crate::arguments::{Argument, Arguments};
use crate::reader::Reader;

/// `IPIV` or `TAU`: an entry for each of A's first min(m, n) rows or columns, on all ranks that have that one.
#[derive(Clone, Copy)]
struct Tied {
    entries: Argument,
    dealing: Dealing,
}

impl Tied {
    fn new<T: Scalar>(
        reader: &mut Reader,
        entries: Argument,
        a: &Array<T>,
        dealing: Dealing,
    ) -> Self {
        let dealing = dealing.part(0..a.size().0.min(a.size().1));
        Self { entries: reader.output(entries, dealing.local_len() > 0), dealing }
    }

    fn pivots<T: Scalar>(reader: &mut Reader, a: &Array<T>) -> Self {
        Self::new(reader, reader.arguments.ipiv, a, a.dealings[0])
    }

    /// This rank's entries, each with its index.
    fn local<V>(self) -> impl Iterator<Item = (*mut V, usize)> {
        let addresses =
            (self.dealing.local_offset..).map(move |k| self.entries.pointer::<V>().wrapping_add(k));
        addresses.zip(self.dealing.indices())
    }

    fn write<V>(self, entry: impl Fn(usize) -> V) {
        // SAFETY: a job runs only if the array is there, and it is as long as ScaLAPACK's documentation says.
        self.local::<V>().for_each(|(to, index)| unsafe { to.write_unaligned(entry(index)) });
    }

    /// ScaLAPACK counts the rows from 1, and in the whole array.
    fn write_pivots(self, rows: &[usize]) {
        self.write(|i| (self.dealing.offset + rows[i] + 1) as c_int);
    }

    /// Collective. A pivot that is out of range stays so.
    fn read_pivots(self, grid: &mut Grid) -> Result<Vec<usize>> {
        let mut mine = vec![0.0; self.dealing.len];
        for (from, i) in self.local::<c_int>().filter(|_| grid.position().1 == 0) {
            // SAFETY: as in `write`.
            mine[i] = f64::from(unsafe { from.read_unaligned() });
        }
        let all = dlaf::sum_vector_over_grid(grid, &mine).wait()?;
        Ok(all
            .into_iter()
            .map(|row| (row as usize).wrapping_sub(self.dealing.offset + 1))
            .collect())
    }

    /// Has a job decline pivots that no factorization leaves.
    fn checked_for<T: Scalar>(self, job: Job<T>) -> Job<T> {
        job.declining(move |grid, _| {
            let rows = self.read_pivots(grid)?;
            Ok(rows.iter().enumerate().any(|(i, row)| !(i..rows.len()).contains(row)))
        })
    }

    fn adopt<T: Scalar>(self, grid: &mut Grid, a: &mut Matrix<T>) -> Result<Pivots<T>> {
        let rows = self.read_pivots(grid)?;
        let pivots = dlaf::adopt_lu(grid, &rows, a);
        pivots.wait().map(|()| pivots)
    }
}

/// Gives the pivots, and `info`.
fn factor<T: Scalar>(
    grid: &mut Grid,
    a: &mut Matrix<T>,
    ipiv: Tied,
) -> Result<(Vec<usize>, c_int)> {
    let pivots = dlaf::lu(grid, a);
    let rows = pivots.rows()?;
    ipiv.write_pivots(&rows);
    Ok((rows, pivots.first_zero()?.map_or(0, |index| index as c_int + 1)))
}

pub fn getrf<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let size = (reader.size(reader.arguments.m), reader.size(reader.arguments.n));
    let a = reader.aligned(size);
    let ipiv = Tied::pivots(reader, &a);
    Job::with_info([a.operand(Use::Updated, Tiles::Square)], move |grid, [a]| {
        Ok(factor(grid, a, ipiv)?.1)
    })
}

/// A, its pivots, and B.
fn system<T: Scalar>(reader: &mut Reader) -> (Array<T>, Tied, Array<T>) {
    let (n, count) = (reader.size(reader.arguments.n), reader.size(reader.arguments.nrhs));
    let a = reader.aligned((n, n));
    (a, Tied::pivots(reader, &a), reader.right_hand_sides(&a, count))
}

pub fn getrs<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (op, (a, ipiv, b)) = (reader.op(reader.arguments.trans, b"TC"), system(reader));
    let operands =
        [a.operand(Use::Read, Tiles::Any).divisor(true), b.operand(Use::Updated, Tiles::Large)];
    ipiv.checked_for(Job::new(operands, move |grid, [a, b]| {
        let pivots = ipiv.adopt(grid, a)?;
        dlaf::lu_solve(grid, op, &pivots, a, b).wait()
    }))
}

pub fn gesv<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let (a, ipiv, b) = system(reader);
    let operands = [a.operand(Use::Updated, Tiles::Square), b.operand(Use::Updated, Tiles::Large)];
    Job::with_info(operands, move |grid, [a, b]| {
        let (rows, info) = factor(grid, a, ipiv)?;
        if info == 0 {
            // ScaLAPACK solves however much the factors have grown.
            let pivots = dlaf::adopt_lu(grid, &rows, a);
            dlaf::lu_solve(grid, Op::None, &pivots, a, b).wait()?;
        }
        Ok(info)
    })
}

pub fn getri<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let n = reader.size(reader.arguments.n);
    let a = reader.array(reader.arguments.a, (n, n));
    let ipiv = Tied::pivots(reader, &a);
    let job = Job::new([a.operand(Use::Updated, Tiles::Square).divisor(true)], move |grid, [a]| {
        let pivots = ipiv.adopt(grid, a)?;
        dlaf::inverse_from_lu(grid, &pivots, a).wait()
    });
    ipiv.checked_for(job.with_workspace(1))
}

pub fn geqrf<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let size = (reader.size(reader.arguments.m), reader.size(reader.arguments.n));
    let a = reader.array(reader.arguments.a, size);
    let tau = Tied::new(reader, reader.arguments.tau, &a, a.dealings[1]);
    Job::new([a.operand(Use::Updated, Tiles::Square)], move |grid, [a]| {
        dlaf::qr(grid, a).taus().map(|taus| tau.write(|j| taus[j]))
    })
}

pub fn gels<T: Scalar>(reader: &mut Reader) -> Job<T> {
    let &Arguments { trans, m, n, nrhs, a, b, .. } = reader.arguments;
    let is_adjoint = reader.op(trans, b"TC") != Op::None;
    let [m, n, count] = [m, n, nrhs].map(|size| reader.size(size));
    let a = reader.array(a, (m, n)).operand(Use::Updated, Tiles::Square);
    let b = reader.array(b, (m.max(n), count)).operand(Use::Updated, Tiles::Large);
    let job = Job::new([a, b], move |grid, [a, b]| {
        if count == 0 || dlaf::norm(grid, Norm::Max, a).wait()? == 0.0 {
            return dlaf::scale(grid, T::zero(), b).wait();
        } else if m >= n {
            return solve_by_qr(grid, is_adjoint, a, b);
        }
        // The LQ factors that ScaLAPACK leaves are the adjoint of this QR.
        let mut tall = Matrix::zeros(grid, (n, m))?;
        dlaf::conjugate_transpose(grid, a, &mut tall).wait()?;
        solve_by_qr(grid, !is_adjoint, &mut tall, b)?;
        dlaf::conjugate_transpose(grid, &tall, a).wait()
    });
    job.with_workspace((m < n).into())
}

/// The solution of least residual for a tall A, or that of least norm for its adjoint.
fn solve_by_qr<T: Scalar>(
    grid: &mut Grid,
    is_adjoint: bool,
    a: &mut Matrix<T>,
    b: &mut Matrix<T>,
) -> Result<()> {
    let (n, q) = (a.size().1, dlaf::qr(grid, a));
    q.wait()?;
    let divide = |grid: &mut Grid, op, b: &mut Matrix<T>| {
        let how = Triangular::new(Uplo::Upper).op(op);
        dlaf::triangular_solve(grid, how, T::one(), &*a.part(..n, ..)?, &mut *b.part_mut(..n, ..)?)
            .wait()
    };
    if is_adjoint {
        divide(grid, Op::ConjugateTranspose, b)?;
        dlaf::scale(grid, T::zero(), &mut *b.part_mut(n.., ..)?).wait()?;
        dlaf::apply_q(grid, Side::Left, Op::None, &q, a, b).wait()
    } else {
        dlaf::apply_q(grid, Side::Left, Op::ConjugateTranspose, &q, a, b).wait()?;
        divide(grid, Op::None, b)
    }
}
