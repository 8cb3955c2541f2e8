//! LU of a narrow panel, where it lies.
//!
//! On one process row this is partial pivoting. Several hold a *tournament*: each rank chooses among its own
//! rows by partial pivoting, and the winners go up a tree, where they meet again. The last winners are
//! the pivots' rows. That takes one reduction for the panel, where partial pivoting would take one for each column.
//!
//! It is done on the host, since each column is a search that a GPU would wait for.

use std::collections::BTreeMap;

use dlaf_kernels::block_in;
use ndarray::s;

use super::swap::{Direction, Swaps, trade};
use crate::call::{Call, RankTree};
use crate::matrix::{Axis, Tile};
use crate::scalar::typed;
use crate::task::Urgency::Critical;
use crate::task::{TaskKind, Work};
use crate::view::View;

/// A round costs a few squares of the panel's width for each child.
const FAN_OUT: usize = 4;

/// `P·A = L·U` for a panel in one tile column, whose top square is in one tile. Its process column gets the swaps.
pub(crate) fn getrf(call: &Call, a: &View, swaps: &Swaps) {
    if a.cols.local_len() == 0 {
        return;
    }
    let (host, width) = (&call.on_host(), a.cols.len());
    let own =
        Some(a.rows.local_len()).filter(|&len| len > 0).map(|len| host.temporary((len, width)));
    own.iter().for_each(|own| a.copy_to(call, own));
    match &own {
        Some(all) if a.rows.line.len == 1 => by_partial_pivoting(host, all, a.rows.start, swaps),
        _ => by_tournament(host, own.as_ref(), (a.rows, width), swaps),
    }
    own.iter().for_each(|own| a.copy_from(call, own));
}

fn work(call: &Call, (height, width): (usize, usize)) -> Work {
    TaskKind::Getrf.at(Critical).product(call.scalar(), 0.5, [height, width, width])
}

fn by_partial_pivoting(call: &Call, a: &Tile, first: usize, swaps: &Swaps) {
    let height = a.dim().0;
    call.compute(work(call, a.dim()), (a.write(), swaps.0.write()), move |(a, swaps), kernels| {
        let pivots = typed!(a.scalar(), T => kernels.getrf::<T>(a.slice_mut(), height))?;
        swaps.block_mut().iter_mut().zip(pivots).for_each(|(to, row)| *to = (first + row) as f64);
        Ok(())
    });
}

fn by_tournament(call: &Call, own: Option<&Tile>, (rows, width): (Axis, usize), swaps: &Swaps) {
    let (root, indices) = ((rows.line, rows.first_owner()), call.for_indices());
    let (factored, found) = tournament(call, own, (rows, width))
        .map(|(winners, factored)| (factored, swaps_for(call, &winners, rows.start)))
        .unzip();
    indices.copy(&indices.broadcast(root, found, (width, 1)), &swaps.0);
    let factored = call.broadcast(root, factored, (width, width));
    let table = swaps.table(call, Direction::Forwards, rows);
    trade(call, &table, (rows, width), Vec::from_iter(own.cloned()).as_slice());

    let Some(own) = own else { return };
    let top = if rows.line.position == root.1 { width } else { 0 };
    (top > 0).then(|| call.copy(&factored, &own.clone().rows(0..top)));
    if top < own.dim().0 {
        let below = own.clone().rows(top..own.dim().0);
        let work =
            TaskKind::Trsm.at(Critical).product(call.scalar(), 0.5, [below.dim().0, width, width]);
        call.compute(work, (factored.read(), below.write()), |(u, below), kernels| {
            typed!(u.scalar(), T => Ok(kernels.multipliers::<T>(u.block(), below.block_mut())?)) // L21 = A21·U11⁻¹
        });
    }
}

/// Some rows of the panel as they were given, and their indices.
struct Entrants {
    rows: Tile,
    indices: Tile,
}

/// Gives the root the indices of the winners, and their LU.
fn tournament(
    call: &Call,
    own: Option<&Tile>,
    (rows, width): (Axis, usize),
) -> Option<(Tile, Tile)> {
    let tree =
        RankTree::from((rows.line, rows.first_owner())).with_fan_out(call.by_grain(FAN_OUT, 2));
    let first_round = own.map(|own| {
        let indices = call.for_indices().temporary((own.dim().0, 1));
        call.compute(TaskKind::Copy.at(Critical), indices.write(), move |indices, _| {
            let local = rows.local().flat_map(|span| span.range());
            indices.slice_mut().iter_mut().zip(local).for_each(|(to, row)| *to = row as f64);
            Ok(())
        });
        round(call, &[Entrants { rows: own.clone(), indices }])
    });
    let (winners, mut factored) = first_round.unzip();
    let mut entrants = Vec::from_iter(winners);
    for (child, positions) in tree.subtrees() {
        let len = positions.map(|position| rows.len_at(position)).sum::<usize>().min(width);
        entrants.extend((len > 0).then(|| Entrants {
            rows: call.receive((len, width), child),
            indices: call.for_indices().receive((len, 1), child),
        }));
    }
    if entrants.len() > 1 {
        let (winners, lu) = round(call, &entrants);
        (entrants, factored) = (vec![winners], Some(lu));
    }
    let Entrants { rows, indices } = entrants.pop()?;
    call.send(&rows, tree.parent());
    call.for_indices().send(&indices, tree.parent());
    Some(indices).zip(factored).filter(|_| tree.parent().is_none())
}

/// The rows that partial pivoting chooses, in its order, and their LU.
fn round(call: &Call, entrants: &[Entrants]) -> (Entrants, Tile) {
    let (height, width) =
        (entrants.iter().map(|some| some.rows.dim().0).sum(), entrants[0].rows.dim().1);
    let count = width.min(height);
    let ([rows, factored], indices) = (
        [(); 2].map(|()| call.temporary((count, width))),
        call.for_indices().temporary((count, 1)),
    );
    let given = Vec::from_iter(entrants.iter().map(|some| (some.rows.read(), some.indices.read())));
    let accesses = (given, (rows.write(), indices.write(), factored.write()));
    call.compute(work(call, (height, width)), accesses, move |(given, (rows, indices, factored)), kernels| {
        let lengths = given.iter().map(|(_, indices)| indices.slice::<f64>().len());
        let mut places: Vec<_> = lengths.enumerate().flat_map(|(k, len)| (0..len).map(move |i| (k, i))).collect();
        typed!(rows.scalar(), T => {
            let mut scratch = kernels.scratch::<T>(height * width)?;
            let (mut all, mut first) = (block_in::<T>(&mut scratch, (height, width)), 0);
            for some in given.iter().map(|(rows, _)| rows.block::<T>()) {
                dlaf_kernels::copy(some, all.slice_mut(s![first..first + some.nrows(), ..]));
                first += some.nrows();
            }
            let pivots = kernels.getrf(all.as_slice_memory_order_mut().expect("it is compact"), height)?;
            factored.block_mut().assign(&all.slice(s![..count, ..]));
            for (j, pivot) in pivots.into_iter().enumerate() {
                places.swap(j, pivot);
                let ((some, their_indices), i) = (&given[places[j].0], places[j].1);
                rows.block_mut().row_mut(j).assign(&some.block::<T>().row(i));
                indices.slice_mut::<f64>()[j] = their_indices.slice()[i];
            }
        });
        Ok(())
    });
    (Entrants { rows, indices }, factored)
}

/// The swaps that bring the winners to the rows from `first` on.
fn swaps_for(call: &Call, winners: &Tile, first: usize) -> Tile {
    let swaps = call.for_indices().temporary(winners.dim());
    call.compute(
        TaskKind::Copy.at(Critical),
        (winners.read(), swaps.write()),
        move |(winners, swaps), _| {
            // Where the rows that have been in the way have gone.
            let mut gone = BTreeMap::new();
            for ((top, &winner), swap) in
                (first..).zip(winners.slice::<f64>()).zip(swaps.slice_mut())
            {
                let mut row = winner as usize;
                while row < top {
                    row = gone[&row];
                }
                gone.insert(top, row);
                *swap = row as f64;
            }
            Ok(())
        },
    );
    swaps
}
