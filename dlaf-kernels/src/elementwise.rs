//! Kernels that touch each entry once.

use dlaf_block::Diagonals;
use ndarray::{ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, Zip, s};
use num_complex::Complex;

use super::micro::prefetch;
use super::{Operand, is_column_major};
use crate::Scalar;
use crate::scalar::real;

/// Applies `f` to each pair of entries, in an order that suits the caches.
#[inline(always)]
fn zip<T: Copy>(from: ArrayView2<T>, mut to: ArrayViewMut2<T>, f: impl Fn(&mut T, T)) {
    if is_column_major(&from) == is_column_major(&to.view()) {
        return Zip::from(&mut to).and(&from).for_each(|to, &from| f(to, from));
    }
    // One is transposed. Take narrow bands, so that each cache line is used up while it is in L1.
    const BAND: usize = 8;
    let (from, mut to) = match is_column_major(&from) {
        true => (from.reversed_axes(), to.reversed_axes()),
        false => (from, to),
    };
    let bands = from.axis_chunks_iter(Axis(0), BAND).zip(to.axis_chunks_iter_mut(Axis(0), BAND));
    for (from, mut to) in bands {
        let rows = from.rows().into_iter().map_while(|row| row.to_slice()).collect::<Vec<_>>();
        match <[&[T]; BAND]>::try_from(rows) {
            Ok(rows) if is_column_major(&to.view()) => {
                // The processor does not foresee stores that are a column apart.
                let ahead = 16 * to.strides()[1];
                for (j, column) in to.columns_mut().into_iter().enumerate() {
                    // With its length known, the loop over it is unrolled.
                    let column = column.into_slice().and_then(<[T]>::first_chunk_mut::<BAND>);
                    let column = column.expect("the band is column-major");
                    prefetch::<true, _>(column.as_ptr().wrapping_offset(ahead));
                    (0..BAND).for_each(|i| f(&mut column[i], rows[i][j]));
                }
            }
            _ => Zip::from(to).and(from).for_each(|to, &from| f(to, from)),
        }
    }
}

pub fn copy<T: Copy>(from: ArrayView2<T>, to: ArrayViewMut2<T>) {
    zip(from, to, |to, from| *to = from);
}

/// `Y := alpha·X + beta·Y` on the entries `within`. Without X, its entries count as 1.
///
/// A term whose factor is 0 is left out, and a real factor is applied to each part. So a copy keeps
/// all bits, and an infinite part spoils no other.
pub fn combine<T: Scalar>(
    (alpha, x): (Complex<f64>, Option<Operand<T>>),
    (beta, mut y): (Complex<f64>, ArrayViewMut2<T>),
    within: Diagonals,
) {
    if !within.cover(y.dim()) {
        for j in 0..y.ncols() {
            let column = s![within.rows_of(j, y.nrows()), j..=j];
            let x = x.map(|x| Operand { block: x.block.slice_move(column), ..x });
            combine((alpha, x), (beta, y.slice_mut(column)), Diagonals::ALL);
        }
        return;
    }
    let [a, b] = [alpha, beta].map(T::from_complex);
    let Some(Operand { block: x, conjugate }) = x.filter(|_| !a.is_zero()) else {
        return match (a.is_zero(), b.is_zero()) {
            (_, true) => y.fill(a),
            (true, _) => y.mapv_inplace(|y| times(b, y)),
            _ => y.mapv_inplace(|y| a + times(b, y)),
        };
    };
    match (b.is_zero(), a == T::one()) {
        (true, true) => zip(x, y, |y, x| *y = x.conjugate_if(conjugate)),
        (true, false) => zip(x, y, |y, x| *y = times(a, x.conjugate_if(conjugate))),
        (false, _) => zip(x, y, |y, x| *y = times(a, x.conjugate_if(conjugate)) + times(b, *y)),
    }
}

/// A real factor keeps an infinite part from spoiling the other.
#[inline]
fn times<T: Scalar>(factor: T, value: T) -> T {
    if factor.is_real() { value.times_real(factor) } else { value * factor }
}

/// Multiplies the rows of Y by a column of factors, or its columns by a row of them.
pub fn scale_lines<T: Scalar>(factors: ArrayView2<T>, mut y: ArrayViewMut2<T>) {
    for (j, mut column) in y.columns_mut().into_iter().enumerate() {
        let factors = factors.column(j.min(factors.ncols() - 1));
        column.zip_mut_with(&factors, |y, &factor| *y = times(factor, *y));
    }
}

/// `Y := alpha·X + beta·Y` on the entries of Y `within`, with X perhaps conjugated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blend {
    pub alpha: Complex<f64>,
    pub conjugate: bool,
    pub beta: Complex<f64>,
    pub within: Diagonals,
}

impl Blend {
    pub const COPY: Self =
        Self { alpha: Complex::ONE, conjugate: false, beta: Complex::ZERO, within: Diagonals::ALL };

    pub fn copy_of(within: Diagonals) -> Self {
        Self { within, ..Self::COPY }
    }

    pub fn conjugated(self) -> Self {
        Self { conjugate: !self.conjugate, ..self }
    }

    /// Whether the entries that it takes keep their bits.
    pub fn only_copies(&self, is_complex: bool) -> bool {
        (self.alpha, self.beta) == (Complex::ONE, Complex::ZERO) && !(self.conjugate && is_complex)
    }
}

/// Consecutive rows or columns that go from one block to another.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// Where they start in the matrix, which is what a blend's diagonals refer to.
    pub index: usize,
    pub from: usize,
    pub to: usize,
    pub len: usize,
}

/// Blends the entries in which the runs of rows meet the runs of columns.
pub fn blend_runs<T: Scalar>(
    blend: Blend,
    (x, mut y): (ArrayView2<T>, ArrayViewMut2<T>),
    (rows, cols): (&[Run], &[Run]),
) {
    // Runs may be a single entry long, so the usual case makes no view of each.
    if blend.only_copies(T::PARTS == 2) && is_column_major(&x) && is_column_major(&y.view()) {
        for (j, k) in cols.iter().flat_map(|j| (0..j.len).map(move |k| (j, k))) {
            let from = x.column(j.from + k).to_slice().expect("it is column-major");
            let to = y.column_mut(j.to + k).into_slice().expect("it is column-major");
            for i in rows {
                let used = blend.within.seen_from((i.index, j.index)).rows_of(k, i.len);
                to[i.to..][used.clone()].copy_from_slice(&from[i.from..][used]);
            }
        }
        return;
    }
    for (i, j) in cols.iter().flat_map(|j| rows.iter().map(move |i| (i, j))) {
        let x = x.slice(s![i.from..i.from + i.len, j.from..j.from + j.len]);
        let y = y.slice_mut(s![i.to..i.to + i.len, j.to..j.to + j.len]);
        let within = blend.within.seen_from((i.index, j.index));
        if within.meet(y.dim()) {
            combine((blend.alpha, Some(Operand::new(x, blend.conjugate))), (blend.beta, y), within);
        }
    }
}

/// The triangular L for which `L + Lᴴ` has the lower triangle of `a`, stored in the same order.
pub fn halve_hermitian<'r, T: Scalar>(a: ArrayView2<T>, room: &'r mut [T]) -> ArrayView2<'r, T> {
    let (n, by_columns) = (a.nrows(), is_column_major(&a));
    let runs = a.lanes(Axis(usize::from(!by_columns))).into_iter();
    for (k, (from, to)) in runs.zip(room.chunks_exact_mut(n)).enumerate() {
        let from = from.to_slice().expect("a tile has contiguous rows or columns");
        let (kept, cleared) = if by_columns { (k..n, 0..k) } else { (0..k, k..n) };
        to[cleared].fill(T::zero());
        to[kept.clone()].copy_from_slice(&from[kept]);
        to[k] = from[k].real_part().times_real(real(0.5));
    }
    ArrayView2::from_shape((n, n).set_f(by_columns), room).expect("there is room")
}

pub fn clear_imaginary_diagonal<T: Scalar>(mut block: ArrayViewMut2<T>) {
    if T::PARTS == 2 {
        block.diag_mut().map_inplace(|entry| *entry = entry.real_part());
    }
}
