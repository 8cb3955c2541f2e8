//! Block-cyclic index arithmetic, one dimension at a time.

use std::ops::Range;

use dlaf_comm::Line;

/// Which ranks of a grid's row or column hold a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holder {
    /// One: tile 0 is at `source`, and the others follow in a cycle.
    Cyclic { source: usize },
    /// Each has a copy.
    All,
    /// For the one tile column of a panel: a process row's tiles go to its ranks in turn.
    Dealt,
}

/// The rows, or the columns, `start..end` of something cut into tiles of `block` indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub start: usize,
    pub end: usize,
    pub block: usize,
    /// How far into tile 0 index 0 lies. Only a part of a matrix starts inside a tile.
    pub shift: usize,
    pub holder: Holder,
    pub line: Line,
}

/// A run of indices inside one tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    /// The tile's number, counted over all ranks.
    pub tile: usize,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn len(&self) -> usize {
        self.end - self.start
    }

    pub fn range(&self) -> Range<usize> {
        self.start..self.end
    }

    /// The same indices, counted from `origin`.
    pub fn counted_from(&self, origin: usize) -> Range<usize> {
        self.start - origin..self.end - origin
    }
}

impl Axis {
    /// `len` indices in a single tile.
    pub fn uncut(len: usize, holder: Holder, line: Line) -> Self {
        Self { start: 0, end: len, block: usize::MAX, shift: 0, holder, line }
    }

    pub fn cyclic(len: usize, block: usize, source: usize, line: Line) -> Self {
        Self { block, ..Self::uncut(len, Holder::Cyclic { source }, line) }
    }

    /// The same indices, cut at the multiples of another block size.
    pub fn in_blocks(self, block: usize) -> Self {
        Self { block, shift: 0, ..self }
    }

    /// The same indices in the same places, counted from 0.
    pub fn rebased(self) -> Self {
        let holder = Holder::Cyclic { source: self.first_owner() };
        let shift = (self.start + self.shift) % self.block;
        Self { start: 0, end: self.len(), shift, holder, ..self }
    }

    pub fn tile_of(&self, index: usize) -> usize {
        (index + self.shift) / self.block
    }

    /// Whether two axes have their tile boundaries at the same indices.
    pub fn is_cut_like(&self, other: &Self) -> bool {
        (self.block, self.shift) == (other.block, other.shift)
    }

    pub fn len(&self) -> usize {
        self.end - self.start
    }

    /// A part of it, with `range` counted from its start.
    pub fn part(&self, range: Range<usize>) -> Self {
        debug_assert!(range.start <= range.end && range.end <= self.len());
        Self { start: self.start + range.start, end: self.start + range.end, ..*self }
    }

    /// The same indices in a single tile, at a position of `line`.
    pub fn in_one_tile(&self, line: Line, source: usize) -> Self {
        Self { holder: Holder::Cyclic { source }, line, ..self.in_blocks(usize::MAX) }
    }

    pub fn held_by(&self, holder: Holder) -> Self {
        Self { holder, ..*self }
    }

    fn tiles(&self) -> Range<usize> {
        if self.len() == 0 {
            0..0
        } else {
            self.tile_of(self.start)..self.tile_of(self.end - 1) + 1
        }
    }

    /// What the axis has of a tile.
    pub fn span(&self, tile: usize) -> Span {
        let start = tile * self.block;
        Span {
            tile,
            start: start.saturating_sub(self.shift).max(self.start),
            end: (start.saturating_add(self.block) - self.shift).min(self.end),
        }
    }

    pub fn spans(self) -> impl DoubleEndedIterator<Item = Span> + Clone {
        self.tiles().map(move |tile| self.span(tile))
    }

    pub fn first(&self) -> Option<Span> {
        self.spans().next()
    }

    /// The position in the line of a tile's one holder.
    pub fn owner(&self, tile: usize) -> usize {
        match self.holder {
            Holder::Cyclic { source } => (source + tile) % self.line.len,
            other => unreachable!("tiles held as {other:?} have no owner of their own"),
        }
    }

    /// That of the tile in which the axis starts.
    pub fn first_owner(&self) -> usize {
        self.owner(self.tile_of(self.start))
    }

    /// This rank's first tile, and the distance from each of its tiles to the next.
    fn cycle(&self) -> (usize, usize) {
        let (first, Line { len, position, .. }) = (self.tiles().start, self.line);
        match self.holder {
            Holder::Cyclic { .. } => (first + (position + len - self.owner(first)) % len, len),
            Holder::All | Holder::Dealt => (first, 1),
        }
    }

    /// The spans that this rank holds, found without looking at the others.
    pub fn local(self) -> impl ExactSizeIterator<Item = Span> + Clone {
        let (first, step) = self.cycle();
        (first..self.tiles().end).step_by(step).map(move |tile| self.span(tile))
    }

    pub fn local_len(&self) -> usize {
        let (first, step) = self.cycle();
        let last = self.local().len().checked_sub(1).map(|slot| self.span(first + slot * step));
        last.map_or(0, |last| self.local_range(last).end)
    }

    /// The same for the rank at another position of the line.
    pub fn len_at(mut self, position: usize) -> usize {
        self.line.position = position;
        self.local_len()
    }

    /// Where a tile comes in [`Axis::local`], if it does.
    pub fn slot(&self, tile: usize) -> Option<usize> {
        let (first, step) = self.cycle();
        let distance = tile.checked_sub(first).filter(|_| tile < self.tiles().end)?;
        distance.is_multiple_of(step).then_some(distance / step)
    }

    /// Where one of this rank's spans, or a part of one, lies among all its indices.
    pub fn local_range(&self, span: Span) -> Range<usize> {
        let before = match self.slot(span.tile).expect("the tile is local") {
            0 => 0,
            slot => self.span(self.cycle().0).len() + (slot - 1) * self.block,
        };
        let start = before + span.start - self.span(span.tile).start;
        start..start + span.len()
    }

    /// Cuts two axes of one length wherever either has a tile boundary, and pairs the pieces.
    pub fn overlay(self, other: Self) -> impl Iterator<Item = (Span, Span)> {
        debug_assert_eq!(self.len(), other.len());
        let mut done = 0;
        std::iter::from_fn(move || {
            let [a, b] = [self, other].map(|axis| axis.part(done..axis.len()).first());
            let (a, b) = a.zip(b)?;
            let len = a.len().min(b.len());
            done += len;
            Some((Span { end: a.start + len, ..a }, Span { end: b.start + len, ..b }))
        })
    }
}

/// This rank's tiles, a tile column at a time.
pub(crate) fn local_spans(rows: Axis, cols: Axis) -> impl Iterator<Item = (Span, Span)> + Clone {
    cols.local().flat_map(move |j| rows.local().map(move |i| (i, j)))
}

#[cfg(test)]
mod tests {
    use dlaf_comm::{Order, Shape};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// An axis as each rank of its line sees it.
    fn seen_by_all() -> impl Strategy<Value = Vec<Axis>> {
        let block = prop_oneof![1_usize..12, Just(usize::MAX)];
        (0_usize..40, 0_usize..60, block, 1_usize..6, 0_usize..6).prop_map(
            |(start, len, block, ranks, source)| {
                let shape = Shape { rows: ranks, cols: 1, order: Order::RowMajor };
                let axis = |rank| {
                    let whole =
                        Axis::cyclic(start + len, block, source % ranks, shape.lines(rank).0);
                    whole.part(start..start + len)
                };
                (0..ranks).map(axis).collect()
            },
        )
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn each_rank_holds_the_indices_that_scalapack_gives_it(axes in seen_by_all()) {
            for (rank, axis) in axes.iter().enumerate() {
                let Holder::Cyclic { source } = axis.holder else { unreachable!() };
                let mine = |index: &usize| (source + index / axis.block) % axes.len() == rank;
                let expected: Vec<_> = (axis.start..axis.end).filter(mine).collect();
                prop_assert_eq!(axis.local().flat_map(|span| span.range()).collect::<Vec<_>>(), &expected[..]);
                prop_assert_eq!(axis.local_len(), expected.len());
                for span in axis.local() {
                    prop_assert!(expected[axis.local_range(span)].iter().copied().eq(span.range()));
                }
            }
        }

        #[test]
        fn counting_from_0_moves_no_index(axes in seen_by_all()) {
            for axis in axes {
                let moved = axis.rebased().local().map(|span| span.range());
                prop_assert!(moved.eq(axis.local().map(|span| span.counted_from(axis.start))));
            }
        }

        #[test]
        fn slots_number_the_local_tiles_and_no_others(axes in seen_by_all()) {
            for axis in axes {
                for tile in 0..110 {
                    prop_assert_eq!(axis.slot(tile), axis.local().position(|span| span.tile == tile));
                }
            }
        }

        #[test]
        fn an_overlay_pairs_every_index_once_and_crosses_no_tile(a in seen_by_all(), b in seen_by_all()) {
            let len = a[0].len().min(b[0].len());
            let (a, b) = (a[0].part(0..len), b[0].part(0..len));
            let mut pairs = Vec::new();
            for (x, y) in a.overlay(b) {
                prop_assert!(x.len() > 0 && x.len() == y.len());
                prop_assert!(x.range().all(|i| i / a.block == x.tile));
                prop_assert!(y.range().all(|i| i / b.block == y.tile));
                pairs.extend(x.range().zip(y.range()));
            }
            prop_assert_eq!(pairs, (a.start..a.end).zip(b.start..b.end).collect::<Vec<_>>());
        }
    }
}
