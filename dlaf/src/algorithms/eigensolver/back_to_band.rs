//! From the eigenvectors of the tridiagonal matrix to those of the band.

use super::TridiagonalReflectors;
use crate::call::{Call, Change, Request};
use crate::kernel::{Band, Sweeps};
use crate::matrix::Role;
use crate::view::{Diagonals, Strips, View, check_finite, check_result};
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
    (T::algorithms().back_to_band)(grid, reflectors, z)
}

pub(in crate::algorithms) fn start<T: Scalar>(
    grid: &mut Grid,
    reflectors: &TridiagonalReflectors<T>,
    z: &mut Matrix<T>,
) -> Pending {
    let &TridiagonalReflectors { ref noted, band } = reflectors;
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
pub(super) async fn apply<T: Scalar>(call: &Call, noted: View<T>, band: usize, z: &View<T>) {
    let ((order, count), grain) = (z.dim(), call.grain());
    let (band, all) = (Band::new(order, band, 1).width, order.saturating_sub(1));
    if all * count == 0 {
        return;
    }
    // The copy of the vectors takes at most half of what a whole matrix would.
    let passes =
        if 2 * count > order && order * count * size_of::<T>() > grain.pass_bytes * call.ranks() {
            2
        } else {
            1
        };
    for first in (0..count).step_by(count.div_ceil(passes)) {
        let z = z.in_cols(first..count.min(first + count.div_ceil(passes)));
        let halo = grain.sweeps + band;
        let strips = Strips::new(call, z.dim(), process_rows(call, z.dim(), halo), halo);
        strips.load(call, &z).await;
        for first in (0..all).step_by(grain.sweeps).rev() {
            call.next_step().await;
            for block in strips.rows.spans() {
                let position = |row: usize| row.saturating_sub(first + 1).div_ceil(band);
                let (sweeps, positions) = (
                    first..all.min(first + grain.sweeps),
                    position(block.start)..position(block.end),
                );
                if !positions.is_empty() {
                    strips.apply(call, block, &Sweeps { order, band, sweeps, positions }, &noted);
                }
            }
        }
        strips.store(call, &z).await;
    }
}

/// The grid on which a rank receives least. With one process row, each needs all the reflectors.
/// With more, it needs only its rows of them, but exchanges halos.
fn process_rows(call: &Call, (order, count): (usize, usize), halo: usize) -> usize {
    let (ranks, grain) = (call.ranks(), call.grain());
    let entries_per_sweep = |rows: usize| {
        let halos = if rows == 1 { 0 } else { 2 * halo * count.div_ceil(ranks / rows) };
        order as f64 / (2 * rows) as f64 + grain.halo_cost * halos as f64 / grain.sweeps as f64
    };
    let shapes = (1..=ranks).filter(|&rows| ranks.is_multiple_of(rows));
    shapes.min_by(|&a, &b| entries_per_sweep(a).total_cmp(&entries_per_sweep(b))).unwrap_or(1)
}
