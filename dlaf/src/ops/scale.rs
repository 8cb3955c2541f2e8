//! Scaling a matrix away from overflow and underflow, and back.

use dlaf_kernels::Diagonals;

use super::check::check_and_measure;
use crate::backend::Entries;
use crate::call::Call;
use crate::view::View;

/// A factor for a matrix. It is a power of two, so it is exact, and it is almost always 1.
#[derive(Clone, Copy)]
pub(crate) struct Scaling(pub f64);

impl Scaling {
    pub const NONE: Self = Self(1.0);

    /// The factor with which sums of the squares of some entries stay in range. A matrix that is
    /// too small gets entries near 1. There is none if the call has failed.
    pub async fn for_squares(call: &Call, a: &View, entries: Entries) -> Option<Self> {
        Some(Self::for_squares_of(call, a.largest(call, entries).await?))
    }

    /// The same from the largest entry.
    pub fn for_squares_of(call: &Call, largest: f64) -> Self {
        let safe = if call.scalar().is_single() { 30 } else { 400 };
        Self::bringing(call, largest, -safe..=safe, 0)
    }

    /// Checks that a general matrix is finite, and scales it by a `rule` for its largest entry.
    pub async fn of_input(
        call: &Call,
        name: &'static str,
        a: &View,
        rule: fn(&Call, f64) -> Self,
    ) -> Option<Self> {
        let scaling = rule(call, check_and_measure(call, name, a).await?);
        a.scale(call, scaling.0.into(), Diagonals::ALL);
        Some(scaling)
    }

    /// Multiplies all of `a` by this over another, which by itself may be out of range.
    pub fn apply_over(self, call: &Call, other: Self, a: &View) {
        let [own, other] = [self, other].map(|scaling| (scaling.0.to_bits() >> 52) as i64);
        for part in 0..3 {
            let power = (own - other + part).div_euclid(3);
            a.scale(call, f64::from_bits(((1023 + power) as u64) << 52).into(), Diagonals::ALL);
        }
    }

    /// The factor that only makes room for sums and rounding errors in a Hermitian matrix, whose
    /// smallest entries may yet be weighted up.
    pub async fn for_sums(call: &Call, a: &View) -> Option<Self> {
        Some(Self::for_sums_of(call, a.largest(call, Entries::HERMITIAN).await?))
    }

    /// The same from the largest entry.
    pub fn for_sums_of(call: &Call, largest: f64) -> Self {
        let (digits, most) = (if call.scalar().is_single() { 24 } else { 53 }, most(call));
        let (low, high) = (2 * digits - most, most - 16);
        Self::bringing(call, largest, low..=high, low)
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
