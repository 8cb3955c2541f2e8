//! Copies between many small pieces of many tiles, in one task.

use std::ops::Range;

use super::Call;
use crate::Scalar;
use crate::kernel::{self, Blend, Run};
use crate::matrix::Tile;
use crate::task::Urgency::Critical;

/// Where a run of rows or columns starts: in which of a mosaic's, and how far into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub tile: usize,
    pub offset: usize,
}

/// Some runs of rows and some of columns, in a grid of distinct tiles that is listed by columns.
pub(crate) struct Mosaic<T> {
    pub tiles: Vec<Tile<T>>,
    pub rows: Vec<Spot>,
    pub cols: Vec<Spot>,
}

/// The runs that go from one row or column of tiles to another.
type Group = ((usize, usize), Vec<Run>);

/// Takes a tile of each mosaic by its place, and the rows and columns that go between them.
type Visit<'v> = dyn FnMut(usize, usize, &[Run], &[Run]) + 'v;

fn groups(indices: &[Range<usize>], from: &[Spot], to: &[Spot]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    for (range, (from, to)) in indices.iter().zip(from.iter().zip(to)) {
        let run = Run { index: range.start, from: from.offset, to: to.offset, len: range.len() };
        match groups.last_mut() {
            Some((tiles, runs)) if *tiles == (from.tile, to.tile) => runs.push(run),
            _ => groups.push(((from.tile, to.tile), vec![run])),
        }
    }
    groups
}

impl Call {
    /// Blends one mosaic into another on the same device. The runs have these indices in the matrix.
    pub fn blend_mosaics<T: Scalar>(
        &self,
        blend: Blend,
        (from, to): (Mosaic<T>, Mosaic<T>),
        (rows, cols): (&[Range<usize>], &[Range<usize>]),
    ) {
        let heights = [&from, &to]
            .map(|mosaic| mosaic.rows.iter().map(|spot| spot.tile + 1).max().unwrap_or(0));
        let (rows, cols) = (groups(rows, &from.rows, &to.rows), groups(cols, &from.cols, &to.cols));
        let each_pair = move |visit: &mut Visit| {
            for ((j, cols), (i, rows)) in cols.iter().flat_map(|j| rows.iter().map(move |i| (j, i)))
            {
                visit(i.0 + j.0 * heights[0], i.1 + j.1 * heights[1], rows, cols);
            }
        };
        if to.tiles[0].gpu().is_some() {
            return each_pair(&mut |x, y, rows, cols| {
                for (i, j) in cols.iter().flat_map(|j| rows.iter().map(move |i| (i, j))) {
                    let x =
                        from.tiles[x].clone().part(i.from..i.from + i.len, j.from..j.from + j.len);
                    let y = to.tiles[y].clone().part(i.to..i.to + i.len, j.to..j.to + j.len);
                    self.blend(blend, (&x, &y), (i.index, j.index));
                }
            });
        }
        let reads: Vec<_> = from.tiles.iter().map(Tile::read).collect();
        let writes: Vec<_> = to.tiles.iter().map(Tile::write).collect();
        self.compute(Critical, (reads, writes), move |(from, to), _| {
            each_pair(&mut |x, y, rows, cols| {
                kernel::blend_runs(blend, (from[x].block(), to[y].block_mut()), (rows, cols));
            });
            Ok(())
        });
    }

    /// Blends one tile into another that starts at `corner` of its matrix, wherever they are.
    pub fn blend<T: Scalar>(
        &self,
        blend: Blend,
        (x, y): (&Tile<T>, &Tile<T>),
        corner: (usize, usize),
    ) {
        let within = blend.within.seen_from(corner);
        if blend.only_copies::<T>() && within.cover(y.dim()) {
            self.copy(x, y);
        } else if within.meet(y.dim()) {
            let x = self.on(y.device()).here(x.clone());
            self.combine((blend.alpha, Some((&x, blend.conjugate))), (blend.beta, y), within);
        }
    }
}
