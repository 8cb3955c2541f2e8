//! Products of a whole matrix with a narrow panel, which are sums over the matrix's tiles.

use dlaf_kernels::Diagonals;

use crate::call::Call;
use crate::matrix::{Axis, Holder, Tile};
use crate::view::{Multiplicand, Spread, View, owner_in_row};

/// Returns `X = A·V` for a Hermitian A, of which only the lower triangle is read. X has its tiles
/// dealt over all ranks so that all share what is done with it.
pub(super) fn hemm(call: &Call, a: &View, v: &Spread) -> View {
    let (row_sums, col_sums) = call.backend().hemm(call, a, v);

    // The mirror image of spreading: along the columns to the hubs, and along the rows.
    let mut at_hubs = Vec::new();
    for (j, sum) in a.cols.local().zip(col_sums) {
        let Some(sum) = call.reduce((a.rows.line, a.hub(j)), sum) else { continue };
        match a.rows.slot(j.tile) {
            Some(row) => call.add(1.0, (&sum, true), &row_sums[row]),
            None => at_hubs.push((j, sum)),
        }
    }
    let dealt = Axis::uncut(v.beside_rows.view.cols.len(), Holder::Dealt, a.cols.line);
    let mut row_sums = row_sums.into_iter();
    let x = View::from_tiles(a.rows, dealt, |i, k| {
        let root = owner_in_row((&a.rows, &dealt), i, k);
        call.reduce((a.cols.line, root), row_sums.next()?).map(Tile::t)
    });
    for (j, sum) in at_hubs {
        call.send(&sum, dealt.first().map(|k| x.rank_with(j, k)));
    }
    for (i, k, tile) in x.tiles() {
        if let Some(hub) = a.distant_hub(i) {
            call.add(1.0, (&call.here(call.receive((k.len(), i.len()), hub)), true), &tile.t());
        }
    }
    x
}

/// Returns `Vᴴ·Z`, spread down the columns of Z. V has been spread along its rows.
pub(super) fn adjoint_product(call: &Call, v: &Multiplicand, z: &View) -> View {
    let rows = Axis::uncut(v.view.cols.len(), Holder::All, z.rows.line);
    let sums = View::temporary(call, rows, z.cols);
    sums.fill(call, 0.0, Diagonals::ALL);
    if z.tiles().next().is_some() {
        call.backend().add_adjoint_product(call, v, z, &sums);
    }
    View::from_tiles(rows, z.cols, |i, j| {
        let root = (rows.line, j.tile / z.cols.line.len % rows.line.len);
        Some(call.broadcast(root, call.reduce(root, sums.tile(i, j)), (i.len(), j.len())))
    })
}
