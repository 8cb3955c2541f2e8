//! Broadcasts and sums of tiles, over fixed trees.

use dlaf_comm::Line;

use crate::call::{Call, tree};
use crate::matrix::Tile;

impl Call {
    /// Gives every rank of `line` the tile that position `root` has. The root keeps its own.
    pub fn broadcast(
        &self,
        (line, root): (Line, usize),
        tile: Option<Tile>,
        dim: (usize, usize),
    ) -> Tile {
        let (parent, children) = tree(line, root);
        let tile = match parent {
            Some(parent) => self.receive(dim, parent),
            None => tile.expect("the root has the tile"),
        };
        self.send(&tile, children);
        self.here(tile)
    }

    /// Gives position `root` of `line` the sum of all ranks' tiles, which it overwrites. The order
    /// of the additions is fixed by the tree.
    pub fn reduce(&self, (line, root): (Line, usize), tile: Tile) -> Option<Tile> {
        let (parent, children) = tree(line, root);
        for child in children {
            self.add(1.0, (&self.here(self.receive(tile.dim(), child)), false), &tile);
        }
        self.send(&tile, parent);
        parent.is_none().then_some(tile)
    }
}
