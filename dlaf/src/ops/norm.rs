//! Totals of magnitudes, in a fixed order.

use std::collections::BTreeMap;

use dlaf_kernels::Total;
use futures::FutureExt;

use crate::backend::Entries;
use crate::call::{Call, Tally, Value};
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;

impl View {
    /// The largest part of an entry. It is infinite if any is not finite.
    pub fn largest(
        &self,
        call: &Call,
        entries: Entries,
    ) -> impl Future<Output = Option<f64>> + use<> {
        let tally = Tally::new(vec![0.0]);
        for (corner, tile) in self.tiles_within(entries.within) {
            let share = tally.share();
            call.survey(
                TaskKind::Survey.at(Bulk),
                (&tile, entries.seen_from(corner)),
                move |found| {
                    let found = found.not_finite.map_or(found.largest, |_| f64::INFINITY);
                    share.add(|largest| largest[0] = found.max(largest[0]));
                    Ok(())
                },
            );
        }
        call.largest(1, tally).map(|largest| Some(largest?[0]))
    }

    /// For each column of the operand, the total of `|scale·x|` over some entries.
    pub fn column_totals(
        &self,
        call: &Call,
        entries: Entries,
        scale: f64,
        total: Total,
    ) -> Value<Vec<f64>> {
        let (by_tile, len) = (Tally::new(BTreeMap::new()), self.cols.end);
        for (corner, tile) in self.tiles_within(entries.within) {
            let share = by_tile.share();
            call.column_totals((&tile, entries.seen_from(corner)), (scale, total), move |totals| {
                share.add(|by_tile| _ = by_tile.insert(corner, totals));
            });
        }
        let mine = async move {
            let mut totals = vec![0.0; len];
            for ((_, first), terms) in by_tile.result().await? {
                totals[first..]
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum = total.join(*sum, term));
            }
            Some(totals)
        };
        call.join_ranks(len, mine, move |a, b| total.join(a, b))
    }
}
