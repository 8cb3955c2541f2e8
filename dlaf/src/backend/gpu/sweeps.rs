//! Applying the reflectors of bulge chasing.

use dlaf_gpu::{Routine, WIDEST};
use dlaf_kernels::{Diagonals, Sweeps};

use crate::call::Call;
use crate::matrix::Tile;
use crate::task::TaskKind;
use crate::task::Urgency::{Bulk, Critical};

pub(super) fn apply(call: &Call, sweeps: &Sweeps, noted: &Tile, strips: &[Tile]) {
    if sweeps.band > WIDEST {
        return by_products(call, sweeps, noted, strips);
    }
    for strips in strips {
        let sizes = [sweeps.sweeps.len(), sweeps.rows().len(), strips.dim().1];
        let (width, positions) = (sweeps.band, sweeps.positions.len());
        assert!(strips.is_transposed() && !noted.is_transposed());
        call.launch(
            TaskKind::Sweeps.at(Bulk).product(call.scalar(), 2.0, sizes),
            Routine::Sweeps { noted: noted.clone(), vectors: strips.clone(), width, positions },
        );
    }
}

/// In a wide band, a group of sweeps at one position is large enough for `E −= (V·T)·(Vᴴ·E)` to be
/// two products.
fn by_products(call: &Call, sweeps: &Sweeps, noted: &Tile, strips: &[Tile]) {
    let (top, first) = (sweeps.rows().start, sweeps.sweeps.start);
    let groups = |position| sweeps.groups(position, 2 * WIDEST);
    for group in sweeps.positions.clone().flat_map(groups) {
        let rows = group.rows.start - top..group.rows.end - top;
        let (height, count) = (group.rows.len(), group.sweeps.len());
        let noted =
            noted.clone().part(rows.clone(), group.sweeps.start - first..group.sweeps.end - first);
        let (v, t, y) = (
            call.zeros((height, count)),
            call.zeros((count, count)),
            call.temporary((height, count)),
        );
        call.assign((&noted, false), &v, Diagonals::lower_band(sweeps.band - 1));
        call.fill(1.0, &v, Diagonals::MAIN);
        call.assign((&noted.rows(0..count), false), &t, Diagonals::MAIN);
        call.larft(&call.gram(&v), &t);
        call.gemm(Critical, (1.0, (&v, false), (&t, false)), (0.0, &y));
        for e in strips.iter().map(|strips| strips.clone().rows(rows.clone())) {
            let w = call.temporary((count, e.dim().1));
            call.gemm(Bulk, (1.0, (&v.clone().t(), true), (&e, false)), (0.0, &w));
            call.gemm(Bulk, (-1.0, (&y, false), (&w, false)), (1.0, &e));
        }
    }
}
