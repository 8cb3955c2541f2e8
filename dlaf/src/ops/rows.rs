//! One number for each row of a Hermitian matrix.

use std::sync::Arc;

use dlaf_kernels::Diagonals;
use ndarray::ArrayView2;

use crate::Scalar;
use crate::call::{Call, Tally, Value};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;

type Term = dyn Fn(usize, usize, f64) -> f64 + Send + Sync;

impl View {
    /// For each row i, the largest `term(i, j, size)` of its entries, or 0. An entry's size is that
    /// of its larger part. Only those `within` the lower triangle count, and their mirror images.
    pub fn largest_by_row(
        &self,
        call: &Call,
        within: Diagonals,
        term: impl Fn(usize, usize, f64) -> f64 + Send + Sync + 'static,
    ) -> Value<Vec<f64>> {
        largest_by_row(&call.on_host(), self, within, Arc::new(term))
    }
}

fn largest_by_row(host: &Call, a: &View, within: Diagonals, term: Arc<Term>) -> Value<Vec<f64>> {
    let tally = Tally::new(vec![0.0; a.rows.len()]);
    for (corner, tile) in a.tiles_within(within) {
        let (top, left) = (corner.0 - a.rows.start, corner.1 - a.cols.start);
        let (term, share, within) = (Arc::clone(&term), tally.share(), within.seen_from(corner));
        host.compute(TaskKind::Survey.at(Bulk), host.here(tile).read(), move |tile, _| {
            let [by_row, by_col] =
                typed!(tile.scalar(), T => in_block(tile.block::<T>(), (top, left), within, &*term));
            share.add(|all| {
                for (row, found) in (top..).zip(by_row).chain((left..).zip(by_col)) {
                    all[row] = found.max(all[row]);
                }
            });
            Ok(())
        });
    }
    host.largest(a.rows.len(), tally)
}

/// For the rows of a block, and for those that mirror its columns.
fn in_block<T: Scalar>(
    block: ArrayView2<T>,
    (top, left): (usize, usize),
    within: Diagonals,
    term: &Term,
) -> [Vec<f64>; 2] {
    let [mut by_row, mut by_col] = [block.nrows(), block.ncols()].map(|n| vec![0.0; n]);
    for (j, column) in block.columns().into_iter().enumerate() {
        for i in within.rows_of(j, column.len()) {
            let (row, col, entry) = (top + i, left + j, column[i].to_complex());
            let size = entry.re.abs().max(if row == col { 0.0 } else { entry.im.abs() });
            by_row[i] = term(row, col, size).max(by_row[i]);
            by_col[j] = term(col, row, size).max(by_col[j]);
        }
    }
    [by_row, by_col]
}
