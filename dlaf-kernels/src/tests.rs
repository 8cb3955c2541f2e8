//! The micro-kernel against CBLAS, on every path that this processor has.

use ndarray::{Array2, ShapeBuilder, s};
use num_complex::Complex;

use super::product::Right;
use super::simd::emulated;
use super::table::Micro;
use super::*;
use crate::scalar::real;

/// Around every register block, cache block and unrolling that the kernels have.
const SIZES: [usize; 9] = [1, 2, 5, 8, 13, 24, 49, 97, 150];
const DEPTHS: [usize; 5] = [1, 3, 8, 50, 803];

trait Case: Scalar {
    const EPSILON: f64;
    fn emulated() -> [Micro<Self>; 2];

    fn micros() -> Vec<Micro<Self>> {
        InstructionSet::available().into_iter().map(Self::micro).chain(Self::emulated()).collect()
    }
}

macro_rules! cases {
    ($($name:ident: $scalar:ty, $real:ty, $lanes:literal;)+) => {$(
        impl Case for $scalar {
            const EPSILON: f64 = <$real>::EPSILON as f64;

            fn emulated() -> [Micro<Self>; 2] {
                [
                    emulated::avx512::table::<Self, [$real; 4 * $lanes]>(),
                    emulated::neon::table::<Self, [$real; $lanes]>(),
                ]
            }
        }

        mod $name {
            use super::*;

            #[test]
            fn products_match_cblas_and_stay_in_their_part() {
                products::<$scalar>();
            }

            #[test]
            fn solves_have_a_small_residual_and_read_only_the_triangle() {
                solves::<$scalar>();
            }

            #[test]
            fn every_choice_of_kernel_updates_alike() {
                choices::<$scalar>();
            }
        }
    )+};
}

cases! {
    single: f32, f32, 4;
    double: f64, f64, 2;
    single_complex: Complex<f32>, f32, 4;
    double_complex: Complex<f64>, f64, 2;
}

fn sample<T: Scalar>(dim: (usize, usize), column_major: bool, seed: usize) -> Array2<T> {
    Array2::from_shape_fn(dim.set_f(column_major), |(i, j)| {
        let angle = (i * i + 31 * j + 7 * i * j + seed) as f64;
        T::from_complex(Complex::new(angle.sin(), (1.3 * angle).cos()))
    })
}

fn packed<T: Scalar>(format: Format, source: Operand<T>) -> Vec<T> {
    // Pooled memory holds anything, and the two halves show packing side by side.
    let mut packed = vec![real(f64::NAN); format.size()];
    let half = source.block.ncols() / 2;
    let (first, second) = source.block.split_at(ndarray::Axis(1), half);
    format.pack(Operand { block: first, ..source }, 0, &mut packed);
    format.pack(Operand { block: second, ..source }, half, &mut packed);
    packed
}

#[track_caller]
fn assert_close<T: Case>(found: &Array2<T>, expected: &Array2<T>, terms: usize) {
    for ((index, &found), &expected) in found.indexed_iter().zip(expected) {
        let error = (found - expected).to_complex().norm();
        let bound = 4.0 * (terms + 1) as f64 * T::EPSILON * expected.to_complex().norm().max(1.0);
        assert!(error <= bound, "at {index:?}: {found:?} is not {expected:?}");
    }
}

/// `C − conj(A)·B` by CBLAS in `part` of C's leading block, and C elsewhere.
fn reference<T: Scalar>(a: &Array2<T>, b: &Array2<T>, c: &Array2<T>, part: Extent) -> Array2<T> {
    let mut all = c.clone();
    let block = all.slice_mut(s![..a.nrows(), ..b.ncols()]);
    T::gemm(real(-1.0), a.mapv(T::conjugate).view(), b.view(), T::one(), block);
    Array2::from_shape_fn(c.dim(), |(i, j)| match part {
        Extent::Lower if i < j => c[(i, j)],
        Extent::Upper if i > j => c[(i, j)],
        _ => all[(i, j)],
    })
}

fn products<T: Case>() {
    let shapes = SIZES.iter().flat_map(|&m| SIZES.iter().map(move |&n| (m, n)));
    for (index, (m, n)) in shapes.enumerate() {
        let depth = DEPTHS[index % DEPTHS.len()];
        let (a, b) =
            (sample::<T>((m, depth), index % 2 == 0, 1), sample((depth, n), index % 4 < 2, 2));
        // With a margin, which must come back untouched.
        let c = sample((m + 3, n + 2), true, 3);
        for part in [Extent::Whole, Extent::Lower, Extent::Upper] {
            let expected = reference(&a, &b, &c, part);
            for micro in T::micros() {
                let left =
                    packed(micro.format(Packing::Left, m, depth), Operand::new(a.view(), true));
                let right =
                    packed(micro.format(Packing::Right, n, depth), Operand::new(b.t(), false));
                let mut found = c.clone();
                let operands = (&left[..], Right::Packed(&right), depth);
                micro.product(
                    -1.0,
                    operands,
                    found.slice_mut(s![..m, ..n]),
                    Outline { part, ..Outline::WHOLE },
                );
                assert_close(&found, &expected, depth);

                // In place, B must be whole strips.
                let (n, mut found) = (n / micro.cols * micro.cols, c.clone());
                let operands = (&left[..], Right::InPlace(b.slice(s![.., ..n])), depth);
                micro.product(
                    -1.0,
                    operands,
                    found.slice_mut(s![..m, ..n]),
                    Outline { part, ..Outline::WHOLE },
                );
                found
                    .slice_mut(s![.., n..])
                    .zip_mut_with(&c.slice(s![.., n..]), |found, c| assert_eq!(found, c));
                assert_close(
                    &found.slice(s![.., ..n]).to_owned(),
                    &expected.slice(s![.., ..n]).to_owned(),
                    depth,
                );
            }
        }
    }
}

fn solves<T: Case>() {
    let shapes = SIZES.iter().flat_map(|&m| SIZES.iter().map(move |&n| (m, n)));
    for (index, (m, n)) in shapes.enumerate() {
        let mut l =
            sample::<T>((n, n), index % 4 < 2, 4).mapv(|entry| entry * real(1.0 / n as f64));
        let mut stored = l.clone();
        for ((i, j), entry) in l.indexed_iter_mut().filter(|((i, j), _)| i <= j) {
            let diagonal = 2.0 + (i % 3) as f64;
            *entry = real(if i == j { diagonal } else { 0.0 });
            stored[(i, j)] =
                T::from_complex(Complex::new(if i == j { diagonal } else { f64::NAN }, f64::NAN));
        }
        let b = sample::<T>((m, n), index % 2 == 0, 5);
        for micro in T::micros() {
            let mut triangle = vec![real(f64::NAN); micro.triangle_format(n).size()];
            micro.pack_triangle(Operand::new(stored.view(), true), false, &mut triangle);
            let mut x = b.clone();
            micro.trsm(
                &triangle,
                x.view_mut(),
                &mut vec![real(f64::NAN); micro.rows_format(n).size()],
            );
            let mut back = Array2::zeros((m, n).f());
            T::gemm(T::one(), x.view(), l.mapv(T::conjugate).t(), T::zero(), back.view_mut());
            assert_close(&back, &b, n);
        }
    }
}

fn choices<T: Case>() {
    let (n, depth) = (29, 17);
    let (a, b, c) =
        (sample::<T>((n, depth), false, 1), sample((depth, n), true, 2), sample((n, n), true, 3));
    let own = InstructionSet::available().into_iter().map(|set| (set, Products::Own));
    for choice in own.chain([(InstructionSet::fastest(), Products::Blas)]) {
        let kernels = Kernels::new(choice.0, choice.1);
        let left =
            packed(kernels.format::<T>(Packing::Left, n, depth), Operand::new(a.view(), true));
        let right =
            packed(kernels.format::<T>(Packing::Right, n, depth), Operand::new(b.t(), false));
        for part in [Extent::Whole, Extent::Lower, Extent::Upper] {
            let mut found = c.clone();
            kernels
                .update(
                    -1.0,
                    (&left, &right, depth),
                    found.view_mut(),
                    Outline { part, ..Outline::WHOLE },
                )
                .unwrap();
            assert_close(&found, &reference(&a, &b, &c, part), depth);
        }
        let (format, mut found) = (kernels.left_format::<T>(n, depth), c.clone());
        let left = packed(format, Operand::new(a.view(), true));
        kernels
            .multiply(
                -1.0,
                (&left, dlaf_block::Diagonals::ALL),
                (b.view(), dlaf_block::Diagonals::ALL),
                found.view_mut(),
            )
            .unwrap();
        assert_close(&found, &reference(&a, &b, &c, Extent::Whole), depth);

        let mut row_major = sample((n, n), false, 3);
        let operands = (Operand::new(a.view(), true), Operand::new(b.view(), false));
        kernels.gemm(-1.0, operands.0, operands.1, row_major.view_mut()).unwrap();
        assert_close(&row_major, &reference(&a, &b, &c, Extent::Whole), depth);
    }
}
