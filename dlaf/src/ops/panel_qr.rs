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

use dlaf_kernels::Diagonals;

use super::redistribute::copy;
use crate::call::{Call, RankTree};
use crate::matrix::{Axis, Holder, Tile};
use crate::services::Grain;
use crate::task::Urgency::Critical;
use crate::view::View;

/// A level of the tree costs a whole factorization, and a child only a few more rows.
const FAN_OUT: usize = 32;

/// `A = (I − V·T·Vᴴ)·R`. Returns a copy of the panel with V and R as LAPACK stores them, which is one tile
/// wide and in one process column, and T on one rank.
pub(super) fn factor_panel(call: &Call, a: &View) -> (View, View) {
    let ((height, width), order) = (a.dim(), a.rows.len().min(a.cols.len()));
    let [root, column] = [a.rows, a.cols].map(|axis| axis.first_owner());
    let at_root = |len| Axis::uncut(len, Holder::Cyclic { source: root }, a.rows.line);
    let in_column = |len| Axis::uncut(len, Holder::Cyclic { source: column }, a.cols.line);
    let a = if a.cols.spans().count() == 1 {
        a.clone()
    } else {
        a.copied_to(call, a.rows, in_column(width))
    };
    let factored = View::temporary(call, a.rows, in_column(width));
    let t = View::temporary(call, at_root(order), in_column(order));

    let top = if a.rows.line.len == 1 { height } else { order };
    let (head, tail) = (a.in_rows(0..top).gather(call, (root, column)), a.in_rows(top..height));
    if a.cols.line.position == column {
        let fan_out = if call.grain() == Grain::Coarse { FAN_OUT } else { 2 };
        let tree = RankTree::from((a.rows.line, root)).with_fan_out(fan_out);
        let node =
            Node { call, tree, tail: tail.rows, width, top: head.only_tile().zip(t.only_tile()) };
        node.factor(&tail, &factored.in_rows(top..height));
    }
    copy(call, &head, &factored.in_rows(0..top));
    (factored, t)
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
    /// Gives `vectors` those of this rank's `rows`.
    fn factor(&self, rows: &View, vectors: &View) {
        let (call, len) = (self.call, self.tail.local_len());
        let is_alone = self.tree.children().next().is_none();
        if is_alone || len <= self.width {
            return self.with_subtrees(
                len,
                |own| rows.copy_into(call, false, own),
                |own| vectors.copy_from(call, own),
            );
        }
        // This rank factors its own rows while its children do theirs.
        let own = call.temporary((len, self.width));
        rows.copy_into(call, false, &own);
        let own = by_way_of_r(call, own, |r| {
            self.with_subtrees(self.width, |own| call.copy(&r, own), |own| call.copy(own, &r));
            r
        });
        vectors.copy_from(call, &own);
    }

    /// Finds the vectors of so many rows of its own, and those of the R that its children send.
    fn with_subtrees(&self, len: usize, give: impl FnOnce(&Tile), take: impl FnOnce(&Tile)) {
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
            return self.top.iter().for_each(|(all, t)| call.backend().geqrt(call, all, t));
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
            (None, parent) => by_way_of_r(call, stack, |r| {
                call.send(&r, parent);
                call.here(call.receive(r.dim(), parent.expect("only the root has none")))
            }),
        };
        for (child, rows) in children {
            call.send(&vectors.clone().rows(rows), [child]);
        }
        (len > 0).then(|| take(&vectors.rows(own)));
    }
}

/// The vectors of some rows `Q·R`, from those that `further` finds for R. Few rows are their own R.
fn by_way_of_r(call: &Call, rows: Tile, further: impl FnOnce(Tile) -> Tile) -> Tile {
    let (height, width) = rows.dim();
    if height <= width {
        return further(rows);
    }
    let product = |alpha, a: &Tile, b: (&Tile, bool)| {
        let c = call.temporary((a.dim().0, width));
        call.gemm(Critical, (alpha, (a, false), b), (0.0, &c));
        c
    };
    let (square, [t, r]) =
        (rows.clone().rows(0..width), [(); 2].map(|()| call.temporary((width, width))));
    call.backend().geqrt(call, &rows, &t);
    call.copy(&square, &r);
    call.fill(0.0, &r, Diagonals::BELOW);
    let found = further(r);

    // Q·[X; 0] = [X; 0] − V·T·V1ᴴ·X
    call.make_unit_lower(&square, 0);
    let weights = product(1.0, &product(1.0, &t, (&square.t(), true)), (&found, false));
    let vectors = product(-1.0, &rows, (&weights, false));
    call.add(1.0, (&found, false), &vectors.clone().rows(0..width));
    vectors
}
