//! Swapping rows by pivots that need not be known yet.
//!
//! The pivots are a tile, which only tasks read. So the messages cannot depend on them: the first rows go
//! down each process column, each rank trades its own rows for some of them, and what it has traded in is
//! summed back up, with zeros for the rows of the others.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use dlaf_kernels::Move;

use crate::ScalarType;
use crate::call::{Call, Tally};
use crate::matrix::{Axis, Span, Tile};
use crate::task::TaskKind;
use crate::task::Urgency::Critical;
use crate::view::View;

/// For each of some rows in turn, the row of the operand that it is swapped with.
pub(crate) struct Swaps(pub(super) Tile);

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Forwards,
    /// This undoes them.
    Backwards,
}

impl Call {
    /// The same call, for indices of rows. They are kept on the host, in `f64`.
    pub(super) fn for_indices(&self) -> Self {
        self.on_host().in_scalar(ScalarType::F64)
    }
}

impl Swaps {
    /// Room for so many.
    pub fn new(call: &Call, len: usize) -> Self {
        Self(call.for_indices().temporary((len, 1)))
    }

    pub fn known(call: &Call, pivots: &Arc<[usize]>, rows: Range<usize>) -> Self {
        let (swaps, pivots) = (Self::new(call, rows.len()), Arc::clone(pivots));
        call.compute(TaskKind::Copy.at(Critical), swaps.0.write(), move |swaps, _| {
            swaps.slice_mut().iter_mut().zip(&pivots[rows]).for_each(|(to, &row)| *to = row as f64);
            Ok(())
        });
        swaps
    }

    pub fn part(&self, range: Range<usize>) -> Self {
        Self(self.0.clone().rows(range))
    }

    /// From the process column of the panel that they come from, to all ranks.
    pub fn spread_along_rows(self, call: &Call, panel: &View) -> Self {
        let (root, dim) = ((panel.cols.line, panel.cols.first_owner()), self.0.dim());
        Self(call.for_indices().broadcast(root, Some(self.0), dim))
    }

    /// Notes them in a list of all pivots, from `first` on.
    pub fn keep(&self, call: &Call, first: usize, all: &Tally<Vec<usize>>) {
        let share = all.share();
        call.compute(TaskKind::Copy.at(Critical), self.0.read(), move |swaps, _| {
            let rows = swaps.slice::<f64>().iter().map(|&row| row as usize);
            share.add(|all| all[first..].iter_mut().zip(rows).for_each(|(to, row)| *to = row));
            Ok(())
        });
    }

    /// Makes them in a view that starts with their rows, which lie in one tile row.
    pub fn apply(&self, call: &Call, direction: Direction, a: &View) {
        if a.cols.local().len() == 0 {
            return;
        }
        let table = self.table(call, direction, a.rows);
        for j in a.cols.local() {
            let pieces = a.in_cols(j.counted_from(a.cols.start)).pieces();
            let own: Vec<_> = pieces.into_iter().map(|(_, piece)| piece).collect();
            trade(call, &table, (a.rows, j.len()), &own);
        }
    }

    /// This rank's moves, on the call's device.
    pub(super) fn table(&self, call: &Call, direction: Direction, rows: Axis) -> Tile {
        let table = call.for_indices().temporary((2, self.0.dim().0));
        call.compute(
            TaskKind::Copy.at(Critical),
            (self.0.read(), table.write()),
            move |(swaps, table), _| {
                let words = moves(swaps.slice(), direction, rows).flat_map(Move::words);
                table.slice_mut().iter_mut().zip(words).for_each(|(to, word)| *to = word);
                Ok(())
            },
        );
        call.in_scalar(ScalarType::F64).here(table)
    }
}

/// Swaps the rows of a tile column of some width, of which this rank has `own`.
pub(super) fn trade(call: &Call, table: &Tile, (rows, width): (Axis, usize), own: &[Tile]) {
    let (root, count) = ((rows.line, rows.first_owner()), table.dim().1);
    let is_root = rows.line.position == root.1;
    let top = call.broadcast(root, is_root.then(|| own[0].clone().rows(0..count)), (count, width));
    call.backend().swap_rows(call, table, (!is_root).then_some(&top), own);
    call.reduce(root, top);
}

/// What the swaps come to. A row further down always ends with one of the first rows.
fn moves(pivots: &[f64], direction: Direction, rows: Axis) -> impl Iterator<Item = Move> {
    let (first, count) = (rows.start, pivots.len());
    // Where the entries of each row have come from.
    let (mut tops, mut below) = (Vec::from_iter(first..first + count), BTreeMap::new());
    for step in 0..count {
        let i = if direction == Direction::Forwards { step } else { count - 1 - step };
        match pivots[i] as usize {
            other if other < first + count => tops.swap(i, other - first),
            other => tops[i] = below.insert(other, tops[i]).unwrap_or(other),
        }
    }
    tops.into_iter().map(move |start| {
        let tile = rows.tile_of(start);
        match rows.slot(tile) {
            None => Move::Elsewhere,
            Some(_) if start < first + count => Move::Within { top: start - first },
            Some(_) => Move::Exchange {
                row: rows.local_range(Span { tile, start, end: start + 1 }).start,
                top: below[&start] - first,
            },
        }
    })
}
