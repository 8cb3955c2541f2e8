//! Eigenvectors in the layout in which the reflectors of bulge chasing are applied to them.
//!
//! Each process column has some whole columns. The rows are cut into a few tall blocks, and
//! each has room below it for a *halo*: the first rows of the next block, into which its last
//! reflectors reach. With one process row there is one block, and no halo ever moves.

use std::ops::Range;

use dlaf_kernels::Sweeps;

use crate::call::Call;
use crate::matrix::{Axis, Span, Tile};
use crate::ops::{View, copy};

/// The blocks of rows that each of several process rows has. The last rows meet most sweeps, and a block
/// waits while its neighbour works, so fewer would leave the ranks idle.
pub(super) const BLOCKS_EACH: usize = 4;

/// A few rows: a plain temporary in the same distribution, and each piece of it beside its strips.
type Chunk = (Range<usize>, View, Vec<(Tile, Tile)>);

pub(super) struct Strips {
    pub rows: Axis,
    cols: Axis,
    /// The columns of each tile, counted from this rank's first.
    pieces: Vec<Range<usize>>,
    /// The tiles of each of this rank's blocks of rows.
    tiles: Vec<Vec<Tile>>,
}

impl Strips {
    /// For the entries of Z on so many process rows, with a halo of up to `halo` rows.
    pub fn new(call: &Call, z: &View, process_rows: usize, halo: usize) -> Self {
        let ((n, count), (down, across)) = (z.dim(), call.lines(process_rows));
        let height =
            if process_rows == 1 { n } else { n.div_ceil(BLOCKS_EACH * process_rows).max(halo) };
        let rows = Axis::cyclic(n, height, 0, down);
        // Columns that are shared out evenly enough stay where they are.
        let even = count.div_ceil(across.len);
        let is_even = |position| z.cols.len_at(position) <= even + even / 20;
        let stay = across.len > 1 && z.cols.line == across && (0..across.len).all(is_even);
        let cols = if stay { z.cols } else { Axis::cyclic(count, even, 0, across) };
        let mine = cols.local_len();
        let most = call.backend().columns_in_a_tile(call.scalar(), mine);
        let pieces: Vec<_> =
            (0..mine).step_by(most).map(|first| first..mine.min(first + most)).collect();
        let block = |i: Span| {
            let height = i.len() + halo.min(n - i.end);
            pieces.iter().map(|piece| call.backend().strips(call, (height, piece.len()))).collect()
        };
        Self { rows, cols, tiles: rows.local().map(block).collect(), pieces }
    }

    fn tiles_of(&self, block: Span) -> &[Tile] {
        self.rows.slot(block.tile).map_or(&[], |slot| &self.tiles[slot])
    }

    fn chunks(&self, call: &Call) -> impl Iterator<Item = Chunk> {
        let height = (call.tuning().strip_bytes
            / call.scalar().bytes()
            / self.cols.len().div_ceil(self.cols.line.len))
        .max(32);
        let cut = move |block: Span| {
            block.range().step_by(height).map(move |top| (block, top..block.end.min(top + height)))
        };
        self.rows.spans().flat_map(cut).map(move |(block, rows)| {
            let is_here = !self.tiles_of(block).is_empty();
            let all = is_here.then(|| call.temporary((rows.len(), self.cols.local_len())));
            let pair = |(piece, strips): (&Range<usize>, &Tile)| {
                let plain = all.clone().expect("it lies where the strips do").cols(piece.clone());
                (plain, rows_of(call, strips, rows.start - block.start..rows.end - block.start))
            };
            let pairs = self.pieces.iter().zip(self.tiles_of(block)).map(pair).collect();
            (rows.clone(), View::over(self.rows.part(rows), self.cols, all), pairs)
        })
    }

    pub async fn load(&self, call: &Call, from: &View) {
        for (rows, plain, pairs) in self.chunks(call) {
            call.next_step().await;
            copy(call, &from.in_rows(rows), &plain);
            pairs
                .iter()
                .for_each(|(plain, strips)| call.backend().copy_to_strips(call, plain, strips));
        }
    }

    pub async fn store(self, call: &Call, to: &View) {
        for (rows, plain, pairs) in self.chunks(call) {
            call.next_step().await;
            pairs
                .iter()
                .for_each(|(plain, strips)| call.backend().copy_from_strips(call, strips, plain));
            copy(call, &plain, &to.in_rows(rows));
        }
    }

    /// Applies sweeps that start in a block of rows. `noted` has their reflectors by columns.
    pub fn apply(&self, call: &Call, block: Span, sweeps: &Sweeps, noted: &View) {
        if sweeps.positions.is_empty() {
            return;
        }
        let (rows, owner) = (sweeps.rows(), self.rows.owner(block.tile));
        let window = self.rows.part(rows.clone()).in_one_tile(self.rows.line, owner);
        let window = View::from_tiles(window, self.cols, |_, _| None);
        let noted = noted.part(rows.clone(), sweeps.sweeps.clone()).beside(call, &window);

        let halo = block.end..rows.end.max(block.end);
        self.move_rows(call, &halo, (block.tile + 1, block.tile));
        let part = |strips| rows_of(call, strips, rows.start - block.start..rows.end - block.start);
        if let (Some(noted), strips @ [_, ..]) = (noted.only_tile(), self.tiles_of(block)) {
            call.backend().apply_sweeps(
                call,
                sweeps,
                &noted,
                &strips.iter().map(part).collect::<Vec<_>>(),
            );
        }
        self.move_rows(call, &halo, (block.tile, block.tile + 1));
    }

    /// Copies rows between the tiles of two neighbouring blocks, which are on different ranks.
    fn move_rows(&self, call: &Call, rows: &Range<usize>, (from, to): (usize, usize)) {
        if rows.is_empty() {
            return;
        }
        let parts = |block: Span| {
            let part = move |strips| {
                rows_of(call, strips, rows.start - block.start..rows.end - block.start)
            };
            self.tiles_of(block).iter().map(part)
        };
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
