//! A band in chunks of columns, for bulge chasing.
//!
//! Each rank has a stretch of the tasks, and the chunk at the end of a stretch travels to and fro.

use std::ops::Range;

use dlaf_kernels::{Band, Operand};

use crate::Scalar;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::call::{Call, Tally};
use crate::matrix::Tile;
use crate::ops::{Multiplicand, Scaling, View, copy};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;

/// A rectangle that is gathered brings along what lies beside the band, so they are narrow.
const GATHERED_COLUMNS: usize = 128;

/// The band in chunks. Every rank knows where each is, and has the tiles of its own.
pub(super) struct Chunks {
    band: Band,
    stretches: usize,
    ranks: Vec<usize>,
    tiles: Vec<Option<Tile>>,
}

impl Chunks {
    pub fn new(call: &Call, band: Band) -> Self {
        // Later stretches have more work, so each rank gets an early and a late one if it can.
        let stretches = (band.chunks() / sizes(call).chase_tasks).clamp(1, 2 * call.ranks());
        let mut chunks = Self { band, stretches, ranks: Vec::new(), tiles: Vec::new() };
        chunks.ranks = (0..band.chunks()).map(|chunk| chunks.rank_for(call, chunk)).collect();
        chunks.tiles = chunks
            .ranks
            .iter()
            .map(|&rank| (rank == call.rank()).then(|| call.zeros(band.chunk_dim())))
            .collect();
        chunks
    }

    fn rank_for(&self, call: &Call, task: usize) -> usize {
        let stretch = task * self.stretches / (self.band.chunks() + 1);
        if stretch < call.ranks() { stretch } else { 2 * call.ranks() - 1 - stretch }
    }

    pub fn load(&self, call: &Call, chunk: usize, a: &Multiplicand, Scaling(factor): Scaling) {
        let (Band { order, width, .. }, columns) = (self.band, self.band.columns_of(chunk));
        let most = width.max(GATHERED_COLUMNS);
        for first in columns.clone().step_by(most) {
            let cols = first..columns.end.min(first + most);
            let rows = first..order.min(cols.end + width);
            let rectangle = || call.on_host().temporary((rows.len(), cols.len()));
            let gathered =
                View::on_rank(call, self.ranks[chunk], (rows.clone(), cols.clone()), rectangle);
            copy(call, &a.view.part(rows, cols), &gathered);
            let Some((from, to)) = gathered.only_tile().zip(self.tiles[chunk].clone()) else {
                continue;
            };
            let (band, conjugate, left) = (self.band, a.conjugate, first - columns.start);
            let to = to.part(band.notes..band.notes + width + 1, left..left + from.dim().1);
            call.write_on_host(TaskKind::Copy.at(Critical), &to, from.read(), move |from, to| {
                typed!(to.scalar(), T => band.load(factor, Operand::new(from.block::<T>(), conjugate), to.block_mut()));
            });
        }
    }

    pub fn chase(&mut self, call: &Call, first_sweep: usize, task: usize) {
        let (band, rank) = (self.band, self.rank_for(call, task));
        let needed = task.saturating_sub(1)..band.chunks().min(task + 1);
        for chunk in needed.clone() {
            let from = std::mem::replace(&mut self.ranks[chunk], rank);
            if from != rank {
                self.tiles[chunk].take().inspect(|tile| call.send(tile, [rank]));
                self.tiles[chunk] =
                    (rank == call.rank()).then(|| call.receive(band.chunk_dim(), from));
            }
        }
        if rank == call.rank() {
            let chunks: Vec<_> = self.tiles[needed].iter().flatten().cloned().collect();
            call.backend().chase(call, band, (first_sweep, task), &chunks);
        }
    }

    /// Sends the reflectors of some sweeps to where they are kept, before later ones overwrite them.
    pub fn hand_over_notes(&self, call: &Call, sweeps: &Range<usize>, noted: &View) {
        for (chunk, (&rank, tile)) in self.ranks.iter().zip(&self.tiles).enumerate() {
            let columns = self.band.columns_of(chunk);
            let rows = columns.start.max(sweeps.start + 1)..columns.end;
            if !rows.is_empty() {
                let local = rows.start - columns.start..columns.len();
                let notes = || tile.clone().expect("it is here").part(0..sweeps.len(), local).t();
                let notes = View::on_rank(call, rank, (rows.clone(), sweeps.clone()), notes);
                copy(call, &notes, &noted.part(rows, sweeps.clone()));
            }
        }
    }

    /// The diagonal and the one beside it, on every rank.
    pub async fn tridiagonal(self, call: &Call, Scaling(factor): Scaling) -> Option<[Vec<f64>; 2]> {
        let order = self.band.order;
        let both = Tally::new(vec![0.0; 2 * order]);
        for (chunk, tile) in
            self.tiles.into_iter().enumerate().filter_map(|(chunk, tile)| Some((chunk, tile?)))
        {
            let (share, columns) = (both.share(), self.band.columns_of(chunk));
            let tile = call.on_host().here(tile.rows(self.band.notes..self.band.notes + 2));
            call.compute(TaskKind::Copy.at(Critical), tile.read(), move |tile, _| {
                let entry = |below: usize, j: usize| {
                    typed!(tile.scalar(), T => tile.block::<T>()[(below, j)].to_complex().re)
                };
                share.add(|both| {
                    for (j, column) in columns.enumerate() {
                        [both[column], both[order + column]] = [0, 1].map(|below| entry(below, j) / factor);
                    }
                });
                Ok(())
            });
        }
        let mut diagonal = call.sum(2 * order, both).await?;
        let mut off_diagonal = diagonal.split_off(order);
        off_diagonal.pop();
        Some([diagonal, off_diagonal])
    }
}
