//! Products of views, in as few launches as their shapes allow.

use dlaf_gpu::{Routine, Uplo};
use dlaf_kernels::{Cycle, Diagonals, Extent, Stairs};

use super::launch::operand;
use crate::backend::interface::{Next, Panels, Shares, Term, Update};
use crate::call::Call;
use crate::matrix::{Axis, Tile};
use crate::task::TaskKind;
use crate::task::Urgency::{self, Bulk, Critical};
use crate::view::{Multiplicand, Spread, View};

/// Where a tile's lower or upper triangle is in its memory.
pub(super) fn stored_triangle(tile: &Tile, upper: bool) -> Uplo {
    if tile.is_transposed() == upper { Uplo::Lower } else { Uplo::Upper }
}

pub(super) fn update(call: &Call, update: Update) {
    if update.part == Extent::Whole { at_once(call, update) } else { by_columns(call, update) }
}

fn at_once(call: &Call, update: Update) {
    let Update { alpha, a, b, c, next, .. } = update;
    let (left, right) = (a.joined(call, false, None), b.joined(call, false, None).t());
    // With the first column in the place of a first row, it is the transpose that is cut.
    let is_turned = next == Next::FirstColumn;
    let (c, left, right) =
        if is_turned { (c.t(), right.t(), left.t()) } else { (c.clone(), left, right) };
    let (mut rows, all) = (c.diagonal_blocks(), 0..c.rows.len());
    let parts = match (next, rows.next(), rows.next_back()) {
        (Next::FirstRow | Next::FirstColumn, Some(first), _) => [first.clone(), first.end..all.end],
        (Next::LastRow, first, last) => {
            let last = last.or(first).unwrap_or(0..0);
            [last.clone(), 0..last.start]
        }
        _ => [0..0, all],
    };
    for (rows, urgency) in parts.into_iter().zip([Critical, Bulk]) {
        if let Some(block) = c.in_rows(rows.clone()).joined() {
            let first = c.rows.part(0..rows.start).local_len();
            let left = left.clone().rows(first..first + block.dim().0);
            call.gemm(urgency, (alpha, (&left, false), (&right, false)), (1.0, &block));
        }
    }
}

fn by_columns(call: &Call, update: Update) {
    let Update { alpha, a, b, c, next, .. } = update;
    let transposed = Some(c.is_stored_transposed());
    let (left, right) = (a.joined(call, false, transposed), b.joined(call, true, transposed));
    // A shallow update is short, so a rank that has all of C takes the columns after the first in pairs.
    let width = if call.ranks() == 1 && 4 * a.depth() <= c.cols.block { 2 } else { 1 };
    let spans: Vec<_> = c.cols.local().collect();
    for group in spans[..1].chunks(1).chain(spans[1..].chunks(width)) {
        let (j, last) = (group[0], group[group.len() - 1]);
        let (urgency, cols) =
            (next.urgency(c, j, j), j.start - c.cols.start..last.end - c.cols.start);
        let first = c.cols.local_range(j).start;
        let right = right.clone().rows(first..first + cols.len());
        if let Some(diagonal) = c.part(cols.clone(), cols.clone()).joined() {
            let first = c.rows.local_range(j).start;
            let left = left.clone().rows(first..first + cols.len());
            herkx(call, urgency, (alpha, left, right.clone()), diagonal);
        }
        if let Some(below) = c.part(cols.end..c.rows.len(), cols).joined() {
            let left = left.clone().rows(left.dim().0 - below.dim().0..left.dim().0);
            call.gemm(urgency, (alpha, (&left, false), (&right.t(), true)), (1.0, &below));
        }
    }
}

/// `C += alpha·A·Bᴴ` in the lower triangle. The product is Hermitian, and the three tiles are all
/// transposed, or none is.
fn herkx(call: &Call, urgency: Urgency, (alpha, a, b): (f64, Tile, Tile), c: Tile) {
    let (adjoint, triangle, (n, k)) = (c.is_transposed(), stored_triangle(&c, false), a.dim());
    assert!(a.is_transposed() == adjoint && b.is_transposed() == adjoint);
    let (a, b) = if adjoint { (b, a) } else { (a, b) };
    let work = TaskKind::Update.at(urgency).product(c.scalar(), 0.5, [n, n, k]);
    call.launch(work, Routine::Herkx { alpha, a, b, adjoint, c, triangle });
}

impl Panels {
    /// This rank's part as one tile, with a further conjugation if that is asked for. It is
    /// borrowed unless it is in pieces, needs conjugating, or is not `transposed` as wanted.
    fn joined(&self, call: &Call, conjugate: bool, transposed: Option<bool>) -> Tile {
        let conjugate =
            |panel: &Multiplicand| call.scalar().is_complex() && conjugate != panel.conjugate;
        if let [panel] = &self.panels[..]
            && let Some(all) = panel.view.joined().filter(|_| !conjugate(panel))
            && transposed.is_none_or(|transposed| transposed == all.is_transposed())
        {
            return all;
        }
        let (len, depth) = (self.panels[0].view.rows.local_len(), self.depth());
        let all = match transposed {
            Some(true) => call.temporary((depth, len)).t(),
            _ => call.temporary((len, depth)),
        };
        let mut first = 0;
        for panel in &self.panels {
            let cols = first..first + panel.view.cols.len();
            panel.view.copy_into(call, conjugate(panel), &all.clone().cols(cols.clone()));
            first = cols.end;
        }
        all
    }
}

/// All that this rank has of A is one block, and takes part in two products.
pub(super) fn hemm(call: &Call, a: &View, v: &Spread) -> Shares {
    let (n, width) = (a.rows.len(), v.beside_rows.view.cols);
    // A rank that has all of A adds both parts up itself.
    let mirrored = if call.ranks() == 1 { a.cols.part(0..0) } else { a.cols };
    let [x, y] = [a.rows, mirrored].map(|rows| View::temporary(call, rows, width));
    let mut terms = Vec::new();
    if a.tiles().next().is_some() {
        let block = a.joined().expect("its tiles lie side by side");
        let (rows, cols) = (cycle(a.rows), cycle(a.cols));
        let (v_rows, v_cols) =
            (v.beside_rows.view.piece(call, 0..n), v.above_cols.view.t().piece(call, 0..n));
        let multiply = |a: Term, within, b: Term, adds, c: &View| {
            let c = c.joined().expect("it is one temporary");
            let work = TaskKind::Gemm.at(Bulk).product(
                c.scalar(),
                0.5,
                [c.dim().0, c.dim().1, b.0.dim().0],
            );
            call.launch(work, Routine::Stairs { a: operand(a), within, b: operand(b), adds, c });
        };
        multiply((&block, false), Stairs { rows, cols, below: true }, (&v_cols, false), false, &x);
        let (turned, above) = (block.t(), Stairs { rows: cols, cols: rows, below: false });
        match call.ranks() {
            1 => multiply((&turned, true), above, (&v_rows, false), true, &x),
            _ => multiply((&turned, false), above, (&v_rows, true), false, &y),
        }
        terms.extend(x.joined().map(|x| ((x.t(), true), v_rows)));
        terms.extend(y.joined().map(|y| ((y.t(), false), v_cols)));
    } else {
        [&x, &y].into_iter().for_each(|sums| sums.fill(call, 0.0, Diagonals::ALL));
    }
    let half = call.sum_of_products((width.len(), width.len()), 0.5, terms);
    let [rows, cols] = [x, y].map(|sums| sums.tiles().map(|(.., tile)| tile.t()).collect());
    Shares { rows, cols, half }
}

/// Where this rank's indices lie, if it has any.
fn cycle(axis: Axis) -> Cycle {
    let (first, block) = (axis.local().next().expect("it has some"), axis.block.min(axis.len()));
    let gap = (axis.line.len - 1) * block;
    Cycle { first: first.start - axis.start, skipped: block - first.len(), block, gap }
}
