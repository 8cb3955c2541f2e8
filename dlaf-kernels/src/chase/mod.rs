//! Bulge chasing: the kernel that takes a Hermitian band to tridiagonal form.
//!
//! Sweep s clears column s below its subdiagonal with a reflector of b rows. That fills the next
//! block of the band, and the following *steps* chase the first column of this bulge to the end:
//!
//! ```text
//!        f−b   f                 B := B·H′    for the reflector H′ of the step before
//!   f   [  B  ][ D ]             H from the first column of B
//!   f+b                          B := Hᴴ·B,   D := Hᴴ·D·H
//! ```
//!
//! A step touches 2b columns, and needs the sweep before to be one step further on. So the band is
//! stored in *chunks* of columns, and a task does a parallelogram of steps inside two of them.
//!
//! A band that is zero above its diagonal goes to bidiagonal form in the same steps. There `D := Hᴴ·D·G`,
//! for a G that clears the first row of D, and G is the next step's H′. It is noted conjugated, in a second set.
#![allow(unsafe_code)]
// The indices run over several register arrays at once, and are unrolled away.
#![allow(clippy::needless_range_loop)]

mod band;
mod columns;
mod householder;

use std::ops::Range;

pub use band::Band;
use band::LANES;
use columns::{Rows, Storage, Twins, dot, products, update};
use householder::householder;
use num_traits::{One, Zero};

use super::Kernels;
use super::micro::Vector;
use crate::{Result, Scalar};

pub struct Chase<'a, T> {
    band: Band,
    first_sweep: usize,
    task: usize,
    storage: Storage<T>,
    /// Six vectors of [`room`] scalars.
    scratch: &'a mut [T],
}

fn room(band: &Band) -> usize {
    band.width.next_multiple_of(LANES) + 2 * LANES
}

impl Kernels {
    /// Does one task. `chunks` are [those that it takes](Band::chunks_for).
    pub fn chase<T: Scalar>(
        &self,
        band: Band,
        (first_sweep, task): (usize, usize),
        chunks: &mut [&mut [T]],
    ) -> Result<()> {
        let (rows, cols) = band.chunk_dim();
        assert!(band.is_padded() && band.chunks() > 0);
        assert!(task < band.tasks() && band.reach() <= 1);
        assert_eq!(Some(chunks.len()), band.chunks_for(first_sweep, task).map(|taken| taken.len()));
        assert!(chunks.iter().all(|chunk| chunk.len() == rows * cols));
        let (before, after) =
            (chunks[0].as_mut_ptr(), chunks.last_mut().expect("there is one").as_mut_ptr());
        let corner = |start: *mut T, chunk: usize| {
            start.wrapping_add(band.head()).wrapping_sub(chunk * cols * rows)
        };
        let corners = [corner(before, task.saturating_sub(1)), corner(after, task)];
        let (storage, len) = (
            Storage { corners, boundary: task * cols, stride: rows - 1, head: band.head() },
            6 * room(&band),
        );
        let mut scratch = self.scratch::<T>(len)?;
        let mut job = Chase { band, first_sweep, task, storage, scratch: scratch.slice(len) };
        // SAFETY: the chunks are whole, and a `Micro` exists only if the processor runs it.
        unsafe { (T::micro(self.simd).chase)(&mut job) };
        Ok(())
    }
}

/// Runs `$body` on `$n` columns from `$j` on, as many at a time as the registers hold.
macro_rules! in_groups {
    ($j:ident, $n:ident in $range:expr, $body:block) => {
        let Range { start: mut $j, end } = $range;
        if size_of::<V>() == 64 && T::PARTS == 1 {
            in_groups!($j, end, $n = 8, $body);
        } else {
            in_groups!($j, end, $n = 4, $body);
        }
        in_groups!($j, end, $n = 1, $body);
    };
    ($j:ident, $end:ident, $n:ident = $count:literal, $body:block) => {
        while $end - $j >= $count {
            const $n: usize = $count;
            $body
            $j += $n;
        }
    };
}

/// # Safety
///
/// `T` is `V::Real` or a pair of them, the processor has `V`, and the job's chunks are whole.
#[inline(always)]
pub unsafe fn chase<T: Scalar, V: Vector>(job: &mut Chase<T>) {
    let (Band { order, width: b, sweeps, is_hermitian, .. }, storage) =
        (job.band, &{ job.storage });
    let leg = job.band.leg(job.first_sweep, job.task);
    let mut scratch = std::mem::take(&mut job.scratch).chunks_exact_mut(room(&job.band));
    let [previous, upper, v0, v1, x0, x1] =
        [(); 6].map(|()| scratch.next().expect("there are six"));
    let ramp =
        std::array::from_fn(|k| if k < 2 * LANES { V::Real::zero() } else { V::Real::one() });
    let (mut rows, lanes) = (Rows::<V> { origin: 0, len: 0, ramp }, V::LANES / T::PARTS);

    // SAFETY: `Band::leg` keeps each step inside the task's chunks. A vector reaches at most `LANES`
    // beyond the bulge and 7 more above the diagonal, for which each column has room.
    unsafe {
        for sweep in job.first_sweep..job.first_sweep + sweeps {
            let note = |set, row| storage.note(set, sweep, row);
            let mut previous_tau = None;
            for f in leg.steps(sweep - job.first_sweep) {
                let (m, left) =
                    (b.min(order - f), if f == sweep + 1 { sweep..f } else { f - b..f });
                rows.origin = f / lanes * lanes;
                let used = f - rows.origin..f - rows.origin + m;
                rows.len = used.end.next_multiple_of(lanes);
                let mut v = Twins([&mut v0[..rows.len], &mut v1[..rows.len]]);
                let mut x = Twins([&mut x0[..rows.len], &mut x1[..rows.len]]);

                // B·H′ = B + x·previousᴴ
                x.clear();
                if f > sweep + 1 {
                    let tau = *previous_tau.get_or_insert_with(|| {
                        left.clone().zip(&mut *previous).for_each(|(row, entry)| {
                            *entry =
                                (*note(usize::from(!is_hermitian), row)).conjugate_if(!is_hermitian)
                        });
                        std::mem::replace(&mut previous[0], T::one())
                    });
                    in_groups!(j, N in left.clone(), {
                        let sums = (&previous[j - left.start..][..N], x.pointers());
                        products::<T, V, N, true, false>(&rows.columns(storage, j, false), sums, v.pointers());
                    });
                    x.join(&used);
                    x.0[0].iter_mut().for_each(|x| *x *= T::zero() - tau);
                    x.mirror();
                }

                let first = std::slice::from_raw_parts(storage.entry(f, left.start), m);
                v.0[0].fill(T::zero());
                for ((v, x), entry) in
                    v.0[0][used.clone()].iter_mut().zip(&x.0[0][used.clone()]).zip(first)
                {
                    *v = *entry + *x;
                }
                let (tau, beta) = householder(&mut v.0[0][used.clone()]);
                v.mirror();

                // Both reflectors act on B in one pass. Of its first column, that leaves β and rounding errors.
                let overlap = dot::<T, V>(&rows, &mut v, &mut x);
                in_groups!(j, N in if f > sweep + 1 { left.clone() } else { f..f }, {
                    let columns = rows.columns::<T, N>(storage, j, false);
                    let dots = products::<T, V, N, false, true>(&columns, (&[], x.pointers()), v.pointers());
                    let (mut factors, previous) = ([[T::zero(); 2]; N], &previous[j - left.start..][..N]);
                    for c in 0..N {
                        let of_x = previous[c].conjugate();
                        factors[c] = [of_x, T::zero() - tau.conjugate() * (dots[c] + overlap * of_x)];
                    }
                    update(&columns, [x.pointers(), v.pointers()], factors);
                });

                let first = std::slice::from_raw_parts_mut(storage.entry(f, left.start), m);
                first.fill(T::zero());
                first[0] = beta;

                previous[..m].copy_from_slice(&v.0[0][used.clone()]);
                (1..m).for_each(|k| *note(0, f + k) = previous[k]);
                (*note(0, f), previous_tau) = (tau, Some(tau));
                if !is_hermitian {
                    let g = (&mut previous[..m], &mut x, &mut *upper);
                    let tau = reflect_general_block(storage, (&rows, f..f + m), (tau, &mut v), g);
                    (1..m).for_each(|k| *note(1, f + k) = previous[k].conjugate());
                    (*note(1, f), previous_tau) = (tau.conjugate(), Some(tau));
                } else if !tau.is_zero() {
                    reflect_diagonal_block(
                        storage,
                        (&rows, f..f + m),
                        (tau, &previous[..m], &mut v),
                        (&mut x, upper),
                    );
                }
            }
        }
    }
}

/// `D := Hᴴ·D·H = D + w·vᴴ + v·wᴴ`, in the lower triangle. `entries` are those of v without padding.
#[inline(always)]
unsafe fn reflect_diagonal_block<T: Scalar, V: Vector>(
    storage: &Storage<T>,
    (rows, block): (&Rows<V>, Range<usize>),
    (tau, entries, v): (T, &[T], &mut Twins<T>),
    (w, upper): (&mut Twins<T>, &mut [T]),
) {
    let used = block.start - rows.origin..block.end - rows.origin;
    // SAFETY: as in `chase`.
    unsafe {
        // The upper triangle's part is kept apart: a vector load would stall on a scalar store.
        w.clear();
        in_groups!(j, N in block.clone(), {
            let (factors, upper) = (&entries[j - block.start..][..N], &mut upper[j - block.start..][..N]);
            let dots = products::<T, V, N, true, true>(&rows.columns(storage, j, true), (factors, w.pointers()), v.pointers());
            for c in 0..N {
                upper[c] = dots[c].conjugate() + factors[c].times_real(*storage.entry(j + c, j + c));
            }
        });
        w.join(&used);
        w.0[0][used].iter_mut().zip(upper).for_each(|(w, upper)| *w += *upper);
        let half = (tau * tau.conjugate())
            .times_real(dot::<T, V>(rows, v, w))
            .times_real(crate::scalar::real(0.5));
        w.0[0].iter_mut().zip(&*v.0[0]).for_each(|(w, v)| *w = v.times_real(half) - tau * *w);
        w.mirror();
        in_groups!(j, N in block.clone(), {
            let (mut factors, both) = ([[T::zero(); 2]; N], (&entries[j - block.start..][..N], &w.0[0][j - rows.origin..][..N]));
            for c in 0..N {
                factors[c] = [both.0[c].conjugate(), both.1[c].conjugate()];
            }
            update(&rows.columns::<T, N>(storage, j, true), [w.pointers(), v.pointers()], factors);
            for c in 0..N {
                let term = (factors[c][0] * factors[c][1].conjugate()).real_part();
                *storage.entry(j + c, j + c) += term + term;
            }
        });
    }
}

/// `D := Hᴴ·D·G = D + v·row + w·gᴴ`, for the G that clears the first row. Leaves its vector in `g`, and returns its τ.
#[inline(always)]
unsafe fn reflect_general_block<T: Scalar, V: Vector>(
    storage: &Storage<T>,
    (rows, block): (&Rows<V>, Range<usize>),
    (tau, v): (T, &mut Twins<T>),
    (g, w, row): (&mut [T], &mut Twins<T>, &mut [T]),
) -> T {
    let (f, used) = (block.start, block.start - rows.origin..block.end - rows.origin);
    // SAFETY: as in `chase`.
    unsafe {
        in_groups!(j, N in block.clone(), {
            let dots = products::<T, V, N, false, true>(&rows.columns(storage, j, false), (&[], w.pointers()), v.pointers());
            for c in 0..N {
                row[j - f + c] = T::zero() - tau.conjugate() * dots[c];
                g[j - f + c] = (*storage.entry(f, j + c) + row[j - f + c]).conjugate();
            }
        });
        let (sigma, beta) = householder(g);
        w.clear();
        in_groups!(j, N in block.clone(), {
            let sums = (&g[j - f..][..N], w.pointers());
            products::<T, V, N, true, false>(&rows.columns(storage, j, false), sums, v.pointers());
        });
        w.join(&used);
        let along = g.iter().zip(&*row).fold(T::zero(), |sum, (&g, &row)| sum + g * row);
        w.0[0]
            .iter_mut()
            .zip(&*v.0[0])
            .for_each(|(w, &v)| *w = T::zero() - sigma * (*w + v * along));
        w.mirror();
        in_groups!(j, N in block.clone(), {
            let mut factors = [[T::zero(); 2]; N];
            for c in 0..N {
                factors[c] = [g[j - f + c].conjugate(), row[j - f + c]];
            }
            update(&rows.columns::<T, N>(storage, j, false), [w.pointers(), v.pointers()], factors);
        });
        block.for_each(|j| *storage.entry(f, j) = if j == f { beta } else { T::zero() });
        sigma
    }
}
