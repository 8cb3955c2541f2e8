//! A row that repeats another makes a zero pivot, as it would in exact arithmetic.
//!
//! In blocks, the first of the two goes through a triangular solve and the second through a product. They
//! round differently, so what is left of the second is not zero, and a solve would return huge numbers.

use std::collections::HashSet;

use num_complex::Complex;

use crate::call::Call;
use crate::ops::{Diagonals, View};

/// `digests` are those of A's rows before the swaps with `rows`. A pivot is cleared only if it is no more than
/// the rounding errors of a U with that `largest` entry, so the factors stay as accurate as they were. Tells whether
/// any repeated row has a zero pivot.
pub(super) fn clear_pivots(
    call: &Call,
    (a, diagonal): (&View, &mut [Complex<f64>]),
    (mut digests, rows): (Vec<u64>, &[usize]),
    largest: f64,
) -> bool {
    let (rounding, mut seen) =
        (4.0 * diagonal.len() as f64 * call.scalar().epsilon() * largest, HashSet::new());
    let mut is_found = false;
    for (i, (&row, pivot)) in rows.iter().zip(diagonal).enumerate() {
        digests.swap(i, row);
        if !seen.insert(digests[i]) && pivot.norm() <= rounding {
            is_found = true;
            if std::mem::take(pivot) != Complex::ZERO {
                a.part(i..i + 1, i..i + 1).fill(call, 0.0, Diagonals::ALL);
            }
        }
    }
    is_found
}
