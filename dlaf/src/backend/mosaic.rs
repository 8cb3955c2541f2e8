//! Copies between many small pieces of many tiles, in one task.

use std::ops::Range;

use dlaf_kernels::{Blend, Run};

use crate::call::Call;
use crate::matrix::Tile;

/// Where a run of rows or columns starts: in which of a mosaic's, and how far into it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spot {
    pub tile: usize,
    pub offset: usize,
}

/// Some runs of rows and some of columns, in a grid of distinct tiles that is listed by columns.
pub(crate) struct Mosaic {
    pub tiles: Vec<Tile>,
    pub rows: Vec<Spot>,
    pub cols: Vec<Spot>,
}

/// The runs that go from one row or column of tiles to another.
type Group = ((usize, usize), Vec<Run>);

/// Two mosaics, and the runs that go between their tiles.
pub(crate) struct Pairing {
    pub from: Vec<Tile>,
    pub to: Vec<Tile>,
    pub runs: PairedRuns,
}

pub(crate) struct PairedRuns {
    /// The tile rows of each mosaic.
    heights: [usize; 2],
    rows: Vec<Group>,
    cols: Vec<Group>,
}

impl PairedRuns {
    /// A tile of each mosaic by its place, and the rows and columns that go between them.
    pub fn each(&self) -> impl Iterator<Item = (usize, usize, &[Run], &[Run])> {
        let [from, to] = self.heights;
        let pairs = self.cols.iter().flat_map(|j| self.rows.iter().map(move |i| (j, i)));
        pairs.map(move |((j, cols), (i, rows))| {
            (i.0 + j.0 * from, i.1 + j.1 * to, &rows[..], &cols[..])
        })
    }
}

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
    pub fn blend_mosaics(
        &self,
        blend: Blend,
        (from, to): (Mosaic, Mosaic),
        (rows, cols): (&[Range<usize>], &[Range<usize>]),
    ) {
        let heights = [&from, &to]
            .map(|mosaic| mosaic.rows.iter().map(|spot| spot.tile + 1).max().unwrap_or(0));
        let (rows, cols) = (groups(rows, &from.rows, &to.rows), groups(cols, &from.cols, &to.cols));
        let (backend, runs) =
            (super::of(&to.tiles[0].device()), PairedRuns { heights, rows, cols });
        backend.blend_pieces(self, blend, Pairing { from: from.tiles, to: to.tiles, runs });
    }
}
