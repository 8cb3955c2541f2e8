//! Broadcasts and sums of tiles, over fixed trees.

use crate::call::{Call, RankTree};
use crate::matrix::Tile;

impl Call {
    /// Gives every rank of a tree the tile that its root has. The root keeps its own.
    pub fn broadcast(
        &self,
        tree: impl Into<RankTree>,
        tile: Option<Tile>,
        dim: (usize, usize),
    ) -> Tile {
        self.here(self.pass_down(tree.into(), (tile, None), dim))
    }

    /// The same, but the tile is left where it has arrived, from where it can be sent on at once. The tree's
    /// relay may send it to a `further` rank as well.
    pub(super) fn pass_down(
        &self,
        tree: RankTree,
        (tile, further): (Option<Tile>, Option<usize>),
        dim: (usize, usize),
    ) -> Tile {
        let tile = match tree.parent() {
            Some(parent) => self.receive(dim, parent),
            None => tile.expect("the root has the tile"),
        };
        self.send(&tile, further.filter(|_| tree.is_at_relay()).into_iter().chain(tree.children()));
        tile
    }

    /// Gives the root of a tree the sum of all ranks' tiles, which it overwrites. The order of the
    /// additions is fixed by the tree.
    pub fn reduce(&self, tree: impl Into<RankTree>, tile: Tile) -> Option<Tile> {
        let tree = tree.into();
        for child in tree.children() {
            self.add(1.0, (&self.here(self.receive(tile.dim(), child)), false), &tile);
        }
        let parent = tree.parent();
        self.send(&tile, parent);
        parent.is_none().then_some(tile)
    }
}
