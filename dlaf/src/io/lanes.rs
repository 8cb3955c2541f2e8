//! Taking a rank's own entries from a binary file, a window at a time.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;
use std::sync::Arc;

use dlaf_kernels::{self as kernel, block_in};
use ndarray::s;
use num_complex::Complex;

use crate::call::{Change, Request};
use crate::matrix::Span;
use crate::task::TaskKind;
use crate::task::Urgency::Bulk;
use crate::view::View;
use crate::{Grid, Matrix, Result, Scalar};

/// A window stays in the L2 cache on its way to the tiles.
const WINDOW_BYTES: usize = 512 << 10;
/// About the most that a window has of one lane. It then has enough lanes to be transposed quickly.
const RUN_BYTES: usize = 16 << 10;
/// Reading through this much of other ranks' entries is faster than a further system call.
const GAP_BYTES: usize = 2 << 10;

/// A digest covers all of a matrix with no more entries than this.
const SAMPLE_ENTRIES: usize = 1 << 20;
/// Of a larger one it covers two runs of this length in each of so many lanes.
const SAMPLE_RUN: usize = 1024;
const SAMPLE_LANES: usize = 128;

/// What a file stores one after the other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Lanes {
    Columns,
    Rows,
}

impl Lanes {
    /// How many a matrix of some size has, and their length.
    pub fn count_and_len(self, (rows, cols): (usize, usize)) -> (usize, usize) {
        if self == Self::Rows { (rows, cols) } else { (cols, rows) }
    }
}

/// A file that can be read in any order.
pub(super) trait Windows<T>: Send + Sync {
    fn lanes(&self) -> Lanes;

    /// Gives a `run` of each of some `lanes`, one after the other.
    fn read(&self, lanes: Range<usize>, run: Range<usize>, window: &mut [T]) -> Result<()>;
}

/// Of the entries, since HDF5 puts times between them. A sample has both ends of the matrix, and
/// pieces of its diagonal, which is all that a shift changes.
pub(super) fn digest(file: &dyn Windows<Complex<f64>>, size: (usize, usize)) -> Result<u64> {
    let (count, len) = file.lanes().count_and_len(size);
    let (mut hasher, mut window) = (DefaultHasher::new(), Vec::new());
    hasher.write_u8(file.lanes() as u8);
    let mut add = |lanes: Range<usize>, run: Range<usize>| {
        window.resize(lanes.len() * run.len(), Complex::ZERO);
        file.read(lanes, run, &mut window).map(|()| hasher.write(bytemuck::cast_slice(&window)))
    };
    let run = len.min(SAMPLE_RUN);
    match count.saturating_mul(len) {
        0 => {}
        1..=SAMPLE_ENTRIES => {
            let width = (WINDOW_BYTES / size_of::<Complex<f64>>() / len).max(1);
            for first in (0..count).step_by(width) {
                add(first..count.min(first + width), 0..len)?;
            }
        }
        _ => {
            let spread = |step: usize, last: usize| {
                (step as u128 * last as u128 / (SAMPLE_LANES - 1) as u128) as usize
            };
            for step in 0..SAMPLE_LANES {
                // An odd factor takes the second run through the same places in another order.
                for place in [step, (step * 37 + SAMPLE_LANES / 2) % SAMPLE_LANES] {
                    let (lane, start) = (spread(step, count - 1), spread(place, len - run));
                    add(lane..lane + 1, start..start + run)?;
                }
            }
        }
    }
    Ok(hasher.finish())
}

/// Has the workers overwrite a matrix on the host. Collective, also on a rank that has streamed
/// its file already.
pub(super) fn fill<T: Scalar>(
    grid: &mut Grid,
    matrix: &mut Matrix<T>,
    file: Option<Arc<dyn Windows<T>>>,
) -> Result<()> {
    let [window_len, run_len, gap] =
        [WINDOW_BYTES, RUN_BYTES, GAP_BYTES].map(|bytes| bytes / size_of::<T>());
    let together =
        move |a: &Span, b: &Span| b.start - a.end <= gap && a.start / run_len == b.start / run_len;
    let mut request = Request::new(grid, "read");
    let a = View::from(request.write("the matrix", &mut matrix.any, Change::overwrite()));
    let filled = request.start(async move |call| {
        let Some(file) = file else { return };
        let a = a.t_if(file.lanes() == Lanes::Rows);
        let rows: Vec<_> = a.rows.local().collect();
        for j in a.cols.local() {
            call.next_step().await;
            for rows in rows.chunk_by(together).map(<[Span]>::to_vec) {
                let tiles: Vec<_> = rows.iter().map(|&i| a.tile(i, j).write()).collect();
                let (file, run) = (Arc::clone(&file), rows[0].start..rows[rows.len() - 1].end);
                let count = j.len().min(1 << (window_len / run.len()).max(1).ilog2());
                call.compute(TaskKind::File.at(Bulk), tiles, move |tiles, kernels| {
                    let mut scratch = kernels.scratch::<T>(run.len() * count)?;
                    for start in j.range().step_by(count) {
                        let lanes = Span { start, end: j.end.min(start + count), ..j };
                        file.read(
                            lanes.range(),
                            run.clone(),
                            scratch.slice(run.len() * lanes.len()),
                        )?;
                        let window = block_in::<T>(&mut scratch, (run.len(), lanes.len()));
                        for (i, tile) in rows.iter().zip(&mut *tiles) {
                            kernel::copy(
                                window.slice(s![i.counted_from(run.start), ..]),
                                tile.block_mut().slice_move(s![.., lanes.counted_from(j.start)]),
                            );
                        }
                    }
                    Ok(())
                });
            }
        }
    });
    filled.wait()
}

/// Makes entries from one real number each, or from two.
pub(super) fn from_parts<T: Scalar>(parts: &[f64], entries: &mut [T]) {
    if parts.len() == entries.len() {
        entries.iter_mut().zip(parts).for_each(|(entry, &re)| *entry = T::from_complex(re.into()));
    } else {
        let values: &[Complex<f64>] = bytemuck::cast_slice(parts);
        entries.iter_mut().zip(values).for_each(|(entry, &value)| *entry = T::from_complex(value));
    }
}
