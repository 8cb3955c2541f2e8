//! Moving entries between two layouts, in one message for each pair of ranks.
//!
//! Cutting at the tile boundaries of both layouts gives runs of rows and runs of columns. What one
//! rank has for another is where some of the former meet some of the latter, so it is a small dense
//! matrix, and neither side needs to be told what is in it.

use std::collections::BTreeMap;
use std::ops::Range;

use dlaf_kernels::Blend;

use crate::backend::{Mosaic, Spot};
use crate::call::Call;
use crate::matrix::{Axis, Span, Tile};
use crate::view::View;

/// A run of indices in the source, and the same in the target.
type Runs = [(Span, Span)];

/// The runs that this rank has in one layout, by their owner's position in the other. Both ranks
/// list them alike, in the order of the target's tiles.
pub(super) type ByPeer = BTreeMap<usize, Vec<(Span, Span)>>;

fn by_peer(from: Axis, to: Axis, sending: bool) -> ByPeer {
    let mut peers = ByPeer::new();
    let (mine, theirs) = if sending { (from, to) } else { (to, from) };
    for span in mine.local() {
        let range = span.counted_from(mine.start);
        for (own, other) in mine.part(range.clone()).overlay(theirs.part(range)) {
            let runs = peers.entry(theirs.owner(other.tile)).or_default();
            runs.push(if sending { (own, other) } else { (other, own) });
        }
    }
    peers
}

fn len(runs: &Runs) -> usize {
    runs.iter().map(|run| run.0.len()).sum()
}

/// The runs one after another, from `first` on.
fn packed(runs: &Runs, first: usize) -> Vec<Spot> {
    let next = |offset: &mut usize, run: &(Span, Span)| {
        Some(Spot { tile: 0, offset: std::mem::replace(offset, *offset + run.0.len()) })
    };
    runs.iter().scan(first, next).collect()
}

impl View {
    /// The rank that has the tiles of some positions in this view's grid.
    pub(super) fn rank_at(&self, (row, col): (usize, usize)) -> usize {
        self.rows.line.rank_crossing(row, &self.cols.line, col)
    }

    fn mosaic(&self, rows: impl Iterator<Item = Span>, cols: impl Iterator<Item = Span>) -> Mosaic {
        if let Some((all, all_rows, all_cols)) = self.one_block() {
            let spot =
                |axis: Axis| move |span| Spot { tile: 0, offset: axis.local_range(span).start };
            let (rows, cols) = (rows.map(spot(all_rows)), cols.map(spot(all_cols)));
            return Mosaic { tiles: vec![all.clone()], rows: rows.collect(), cols: cols.collect() };
        }
        fn spots(axis: Axis, runs: impl Iterator<Item = Span>) -> (Vec<Span>, Vec<Spot>) {
            let runs: Vec<_> = runs.collect();
            let mut tiles: Vec<_> = runs.iter().map(|run| run.tile).collect();
            tiles.sort_unstable();
            tiles.dedup();
            let spot = |run: &Span| Spot {
                tile: tiles.partition_point(|&tile| tile < run.tile),
                offset: run.start - axis.span(run.tile).start,
            };
            (tiles.iter().map(|&tile| axis.span(tile)).collect(), runs.iter().map(spot).collect())
        }
        let ((tile_rows, rows), (tile_cols, cols)) =
            (spots(self.rows, rows), spots(self.cols, cols));
        let tiles = tile_cols.iter().flat_map(|&j| tile_rows.iter().map(move |&i| self.tile(i, j)));
        Mosaic { tiles: tiles.collect(), rows, cols }
    }

    fn as_source(&self, rows: &Runs, cols: &Runs) -> Mosaic {
        self.mosaic(rows.iter().map(|run| run.0), cols.iter().map(|run| run.0))
    }

    /// The message that holds some runs.
    fn pack(&self, call: &Call, rows: &Runs, cols: &Runs) -> Tile {
        if let ([(i, _)], [(j, _)]) = (rows, cols) {
            return self.tile(*i, *j);
        }
        let source = self.as_source(rows, cols);
        let message = call.on(source.tiles[0].device()).temporary((len(rows), len(cols)));
        let target =
            Mosaic { tiles: vec![message.clone()], rows: packed(rows, 0), cols: packed(cols, 0) };
        call.blend_mosaics(Blend::COPY, (source, target), (&indices(rows), &indices(cols)));
        message
    }

    /// Blends some runs into this view, with a task for each tile column. `source` is asked for the
    /// runs of each, and told how many columns came before them.
    fn unpack(
        &self,
        call: &Call,
        how: Blend,
        (rows, cols): (&Runs, &Runs),
        source: impl Fn(&Runs, usize) -> Mosaic,
    ) {
        let (is_one, mut done) = (self.one_block().is_some(), 0);
        for cols in cols.chunk_by(|a, b| is_one || a.1.tile == b.1.tile) {
            let target = self.mosaic(rows.iter().map(|run| run.1), cols.iter().map(|run| run.1));
            call.blend_mosaics(how, (source(cols, done), target), (&indices(rows), &indices(cols)));
            done += len(cols);
        }
    }
}

fn indices(runs: &Runs) -> Vec<Range<usize>> {
    runs.iter().map(|run| run.1.range()).collect()
}

/// Blends one view into another. On each rank, both are on one device.
pub(super) fn exchange(call: &Call, how: Blend, from: &View, to: &View) {
    exchange_runs(call, how, (from, to), |sending| {
        [by_peer(from.rows, to.rows, sending), by_peer(from.cols, to.cols, sending)]
    });
}

/// The same for any runs. `runs` gives the rows and columns that this rank sends, or receives.
pub(super) fn exchange_runs(
    call: &Call,
    how: Blend,
    (from, to): (&View, &View),
    runs: impl Fn(bool) -> [ByPeer; 2],
) {
    let me = to.rank_at((to.rows.line.position, to.cols.line.position));
    let pairs = |sending: bool, visit: &mut dyn FnMut(usize, &Runs, &Runs)| {
        let [rows, cols] = runs(sending);
        for (row, col) in cols.iter().flat_map(|col| rows.iter().map(move |row| (row, col))) {
            visit(if sending { to } else { from }.rank_at((*row.0, *col.0)), row.1, col.1);
        }
    };
    pairs(true, &mut |peer, rows, cols| {
        if peer != me {
            call.send(&from.pack(call, rows, cols), [peer]);
        }
    });
    // What is here already comes first, so that it does not queue behind a message.
    pairs(false, &mut |peer, rows, cols| {
        if peer == me {
            to.unpack(call, how, (rows, cols), |cols, _| from.as_source(rows, cols));
        }
    });
    pairs(false, &mut |peer, rows, cols| {
        if let Some(call) = to.device().filter(|_| peer != me).map(|device| call.on(device)) {
            let message = call.here(call.receive((len(rows), len(cols)), peer));
            to.unpack(&call, how, (rows, cols), |cols, first| Mosaic {
                tiles: vec![message.clone()],
                rows: packed(rows, 0),
                cols: packed(cols, first),
            });
        }
    });
}
