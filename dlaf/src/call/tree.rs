//! The fixed trees over which a line of ranks spreads something, or brings it together.

use std::ops::Range;

use dlaf_comm::Line;

/// How many ranks each one passes a message on to. Direct sends hold nobody up for a late rank, but
/// on a long line the sender would become the bottleneck.
const FAN_OUT: usize = 4;

/// Its nodes are the ranks of a line, counted from the root. A subtree is a run of them, with its own
/// root first, so that neighbours on a node mostly talk among themselves.
#[derive(Clone, Copy)]
pub(crate) struct RankTree {
    line: Line,
    root: usize,
    fan_out: usize,
    turn: Option<usize>,
}

/// With its root at a position of the line.
impl From<(Line, usize)> for RankTree {
    fn from((line, root): (Line, usize)) -> Self {
        Self { line, root, fan_out: FAN_OUT, turn: None }
    }
}

impl RankTree {
    pub fn with_fan_out(self, fan_out: usize) -> Self {
        Self { fan_out, ..self }
    }

    /// Each rank hears only from the one before it, so that messages from many roots share no link.
    pub fn in_a_ring(self) -> Self {
        Self { fan_out: 1, turn: None, ..self }
    }

    /// For one of several tiles that have the same root. On a long line, the root then deals with one
    /// other rank alone, and the others take turns at all the rest.
    pub fn in_turn(self, turn: usize, tiles: usize) -> Self {
        Self { turn: (tiles > 1 && Self::is_long(self.line)).then_some(turn), ..self }
    }

    /// Whether a root cannot reach all the others directly.
    pub fn is_long(line: Line) -> bool {
        line.len > FAN_OUT + 1
    }

    fn position(&self, node: usize) -> usize {
        let (len, turn) = (self.line.len, self.turn.unwrap_or(0));
        node.checked_sub(1)
            .map_or(self.root, |other| (self.root + 1 + (other + turn) % (len - 1)) % len)
    }

    fn branches(self, nodes: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let fan_out = if nodes.start == 0 && self.turn.is_some() { 1 } else { self.fan_out };
        let each = (nodes.len() - 1).div_ceil(fan_out).max(1);
        (nodes.start + 1..nodes.end)
            .step_by(each)
            .map(move |first| first..nodes.end.min(first + each))
    }

    /// The node above this rank's, and its subtree.
    fn place(&self) -> (Option<usize>, Range<usize>) {
        let (len, turn) = (self.line.len, self.turn.unwrap_or(0));
        let own = match (self.line.position + len - self.root) % len {
            0 => 0,
            after => 1 + (after - 1 + (len - 1) - turn % (len - 1)) % (len - 1),
        };
        let (mut above, mut nodes) = (None, 0..len);
        while let Some(branch) = self.branches(nodes.clone()).find(|branch| branch.contains(&own)) {
            (above, nodes) = (Some(nodes.start), branch);
        }
        (above, nodes)
    }

    /// The position that deals with any rank outside the line: the root, unless others take turns for it.
    pub fn relay(&self) -> usize {
        self.position(self.turn.map_or(0, |_| 1))
    }

    pub fn is_at_relay(&self) -> bool {
        self.relay() == self.line.position
    }

    pub fn parent(&self) -> Option<usize> {
        self.place().0.map(|node| self.line.rank_at(self.position(node)))
    }

    pub fn children(self) -> impl Iterator<Item = usize> {
        self.subtrees().map(|(child, _)| child)
    }

    /// Each child, with the positions in the line of all that are in its subtree.
    pub fn subtrees(self) -> impl Iterator<Item = (usize, impl Iterator<Item = usize>)> {
        self.branches(self.place().1).map(move |nodes| {
            (
                self.line.rank_at(self.position(nodes.start)),
                nodes.map(move |node| self.position(node)),
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use dlaf_comm::{Order, Shape};

    use super::*;

    #[test]
    fn parents_and_children_agree_and_every_rank_is_reached_once() {
        for (len, root) in (1..30).flat_map(|len| (0..len).map(move |root| (len, root))) {
            for (turn, tiles) in [(0, 1), (0, 2), (3, 9), (40, 41)] {
                // The second column of a grid, so that positions are not ranks.
                let shape = Shape { rows: len, cols: 2, order: Order::RowMajor };
                let tree_at =
                    |rank| RankTree::from((shape.lines(rank).0, root)).in_turn(turn, tiles);
                let mut reached = vec![2 * root + 1];
                assert_eq!(tree_at(reached[0]).parent(), None);
                for next in 0..len {
                    let parent = reached[next];
                    for child in tree_at(parent).children() {
                        assert_eq!(tree_at(child).parent(), Some(parent));
                        reached.push(child);
                    }
                }
                reached.sort_unstable();
                assert_eq!(reached, (0..len).map(|row| 2 * row + 1).collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn ranks_that_take_turns_send_equally_much() {
        let (shape, turns) = (Shape { rows: 16, cols: 1, order: Order::RowMajor }, 15);
        let sends = |rank| {
            let tree = |turn| RankTree::from((shape.lines(rank).0, 3)).in_turn(turn, turns);
            (0..turns).map(|turn| tree(turn).children().count()).sum::<usize>()
        };
        assert!((0..16).all(|rank| sends(rank) == if rank == 3 { 15 } else { 14 }));
    }
}
