//! Householder QR of a panel, where it lies.
//!
//! Below the panel's top square, each rank's rows are `Qᵢ·Rᵢ`. The ranks pass their R up a tree, whose root
//! factors the top square with those below it:
//!
//! ```text
//!  A0       A0        V0         V0
//!  A1  ──▶  R1  ──▶   V1  ──▶  Q1·V1
//!  A2       R2        V2       Q2·V2
//! ```
//!
//! The Qᵢ leave the top rows alone, so that has the panel's own R and T. And its vectors, passed down and
//! multiplied by the Qᵢ, are those that LAPACK would have made. Only squares of the panel's width are sent.
//! A rank that has very many rows takes them in pieces in the same way, which its workers share.

use std::collections::BTreeMap;
use std::ops::Range;

use dlaf_kernels::Diagonals;

use super::redistribute::copy;
use crate::call::{Call, RankTree};
use crate::matrix::{Axis, Holder, Tile};
use crate::task::Urgency::Critical;
use crate::view::View;

/// A level of the tree costs a whole factorization, and a child only a few more rows.
const FAN_OUT: usize = 32;

/// `A = (I − V·T·Vᴴ)·R`. Returns a copy of the panel with V and R as LAPACK stores them, which is one tile
/// wide and in one process column, and T on one rank. A task takes about `piece` rows at most.
pub(super) fn factor_panel(call: &Call, a: &View, piece: usize) -> (View, View) {
    let ((height, width), order) = (a.dim(), a.rows.len().min(a.cols.len()));
    let [root, column] = [a.rows, a.cols].map(|axis| axis.first_owner());
    let at_root = |len| Axis::uncut(len, Holder::Cyclic { source: root }, a.rows.line);
    let in_column = |len| Axis::uncut(len, Holder::Cyclic { source: column }, a.cols.line);
    let a = if a.cols.spans().count() == 1 {
        a.clone()
    } else {
        a.copied_to(call, a.rows, in_column(width))
    };
    let mut factored = View::temporary(call, a.rows, in_column(width));
    let t = View::temporary(call, at_root(order), in_column(order));

    let top = if a.rows.line.len == 1 && height / 2 < piece { height } else { order };
    let (head, tail) = (a.in_rows(0..top).gather(call, (root, column)), a.in_rows(top..height));
    if a.cols.line.position == column {
        let tree = RankTree::from((a.rows.line, root)).with_fan_out(call.by_grain(FAN_OUT, 2));
        let node =
            Node { call, tree, tail: tail.rows, width, top: head.only_tile().zip(t.only_tile()) };
        factored = with_vectors(call, factored, top, node.factor(&tail, piece));
    }
    copy(call, &head, &factored.in_rows(0..top));
    (factored, t)
}

/// This rank's part of some rows, with their range.
type Block = (Range<usize>, Tile);

/// Puts blocks of vectors into a panel, below its `top` rows. Of several, it takes whole tiles as they lie.
fn with_vectors(call: &Call, panel: View, top: usize, blocks: Vec<Block>) -> View {
    let tail = panel.in_rows(top..panel.rows.len());
    if let [(rows, block)] = &blocks[..] {
        tail.in_rows(rows.clone()).copy_from(call, block);
        return panel;
    }
    let mut parts = BTreeMap::new();
    for (range, block) in blocks {
        let rows = tail.rows.part(range);
        for span in rows.local() {
            let part = block.clone().rows(rows.local_range(span));
            match span == panel.rows.span(span.tile) {
                true => _ = parts.insert(span.tile, part),
                false => call.copy(&part, &tail.panel_tile(span)),
            }
        }
    }
    View::from_tiles(panel.rows, panel.cols, |i, j| {
        parts.remove(&i.tile).or_else(|| panel.get(i, j))
    })
}

/// One rank's part in the tree.
struct Node<'c> {
    call: &'c Call,
    tree: RankTree,
    /// The rows below the top square.
    tail: Axis,
    width: usize,
    /// At the root: the top square, or the whole panel if no other rank has any, and room for T.
    top: Option<(Tile, Tile)>,
}

impl Node<'_> {
    /// The vectors of this rank's `rows`.
    fn factor(&self, rows: &View, piece: usize) -> Vec<Block> {
        let (call, len) = (self.call, self.tail.local_len());
        let is_alone = self.tree.children().next().is_none();
        if is_alone && len / 2 < piece || len <= self.width {
            let vectors = self.with_subtrees(len, |own| rows.copy_into(call, false, own));
            return Vec::from_iter(vectors.map(|vectors| (0..self.tail.len(), vectors)));
        }
        // This rank factors its own rows while its children do theirs.
        let (mut pieces, mut end) = (Vec::new(), 0);
        for range in self.pieces(piece) {
            let part = rows.in_rows(range.clone());
            let own = call.temporary((part.rows.local_len(), self.width));
            part.copy_into(call, false, &own);
            let reduced = Reduced::new(call, own);
            let start = end;
            end += reduced.r.dim().0;
            pieces.push((range, start..end, reduced));
        }
        let found = self.with_subtrees(end, |stack| {
            pieces.iter().for_each(|(_, place, reduced)| {
                call.copy(&reduced.r, &stack.clone().rows(place.clone()))
            });
        });
        let found = found.expect("it has rows");
        let vectors = |(range, place, reduced): (_, _, Reduced)| {
            (range, reduced.vectors(call, found.clone().rows(place)))
        };
        pieces.into_iter().map(vectors).collect()
    }

    /// Ranges of the rows below the top square, of which this rank has about so many in each.
    fn pieces(&self, piece: usize) -> Vec<Range<usize>> {
        let spans: Vec<_> =
            self.tail.local().map(|span| span.counted_from(self.tail.start)).collect();
        let runs = spans.chunks((piece / self.tail.block).max(1));
        runs.map(|run| run[0].start..run[run.len() - 1].end).collect()
    }

    /// Finds the vectors of so many rows of its own, and those of the R that its children send.
    fn with_subtrees(&self, len: usize, give: impl FnOnce(&Tile)) -> Option<Tile> {
        let (call, width) = (self.call, self.width);
        let top = self.top.as_ref().map_or(0, |(square, _)| square.dim().0);
        let (own, mut end, mut children) = (top..top + len, top + len, Vec::new());
        for (child, positions) in self.tree.subtrees() {
            let len =
                positions.map(|position| self.tail.len_at(position)).sum::<usize>().min(width);
            children.extend((len > 0).then_some((child, end..end + len)));
            end += len;
        }
        if end == top {
            self.top.iter().for_each(|(all, t)| call.backend().geqrt(call, all, t));
            return None;
        }
        let stack = call.temporary((end, width));
        (len > 0).then(|| give(&stack.clone().rows(own.clone())));
        for (child, rows) in &children {
            call.copy(
                &call.receive((rows.len(), width), *child),
                &stack.clone().rows(rows.clone()),
            );
        }
        let vectors = match (&self.top, self.tree.parent()) {
            (Some((square, t)), _) => {
                call.copy(square, &stack.clone().rows(0..top));
                call.backend().geqrt(call, &stack, t);
                call.copy(&stack.clone().rows(0..top), square);
                stack
            }
            (None, parent) => {
                let reduced = Reduced::new(call, stack);
                call.send(&reduced.r, parent);
                let found = call.receive(reduced.r.dim(), parent.expect("only the root has none"));
                reduced.vectors(call, call.here(found))
            }
        };
        for (child, rows) in children {
            call.send(&vectors.clone().rows(rows), [child]);
        }
        (len > 0).then(|| vectors.rows(own))
    }
}

/// Some rows as `Q·R`. Few rows are their own R.
struct Reduced {
    r: Tile,
    /// V and T.
    q: Option<(Tile, Tile)>,
}

impl Reduced {
    fn new(call: &Call, rows: Tile) -> Self {
        let (height, width) = rows.dim();
        if height <= width {
            return Self { r: rows, q: None };
        }
        let [t, r] = [(); 2].map(|()| call.temporary((width, width)));
        call.backend().geqrt(call, &rows, &t);
        call.copy(&rows.clone().rows(0..width), &r);
        call.fill(0.0, &r, Diagonals::BELOW);
        Self { r, q: Some((rows, t)) }
    }

    /// The vectors of the rows, from those that have been `found` for R.
    fn vectors(self, call: &Call, found: Tile) -> Tile {
        let Some((v, t)) = self.q else { return found };
        let (width, square) = (t.dim().0, v.clone().rows(0..t.dim().0));
        let product = |alpha, a: &Tile, b: (&Tile, bool)| {
            let c = call.temporary((a.dim().0, width));
            call.gemm(Critical, (alpha, (a, false), b), (0.0, &c));
            c
        };
        // Q·[X; 0] = [X; 0] − V·T·V1ᴴ·X
        call.make_unit_lower(&square, 0);
        let weights = product(1.0, &product(1.0, &t, (&square.t(), true)), (&found, false));
        let vectors = product(-1.0, &v, (&weights, false));
        call.add(1.0, (&found, false), &vectors.clone().rows(0..width));
        vectors
    }
}
