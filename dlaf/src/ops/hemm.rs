//! Products of a whole matrix with a narrow panel, which are sums over the matrix's tiles.

use std::collections::BTreeMap;

use dlaf_kernels::Diagonals;

use super::spread::tree_in_row;
use crate::backend::Shares;
use crate::call::Call;
use crate::matrix::{Axis, Holder};
use crate::view::{Multiplicand, Spread, View};

/// Returns `X = A·V` for a Hermitian A, of which only the lower triangle is read, with its one tile column held
/// as asked. Every rank also gets a G for which `Vᴴ·X = G + Gᴴ`, which does not wait for X.
pub(super) fn hemm(call: &Call, a: &View, v: &Spread, holder: Holder) -> (View, View) {
    let Shares { rows: row_sums, cols: col_sums, half } = call.backend().hemm(call, a, v);
    let half = a.sum_over_ranks(call, half);

    // The mirror image of spreading: along the columns to the hubs, and along the rows.
    let mut at_hubs = Vec::new();
    for (j, sum) in a.cols.local().zip(col_sums) {
        let Some(sum) = call.reduce((a.rows.line, a.hub(j)), sum) else { continue };
        match a.rows.slot(j.tile) {
            Some(row) => call.add(1.0, (&sum, true), &row_sums[row]),
            None => at_hubs.push((j, sum)),
        }
    }
    let cols = Axis::uncut(v.beside_rows.view.cols.len(), holder, a.cols.line);
    let mut totals = BTreeMap::new();
    for (i, sum) in a.rows.local().zip(row_sums) {
        let total =
            cols.first().and_then(|k| call.reduce(tree_in_row((&a.rows, &cols), i, k), sum));
        totals.extend(total.map(|total| (i.tile, total.t())));
    }
    let x = View::from_tiles(a.rows, cols, |i, _| totals.remove(&i.tile));
    for (j, sum) in at_hubs {
        call.send(&sum, cols.first().map(|k| x.rank_with(j, k)));
    }
    for (i, k, tile) in x.tiles() {
        if let Some(hub) = a.distant_hub(i) {
            call.add(1.0, (&call.here(call.receive((k.len(), i.len()), hub)), true), &tile.t());
        }
    }
    (x, half)
}

/// Returns `Vᴴ·Z`, spread down the columns of Z. V has been spread along its rows.
pub(super) fn adjoint_product(call: &Call, v: &Multiplicand, z: &View) -> View {
    let rows = Axis::uncut(v.view.cols.len(), Holder::All, z.rows.line);
    let sums = View::temporary(call, rows, z.cols);
    sums.fill(call, 0.0, Diagonals::ALL);
    if z.tiles().next().is_some() {
        call.backend().add_adjoint_product(call, v, z, &sums);
    }
    sums.summed_down_columns(call)
}
