//! What can be found out about the entries of a block.

use num_complex::Complex;

/// What a look at each entry of a block has found. Each position is the first by columns.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Survey {
    /// The largest finite magnitude of a real or imaginary part.
    pub largest: f64,
    /// An entry with a part that is NaN or infinite.
    pub not_finite: Option<(usize, usize)>,
    /// An entry of the first diagonal that is zero.
    pub zero: Option<(usize, usize)>,
    /// An entry of the first diagonal whose real part is not positive and finite.
    pub not_positive: Option<(usize, usize)>,
}

/// How magnitudes are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Total {
    Sum,
    SumOfSquares,
    Largest,
}

impl Total {
    /// What an entry gives.
    #[inline]
    pub fn term(self, entry: Complex<f64>) -> f64 {
        // `hypot` would hide a NaN beside an infinity.
        match self == Self::SumOfSquares || entry.is_nan() {
            true => entry.norm_sqr(),
            false if entry.im == 0.0 => entry.re.abs(),
            false => entry.norm(),
        }
    }

    /// Two terms or totals as one.
    #[inline]
    pub fn join(self, a: f64, b: f64) -> f64 {
        if self == Self::Largest && !(a + b).is_nan() { a.max(b) } else { a + b }
    }
}
