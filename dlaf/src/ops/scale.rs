//! Scaling a Hermitian matrix away from overflow and underflow, and back.

use dlaf_kernels::Diagonals;

use crate::backend::Entries;
use crate::call::{Call, Tally};
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;

/// A factor for a matrix. It is a power of two, so it is exact, and it is almost always 1.
#[derive(Clone, Copy)]
pub(crate) struct Scaling(pub f64);

impl Scaling {
    pub const NONE: Self = Self(1.0);

    /// The factor with which sums of the squares of some entries stay in range. A matrix that is
    /// too small gets entries near 1. There is none if the call has failed.
    pub async fn for_squares(call: &Call, a: &View, entries: Entries) -> Option<Self> {
        let safe = if call.scalar().is_single() { 30 } else { 400 };
        Some(Self::bringing(call, largest(call, a, entries).await?, -safe..=safe, 0))
    }

    /// The factor that only makes room for sums and rounding errors in a Hermitian matrix, whose
    /// smallest entries may yet be weighted up.
    pub async fn for_sums(call: &Call, a: &View) -> Option<Self> {
        let (digits, most) = (if call.scalar().is_single() { 24 } else { 53 }, most(call));
        let (low, high) = (2 * digits - most, most - 16);
        Some(Self::bringing(call, largest(call, a, Entries::HERMITIAN).await?, low..=high, low))
    }

    /// Brings an exponent that is too high just into a range, since the smallest entries may
    /// underflow, and one that is too low to `target`.
    fn bringing(
        call: &Call,
        largest: f64,
        range: std::ops::RangeInclusive<i32>,
        target: i32,
    ) -> Self {
        let power = match (largest.to_bits() >> 52) as i32 - 1022 {
            exponent if exponent > *range.end() => range.end() - exponent,
            exponent if exponent < *range.start() && largest > 0.0 => {
                (target - exponent).min(most(call))
            }
            _ => 0,
        };
        Self(f64::from_bits(((1023 + power) as u64) << 52))
    }

    /// Scales the lower triangle of `a`.
    pub fn apply(self, call: &Call, a: &View) {
        a.scale(call, self.0.into(), Diagonals::LOWER);
    }

    /// Scales back the entries within `band` of the diagonal.
    pub fn undo(self, call: &Call, a: &View, band: usize) {
        a.scale(call, self.0.recip().into(), Diagonals::lower_band(band));
    }
}

/// The highest power of two whose inverse is normal too.
fn most(call: &Call) -> i32 {
    if call.scalar().is_single() { 126 } else { 1022 }
}

/// The largest finite part of an entry.
async fn largest(call: &Call, a: &View, entries: Entries) -> Option<f64> {
    let tally = Tally::new(vec![0.0]);
    for (corner, tile) in a.tiles_within(entries.within) {
        let share = tally.share();
        call.survey(TaskKind::Survey.at(Bulk), (&tile, entries.seen_from(corner)), move |found| {
            share.add(|largest| largest[0] = found.largest.max(largest[0]));
            Ok(())
        });
    }
    Some(call.largest(1, tally).await?[0])
}
