//! Rectangles of a matrix's entries.

use std::ops::Range;

use dlaf_kernels::Diagonals;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Area {
    pub rows: Range<usize>,
    pub cols: Range<usize>,
}

impl Area {
    pub fn corner(&self) -> (usize, usize) {
        (self.rows.start, self.cols.start)
    }

    fn is_empty(&self) -> bool {
        self.rows.is_empty() || self.cols.is_empty()
    }

    /// The entries that both have, if there are any.
    pub fn shared_with(&self, other: &Self) -> Option<Self> {
        let shared = |a: &Range<usize>, b: &Range<usize>| a.start.max(b.start)..a.end.min(b.end);
        let (rows, cols) = (shared(&self.rows, &other.rows), shared(&self.cols, &other.cols));
        Some(Self { rows, cols }).filter(|area| !area.is_empty())
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.shared_with(other).is_some()
    }

    pub fn contains(&self, other: &Self) -> bool {
        self.shared_with(other).as_ref() == Some(other)
    }

    /// Whether it has an entry on some diagonals of the matrix.
    pub fn meets(&self, within: Diagonals) -> bool {
        within.first <= within.last
            && within.seen_from(self.corner()).meet((self.rows.len(), self.cols.len()))
    }

    /// What is left and right of `other`, and what is above and below it.
    pub fn without(&self, other: &Self) -> Vec<Self> {
        let Some(hole) = self.shared_with(other) else { return vec![self.clone()] };
        let Self { rows, cols } = self;
        let pieces = [
            Self { rows: rows.clone(), cols: cols.start..hole.cols.start },
            Self { rows: rows.clone(), cols: hole.cols.end..cols.end },
            Self { rows: rows.start..hole.rows.start, cols: hole.cols.clone() },
            Self { rows: hole.rows.end..rows.end, cols: hole.cols },
        ];
        pieces.into_iter().filter(|piece| !piece.is_empty()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pieces_around_a_hole_have_each_other_entry_once() {
        let ranges = || (0..5).flat_map(|start| (start + 1..6).map(move |end| start..end));
        let whole = Area { rows: 1..4, cols: 1..5 };
        for hole in ranges().flat_map(|rows| ranges().map(move |cols| (rows.clone(), cols))) {
            let hole = Area { rows: hole.0, cols: hole.1 };
            let pieces = whole.without(&hole);
            for (i, j) in (0..36).map(|index| (index / 6, index % 6)) {
                let has = |area: &Area| area.rows.contains(&i) && area.cols.contains(&j);
                let count = pieces.iter().filter(|piece| has(piece)).count();
                assert_eq!(count, usize::from(has(&whole) && !has(&hole)));
            }
        }
    }
}
