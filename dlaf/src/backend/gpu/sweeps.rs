//! The reflectors of bulge chasing, as block reflectors.

use dlaf_kernels::{Group, Scalar, Sweeps};
use ndarray::{ArrayView2, ArrayViewMut2};

use crate::call::Call;
use crate::matrix::Tile;
use crate::scalar::typed;
use crate::task::TaskKind;
use crate::task::Urgency::{Bulk, Critical};

/// All sweeps at a position are one group, and `E −= (V·T)·(Vᴴ·E)` is two products.
pub(super) fn apply(call: &Call, sweeps: &Sweeps, noted: &Tile, blocks: &[Tile]) {
    let (host, top) = (call.on_host(), sweeps.rows().start);
    let groups = |position| sweeps.groups(position, sweeps.sweeps.len());
    for group in sweeps.positions.clone().flat_map(groups) {
        let rows = group.rows.start - top..group.rows.end - top;
        let (height, count) = (group.rows.len(), group.sweeps.len());
        let (both, sweeps) = (host.zeros((height + count, count)), sweeps.clone());
        let accesses = (noted.read(), both.write());
        host.compute(TaskKind::Pack.at(Critical), accesses, move |(noted, both), _| {
            typed!(both.scalar(), T => unpack::<T>(&sweeps, &group, noted.block(), both.block_mut()));
            Ok(())
        });
        let (both, y) = (call.here(both), call.temporary((height, count)));
        let (v, t) = (both.clone().rows(0..height), call.temporary((count, count)));
        call.copy(&both.rows(height..height + count), &t);
        call.larft(&call.gram(&v), &t);
        call.gemm(Critical, (1.0, (&v, false), (&t, false)), (0.0, &y));
        for e in blocks.iter().map(|block| block.clone().rows(rows.clone())) {
            let w = call.temporary((count, e.dim().1));
            call.gemm(Bulk, (1.0, (&v.clone().t(), true), (&e, false)), (0.0, &w));
            call.gemm(Bulk, (-1.0, (&y, false), (&w, false)), (1.0, &e));
        }
    }
}

/// Writes a group's V, and below it diag(τ).
fn unpack<T: Scalar>(
    sweeps: &Sweeps,
    group: &Group,
    noted: ArrayView2<T>,
    mut both: ArrayViewMut2<T>,
) {
    for (k, mut column) in both.columns_mut().into_iter().enumerate() {
        let tau = sweeps.reflector(&noted, (group, k), |row, entry| column[row] = entry);
        (column[k], column[group.rows.len() + k]) = (T::one(), tau);
    }
}
