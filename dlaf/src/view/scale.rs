//! Scaling a Hermitian matrix away from overflow and underflow, and back.

use dlaf_gpu::Diagonals;

use super::View;
use crate::Scalar;
use crate::call::{AfterFailure, Call, Entries, Findings};

/// A factor for a matrix. It is a power of two, so it is exact, and it is almost always 1.
#[derive(Clone, Copy)]
pub(crate) struct Scaling(pub f64);

impl Scaling {
    /// The factor with which sums of the squares of some entries stay in range. A matrix that is
    /// too small gets entries near 1. One that is scaled `gently` only gets room for sums and
    /// rounding errors, since its smallest entries may yet be weighted up.
    ///
    /// There is none if the call has failed.
    pub async fn of<T: Scalar>(
        call: &Call,
        (a, entries): (&View<T>, Entries),
        gently: bool,
    ) -> Option<Self> {
        let largest = Findings::new(vec![0.0].into());
        for (corner, tile) in a.tiles_within(entries.within) {
            let largest = largest.clone();
            call.survey(AfterFailure::Skip, (&tile, entries.seen_from(corner)), move |found| {
                let largest = &mut largest.lock()[0];
                *largest = found.largest.max(*largest);
                Ok(())
            });
        }
        let largest = call.settle(&largest, f64::max).await?[0];
        let (digits, safe, most) = if T::SINGLE { (24, 30, 126) } else { (53, 400, 1022) };
        let (low, high) = if gently { (2 * digits - most, most - 16) } else { (-safe, safe) };
        let power = match (largest.to_bits() >> 52) as i32 - 1022 {
            // No further down than is needed, since the smallest entries may underflow.
            exponent if exponent > high => high - exponent,
            exponent if exponent < low && largest > 0.0 => {
                ((if gently { low } else { 0 }) - exponent).min(most)
            }
            _ => 0,
        };
        Some(Self(f64::from_bits(((1023 + power) as u64) << 52)))
    }

    /// Scales the lower triangle of `a`.
    pub async fn apply<T: Scalar>(call: &Call, a: &View<T>, gently: bool) -> Option<Self> {
        let scaling = Self::of(call, (a, Entries::HERMITIAN), gently).await?;
        a.scale(call, scaling.0.into(), Diagonals::LOWER);
        Some(scaling)
    }

    /// Scales back the entries within `band` of the diagonal.
    pub fn undo<T: Scalar>(self, call: &Call, a: &View<T>, band: usize) {
        a.scale(call, self.0.recip().into(), Diagonals::lower_band(band));
    }
}
