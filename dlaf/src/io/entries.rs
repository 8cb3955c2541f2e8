//! Keeping a rank's own entries of a file that can only be read from start to end.

use ndarray::{ArrayView1, s};
use num_complex::Complex;

use super::lanes::Lanes;
use crate::matrix::Held;
use crate::{Matrix, Scalar};

/// A matrix of zeros on the host, which is being filled.
pub(super) struct Entries<'m, T> {
    tiles: Vec<Held<true>>,
    matrix: &'m Matrix<T>,
}

impl<'m, T: Scalar> Entries<'m, T> {
    pub fn of(matrix: &'m mut Matrix<T>) -> Self {
        Self { tiles: matrix.any.hold_for_overwriting(), matrix }
    }

    pub fn add(&mut self, (i, j): (usize, usize), value: Complex<f64>) {
        let (Some(slot), block) = (self.matrix.any.slot_of((i, j)), self.matrix.block_size())
        else {
            return;
        };
        let entry = &mut self.tiles[slot].block_mut::<T>()[(i % block.0, j % block.1)];
        // A sum would lose the sign of a zero.
        *entry = T::from_complex(if entry.is_zero() { value } else { entry.to_complex() + value });
    }

    /// Sets a piece of one row or column, from `start` on.
    pub fn put(&mut self, lanes: Lanes, (lane, mut start): (usize, usize), mut values: &[T]) {
        let (across, along) = lanes.count_and_len(self.matrix.block_size());
        while !values.is_empty() {
            let (piece, rest) = values.split_at(values.len().min(along - start % along));
            let place = if lanes == Lanes::Rows { (lane, start) } else { (start, lane) };
            if let Some(slot) = self.matrix.any.slot_of(place) {
                let tile = self.tiles[slot].block_mut::<T>();
                let tile = if lanes == Lanes::Rows { tile } else { tile.reversed_axes() };
                let run = start % along..start % along + piece.len();
                tile.slice_move(s![lane % across, run]).assign(&ArrayView1::from(piece));
            }
            (start, values) = (start + piece.len(), rest);
        }
    }
}
