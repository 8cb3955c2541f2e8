//! Eigenvectors in the layout in which the reflectors of bulge chasing are applied to them.
//!
//! Each process column has some whole columns. The rows are cut into a few tall blocks, and
//! each has room below it for a *halo*: the first rows of the next block, into which its last
//! reflectors reach. A single rank has one block, and no halo. The last sweeps touch only the last rows, so
//! a block is copied in when it is first needed.

use std::ops::Range;

use dlaf_kernels::Sweeps;

use crate::call::Call;
use crate::matrix::{Axis, Span, Tile};
use crate::ops::{View, copy};

/// The blocks of rows of a single process row. Each takes its memory only when the sweeps reach it.
const BLOCKS: usize = 4;

/// Reflectors of more than this go out in pieces, each from another rank.
const PIECE_BYTES: usize = 1 << 20;

/// A few rows: a plain temporary in the same distribution, and each piece of it beside its strips.
type Chunk = (Range<usize>, View, Vec<(Tile, Tile)>);

pub(super) struct Strips {
    pub rows: Axis,
    cols: Axis,
    /// The columns of each tile, counted from this rank's first.
    pieces: Vec<Range<usize>>,
    /// The tiles of each of this rank's blocks of rows.
    tiles: Vec<Vec<Tile>>,
    /// The first of the blocks that have been loaded.
    loaded: usize,
}

impl Strips {
    /// For the entries of Z on so many process rows, with a halo of up to `halo` rows.
    pub fn new(call: &Call, z: &View, process_rows: usize, halo: usize) -> Self {
        let ((n, count), own) = (z.dim(), (z.rows.line, z.cols.line));
        let (down, across) = if own.0.len == process_rows { own } else { call.lines(process_rows) };
        let blocks = match process_rows {
            _ if call.ranks() == 1 => 1,
            1 => BLOCKS,
            _ => process_rows * call.tuning().strip_blocks,
        };
        let height = n.div_ceil(blocks).max(halo);
        let rows = Axis::cyclic(n, height, 0, down);
        // Columns that are shared out evenly enough stay where they are.
        let even = count.div_ceil(across.len);
        let is_even = |position| z.cols.len_at(position) <= even + even / 20;
        let stay = across.len > 1 && z.cols.line == across && (0..across.len).all(is_even);
        let cols = if stay { z.cols } else { Axis::cyclic(count, even, 0, across) };
        let mine = cols.local_len();
        let most =
            call.backend().columns_in_a_tile(call.scalar(), mine, (call.ranks(), process_rows));
        let pieces: Vec<_> =
            (0..mine).step_by(most).map(|first| first..mine.min(first + most)).collect();
        let block = |i: Span| {
            let height = i.len() + halo.min(n - i.end);
            pieces.iter().map(|piece| call.backend().strips(call, (height, piece.len()))).collect()
        };
        Self {
            rows,
            cols,
            tiles: rows.local().map(block).collect(),
            pieces,
            loaded: rows.spans().count(),
        }
    }

    fn tiles_of(&self, block: Span) -> &[Tile] {
        self.rows.slot(block.tile).map_or(&[], |slot| &self.tiles[slot])
    }

    /// Some rows of a block.
    fn chunk(&self, call: &Call, block: Span, rows: Range<usize>) -> Chunk {
        let tiles = self.tiles_of(block);
        let all = tiles.first().map(|_| call.temporary((rows.len(), self.cols.local_len())));
        let pair = |(piece, strips): (&Range<usize>, &Tile)| {
            let plain = all.clone().expect("it lies where the strips do").cols(piece.clone());
            (plain, rows_of(call, strips, rows.start - block.start..rows.end - block.start))
        };
        let pairs = self.pieces.iter().zip(tiles).map(pair).collect();
        (rows.clone(), View::over(self.rows.part(rows), self.cols, all), pairs)
    }

    /// Goes through some blocks, with a few rows for each process row in a step.
    async fn each_chunk(&self, call: &Call, blocks: Range<usize>, mut visit: impl FnMut(Chunk)) {
        let (ranks, columns) = (self.rows.line.len, self.cols.len().div_ceil(self.cols.line.len));
        let height = (call.tuning().strip_bytes / call.scalar().bytes() / columns).max(32);
        for first in blocks.clone().step_by(ranks) {
            for top in (0..self.rows.block).step_by(height) {
                call.next_step().await;
                for block in (first..blocks.end.min(first + ranks)).map(|tile| self.rows.span(tile))
                {
                    let rows = block.start + top..block.end.min(block.start + top + height);
                    (!rows.is_empty()).then(|| visit(self.chunk(call, block, rows)));
                }
            }
        }
    }

    /// Sees to it that a block and all below it have been loaded.
    pub async fn load_from(&mut self, call: &Call, block: Span, z: &View) {
        let first = (block.tile - block.tile % self.rows.line.len).min(self.loaded);
        let blocks = first..std::mem::replace(&mut self.loaded, first);
        self.each_chunk(call, blocks, |(rows, plain, pairs)| {
            copy(call, &z.in_rows(rows), &plain);
            pairs
                .iter()
                .for_each(|(plain, strips)| call.backend().copy_to_strips(call, plain, strips));
        })
        .await;
    }

    pub async fn store(self, call: &Call, z: &View) {
        self.each_chunk(call, self.loaded..self.rows.spans().count(), |(rows, plain, pairs)| {
            pairs
                .iter()
                .for_each(|(plain, strips)| call.backend().copy_from_strips(call, strips, plain));
            copy(call, &plain, &z.in_rows(rows));
        })
        .await;
    }

    /// Gives the process row of a block all of a part of the reflectors.
    fn spread(&self, call: &Call, block: Span, part: &View) -> Option<Tile> {
        let ((height, count), line) = (part.dim(), self.cols.line);
        let pieces = (height * count * call.scalar().bytes() / PIECE_BYTES).clamp(1, line.len);
        // With one process row, the reflectors lie where they start from.
        let turn = part.cols.tile_of(part.cols.start) + block.tile * (self.rows.line.len - 1);
        let rows = part.rows.in_one_tile(self.rows.line, self.rows.owner(block.tile));
        let cols = Axis::cyclic(count, count.div_ceil(pieces), turn % line.len, line);
        let dealt = View::temporary(call, rows, cols);
        copy(call, part, &dealt);
        let all = dealt.spread_along_rows(&if 4 * pieces >= line.len {
            call.streaming()
        } else {
            call.clone()
        });
        (!self.tiles_of(block).is_empty()).then(|| all.piece(call, 0..height))
    }

    /// Applies sweeps that start in a block of rows. `noted` has their reflectors by columns.
    pub fn apply(&self, call: &Call, block: Span, sweeps: &Sweeps, noted: &View) {
        let rows = sweeps.rows();
        let noted = self.spread(call, block, &noted.part(rows.clone(), sweeps.sweeps.clone()));

        let halo = block.end..rows.end.max(block.end);
        self.move_rows(call, &halo, (block.tile + 1, block.tile));
        let part = |strips| rows_of(call, strips, rows.start - block.start..rows.end - block.start);
        if let Some(noted) = noted {
            let strips: Vec<_> = self.tiles_of(block).iter().map(part).collect();
            call.backend().apply_sweeps(call, sweeps, &noted, &strips);
        }
        self.move_rows(call, &halo, (block.tile, block.tile + 1));
    }

    /// Copies rows between the tiles of two neighbouring blocks.
    fn move_rows(&self, call: &Call, rows: &Range<usize>, (from, to): (usize, usize)) {
        if rows.is_empty() {
            return;
        }
        let parts = |block: Span| {
            // As they are stored, so that nothing is transposed on the way.
            let part = move |strips: &Tile| {
                rows_of(call, strips, rows.start - block.start..rows.end - block.start)
                    .t_if(strips.is_transposed())
            };
            self.tiles_of(block).iter().map(part)
        };
        if self.rows.line.len == 1 {
            let pairs = parts(self.rows.span(from)).zip(parts(self.rows.span(to)));
            return pairs.for_each(|(from, to)| call.copy(&from, &to));
        }
        let rank = |tile| self.rows.line.rank_at(self.rows.owner(tile));
        parts(self.rows.span(from)).for_each(|part| call.send(&part, [rank(to)]));
        parts(self.rows.span(to))
            .for_each(|part| call.copy(&call.receive(part.dim(), rank(from)), &part));
    }
}

/// Some rows of the vectors in a tile of strips.
fn rows_of(call: &Call, strips: &Tile, rows: Range<usize>) -> Tile {
    let width = call.backend().strip_width(call.scalar());
    strips.clone().rows(rows.start * width..rows.end * width)
}
