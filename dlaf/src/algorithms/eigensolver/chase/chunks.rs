//! A band in chunks of columns, for bulge chasing.
//!
//! Task t works on chunks t − 1 and t. Each rank has a stretch of the tasks, and the first chunk of each
//! of them. So the last task of a stretch borrows a chunk from the next.

use std::collections::BTreeMap;
use std::ops::Range;

use dlaf_kernels::{Band, Operand};

use crate::Scalar;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::algorithms::eigensolver::wavefront::Wavefront;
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
    ranks: usize,
    tiles: BTreeMap<usize, Tile>,
    /// The tasks that this rank does, or lends a chunk to.
    tasks: Vec<usize>,
}

impl Chunks {
    pub fn new(call: &Call, band: Band) -> Self {
        let (count, ranks, tasks) = (band.chunks(), call.ranks(), sizes(call).chase_tasks);
        // Later stretches have more work, so each rank gets an early and a late one if it can. With ranks
        // to spare, shorter stretches are worth their messages.
        let stretches =
            (count / tasks).clamp(1, 2 * ranks).max((count / tasks.div_ceil(2)).min(ranks / 2));
        let mut chunks = Self { band, stretches, ranks, tiles: BTreeMap::new(), tasks: Vec::new() };
        let is_mine = |task: usize| task <= count && chunks.rank_for(task) == call.rank();
        let tiles = (0..count)
            .filter(|&chunk| is_mine(chunk + 1))
            .map(|chunk| (chunk, call.zeros(band.chunk_dim())));
        let tasks = (0..=count).filter(|&task| is_mine(task) || is_mine(task + 1));
        (chunks.tiles, chunks.tasks) = (tiles.collect(), tasks.collect());
        chunks
    }

    fn rank_for(&self, task: usize) -> usize {
        let stretch = task * self.stretches / (self.band.chunks() + 1);
        if stretch < self.ranks { stretch } else { 2 * self.ranks - 1 - stretch }
    }

    fn keeper_of(&self, chunk: usize) -> usize {
        self.rank_for(chunk + 1)
    }

    pub fn load(&self, call: &Call, chunk: usize, a: &Multiplicand, Scaling(factor): Scaling) {
        let (Band { order, width, .. }, columns) = (self.band, self.band.columns_of(chunk));
        let most = width.max(GATHERED_COLUMNS);
        for first in columns.clone().step_by(most) {
            let cols = first..columns.end.min(first + most);
            let rows = first..order.min(cols.end + width);
            let rectangle = || call.on_host().temporary((rows.len(), cols.len()));
            let gathered =
                View::on_rank(call, self.keeper_of(chunk), (rows.clone(), cols.clone()), rectangle);
            copy(call, &a.view.part(rows, cols), &gathered);
            let Some((from, to)) = gathered.only_tile().zip(self.tiles.get(&chunk).cloned()) else {
                continue;
            };
            let (band, conjugate, left) = (self.band, a.conjugate, first - columns.start);
            let to = to.part(band.notes..band.notes + width + 1, left..left + from.dim().1);
            call.write_on_host(TaskKind::Copy.at(Critical), &to, from.read(), move |from, to| {
                typed!(to.scalar(), T => band.load(factor, Operand::new(from.block::<T>(), conjugate), to.block_mut()));
            });
        }
    }

    /// This rank's part of a wavefront, whose stations are the tasks.
    pub fn chase(&mut self, call: &Call, front: Wavefront) {
        let (band, dim) = (self.band, self.band.chunk_dim());
        for &task in &self.tasks {
            let first = front.group_at(task).map(|group| group * band.sweeps);
            let Some(first) = first.filter(|&first| band.has_steps(first, task)) else { continue };
            let worker = self.rank_for(task);
            if worker != call.rank() {
                call.send(&self.tiles[&task], [worker]);
                self.tiles.insert(task, call.receive(dim, worker));
                continue;
            }
            let lender =
                (task < band.chunks()).then(|| self.keeper_of(task)).filter(|&rank| rank != worker);
            let borrowed = lender.map(|lender| call.receive(dim, lender));
            let own = self.tiles.range(task.saturating_sub(1)..=task).map(|(_, tile)| tile);
            let chunks: Vec<_> = own.chain(&borrowed).cloned().collect();
            call.backend().chase(call, band, (first, task), &chunks);
            borrowed.inspect(|chunk| call.send(chunk, lender));
        }
    }

    /// Sends a chunk's reflectors of some sweeps to where they are kept, before later ones overwrite them.
    pub fn hand_over_notes(&self, call: &Call, chunk: usize, sweeps: Range<usize>, noted: &View) {
        let (columns, tile) = (self.band.columns_of(chunk), self.tiles.get(&chunk));
        let rows = columns.start.max(sweeps.start + 1)..columns.end;
        if !rows.is_empty() && (tile.is_some() || noted.cols.part(sweeps.clone()).local_len() > 0) {
            let local = rows.start - columns.start..columns.len();
            let notes = || tile.expect("it is here").clone().part(0..sweeps.len(), local).t();
            let notes =
                View::on_rank(call, self.keeper_of(chunk), (rows.clone(), sweeps.clone()), notes);
            copy(call, &notes, &noted.part(rows, sweeps));
        }
    }

    /// The diagonal and the one beside it, on every rank.
    pub async fn tridiagonal(self, call: &Call, Scaling(factor): Scaling) -> Option<[Vec<f64>; 2]> {
        let order = self.band.order;
        let both = Tally::new(vec![0.0; 2 * order]);
        for (chunk, tile) in self.tiles {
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
