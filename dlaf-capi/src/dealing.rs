//! How the rows, or the columns, of a caller's array are dealt to the ranks.

use std::ops::Range;

/// How many of `count` indices go to the rank that gets block number `turn`: ScaLAPACK's `NUMROC`.
pub fn local_count(count: usize, block: usize, turn: usize, ranks: usize) -> usize {
    let cycle = block * ranks;
    count / cycle * block + (count % cycle).saturating_sub(turn * block).min(block)
}

/// Those of an array, or of a region in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dealing {
    /// How many there are on all ranks.
    pub len: usize,
    /// The length of the first block.
    pub first: usize,
    /// That of the others.
    pub block: usize,
    /// The position that has the first block.
    pub source: usize,
    /// How many positions there are.
    pub ranks: usize,
    /// That of this rank.
    pub position: usize,
    /// How many of the array's come before the region.
    pub offset: usize,
    /// How many of those this rank has.
    pub local_offset: usize,
}

impl Dealing {
    /// How many of the first `count` this rank has.
    pub fn local_count(self, count: usize) -> usize {
        let turn = |source| (self.position + self.ranks - source % self.ranks) % self.ranks;
        let in_first = if self.position == self.source { count.min(self.first) } else { 0 };
        let rest = count.saturating_sub(self.first);
        in_first + local_count(rest, self.block, turn(self.source + 1), self.ranks)
    }

    /// How many this rank has.
    pub fn local_len(self) -> usize {
        self.local_count(self.len)
    }

    /// The position that has an index, and the end of its block.
    pub fn block_of(self, index: usize) -> (usize, usize) {
        let number = index.checked_sub(self.first).map_or(0, |rest| 1 + rest / self.block);
        ((self.source + number) % self.ranks, self.first + number * self.block)
    }

    /// Some of them, counted from their start.
    pub fn part(self, range: Range<usize>) -> Self {
        let (source, end) = self.block_of(range.start);
        Self {
            len: range.len(),
            first: end - range.start,
            source,
            offset: self.offset + range.start,
            local_offset: self.local_offset + self.local_count(range.start),
            ..self
        }
    }

    /// This rank's blocks.
    pub fn blocks(self) -> impl Iterator<Item = Range<usize>> {
        let turn = (self.position + self.ranks - self.source) % self.ranks;
        let end = move |number: usize| self.first + number * self.block;
        let block =
            move |number: usize| number.checked_sub(1).map_or(0, end)..end(number).min(self.len);
        (turn..).step_by(self.ranks).map(block).take_while(|block| !block.is_empty())
    }

    /// This rank's indices.
    pub fn indices(self) -> impl Iterator<Item = usize> {
        self.blocks().flatten()
    }

    /// The lengths of the first block and the others, unless no dealing with a first block as short as the others
    /// puts the indices where this does.
    pub(crate) fn cut(self) -> Option<(usize, usize)> {
        let is_on_one_rank = self.ranks == 1 || self.len <= self.first;
        (self.first <= self.block || is_on_one_rank)
            .then_some((self.first, self.block.max(self.first)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_has_the_indices_of_every_block_that_is_dealt_to_it() {
        for k in 0..6000 {
            let (first, block, ranks, start) =
                (1 + k % 6, 1 + k / 6 % 5, 1 + k / 30 % 4, k / 120 % 10);
            let len = start + 5 * (k / 1200);
            for (source, position) in (0..ranks * ranks).map(|k| (k % ranks, k / ranks)) {
                let lengths = std::iter::once(first).chain(std::iter::repeat(block));
                let owners = lengths.zip(source..).flat_map(|(len, turn)| vec![turn % ranks; len]);
                let mine = owners.zip(0..len).filter(|&(owner, _)| owner == position);
                let (before, inside): (Vec<_>, Vec<_>) =
                    mine.map(|(_, index)| index).partition(|&index| index < start);
                let whole = Dealing {
                    len,
                    first,
                    block,
                    source,
                    ranks,
                    position,
                    offset: 0,
                    local_offset: 0,
                };
                let part = whole.part(start..len);
                assert_eq!((part.local_offset, part.local_len()), (before.len(), inside.len()));
                assert!(part.indices().map(|index| start + index).eq(inside));
            }
        }
    }
}
