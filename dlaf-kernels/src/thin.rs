//! Products with a few vectors. They are bound by reading the large factor, so that is read once, where
//! it lies, and in the order in which it is stored.

use dlaf_block::Diagonals;
use ndarray::{ArrayView2, ArrayViewMut2, Zip, s};
use num_traits::Float;

use super::{Kernels, Operand, Packing, block_in, combine, is_column_major};
use crate::scalar::real;
use crate::{Result, Scalar};

/// A product with no more rows or columns than this is thin.
pub const THIN: usize = 8;
/// The columns of the large factor that are read side by side.
const STREAMS: usize = 8;
/// The same for its rows.
const DOTS: usize = 4;

impl Kernels {
    /// `C += alpha·A·B` for a C of a few columns, in either order.
    pub(super) fn gemm_thin<T: Scalar>(
        &self,
        alpha: f64,
        a: Operand<T>,
        b: Operand<T>,
        c: ArrayViewMut2<T>,
    ) -> Result<()> {
        // With a conjugated A, it is the conjugate of the product that is formed.
        let (b, conjugate) = (Operand::new(b.block, b.conjugate != a.conjugate), a.conjugate);
        if is_column_major(&a.block) {
            return self.by_columns(alpha, (a.block, b, conjugate), c);
        }
        if c.ncols() == 1 {
            return self.by_rows(alpha, (a.block, b, conjugate), c);
        }
        // The micro-kernel takes Aᵀ as its right operand. With whole vectors in the sums, it needs no mask.
        let dim = (c.ncols().next_multiple_of(T::micro(self.simd).lanes), c.nrows());
        let (mut scratch, all) = (self.scratch::<T>(dim.0 * dim.1)?, Diagonals::ALL);
        let (mut sums, (mut left, size)) =
            (block_in::<T>(&mut scratch, dim), self.packed(Packing::Left, b.t())?);
        sums.fill(T::zero());
        self.multiply(1.0, (left.slice(size), all), (a.block.t(), all), sums.view_mut())?;
        let sums = Operand::new(sums.slice(s![..c.ncols(), ..]), conjugate).t();
        combine((alpha.into(), Some(sums)), (1.0.into(), c), all);
        Ok(())
    }

    /// Each column of C is a sum of A's columns. The real and the imaginary parts of B have a sum each.
    fn by_columns<T: Scalar>(
        &self,
        alpha: f64,
        (a, b, conjugate): (ArrayView2<T>, Operand<T>, bool),
        mut c: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (rows, len) = (c.nrows(), c.len() * T::PARTS);
        let mut scratch = self.scratch::<T>(len)?;
        let sums = scratch.slice::<T>(len);
        sums.fill(T::zero());
        let column = |k| -> &[T::Real] {
            bytemuck::cast_slice(a.column(k).to_slice().expect("it is column-major"))
        };
        let factor = |k, sum: usize| {
            let entry = [b.block[(k, sum / T::PARTS)].conjugate_if(b.conjugate)];
            bytemuck::cast_slice::<T, T::Real>(&entry)[sum % T::PARTS]
        };
        let whole = a.ncols() / STREAMS * STREAMS;
        self.vectorized(
            #[inline(always)]
            || {
                for first in (0..whole).step_by(STREAMS) {
                    let columns: [_; STREAMS] = std::array::from_fn(|k| column(first + k));
                    for (j, sum) in sums.chunks_exact_mut(rows).enumerate() {
                        add_columns(
                            columns,
                            std::array::from_fn(|k| factor(first + k, j)),
                            bytemuck::cast_slice_mut(sum),
                        );
                    }
                }
                for k in whole..a.ncols() {
                    for (j, sum) in sums.chunks_exact_mut(rows).enumerate() {
                        add_columns([column(k)], [factor(k, j)], bytemuck::cast_slice_mut(sum));
                    }
                }
            },
        );
        for (c, sums) in c.columns_mut().into_iter().zip(sums.chunks_exact(rows * T::PARTS)) {
            Zip::indexed(c).for_each(|i, c| {
                let sum = if T::PARTS == 2 { sums[i] + sums[rows + i].times_i() } else { sums[i] };
                *c += sum.conjugate_if(conjugate).times_real(real(alpha));
            });
        }
        Ok(())
    }

    /// Each entry of the one column of C is a dot product. Its real and imaginary parts have a form of B each.
    fn by_rows<T: Scalar>(
        &self,
        alpha: f64,
        (a, b, conjugate): (ArrayView2<T>, Operand<T>, bool),
        mut c: ArrayViewMut2<T>,
    ) -> Result<()> {
        let (rows, depth) = a.dim();
        let mut scratch = self.scratch::<T>(depth * T::PARTS)?;
        let (plain, turned) = scratch.slice::<T>(depth * T::PARTS).split_at_mut(depth);
        Zip::from(&mut *plain)
            .and(b.block.column(0))
            .for_each(|to, from| *to = from.conjugate_if(!b.conjugate));
        turned.iter_mut().zip(&*plain).for_each(|(to, from)| *to = from.times_i());
        let row = |i: usize| -> &[T::Real] {
            bytemuck::cast_slice(a.row(i.min(rows - 1)).to_slice().expect("it is row-major"))
        };
        self.vectorized(
            #[inline(always)]
            || {
                for first in (0..rows).step_by(DOTS) {
                    let these = std::array::from_fn(|k| row(first + k));
                    let mut sums = [T::zero(); DOTS];
                    for (part, form) in [&*plain, &*turned].into_iter().enumerate().take(T::PARTS) {
                        for (k, dot) in
                            dots(these, bytemuck::cast_slice(form)).into_iter().enumerate()
                        {
                            bytemuck::cast_slice_mut(&mut sums)[k * T::PARTS + part] = dot;
                        }
                    }
                    for (i, sum) in (first..rows).zip(sums) {
                        c[(i, 0)] += sum.conjugate_if(conjugate).times_real(real(alpha));
                    }
                }
            },
        );
        Ok(())
    }
}

#[inline(always)]
fn dots<R: Float>(rows: [&[R]; DOTS], x: &[R]) -> [R; DOTS] {
    const LANES: usize = 8;
    let add = |sum: [R; LANES], row: &[R; LANES], x: &[R; LANES]| {
        std::array::from_fn(|lane| sum[lane] + row[lane] * x[lane])
    };
    let (chunks, rest) = x.as_chunks();
    let [a, b, c, d] = rows.map(|row| row.as_chunks().0);
    let mut sums = [[R::zero(); LANES]; DOTS];
    for ((((x, a), b), c), d) in chunks.iter().zip(a).zip(b).zip(c).zip(d) {
        sums = [add(sums[0], a, x), add(sums[1], b, x), add(sums[2], c, x), add(sums[3], d, x)];
    }
    // The compiler makes vectors of the lanes only if it sees them stored side by side.
    let sums = std::hint::black_box(sums);
    std::array::from_fn(|k| {
        let ends = rows[k][x.len() - rest.len()..].iter().zip(rest).map(|(&a, &x)| a * x);
        sums[k].into_iter().chain(ends).fold(R::zero(), |sum, term| sum + term)
    })
}

#[inline(always)]
fn add_columns<R: Float, const N: usize>(columns: [&[R]; N], factors: [R; N], sum: &mut [R]) {
    let columns = columns.map(|column| &column[..sum.len()]);
    for (i, sum) in sum.iter_mut().enumerate() {
        *sum = (0..N).fold(*sum, |sum, k| sum + columns[k][i] * factors[k]);
    }
}
