//! Packing: copying an operand into the order in which the micro-kernel reads it.
#![allow(unsafe_code)]

use std::ops::Range;

use ndarray::{ArrayView2, ArrayViewMut2, ShapeBuilder, s};

use super::table::Micro;
use super::{Kernels, Operand, Products, elementwise, is_column_major};
use crate::Scalar;
use crate::scalar::real;

/// Which operand of a product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Left,
    Right,
}

/// How a `len` by `depth` block is packed. A right operand is packed as its transpose.
///
/// The block is cut into strips of `width` rows, the last one padded with zeros. A strip stores
/// one column after another, each followed by its twin if there are two `copies`.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    pub(super) len: usize,
    pub(super) depth: usize,
    pub(super) width: usize,
    pub(super) copies: usize,
    /// For a complex block as three real ones, which operand it is.
    pub(super) planes: Option<Packing>,
}

/// What each of the three [planes](super::planes) has of an entry.
#[inline(always)]
fn planes<T: Scalar>(side: Packing, entry: T) -> [T::Real; 3] {
    let (parts, half) =
        (bytemuck::cast_slice::<T, T::Real>(std::slice::from_ref(&entry)), real::<T::Real>(0.5));
    let (re, im) = (parts[0], parts[T::PARTS - 1]);
    match side {
        Packing::Left => [re * half + im * half, re, im],
        Packing::Right => [re * half - im * half, im, re],
    }
}

impl Kernels {
    /// The format in which [`Kernels::update`] takes an operand.
    pub fn format<T: Scalar>(&self, side: Packing, len: usize, depth: usize) -> Format {
        match self.products {
            // A single strip is an ordinary column-major matrix.
            Products::Blas => Format { len, depth, width: len.max(1), copies: 1, planes: None },
            _ if self.takes_planes::<T>(usize::MAX, depth) => {
                self.format_in_planes::<T>(side, len, depth)
            }
            _ => T::micro(self.simd).format(side, len, depth),
        }
    }

    /// The format in which [`Kernels::multiply`] takes its left operand.
    pub fn left_format<T: Scalar>(&self, len: usize, depth: usize) -> Format {
        match self.takes_planes::<T>(len, depth) {
            true => self.format_in_planes::<T>(Packing::Left, len, depth),
            false => T::micro(self.simd).format(Packing::Left, len, depth),
        }
    }
}

impl<T: Scalar> Micro<T> {
    pub(super) fn format(&self, side: Packing, len: usize, depth: usize) -> Format {
        match side {
            Packing::Left => {
                Format { len, depth, width: self.rows, copies: T::PARTS, planes: None }
            }
            Packing::Right => Format { len, depth, width: self.cols, copies: 1, planes: None },
        }
    }
}

/// Calls a method with the format's width as a constant, if it is that of some register block.
/// The method returns how many strips it has done.
macro_rules! with_width {
    ($format:ident.$method:ident $arguments:tt) => {
        with_width!($format.$method $arguments for 4 6 8 12 16 24 48)
    };
    ($format:ident.$method:ident $arguments:tt for $($width:literal)+) => {
        match $format.width {
            $($width => $format.$method::<T, $width> $arguments,)+
            _ => 0,
        }
    };
}

impl Format {
    /// How many scalars the packed block takes.
    pub fn size(&self) -> usize {
        let one = self.len.div_ceil(self.width) * self.depth * self.step();
        if self.planes.is_some() { (3 * one).div_ceil(2) } else { one }
    }

    /// The distance between two columns of a strip.
    pub(super) fn step(&self) -> usize {
        self.width * self.copies
    }

    /// Where column `k` starts in the strip that starts at row `i`.
    pub(super) fn offset(&self, i: usize, k: usize) -> usize {
        (i / self.width * self.depth + k) * self.step()
    }

    /// Packs `source` as the columns from `first` on.
    pub fn pack<T: Scalar>(&self, source: Operand<T>, first: usize, packed: &mut [T]) {
        let (len, depth) = source.block.dim();
        assert!(len == self.len && first + depth <= self.depth && packed.len() >= self.size());
        if let (2, Some(side)) = (T::PARTS, self.planes) {
            let strips = with_width!(self.pack_planes((side, source), first, packed));
            return assert_eq!(
                strips,
                len.div_ceil(self.width),
                "it is the width of a register block"
            );
        }
        let whole_strips = with_width!(self.pack_whole_strips(source, first, packed));
        for i in (whole_strips * self.width..len).step_by(self.width) {
            let block = source.block.slice(s![i..len.min(i + self.width), ..]);
            let strip = &mut packed[self.offset(i, first)..][..depth * self.step()];
            self.pack_any_strip(Operand { block, ..source }, strip);
        }
    }

    /// The reverse, for the first columns.
    pub(super) fn unpack<T: Scalar>(&self, packed: &[T], mut target: ArrayViewMut2<T>) {
        let (len, depth) = target.dim();
        assert!(len == self.len && depth <= self.depth);
        let whole_strips = with_width!(self.unpack_whole_strips(packed, &mut target));
        for i in (whole_strips * self.width..len).step_by(self.width) {
            let rows = self.width.min(len - i);
            let strip =
                ArrayView2::from_shape((self.step(), depth).f(), &packed[self.offset(i, 0)..]);
            let strip = strip.expect("it is the strip").slice_move(s![..rows, ..]);
            elementwise::copy(strip, target.slice_mut(s![i..i + rows, ..]));
        }
    }

    fn pack_any_strip<T: Scalar>(&self, source: Operand<T>, strip: &mut [T]) {
        let (rows, depth) = source.block.dim();
        strip.fill(T::zero());
        let whole = ArrayViewMut2::from_shape((self.step(), depth).f(), &mut *strip);
        elementwise::copy(source.block, whole.expect("it is the strip").slice_move(s![..rows, ..]));
        if T::PARTS == 2 {
            for column in strip.chunks_exact_mut(self.step()) {
                let (values, twin) = column.split_at_mut(self.width);
                values.iter_mut().for_each(|value| *value = value.conjugate_if(source.conjugate));
                twin.iter_mut().zip(values).for_each(|(twin, value)| *twin = value.times_i());
            }
        }
    }

    fn pack_whole_strips<T: Scalar, const WIDTH: usize>(
        &self,
        Operand { block, conjugate }: Operand<T>,
        first: usize,
        packed: &mut [T],
    ) -> usize {
        let (start, down, across) = (block.as_ptr(), block.strides()[0], block.strides()[1]);
        let (strips, copies) = (self.len / WIDTH, if T::PARTS == 2 { self.copies } else { 1 });
        let packed = packed.as_chunks_mut::<WIDTH>().0;
        for ks in column_groups(&block) {
            for strip in 0..strips {
                let columns = &mut packed[(strip * self.depth + first + ks.start) * copies..];
                for (k, column) in ks.clone().zip(columns.chunks_exact_mut(copies)) {
                    let top = start
                        .wrapping_offset((strip * WIDTH) as isize * down + k as isize * across);
                    // SAFETY: column k exists, and has `WIDTH` entries in this strip, `down` apart.
                    let entry = |offset: isize| unsafe { *top.offset(offset) };
                    match (down, conjugate && T::PARTS == 2) {
                        (1, _) if T::PARTS == 1 => {
                            // SAFETY: as above.
                            column[0] = unsafe { top.cast::<[T; WIDTH]>().read() }
                        }
                        (1, false) => put(column, entry),
                        (1, true) => put(column, |i| entry(i).conjugate()),
                        _ => put(column, |i| entry(i * down).conjugate_if(conjugate)),
                    }
                }
            }
        }
        strips
    }

    fn pack_planes<T: Scalar, const WIDTH: usize>(
        &self,
        (side, Operand { block, conjugate }): (Packing, Operand<T>),
        first: usize,
        packed: &mut [T],
    ) -> usize {
        let (start, down, across) = (block.as_ptr(), block.strides()[0], block.strides()[1]);
        let strips = self.len.div_ceil(WIDTH);
        let packed = bytemuck::cast_slice_mut::<T, T::Real>(packed).as_chunks_mut::<WIDTH>().0;
        for ks in column_groups(&block) {
            for (strip, k) in (0..strips).flat_map(|strip| ks.clone().map(move |k| (strip, k))) {
                let top =
                    start.wrapping_offset((strip * WIDTH) as isize * down + k as isize * across);
                let (rows, mut entries) = (self.len - strip * WIDTH, [T::zero(); WIDTH]);
                // SAFETY: column k exists, and has that many entries in this strip, `down` apart.
                unsafe {
                    match (rows >= WIDTH, down) {
                        (true, 1) => entries = top.cast::<[T; WIDTH]>().read(),
                        (true, _) => {
                            (0..WIDTH).for_each(|i| entries[i] = *top.offset(i as isize * down))
                        }
                        _ => (0..rows).for_each(|i| entries[i] = *top.offset(i as isize * down)),
                    }
                }
                if conjugate {
                    entries.iter_mut().for_each(|entry| *entry = entry.conjugate());
                }
                for plane in 0..3 {
                    let column = &mut packed[(plane * strips + strip) * self.depth + first + k];
                    match side {
                        Packing::Left => (0..WIDTH)
                            .for_each(|i| column[i] = planes(Packing::Left, entries[i])[plane]),
                        Packing::Right => (0..WIDTH)
                            .for_each(|i| column[i] = planes(Packing::Right, entries[i])[plane]),
                    }
                }
            }
        }
        strips
    }

    fn unpack_whole_strips<T: Scalar, const WIDTH: usize>(
        &self,
        packed: &[T],
        block: &mut ArrayViewMut2<T>,
    ) -> usize {
        let (start, down, across) = (block.as_mut_ptr(), block.strides()[0], block.strides()[1]);
        let (strips, packed) = (self.len / WIDTH, packed.as_chunks::<WIDTH>().0);
        for ks in column_groups(&block.view()) {
            for strip in 0..strips {
                for k in ks.clone() {
                    let values = &packed[(strip * self.depth + k) * self.copies];
                    // SAFETY: column k exists, and has `WIDTH` entries in this strip, `down` apart.
                    unsafe {
                        let top =
                            start.offset((strip * WIDTH) as isize * down + k as isize * across);
                        match down {
                            1 => top.copy_from_nonoverlapping(values.as_ptr(), WIDTH),
                            _ => {
                                (0..WIDTH).for_each(|i| *top.offset(i as isize * down) = values[i])
                            }
                        }
                    }
                }
            }
        }
        strips
    }
}

/// Writes one column of a strip, and its twin if there is room for one.
#[inline(always)]
fn put<T: Scalar, const WIDTH: usize>(column: &mut [[T; WIDTH]], entry: impl Fn(isize) -> T) {
    // Entry by entry: `map` on an array of complex numbers is not inlined, and takes twice as long.
    for i in 0..WIDTH {
        let value = entry(i as isize);
        column[0][i] = value;
        if let (2, [_, twin]) = (T::PARTS, &mut *column) {
            twin[i] = value.times_i();
        }
    }
}

/// The columns to take through all strips at once. A column-major block is taken a few at a time,
/// so that it is read in a few long runs, which the processor fetches ahead.
fn column_groups<T>(block: &ArrayView2<T>) -> impl Iterator<Item = Range<usize>> + use<T> {
    let depth = block.ncols();
    let group = if is_column_major(block) { 8 } else { depth.max(1) };
    (0..depth).step_by(group).map(move |k| k..depth.min(k + group))
}
