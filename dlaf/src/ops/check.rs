//! Checks of the entries that go into a call and come out of it.

use dlaf_kernels::{Diagonals, Divisors};

use super::triangle::Triangle;
use crate::Error;
use crate::backend::Entries;
use crate::call::Call;
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;

/// Whether a zero on the diagonal is a fault.
#[derive(Clone, Copy, PartialEq)]
enum Zeros {
    Allowed,
    Singular,
}

fn check_entries(call: &Call, name: &'static str, a: &View, entries: Entries, zeros: Zeros) {
    let (transposed, work) = (a.transposed, TaskKind::Survey.at(Bulk).as_check());
    // A survey finds the first fault by columns, which has the lowest index only in a lower triangle.
    let pieces = match entries.within.first {
        0.. => a.runs_within(entries.within),
        _ => a.tiles_within(entries.within).collect(),
    };
    for (corner, tile) in pieces {
        call.survey(work, (&tile, entries.seen_from(corner)), move |found| {
            if let Some((i, j)) = found.not_finite.map(|(i, j)| (corner.0 + i, corner.1 + j)) {
                let (row, col) = if transposed { (j, i) } else { (i, j) };
                return Err(Error::NotFinite { matrix: name.into(), row, col });
            }
            let zero = found.zero.filter(|_| zeros == Zeros::Singular);
            zero.map_or(Ok(()), |(i, _)| Err(Error::Singular { index: corner.0 + i }))
        });
    }
}

/// Fails the call unless all entries are finite.
pub(crate) fn check_finite(call: &Call, name: &'static str, a: &View) {
    check_entries(call, name, a, Entries::ALL, Zeros::Allowed);
}

/// The same, and gives the largest part of an entry. It waits for that.
pub(crate) async fn check_and_measure(call: &Call, name: &'static str, a: &View) -> Option<f64> {
    let largest = Some(a.largest(call, Entries::ALL).await?).filter(|largest| largest.is_finite());
    if largest.is_none() {
        check_finite(call, name, a);
    }
    largest
}

/// Fails the call unless the lower triangle of a Hermitian matrix is finite.
pub(crate) fn check_hermitian(call: &Call, name: &'static str, a: &View) {
    check_entries(call, name, a, Entries::HERMITIAN, Zeros::Allowed);
}

/// The same for its diagonal, and `band` more.
pub(crate) fn check_band(call: &Call, name: &'static str, a: &View, band: usize) {
    check_entries(call, name, a, Entries::hermitian_band(band), Zeros::Allowed);
}

/// As [`check_hermitian`], and makes the diagonal real.
pub(crate) fn check_input(call: &Call, name: &'static str, a: &View) {
    check_hermitian(call, name, a);
    a.clear_imaginary_diagonal(call);
}

/// Fails the call unless a part of a triangle is finite.
pub(crate) fn check_triangle(call: &Call, name: &'static str, a: &Triangle) {
    check_part_of_triangle(call, name, a, Zeros::Allowed);
}

/// The same for a triangle that is to be inverted, and so must have no zero on its diagonal.
pub(crate) fn check_divisor(call: &Call, name: &'static str, a: &Triangle) {
    let zeros = if a.form.diagonal == Divisors::Unit { Zeros::Allowed } else { Zeros::Singular };
    check_part_of_triangle(call, name, a, zeros);
}

/// The same for its diagonal alone. A solve carries any other NaN or infinity into its result.
pub(crate) fn check_pivots(call: &Call, name: &'static str, a: &Triangle) {
    if a.form.diagonal != Divisors::Unit {
        let real_edge = a.form.diagonal == Divisors::Real;
        let entries = Entries { within: Diagonals::MAIN, real_edge };
        check_entries(call, name, &a.view, entries, Zeros::Singular);
    }
}

fn check_part_of_triangle(call: &Call, name: &'static str, a: &Triangle, zeros: Zeros) {
    let lower = a.t_if(a.form.upper);
    let entries = Entries { within: lower.stored(), real_edge: a.form.diagonal == Divisors::Real };
    check_entries(call, name, &lower.view, entries, zeros);
}

/// Fails the call if any of the entries `within` has overflowed.
pub(crate) fn check_result(call: &Call, a: &View, within: Diagonals) {
    for (corner, tile) in a.regions_within(within) {
        let entries = Entries { within, real_edge: false }.seen_from(corner);
        call.survey(TaskKind::Survey.at(Bulk), (&tile, entries), |found| {
            found.not_finite.map_or(Ok(()), |_| Err(Error::Overflow))
        });
    }
}

/// The same for a finished part, which is then retired.
pub(crate) fn check_and_retire(call: &Call, a: &View, within: Diagonals) {
    check_result(call, a, within);
    a.retire();
}
