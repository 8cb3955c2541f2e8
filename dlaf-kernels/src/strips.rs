//! Copying eigenvectors to and from the row-major strips that [`super::reflect`] works on.

use ndarray::{ArrayView2, ArrayViewMut2, Axis};

use super::reflect::strip_width;
use crate::Scalar;

/// How many rows are converted at a time, so that each cache line of a block is used up at once.
const BATCH: usize = 16;

/// Copies a column-major block into strips, each of which is a column of `strips`.
pub fn to_strips<T: Scalar>(block: ArrayView2<T>, mut strips: ArrayViewMut2<T>) {
    let width = strip_width::<T>();
    for (block, strip) in block.axis_chunks_iter(Axis(1), width).zip(strips.columns_mut()) {
        let mut columns: Vec<_> = (block.columns().into_iter())
            .map(|column| column.to_slice().expect("it is contiguous").chunks(BATCH))
            .collect();
        for rows in strip.into_slice().expect("it is contiguous").chunks_mut(BATCH * width) {
            for (c, entries) in columns.iter_mut().flat_map(Iterator::next).enumerate() {
                for (entry, row) in entries.iter().zip(rows.chunks_exact_mut(width)) {
                    let row: &mut [T::Real] = bytemuck::cast_slice_mut(row);
                    let parts: &[T::Real] = bytemuck::cast_slice(std::slice::from_ref(entry));
                    (0..T::PARTS).for_each(|part| row[part * width + c] = parts[part]);
                }
            }
        }
    }
}

/// The reverse.
pub fn from_strips<T: Scalar>(strips: ArrayView2<T>, mut block: ArrayViewMut2<T>) {
    let width = strip_width::<T>();
    for (mut block, strip) in block.axis_chunks_iter_mut(Axis(1), width).zip(strips.columns()) {
        let mut columns: Vec<_> = (block.columns_mut().into_iter())
            .map(|column| column.into_slice().expect("it is contiguous").chunks_mut(BATCH))
            .collect();
        for rows in strip.to_slice().expect("it is contiguous").chunks(BATCH * width) {
            for (c, entries) in columns.iter_mut().flat_map(Iterator::next).enumerate() {
                for (entry, row) in entries.iter_mut().zip(rows.chunks_exact(width)) {
                    let row: &[T::Real] = bytemuck::cast_slice(row);
                    let parts: &mut [T::Real] =
                        bytemuck::cast_slice_mut(std::slice::from_mut(entry));
                    (0..T::PARTS).for_each(|part| parts[part] = row[part * width + c]);
                }
            }
        }
    }
}
