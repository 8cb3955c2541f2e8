//! Host kernels that look at each tile of an operand, or change it. A GPU's tiles pass through the host.

use std::collections::BTreeMap;
use std::sync::Arc;

use dlaf_kernels::Diagonals;
use num_complex::Complex;

use super::redistribute::chunks;
use crate::ScalarType;
use crate::call::{Call, Tally};
use crate::matrix::{Held, Tile};
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;

/// The row and column of a tile's first entry.
pub(crate) type Corner = (usize, usize);

/// Changes a tile, given the same entries of the other operand, if there is one.
pub(crate) type Changing = dyn Fn(Corner, &mut Held<true>, &[Held<false>]) + Send + Sync;

/// What a tile adds to some totals: the number of the first, and a term for each.
pub(crate) type Terms = (usize, Vec<Complex<f64>>);

/// Some diagonals of an operand, and perhaps a second operand of its size, in any layout.
pub(crate) struct Visit {
    pub a: View,
    pub within: Diagonals,
    pub other: Option<(View, ScalarType)>,
}

impl Visit {
    pub fn all_of(a: View) -> Self {
        Self { a, within: Diagonals::ALL, other: None }
    }

    pub fn diagonal_of(a: View) -> Self {
        Self { within: Diagonals::MAIN, ..Self::all_of(a) }
    }

    pub fn beside(self, other: View, scalar: ScalarType) -> Self {
        Self { other: Some((other, scalar)), ..self }
    }

    pub async fn change(self, call: &Call, kernel: Arc<Changing>) {
        self.each_tile(call, |corner, tile, other| {
            let (kernel, other) = (Arc::clone(&kernel), Vec::from_iter(other.map(|x| x.read())));
            call.change_on_host(TaskKind::Copy.at(Bulk), &tile, other, move |other, tile, _| {
                kernel(corner, tile, other);
                Ok(())
            });
        })
        .await;
    }

    /// Adds up `len` totals, in a fixed order. `terms` gets a tile, and then that of the other operand.
    pub async fn add_up(
        self,
        call: &Call,
        len: usize,
        terms: fn(Corner, &[Held<false>]) -> Terms,
    ) -> Option<Vec<Complex<f64>>> {
        let (host, by_tile) = (call.on_host(), Tally::new(BTreeMap::new()));
        self.each_tile(call, |corner, tile, other| {
            let tiles: Vec<_> =
                [host.here(tile)].into_iter().chain(other).map(|x| x.read()).collect();
            let share = by_tile.share();
            host.compute(TaskKind::Survey.at(Bulk), tiles, move |tiles, _| {
                let terms = terms(corner, tiles);
                share.add(|by_tile| _ = by_tile.insert(corner, terms));
                Ok(())
            });
        })
        .await;
        let mine = async move {
            // Adding a number to this zero changes none of its bits.
            let mut totals = vec![-Complex::ZERO; len];
            for (first, terms) in by_tile.result().await?.into_values() {
                totals[first..].iter_mut().zip(terms).for_each(|(total, term)| *total += term);
            }
            Some(totals)
        };
        call.join_ranks(len, mine, |a, b| a + b).await
    }

    /// Goes through the operand a chunk per step, and hands finished tile columns on to the next call.
    async fn each_tile(self, call: &Call, mut visit: impl FnMut(Corner, Tile, Option<Tile>)) {
        let Self { a, within, other } = self;
        let (a, source) = (a.for_the_last_time(), other.as_ref().map_or(&a, |(other, _)| other));
        let ((m, n), mut retired) = (a.dim(), 0);
        for (rows, cols) in chunks(call, [source, &a].map(|view| (view.rows, view.cols)), within) {
            call.next_step().await;
            let part = a.part(rows.clone(), cols.clone());
            let beside = other.as_ref().map(|(other, scalar)| {
                let host = call.on_host().in_scalar(*scalar);
                other.part(rows.clone(), cols.clone()).laid_out_like(&host, &part)
            });
            let mut others = beside.iter().flat_map(|beside| beside.tiles_within(within));
            for (corner, tile) in part.tiles_within(within) {
                visit(corner, tile, others.next().map(|(_, tile)| tile));
            }
            if rows.end == m && cols.end < n {
                let finished = a.cols.span(a.cols.tile_of(cols.end)).start;
                a.in_cols(std::mem::replace(&mut retired, finished)..finished).retire();
            }
        }
    }
}
