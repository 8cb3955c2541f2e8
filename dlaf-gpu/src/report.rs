//! What operations find out for the host.

use dlaf_block::Survey;

/// The 64-bit words that an operation leaves for the host. They start as zeros.
#[derive(Clone, Debug, Default)]
pub struct Report(pub(crate) Vec<u64>);

impl Report {
    /// LAPACK's `info`, which is an `int` at the start.
    pub fn info(&self) -> i32 {
        bytemuck::cast_slice::<u64, i32>(&self.0)[0]
    }

    /// Its fields are four words: the bits of the magnitude, and for each position the complement
    /// of `j << 32 | i`. So each is an integer maximum, and the order of the looks is free.
    pub fn survey(&self) -> Survey {
        let position =
            |word: u64| (word != 0).then_some((!word as u32 as usize, (!word >> 32) as usize));
        Survey {
            largest: f64::from_bits(self.0[0]),
            not_finite: position(self.0[1]),
            zero: position(self.0[2]),
            not_positive: position(self.0[3]),
        }
    }

    /// One for each row.
    pub fn digests(self) -> Vec<u64> {
        self.0
    }

    /// One `f64` for each column.
    pub fn sums(self) -> Vec<f64> {
        bytemuck::cast_vec(self.0)
    }
}
