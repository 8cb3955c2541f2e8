//! One number for each row of a Hermitian matrix.

use std::sync::Arc;

use dlaf_gpu::Diagonals;

use super::View;
use crate::call::{Call, Findings};
use crate::task::Urgency::Bulk;
use crate::{Device, Scalar};

impl<T: Scalar> View<T> {
    /// For each row i, the largest `term(i, j, size)` of its entries, or 0. An entry's size is that
    /// of its larger part. Only those `within` the lower triangle count, and their mirror images.
    ///
    /// It is [settled](Call::settle), so there is nothing if the call has failed.
    pub async fn largest_by_row(
        &self,
        call: &Call,
        within: Diagonals,
        term: impl Fn(usize, usize, f64) -> f64 + Send + Sync + 'static,
    ) -> Option<Vec<f64>> {
        let (host, term) = (call.on(Device::HOST), Arc::new(term));
        let findings = Findings::new(vec![0.0; self.rows.len()].into());
        for (corner, tile) in self.tiles_within(within) {
            let (top, left) = (corner.0 - self.rows.start, corner.1 - self.cols.start);
            let (term, findings) = (Arc::clone(&term), Arc::clone(&findings));
            host.compute(Bulk, host.here(tile).read(), move |tile, _| {
                let (block, within) = (tile.block(), within.seen_from(corner));
                let [mut by_row, mut by_col] = [block.nrows(), block.ncols()].map(|n| vec![0.0; n]);
                for (j, column) in block.columns().into_iter().enumerate() {
                    for i in within.rows_of(j, column.len()) {
                        let (row, col, entry) = (top + i, left + j, column[i].to_complex());
                        let size =
                            entry.re.abs().max(if row == col { 0.0 } else { entry.im.abs() });
                        by_row[i] = term(row, col, size).max(by_row[i]);
                        by_col[j] = term(col, row, size).max(by_col[j]);
                    }
                }
                let mut all = findings.lock();
                for (row, found) in (top..).zip(by_row).chain((left..).zip(by_col)) {
                    all[row] = found.max(all[row]);
                }
                Ok(())
            });
        }
        call.settle(&findings, f64::max).await
    }
}
