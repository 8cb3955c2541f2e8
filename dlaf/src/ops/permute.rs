//! Putting the rows and columns of a view in another order.
//!
//! The entries move one by one, which only the host does well. So they come from a copy there.

use dlaf_kernels::{Blend, Diagonals};

use super::exchange::{ByPeer, exchange_runs};
use super::redistribute::{blend, chunks, redistribute};
use crate::call::Call;
use crate::matrix::{Axis, Span};
use crate::view::View;

/// An order of some rows: for each place, the row that goes there.
pub(crate) struct Permutation(pub Vec<usize>);

impl Permutation {
    pub fn identity(len: usize) -> Self {
        Self((0..len).collect())
    }

    pub fn inverse(&self) -> Self {
        let mut places = vec![0; self.0.len()];
        self.0.iter().enumerate().for_each(|(place, &row)| places[row] = place);
        Self(places)
    }
}

impl View {
    /// `Z := P·Z`
    pub async fn permute_rows(&self, call: &Call, p: &Permutation) {
        let (before, cols) = (self.room_on_host(call), Permutation::identity(self.cols.len()));
        redistribute(call, Blend::COPY, self, &before).await;
        permute(call, &before, [p, &cols], (self, Diagonals::ALL)).await;
    }

    /// `A := P·A·Pᵀ`, for the Hermitian matrix that has this lower triangle.
    pub async fn permute_hermitian(&self, call: &Call, p: &Permutation) {
        let before = self.room_on_host(call);
        let mirror = Blend::copy_of(Diagonals::ABOVE).conjugated();
        redistribute(call, Blend::copy_of(Diagonals::LOWER), self, &before).await;
        redistribute(call, mirror, &self.t(), &before).await;
        permute(call, &before, [p, p], (self, Diagonals::LOWER)).await;
    }

    /// `P·L·Pᵀ` in full, for the Cholesky factor in this lower triangle, laid out like `model`.
    pub async fn permuted_factor(&self, call: &Call, p: &Permutation, model: &Self) -> Self {
        let (before, after) = (model.room_on_host(call), model.temporary_like(call));
        before.fill(call, 0.0, Diagonals::ABOVE);
        redistribute(call, Blend::copy_of(Diagonals::LOWER), self, &before).await;
        before.clear_imaginary_diagonal(call);
        permute(call, &before, [p, p], (&after, Diagonals::ALL)).await;
        after
    }

    fn room_on_host(&self, call: &Call) -> Self {
        Self::temporary(&call.on_host(), self.rows, self.cols)
    }
}

/// `to[i, j] := from[rows[i], cols[j]]` for the entries `within`, a chunk per step.
async fn permute(
    call: &Call,
    from: &View,
    [rows, cols]: [&Permutation; 2],
    (to, within): (&View, Diagonals),
) {
    for (i, j) in chunks(call, [(to.rows, to.cols); 2], within) {
        call.next_step().await;
        let (rows, cols, to) = (&rows.0[i.clone()], &cols.0[j.clone()], to.part(i, j));
        let chunk = to.room_on_host(call);
        exchange_runs(call, Blend::COPY, (from, &chunk), |sending| {
            [by_peer(from.rows, rows, to.rows, sending), by_peer(from.cols, cols, to.cols, sending)]
        });
        blend(call, Blend::copy_of(within), &chunk, &to);
    }
}

/// The runs that this rank sends or receives if `to` gets these `sources` of `from`.
fn by_peer(from: Axis, sources: &[usize], to: Axis, sending: bool) -> ByPeer {
    let single = |axis: Axis, index: usize| {
        let start = axis.start + index;
        Span { tile: axis.tile_of(start), start, end: start + 1 }
    };
    let continues = |run: Span, next: Span| (run.tile, run.end) == (next.tile, next.start);
    let mut peers = ByPeer::new();
    for (place, &source) in sources.iter().enumerate() {
        let next = (single(from, source), single(to, place));
        let ends = [(from, next.0.tile), (to, next.1.tile)];
        let ((mine, own), (theirs, other)) =
            (ends[usize::from(!sending)], ends[usize::from(sending)]);
        if mine.slot(own).is_none() {
            continue;
        }
        let runs = peers.entry(theirs.owner(other)).or_default();
        match runs.last_mut() {
            Some(run) if continues(run.0, next.0) && continues(run.1, next.1) => {
                (run.0.end, run.1.end) = (next.0.end, next.1.end);
            }
            _ => runs.push(next),
        }
    }
    // Those between one pair of tiles are copied together.
    peers.values_mut().for_each(|runs| runs.sort_by_key(|run| (run.1.tile, run.0.tile)));
    peers
}
