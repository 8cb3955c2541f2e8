//! From the eigenvectors of the tridiagonal matrix to those of the band.

mod strips;

use dlaf_kernels::{Band, Sweeps};

use self::strips::Strips;
use super::chase::TridiagonalReflectors;
use super::tuning::sizes;
use super::wavefront::Wavefront;
use crate::call::{Call, Change, Request};
use crate::matrix::{AnyMatrix, Role};
use crate::ops::{Diagonals, View, check_finite, check_result};
use crate::{Grid, Matrix, Pending, Scalar};

/// `Z := Q·Z` for the Q of a [`band_to_tridiagonal`](crate::band_to_tridiagonal), whose
/// documentation has an example. That is 2n² flops for each column. Collective; returns at once.
///
/// # Errors
///
/// [`ShapeMismatch`](crate::Error::ShapeMismatch), [`NotFinite`](crate::Error::NotFinite),
/// [`Overflow`](crate::Error::Overflow), or the error of the reduction or of the call that wrote `z`.
pub fn back_transform_band_to_tridiagonal<T: Scalar>(
    grid: &mut Grid,
    reflectors: &TridiagonalReflectors<T>,
    z: &mut Matrix<T>,
) -> Pending {
    start(grid, &reflectors.noted.any, reflectors.band, &mut z.any)
}

fn start(grid: &mut Grid, noted: &AnyMatrix, band: usize, z: &mut AnyMatrix) -> Pending {
    let mut request = Request::new(grid, "back_transform_band_to_tridiagonal");
    request.require_square("A", noted.size());
    request.require_shapes(&[("Q", noted.size(), ('n', 'n')), ("Z", z.size(), ('n', 'k'))]);
    let noted = View::from(request.read("Q", noted, Role::General));
    let z = View::from(request.write("Z", z, Change::of(Role::General)));
    request.start(async move |call| {
        check_finite(&call, "Z", &z);
        apply(&call, noted, band, &z).await;
        check_result(&call, &z, Diagonals::ALL);
    })
}

/// Q is the product of the sweeps, so the last acts first. Each rank keeps its columns throughout,
/// and the reflectors stream past a few sweeps at a time.
pub(in crate::algorithms) async fn apply(call: &Call, noted: View, band: usize, z: &View) {
    call.begin_stage("bt_band_to_tridiag");
    let (order, at_once) = (z.rows.len(), sizes(call).sweeps);
    let (band, all) = (Band::new(order, band, 1).width, order.saturating_sub(1));
    let (halo, groups) = (at_once + band, all.div_ceil(at_once));
    let mut passes = passes(call, z).into_iter().peekable();
    while let Some(z) = passes.next() {
        let mut strips = Strips::new(call, &z, process_rows(call, z.dim(), halo), halo);
        let (rows, mut kept) = (strips.rows, order);
        // A block of rows waits for the next to hand back its halo.
        for front in Wavefront::all(groups, rows.spans().count(), 2) {
            if front.comes_after(1) {
                call.next_step().await;
            }
            for group in front.under_way() {
                let (block, first) =
                    (rows.span(front.station_of(group)), (groups - 1 - group) * at_once);
                let position = |row: usize| row.saturating_sub(first + 1).div_ceil(band);
                let (sweeps, positions) =
                    (first..all.min(first + at_once), position(block.start)..position(block.end));
                if !positions.is_empty() {
                    strips.load_from(call, block, &z).await;
                    strips.apply(call, block, &Sweeps { order, band, sweeps, positions }, &noted);
                }
                // The reflectors give up their memory while the strips take theirs.
                if block.end == order && passes.peek().is_none() {
                    let used = first.next_multiple_of(noted.cols.block).min(kept);
                    noted.in_cols(used..std::mem::replace(&mut kept, used)).release();
                }
            }
        }
        strips.store(call, &z).await;
    }
}

/// The columns that are done together. A single rank takes half of them at a time, so that their copy
/// is smallest. Several would have to send the reflectors twice for that.
fn passes(call: &Call, z: &View) -> Vec<View> {
    let (order, count) = z.dim();
    let is_large = order * count * call.scalar().bytes() > sizes(call).pass_bytes;
    match count {
        _ if order < 2 || count == 0 => Vec::new(),
        _ if call.ranks() == 1 && is_large && 2 * count > order => {
            vec![z.in_cols(0..count.div_ceil(2)), z.in_cols(count.div_ceil(2)..count)]
        }
        _ => vec![z.clone()],
    }
}

/// The grid on which a rank receives least. With one process row, each needs all the reflectors.
/// With more, it needs only its rows of them, but exchanges halos.
fn process_rows(call: &Call, (order, count): (usize, usize), halo: usize) -> usize {
    let (ranks, sizes) = (call.ranks(), sizes(call));
    let entries_per_sweep = |rows: usize| {
        let halos = if rows == 1 {
            0
        } else {
            call.tuning().strip_blocks * halo * count.div_ceil(ranks / rows)
        };
        order as f64 / (2 * rows) as f64 + sizes.halo_cost * halos as f64 / sizes.sweeps as f64
    };
    let shapes = (1..=ranks).filter(|&rows| ranks.is_multiple_of(rows));
    shapes.min_by(|&a, &b| entries_per_sweep(a).total_cmp(&entries_per_sweep(b))).unwrap_or(1)
}
