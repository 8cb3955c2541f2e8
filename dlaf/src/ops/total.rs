//! Sums of what the ranks have, which all of them get with the same bits.

use dlaf_comm::Line;

use crate::call::{Call, RankTree};
use crate::matrix::{Axis, Holder, Tile};
use crate::view::View;

/// Below this, the time of a message is not that of its bytes.
const PIECE_BYTES: usize = 64 << 10;

impl View {
    /// Adds up one tile from each rank of this view's grid.
    pub(super) fn sum_over_ranks(&self, call: &Call, tile: Tile) -> Self {
        let (dim, down, across) = (tile.dim(), self.rows.line, self.cols.line);
        // A GPU would add two copies and a wait to each level of the trees.
        let adder = if call.ranks() > 1 { &call.on_host() } else { call };
        let in_row = adder.reduce((across, 0), adder.here(tile));
        let total = in_row.and_then(|sum| adder.reduce((down, 0), sum));
        let first = |len, line| Axis::uncut(len, Holder::Cyclic { source: 0 }, line);
        Self::from_tiles(first(dim.0, down), first(dim.1, across), |_, _| total.clone())
            .spread_everywhere(call)
    }

    /// Adds up a tile row of which each rank of a process column has a term of its own. That is overwritten.
    pub(super) fn summed_down_columns(self, call: &Call) -> Self {
        let (line, entries) = (self.rows.line, self.rows.len() * self.cols.local_len());
        let least = call.by_grain(PIECE_BYTES, 0);
        if RankTree::is_long(line) && entries * call.scalar().bytes() >= least * line.len {
            sum_in_pieces(call, line, self.pieces_for(line));
            return self;
        }
        Self::from_tiles(self.rows, self.cols, |i, j| {
            let root = (line, j.tile / self.cols.line.len % line.len);
            Some(call.broadcast(root, call.reduce(root, self.tile(i, j)), (i.len(), j.len())))
        })
    }

    /// This rank's tiles, cut so that each position of a line gets equally many columns.
    fn pieces_for(&self, line: Line) -> Vec<(usize, Tile)> {
        let (each, mut pieces) = (self.cols.local_len().div_ceil(line.len), Vec::new());
        for (_, j, tile) in self.tiles() {
            let local = self.cols.local_range(j);
            for position in local.start / each..local.end.div_ceil(each) {
                let [start, end] = [position, position + 1]
                    .map(|k| (k * each).clamp(local.start, local.end) - local.start);
                pieces.push((position, tile.clone().cols(start..end)));
            }
        }
        pieces
    }
}

/// Each rank adds up its pieces, and the sums go round. At any time, the ranks all send to different ones.
fn sum_in_pieces(call: &Call, line: Line, mut pieces: Vec<(usize, Tile)>) {
    pieces.sort_by_key(|(root, _)| (line.position + line.len - root) % line.len);
    // Pieces may share a tile, so in each half a rank sends before it waits for anything.
    let (own, others) = pieces.split_at(pieces.partition_point(|(root, _)| *root == line.position));
    for (root, piece) in others.iter().chain(own) {
        call.reduce(RankTree::from((line, *root)).with_fan_out(line.len), piece.clone());
    }
    for (root, piece) in pieces {
        let total = call.pass_down(
            RankTree::from((line, root)).in_a_ring(),
            (Some(piece.clone()), None),
            piece.dim(),
        );
        if root != line.position {
            call.copy(&total, &piece);
        }
    }
}
