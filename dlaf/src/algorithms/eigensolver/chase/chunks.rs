//! A band in chunks of columns, for bulge chasing.
//!
//! The ranks take turns at *runs* of groups of sweeps, and the band streams from each to the next. So a chunk
//! crosses between ranks once for a whole run, and never comes back to be waited for.

use std::collections::BTreeMap;
use std::ops::Range;

use dlaf_kernels::{Band, Operand};

use crate::Scalar;
use crate::algorithms::eigensolver::tuning::sizes;
use crate::algorithms::eigensolver::wavefront::Wavefront;
use crate::call::{Call, Tally};
use crate::matrix::{Axis, Holder, Tile};
use crate::ops::{Diagonals, Multiplicand, Scaling, View, copy};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::Critical;

/// A rectangle that is gathered brings along what lies beside the band, so they are narrow.
const GATHERED_COLUMNS: usize = 128;

/// The band in chunks. Every rank knows where each is, and has the tiles of its own.
pub(super) struct Chunks {
    band: Band,
    groups: usize,
    /// The groups in a run, and the ranks that take turns.
    run: usize,
    ranks: usize,
    tiles: BTreeMap<usize, Tile>,
    /// A place for each chunk, if the device joins them.
    room: Option<View>,
}

impl Chunks {
    /// They start as zeros on rank 0.
    pub fn new(call: &Call, band: Band, ranks: usize) -> Self {
        let groups = band.order.saturating_sub(1).next_multiple_of(band.notes) / band.sweeps;
        // While half of the band is left, each rank still has a run under way.
        let under_way = band.tasks() / (band.reach() + 1);
        let run = (under_way / (2 * ranks)).max(sizes(call).chase_groups);
        let ranks = ranks.min(under_way / run + 2);

        let ((rows, cols), line) = (band.chunk_dim(), call.lines(1).0);
        let axes = (
            Axis::uncut(rows, Holder::All, line),
            Axis::cyclic(band.chunks() * cols, cols, 0, line),
        );
        let room = View::temporary(call, axes.0, axes.1);
        let tiles: BTreeMap<_, _> =
            room.tiles().filter(|_| call.rank() == 0).map(|(_, j, tile)| (j.tile, tile)).collect();
        tiles.values().for_each(|tile| call.fill(0.0, tile, Diagonals::ALL));
        Self { band, groups, run, ranks, tiles, room: room.joined().and(Some(room)) }
    }

    /// Their stations are the band's tasks.
    pub fn wavefronts(&self) -> impl Iterator<Item = Wavefront> + use<> {
        Wavefront::all(self.groups, self.band.tasks(), self.band.reach() + 1)
    }

    /// Where a chunk is when a group comes by. It stays with the last that has any use for it.
    fn rank_for(&self, chunk: usize, group: usize) -> usize {
        let last = (self.band.columns_of(chunk).end - 1) / self.band.sweeps;
        group.min(last).min(self.groups - 1) / self.run % self.ranks
    }

    /// The chunk that a group is just done with.
    fn left_by(&self, front: Wavefront, group: usize) -> Option<usize> {
        front.station_of(group).checked_sub(self.band.reach())
    }

    pub fn load(&self, call: &Call, chunk: usize, a: &Multiplicand, Scaling(factor): Scaling) {
        let (Band { order, width, .. }, columns) = (self.band, self.band.columns_of(chunk));
        let most = width.max(GATHERED_COLUMNS);
        for first in columns.clone().step_by(most) {
            let cols = first..columns.end.min(first + most);
            let rows = first..order.min(cols.end + width);
            let rectangle = || call.on_host().temporary((rows.len(), cols.len()));
            let gathered = View::on_rank(call, 0, (rows.clone(), cols.clone()), rectangle);
            copy(call, &a.view.part(rows, cols), &gathered);
            let Some((from, to)) = gathered.only_tile().zip(self.tiles.get(&chunk).cloned()) else {
                continue;
            };
            let (band, conjugate, left) = (self.band, a.conjugate, first - columns.start);
            let to = to.part(band.head()..band.head() + width + 1, left..left + from.dim().1);
            call.write_on_host(TaskKind::Copy.at(Critical), &to, from.read(), move |from, to| {
                typed!(to.scalar(), T => band.load(factor, Operand::new(from.block::<T>(), conjugate), to.block_mut()));
            });
        }
    }

    /// This rank's tasks in a wavefront.
    pub fn chase(&self, call: &Call, front: Wavefront) {
        let (band, Range { start, end }) = (self.band, front.under_way());
        let runs = (start / self.run..end.div_ceil(self.run))
            .filter(|turn| turn % self.ranks == call.rank());
        for group in
            runs.flat_map(|turn| start.max(turn * self.run)..end.min((turn + 1) * self.run))
        {
            let (first, task) = (group * band.sweeps, front.station_of(group));
            if let Some(taken) = band.chunks_for(first, task) {
                let chunks: Vec<_> = taken.map(|chunk| self.tiles[&chunk].clone()).collect();
                call.backend().chase(call, band, (first, task), &chunks);
            }
        }
    }

    /// Sends the reflectors that fill their chunks' notes to where they are kept, before later ones come.
    fn hand_over_notes(&self, call: &Call, front: Wavefront, (set, noted): (usize, &View)) {
        let band = self.band;
        for group in front.ends_of_runs(band.notes / band.sweeps) {
            let Some(chunk) = self.left_by(front, group) else { continue };
            let (end, columns) = ((group + 1) * band.sweeps, band.columns_of(chunk));
            let (sweeps, rank) =
                (end - band.notes..end.min(band.order - 1), self.rank_for(chunk, group));
            let rows = columns.start.max(sweeps.start + 1)..columns.end;
            if !rows.is_empty()
                && (rank == call.rank() || noted.cols.part(sweeps.clone()).local_len() > 0)
            {
                let local = rows.start - columns.start..columns.len();
                let notes = || {
                    self.tiles[&chunk]
                        .clone()
                        .part(set * band.notes..set * band.notes + sweeps.len(), local)
                        .t()
                };
                let notes = View::on_rank(call, rank, (rows.clone(), sweeps.clone()), notes);
                // As they are stored here, so that it is the receiver who transposes them.
                copy(call, &notes.t(), &noted.part(rows, sweeps).t());
            }
        }
    }

    /// Sends the chunks that a run is done with to the rank of the next, and returns those of this rank.
    fn pass_on(&mut self, call: &Call, front: Wavefront) -> Vec<usize> {
        let ((height, width), mut gone) = (self.band.chunk_dim(), Vec::new());
        // A chunk with a place of its own leaves its notes there.
        let rows = if self.room.is_some() { self.band.notes..height } else { 0..height };
        for group in front.ends_of_runs(self.run) {
            let Some(chunk) = self.left_by(front, group) else { continue };
            let [from, to] = [group, group + 1].map(|group| self.rank_for(chunk, group));
            if from != to && from == call.rank() {
                call.send(&self.tiles[&chunk].clone().rows(rows.clone()), [to]);
                gone.push(chunk);
            } else if from != to && to == call.rank() {
                let arrived = call.receive((rows.len(), width), from);
                let place =
                    self.room.as_ref().map(|room| room.t().panel_tile(room.cols.span(chunk)).t());
                place
                    .iter()
                    .for_each(|place| call.copy(&arrived, &place.clone().rows(rows.clone())));
                self.tiles.insert(chunk, place.unwrap_or(arrived));
            }
        }
        gone
    }

    /// Moves on what a wavefront has left behind. The next rank is waiting for the band, so that goes first.
    pub fn clear_up(&mut self, call: &Call, front: Wavefront, noted: [Option<&View>; 2]) {
        let gone = self.pass_on(call, front);
        for (set, noted) in noted.into_iter().enumerate() {
            noted.inspect(|noted| self.hand_over_notes(call, front, (set, noted)));
        }
        gone.iter().for_each(|chunk| _ = self.tiles.remove(chunk));
    }

    /// The diagonal and the one beside it, on every rank.
    pub async fn tridiagonal(self, call: &Call, Scaling(factor): Scaling) -> Option<[Vec<f64>; 2]> {
        let order = self.band.order;
        let both = Tally::new(vec![0.0; 2 * order]);
        for (chunk, tile) in self.tiles {
            let (share, columns) = (both.share(), self.band.columns_of(chunk));
            let tile = call
                .on_host()
                .here(tile.part(self.band.head()..self.band.head() + 2, 0..columns.len()));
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
