//! Products of views, where nearly all the arithmetic is.
//!
//! Each panel tile is packed once, and every task that it takes part in reads the packed form.

use dlaf_kernels::{self as kernel, Diagonals, Extent, Format, Operand, Outline, Packing};

use crate::backend::interface::{Panels, Shares, Update};
use crate::call::Call;
use crate::matrix::{Axis, Span, Tile, local_spans};
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::{self, Bulk, Critical};
use crate::view::{Multiplicand, Spread, View};

/// How many tasks of a product with a panel's adjoint should be free to run at once.
const SUMS: usize = 32;
/// The fewest terms for which it pays to keep a sum apart.
const TILES_IN_A_SUM: usize = 8;

pub(super) fn update(call: &Call, update: Update) {
    let is_thin = update.c.rows.len().min(update.c.cols.len()) <= kernel::THIN;
    let is_thin = is_thin || is_one_tall_column(update.c) && !update.a.is_reused;
    if is_thin && update.part == Extent::Whole {
        update_thin(call, update)
    } else {
        update_packed(call, update)
    }
}

/// Each tile of a panel beside it is used once, so a packed copy of them all would only leave the cache.
fn is_one_tall_column(c: &View) -> bool {
    c.cols.local().len() == 1 && c.rows.local().len() >= 2 * TILES_IN_A_SUM
}

/// Each entry of the large factor is used so few times that packing it would not pay.
fn update_thin(call: &Call, Update { alpha, a, b, c, next, .. }: Update) {
    for (i, j, tile) in c.tiles() {
        for (a, b) in a.panels.iter().zip(&b.panels) {
            let (left, right) = (a.view.panel_tile(i), b.view.panel_tile(j).t());
            let product = (alpha, (&left, a.conjugate), (&right, b.conjugate));
            call.gemm(next.urgency(c, i, j), product, (1.0, &tile));
        }
    }
}

fn update_packed(call: &Call, Update { alpha, a, mut b, c, part, next }: Update) {
    // The kernel wants a column-major target. For a transposed view it does `Cᵀ += B·Aᵀ`.
    let (transposed, depth, scalar) = (c.is_stored_transposed(), a.depth(), call.scalar());
    let sides =
        if transposed { (Packing::Right, Packing::Left) } else { (Packing::Left, Packing::Right) };
    let format =
        |side, span: Span| typed!(scalar, T => call.kernels().format::<T>(side, span.len(), depth));
    for j in c.cols.local() {
        for i in c.rows.local().filter(|i| part == Extent::Whole || i.tile >= j.tile) {
            let part = if i.tile == j.tile { part } else { Extent::Whole };
            let outline = Outline { part, nonzero: [a.nonzero(i), b.nonzero(j)] };
            let urgency = next.urgency(c, i, j);
            let a = a.packed(call, i, format(sides.0, i), urgency).read();
            let b = b.packed(call, j, format(sides.1, j), urgency).read();
            let (accesses, outline) = match transposed {
                true => ((b, a, c.tile(i, j).t().write()), outline.t()),
                false => ((a, b, c.tile(i, j).write()), outline),
            };
            let share = if part == Extent::Whole { 1.0 } else { 0.5 };
            let work =
                TaskKind::Update.at(urgency).product(scalar, share, [i.len(), j.len(), depth]);
            call.compute(work, accesses, move |(left, right, c), kernels| {
                typed!(scalar, T => {
                    let operands = (left.slice::<T>(), right.slice(), depth);
                    kernels.update(alpha, operands, c.block_mut(), outline)?;
                    if part != Extent::Whole {
                        kernel::clear_imaginary_diagonal::<T>(c.block_mut());
                    }
                });
                Ok(())
            });
        }
    }
}

/// Packs a tile as the columns from `first` on.
fn pack(
    call: &Call,
    urgency: Urgency,
    (tile, conjugate): (Tile, bool),
    to: (Format, usize, &Tile),
) {
    let (format, first, packed) = to;
    call.compute(
        TaskKind::Pack.at(urgency),
        (tile.read(), packed.write()),
        move |(tile, packed), _| {
            typed!(tile.scalar(), T => {
                format.pack(Operand::new(tile.block::<T>(), conjugate), first, packed.slice_mut())
            });
            Ok(())
        },
    );
}

impl Panels {
    fn nonzero(&self, i: Span) -> Diagonals {
        match &self.panels[..] {
            [panel] => panel.nonzero.seen_from((i.start, panel.view.cols.start)),
            _ => Diagonals::ALL,
        }
    }

    /// Tile row i, which is packed when it is first needed.
    fn packed(&mut self, call: &Call, i: Span, format: Format, urgency: Urgency) -> &Tile {
        let slot =
            self.panels[0].view.rows.slot(i.tile).expect("the panel is aligned with the matrix");
        self.packed[slot].get_or_insert_with(|| {
            let (packed, mut first) = (call.temporary((format.size(), 1)), 0);
            for Multiplicand { view: panel, conjugate, .. } in &self.panels {
                pack(call, urgency, (panel.panel_tile(i), *conjugate), (format, first, &packed));
                first += panel.cols.len();
            }
            packed
        })
    }
}

/// The transpose of each of this rank's tiles of a panel, packed as a left operand.
fn packed_transposes(call: &Call, panel: &View, conjugate: bool) -> Vec<Tile> {
    let packed = |(i, k, tile): (Span, Span, Tile)| {
        let format = typed!(call.scalar(), T => call.kernels().left_format::<T>(k.len(), i.len()));
        let packed = call.temporary((format.size(), 1));
        pack(call, Critical, (tile.t(), conjugate), (format, 0, &packed));
        packed
    };
    panel.tiles().map(packed).collect()
}

/// A tile A(i, j) adds to both X(i) and X(j) in one task, while it is in cache. It is
/// used only this once, so it is not packed. The kernel can read its right operand in place, and
/// both products are transposed to put the tile there:
///
/// ```text
/// X(i)ᵀ += V(j)ᵀ·A(i, j)ᵀ        X(j)ᴴ += V(i)ᴴ·A(i, j)
/// ```
///
/// A diagonal tile takes part as the triangle L for which it is `L + Lᴴ`.
pub(super) fn hemm(call: &Call, a: &View, v: &Spread) -> Shares {
    let width = v.beside_rows.view.cols.len();
    let sums = |axis: Axis| axis.local().map(|span| call.zeros((width, span.len()))).collect();
    let (row_sums, col_sums): (Vec<_>, Vec<_>) = (sums(a.rows), sums(a.cols));
    let (v_rows, v_cols) = (
        packed_transposes(call, &v.beside_rows.view, true),
        packed_transposes(call, &v.above_cols.view.t(), false),
    );

    // Tasks that add to one sum run in this order. Those on one diagonal of the local tiles add to
    // different sums, so going by diagonals leaves many free to run at once.
    let slots =
        |i: Span, j: Span| a.rows.slot(i.tile).zip(a.cols.slot(j.tile)).expect("it is local");
    let lower = local_spans(a.rows, a.cols).filter(|(i, j)| i.tile >= j.tile);
    let mut lower: Vec<_> = lower.map(|(i, j)| (i, j, slots(i, j))).collect();
    lower.sort_by_key(|&(_, _, (row, col))| row as isize - col as isize);
    for (i, j, (row, col)) in lower {
        let into_row = (v_cols[col].read(), row_sums[row].write());
        let into_col = (v_rows[row].read(), col_sums[col].write());
        let accesses = (a.tile(i, j).read(), into_row, into_col);
        let share = if i.tile == j.tile { 1.0 } else { 2.0 };
        let work = TaskKind::Hemm.at(Bulk).product(call.scalar(), share, [i.len(), j.len(), width]);
        call.compute(work, accesses, move |(a, (v_j, x_i), (v_i, x_j)), kernels| {
            typed!(a.scalar(), T => {
                let (all, mut scratch) = (Diagonals::ALL, None);
                let (a, nonzero) = if i.tile == j.tile {
                    let scratch = scratch.insert(kernels.scratch::<T>(i.len() * i.len())?);
                    let room = scratch.slice(i.len() * i.len());
                    (kernel::halve_hermitian::<T>(a.block(), room), Diagonals::LOWER)
                } else {
                    (a.block().reborrow(), all)
                };
                kernels.multiply(1.0, (v_i.slice(), all), (a, nonzero), x_j.block_mut())?;
                Ok(kernels.multiply(1.0, (v_j.slice(), all), (a.t(), nonzero.t()), x_i.block_mut())?)
            })
        });
    }
    let half = |sums: &[Tile], conjugate: bool, v: &View| {
        let terms = sums.iter().zip(v.tiles()).map(|(x, (.., v))| ((x.clone(), conjugate), v));
        call.sum_of_products((width, width), 1.0, terms)
    };
    // The sums of either side have the whole triangle, and the longer line has fewer on each rank.
    let half = match a.rows.line.len > a.cols.line.len {
        true => half(&row_sums, true, &v.beside_rows.view),
        false => half(&col_sums, false, &v.above_cols.view.t()),
    };
    Shares { rows: row_sums, cols: col_sums, half }
}

pub(super) fn add_adjoint_product(call: &Call, v: &Multiplicand, z: &View, sums: &View) {
    let packed = (!is_one_tall_column(z)).then(|| packed_transposes(call, &v.view, true));
    // The tasks that add to one sum follow each other, so a tall Z has several for each tile column.
    let (rows, cols) = (z.rows.local().len(), z.cols.local().len());
    let further = (1..(rows / TILES_IN_A_SUM).min(SUMS / cols)).map(|_| sums.temporary_like(call));
    let shares: Vec<_> = [sums.clone()].into_iter().chain(further).collect();
    shares[1..]
        .iter()
        .flat_map(View::tiles)
        .for_each(|(.., sum)| call.fill(0.0, &sum, Diagonals::ALL));
    for (i, j, tile) in z.tiles() {
        let nonzero = v.nonzero.seen_from((i.start, v.view.cols.start)).t();
        let row = z.rows.slot(i.tile).expect("it is local");
        let sum = shares[row % shares.len()].t().panel_tile(j).t();
        let Some(packed) = &packed else {
            call.gemm(Bulk, (1.0, (&v.view.panel_tile(i).t(), true), (&tile, false)), (1.0, &sum));
            continue;
        };
        let accesses = (packed[row].read(), tile.read(), sum.write());
        let sizes = [i.len(), j.len(), v.view.cols.len()];
        let work = TaskKind::Gemm.at(Bulk).product(call.scalar(), 1.0, sizes);
        call.compute(work, accesses, move |(v, z, sum), kernels| {
            typed!(z.scalar(), T => {
                let (v, z) = ((v.slice::<T>(), nonzero), (z.block(), Diagonals::ALL));
                Ok(kernels.multiply(1.0, v, z, sum.block_mut())?)
            })
        });
    }
    for (i, j, term) in shares[1..].iter().flat_map(View::tiles) {
        call.add(1.0, (&term, false), &sums.tile(i, j));
    }
}
