//! A number for each row of a view, which every rank gives or gets.

use std::sync::Arc;

use dlaf_kernels::Diagonals;
use num_complex::Complex;

use crate::Scalar;
use crate::call::{Call, Tally, Value};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;
use crate::view::View;

impl View {
    /// The entries `within`, of which no row has more than one: the diagonal, or all of a column.
    pub fn entries(&self, call: &Call, within: Diagonals) -> Value<Vec<Complex<f64>>> {
        let (len, origin, host) = (self.rows.len(), self.rows.start, call.on_host());
        let all = Tally::new(vec![Complex::ZERO; len]);
        for (corner, tile) in self.tiles_within(within) {
            let (share, within) = (all.share(), within.seen_from(corner));
            host.compute(TaskKind::Copy.at(Critical), host.here(tile).read(), move |tile, _| {
                share.add(|all| typed!(tile.scalar(), T => {
                    for (j, column) in tile.block::<T>().columns().into_iter().enumerate() {
                        within.rows_of(j, column.len()).for_each(|i| all[corner.0 - origin + i] = column[i].to_complex());
                    }
                }));
                Ok(())
            });
        }
        call.join_ranks(len, all.result(), |a, b| a + b)
    }

    /// Gives a single column its entries.
    pub fn set_entries(&self, call: &Call, entries: &Arc<[Complex<f64>]>) {
        for (i, _, tile) in self.tiles() {
            let (entries, rows) = (Arc::clone(entries), i.counted_from(self.rows.start));
            call.write_on_host(TaskKind::Copy.at(Critical), &tile, (), move |(), tile| {
                typed!(tile.scalar(), T => {
                    tile.block_mut().iter_mut().zip(&entries[rows]).for_each(|(to, &x)| *to = T::from_complex(x));
                })
            });
        }
    }

    /// Equal rows have equal ones, and others hardly ever. The view is not transposed.
    pub fn row_digests(&self, call: &Call) -> Value<Vec<u64>> {
        let (len, origin) = (self.rows.len(), self.rows.start);
        let all = Tally::new(vec![0_u64; len]);
        for ((top, left), tile) in self.runs_within(Diagonals::ALL) {
            let share = all.share();
            let keep = move |terms: Vec<u64>| {
                share.add(|all| {
                    all[top - origin..]
                        .iter_mut()
                        .zip(terms)
                        .for_each(|(sum, term)| *sum = sum.wrapping_add(term))
                });
                Ok(())
            };
            call.backend().row_digests(call, &tile, left, Box::new(keep));
        }
        call.join_ranks(len, all.result(), u64::wrapping_add)
    }
}
