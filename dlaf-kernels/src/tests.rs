//! The micro-kernel against CBLAS, on every path that this processor has.

use std::cmp::Ordering;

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

            #[test]
            fn thin_products_match_cblas_in_every_order_and_conjugation() {
                thin_products::<$scalar>();
            }

            #[test]
            fn cholesky_gives_back_its_factor_or_its_first_bad_pivot_and_stays_in_its_triangle() {
                factorizations::<$scalar>();
            }

            #[test]
            fn thin_solves_agree_with_packed_ones() {
                thin_solves::<$scalar>();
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
    // The second is large enough for three real products.
    [(29, 17), (103, 53)].into_iter().for_each(|(n, depth)| choices_at::<T>(n, depth));
}

fn choices_at<T: Case>(n: usize, depth: usize) {
    let (a, b, c) =
        (sample::<T>((n, depth), false, 1), sample((depth, n), true, 2), sample((n, n), true, 3));
    let own = InstructionSet::available().into_iter().map(|set| (set, Products::Own));
    let all = own
        .chain([(InstructionSet::fastest(), Products::Blas)])
        .map(|(set, products)| Kernels::new(set, products));
    for kernels in all.flat_map(|kernels| [kernels.in_modulus(), kernels]) {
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

fn thin_products<T: Case>() {
    let shapes = [(1, 1, 1), (50, 1, 19), (7, 1, 64), (50, 8, 64), (3, 50, 21), (8, 9, 7)];
    for ((m, n, depth), bits) in
        shapes.into_iter().flat_map(|shape| (0..32).map(move |bits| (shape, bits)))
    {
        let bit = |k: usize| bits >> k & 1 == 1;
        let (a, b, c) = (
            sample::<T>((m, depth), bit(0), 1),
            sample::<T>((depth, n), bit(1), 2),
            sample((m, n), true, 3),
        );
        let as_read = |x: &Array2<T>, conjugate| x.mapv(|entry| entry.conjugate_if(conjugate));
        let expected = reference(&as_read(&a, !bit(2)), &as_read(&b, bit(3)), &c, Extent::Whole);
        for set in InstructionSet::available() {
            let (left, right) = (Operand::new(a.view(), bit(2)), Operand::new(b.view(), bit(3)));
            let mut found = sample((m, n), bit(4), 3);
            Kernels::new(set, Products::Own).gemm(-1.0, left, right, found.view_mut()).unwrap();
            assert_close(&found, &expected, depth);
        }
    }
}

#[test]
fn three_real_products_keep_the_digits_of_tiny_imaginary_parts_and_do_not_overflow() {
    let kernels = Kernels::new(InstructionSet::fastest(), Products::Own).in_modulus();
    let product = |a: Complex<f64>, b: Complex<f64>| {
        let [a, b, mut c] =
            [a, b, Complex::ZERO].map(|entry| Array2::from_elem((64, 64).f(), entry));
        kernels
            .gemm(1.0, Operand::new(a.view(), false), Operand::new(b.view(), false), c.view_mut())
            .unwrap();
        c[(63, 63)] / 64.0
    };
    let nearly_real = product(Complex::new(3.0, 1e-30), Complex::new(5.0, 2e-30));
    assert!(nearly_real.re == 15.0 && (nearly_real.im / 11e-30 - 1.0).abs() < 1e-14);
    let huge = product(Complex::new(1.5e308, 1.5e308), Complex::new(1.0 / 256.0, 0.0));
    assert!((huge / (1.5e308 / 256.0) - Complex::new(1.0, 1.0)).norm() < 1e-14);
}

/// A well-conditioned lower triangle with a real diagonal.
fn factor<T: Scalar>(n: usize) -> Array2<T> {
    let entries = sample::<T>((n, n), true, 4);
    Array2::from_shape_fn((n, n).f(), |(i, j)| match i.cmp(&j) {
        Ordering::Less => T::zero(),
        Ordering::Equal => real(1.0 + i as f64 / n as f64),
        Ordering::Greater => entries[(i, j)].times_real(real(1.0 / n as f64)),
    })
}

fn factorizations<T: Case>() {
    for (n, column_major) in SIZES.into_iter().flat_map(|n| [(n, true), (n, false)]) {
        let (l, mut whole) = (factor::<T>(n), Array2::zeros((n, n).f()));
        T::gemm(T::one(), l.view(), l.mapv(T::conjugate).t(), T::zero(), whole.view_mut());
        let lower = |of: &Array2<T>, rest| {
            Array2::from_shape_fn((n, n).set_f(column_major), |(i, j)| {
                if i < j { real(rest) } else { of[(i, j)] }
            })
        };
        for micro in T::micros() {
            let run = |a: &mut Array2<T>| {
                micro.cholesky(a.view_mut(), &mut vec![real(f64::NAN); micro.cholesky_size(n)])
            };
            let (mut finite, mut poisoned) = (lower(&whole, 7.0), lower(&whole, f64::NAN));
            assert_eq!([run(&mut finite), run(&mut poisoned)], [None; 2]);
            assert_close(&finite, &lower(&l, 7.0), n);
            assert_eq!(lower(&poisoned, 7.0), finite);
            for pivot in [-1.0, f64::NAN, f64::INFINITY] {
                let mut a = lower(&whole, 7.0);
                a[(2 * n / 3, 2 * n / 3)] = real(pivot);
                assert_eq!(run(&mut a), Some(2 * n / 3));
            }
        }
    }
}

fn thin_solves<T: Case>() {
    let kernels = Kernels::new(InstructionSet::fastest(), Products::Own);
    for (index, n) in (0..72).map(|index| (index, [1, 17, 150][index / 24])) {
        let diagonal = [Divisors::Real, Divisors::Whole, Divisors::Unit][index / 8 % 3];
        let form = Form { upper: index & 1 == 1, conjugate: index & 2 == 2, diagonal };
        let entry = |(i, j): (usize, usize), x: T| match i.cmp(&j) {
            Ordering::Less => real(f64::NAN),
            Ordering::Equal => x + T::from_complex(Complex::I),
            Ordering::Greater => x,
        };
        let (l, b) = (factor::<T>(n), sample::<T>((n, 1 + index % 8), true, 5));
        let a = Array2::from_shape_fn((n, n).set_f(index & 4 == 4), |at| entry(at, l[at]));
        let (a, mut expected, mut found) =
            (if form.upper { a.t() } else { a.view() }, b.clone(), b);
        let mut packed = vec![T::zero(); kernels.triangle_size::<T>(n)];
        kernels.pack_triangle(a, form, &mut packed).unwrap();
        kernels.trsm(&packed, form, expected.view_mut().reversed_axes()).unwrap();
        kernels.solve_thin(a, form, found.view_mut()).unwrap();
        assert_close(&found, &expected, n);
    }
}
