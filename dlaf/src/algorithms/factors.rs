//! A square matrix in factors, as something to solve with.

use std::sync::Arc;

use num_complex::Complex;

use super::options::Op;
use super::triangular::substitute;
use super::unitary::Unitary;
use crate::call::Call;
use crate::ops::{Diagonals, Direction, Swaps, Triangle, View};

/// The search for the longest column of an inverse almost always ends after two.
const MOST_ROUNDS: usize = 5;

pub(super) enum Factors {
    /// It is its own.
    Triangle(Triangle),
    /// L, for `L·Lᴴ`.
    Cholesky(Triangle),
    /// With the rows that have been swapped.
    Lu(View, Arc<[usize]>),
    Qr(Unitary),
}

impl Factors {
    /// `B := op(A)⁻¹·B`. Nothing is checked, so the result need not be finite.
    pub async fn solve(&self, call: &Call, op: Op, b: &View) {
        let divide = |by: Triangle| async move {
            let by = by.t_if(op != Op::None).conjugate_if(op == Op::ConjugateTranspose);
            substitute(call, &by, b, |_, _| ()).await;
        };
        match (self, op) {
            (Self::Triangle(a), _) => divide(a.clone()).await,
            (Self::Cholesky(l), Op::None) => {
                divide(l.clone()).await;
                divide(l.adjoint()).await;
            }
            (Self::Cholesky(l), _) => {
                divide(l.adjoint()).await;
                divide(l.clone()).await;
            }
            (Self::Lu(a, rows), Op::None) => {
                swap_rows(call, (rows, Direction::Forwards), b).await;
                divide(a.as_lower().with_unit_diagonal()).await;
                divide(a.as_upper()).await;
            }
            (Self::Lu(a, rows), _) => {
                divide(a.as_upper()).await;
                divide(a.as_lower().with_unit_diagonal()).await;
                swap_rows(call, (rows, Direction::Backwards), b).await;
            }
            (Self::Qr(q), Op::None) => {
                q.apply_adjoint(call, b).await;
                divide(q.vectors.view.as_upper()).await;
            }
            (Self::Qr(q), _) => {
                divide(q.vectors.view.as_upper()).await;
                q.clone().conjugate_if(op == Op::Transpose).apply(call, b).await;
            }
        }
    }

    /// An estimate of `‖A‖₁·‖A⁻¹‖₁` from the former, by the method of Hager and Higham. It is never too large.
    pub async fn condition(&self, call: &Call, norm: f64) -> Option<f64> {
        call.begin_stage("condition");
        let n = self.matrix().rows.len();
        if n == 0 {
            return Some(1.0);
        }
        // With vectors of this size, only a condition number that is out of range overflows.
        let size = norm.min(f64::MAX).sqrt();
        let vector =
            |entry: &dyn Fn(usize) -> f64| (0..n).map(|i| (size * entry(i)).into()).collect();
        let length =
            |y: &[Complex<f64>]| y.iter().map(|y| y.norm()).sum::<f64>().min(f64::INFINITY);

        // This one catches the matrices on which the search is known to go astray.
        let zigzag =
            vector(&|i| [1.0, -1.0][i % 2] * (1.0 + i as f64 / n as f64) / (1.5 * n as f64));
        let least = length(&self.solved(call, Op::None, zigzag).await?);
        let (mut x, mut longest, mut column) = (vector(&|_| 1.0 / n as f64), 0.0, None);
        for _ in 0..MOST_ROUNDS {
            let y = self.solved(call, Op::None, x).await?;
            if length(&y) <= longest {
                break;
            }
            longest = length(&y);
            let signs =
                y.iter().map(|y| if y.norm() > 0.0 { y / y.norm() * size } else { size.into() });
            let slopes = self.solved(call, Op::ConjugateTranspose, signs.collect()).await?;
            let steepest = (0..n).max_by(|&i, &j| slopes[i].norm().total_cmp(&slopes[j].norm()));
            if std::mem::replace(&mut column, steepest) == steepest {
                break;
            }
            x = vector(&|i| f64::from(u8::from(Some(i) == column)));
        }
        Some((least.max(longest) * size).min(f64::INFINITY))
    }

    async fn solved(
        &self,
        call: &Call,
        op: Op,
        x: Arc<[Complex<f64>]>,
    ) -> Option<Vec<Complex<f64>>> {
        let a = self.matrix().t_if(self.matrix().transposed);
        let column = View::temporary(call, a.rows, a.cols.part(0..1));
        column.set_entries(call, &x);
        self.solve(call, op, &column).await;
        column.entries(call, Diagonals::ALL).await
    }

    fn matrix(&self) -> &View {
        match self {
            Self::Triangle(a) | Self::Cholesky(a) => &a.view,
            Self::Lu(a, _) => a,
            Self::Qr(q) => &q.vectors.view,
        }
    }
}

/// Swaps each row of B with the one that is listed for it.
pub(super) async fn swap_rows(
    call: &Call,
    (rows, direction): (&Arc<[usize]>, Direction),
    b: &View,
) {
    let mut blocks: Vec<_> = b.diagonal_blocks().collect();
    if direction == Direction::Backwards {
        blocks.reverse();
    }
    for k in blocks {
        call.next_step().await;
        Swaps::known(call, rows, k.clone()).apply(
            call,
            direction,
            &b.in_rows(k.start..b.rows.len()),
        );
    }
}
