//! The operations on entries, rows, columns and diagonals, against `ndarray`.
//!
//! The entries have few bits, so sums and products of them are exact in every order.

mod edges;

use std::fmt::Debug;

use dlaf::ndarray::{Array1, Axis, s};
use dlaf::{Grid, Matrix, Norm, PartMut, Scalar, Tiling, Uplo};

use crate::reference::{self, adjoint};
use crate::support::*;

on_every_grid!(results_agree_with_ndarray: all_cases);

fn coarse<T: Scalar>(dim: (usize, usize), seed: u64) -> Dense {
    general::<T>(dim, seed).mapv(|z| C64::new((8.0 * z.re).round(), (8.0 * z.im).round()) / 8.0)
}

fn vector<T: Scalar>(entries: &Array1<C64>) -> Vec<T> {
    entries.iter().copied().map(T::from_complex).collect()
}

/// Some entries as a part of a larger matrix, whose others must stay as they are.
struct Framed<T> {
    whole: Matrix<T>,
    corner: (usize, usize),
    dim: (usize, usize),
}

const FRAME: C64 = C64::new(77.0, 0.0);

impl<T: Scalar> Framed<T> {
    fn new(grid: &Grid, entries: &Dense, (corner, tiling): ((usize, usize), Tiling)) -> Self {
        let whole = distribute_whole(grid, &Self::frame(entries, corner), tiling);
        Self { whole, corner, dim: entries.dim() }
    }

    fn frame(entries: &Dense, (top, left): (usize, usize)) -> Dense {
        let (m, n) = entries.dim();
        let mut all = Dense::from_elem((m + 2 * top, n + 2 * left), FRAME);
        all.slice_mut(s![top..top + m, left..left + n]).assign(entries);
        all
    }

    fn part(&mut self) -> PartMut<'_, T> {
        let ((top, left), (m, n)) = (self.corner, self.dim);
        self.whole.part_mut(top..top + m, left..left + n).unwrap()
    }

    #[track_caller]
    fn assert_is(&self, grid: &mut Grid, expected: &Dense, what: impl Debug) {
        let expected = Self::frame(expected, self.corner);
        assert_eq!(collect_whole(grid, &self.whole), expected, "{what:?} in {:?}", T::TYPE);
    }
}

type Place = ((usize, usize), Tiling);

fn all_cases<T: Scalar>(grid: &mut Grid, digests: &mut Vec<u64>) {
    let last = (grid.shape().0 - 1, grid.shape().1 - 1);
    let oblong = Tiling::new().block_size(5, 3).source_rank(last.0, last.1);
    let places = [((0, 0), blocks(4)), ((3, 5), blocks(4)), ((2, 0), oblong)];
    for (dim, first, second) in
        [((13, 13), 0, 0), ((13, 13), 1, 2), ((7, 18), 2, 1), ((0, 3), 0, 1)]
    {
        let places = [places[first], places[second]];
        reading::<T>(grid, dim, places);
        writing::<T>(grid, dim, places);
        digests.push(hermitian_ones::<T>(grid, dim, places));
    }
    let (rank, ranks) = (grid.rank() as f64, (grid.shape().0 * grid.shape().1) as f64);
    let sums = dlaf::sum_vector_over_grid(grid, &[rank, 1.0].map(T::constant)).wait().unwrap();
    assert_eq!(sums, [ranks * (ranks - 1.0) / 2.0, ranks].map(T::constant));
    assert_eq!(dlaf::sum_over_grid(grid, T::one()).wait().unwrap(), T::constant(ranks));

    let rough = general::<T>((23, 19), 9).mapv(|entry| entry / 3.0);
    let rough = distribute_whole::<T>(grid, &rough, blocks(3));
    let rounded =
        (dlaf::inner_product(grid, &rough, &rough).wait(), dlaf::row_sums(grid, &rough).wait());
    digests.push(digest(format!("{:?}", same_on_all_ranks(rounded))));
}

fn reading<T: Scalar>(grid: &mut Grid, dim: (usize, usize), [first, second]: [Place; 2]) {
    let (x, y) = (coarse::<T>(dim, 1), coarse::<T>(dim, 2));
    let (mut a, mut b) = (Framed::<T>::new(grid, &x, first), Framed::<T>::new(grid, &y, second));
    let (a, b) = (a.part(), b.part());
    assert_eq!(dlaf::diagonal(grid, &a).wait().unwrap(), vector::<T>(&x.diag().to_owned()));
    assert_eq!(dlaf::row_sums(grid, &a).wait().unwrap(), vector::<T>(&x.sum_axis(Axis(1))));
    assert_eq!(dlaf::column_sums(grid, &a).wait().unwrap(), vector::<T>(&x.sum_axis(Axis(0))));
    let product = adjoint(&x).dot(&y).diag().sum();
    assert_eq!(dlaf::inner_product(grid, &a, &b).wait().unwrap().to_complex(), product);
    if dim.0 == dim.1 {
        assert_eq!(dlaf::trace(grid, &a).wait().unwrap().to_complex(), x.diag().sum());
    }
    for norm in [Norm::One, Norm::Frobenius, Norm::Max, Norm::Infinity] {
        let found = [dlaf::row_norms(grid, norm, &a), dlaf::column_norms(grid, norm, &a)];
        for (found, lines) in found.iter().zip([x.rows(), x.columns()]) {
            let found = found.wait().unwrap();
            assert_eq!(found.len(), lines.clone().into_iter().len());
            for (found, line) in found.into_iter().zip(lines) {
                let sizes = line.mapv(C64::norm);
                let expected = match norm {
                    Norm::One => sizes.sum(),
                    Norm::Frobenius => sizes.dot(&sizes).sqrt(),
                    _ => sizes.fold(0.0, |a: f64, &b| a.max(b)),
                };
                assert!((found - expected).abs() <= 1e-14 * expected, "{norm:?}: {found}");
            }
        }
    }
    let copy = a.try_clone(grid).unwrap();
    assert_eq!((collect_whole(grid, &copy), copy.device()), (x, a.device()));
}

fn writing<T: Scalar>(grid: &mut Grid, (m, n): (usize, usize), [first, second]: [Place; 2]) {
    let (mut x, y) = (coarse::<T>((m, n), 3), coarse::<f32>((m, n), 4));
    let (mut a, mut b) = (Framed::<T>::new(grid, &x, first), Framed::<f32>::new(grid, &y, second));
    let factors = |len, seed| coarse::<T>((len, 1), seed).column(0).to_owned();

    let (rows, cols) = (factors(m, 5), factors(n, 6));
    dlaf::scale_rows(grid, &vector(&rows), &mut a.part());
    dlaf::scale_columns(grid, &vector(&cols), &mut a.part());
    x = Dense::from_diag(&rows).dot(&x).dot(&Dense::from_diag(&cols));
    a.assert_is(grid, &x, "scaling");

    let (entries, shift) = (factors(m.min(n), 7), factors(1, 8)[0]);
    dlaf::set_diagonal(grid, &vector(&entries), &mut a.part());
    dlaf::shift_diagonal(grid, T::from_complex(shift), &mut a.part());
    x.diag_mut().assign(&(entries + shift));
    a.assert_is(grid, &x, "diagonal");

    let place = |i: usize, j: usize| (100 * i + j) as f64;
    dlaf::map(grid, &mut a.part(), move |i, j, entry| entry - T::constant(place(i, j)));
    dlaf::zip(grid, &b.part(), &mut a.part(), move |i, j, b, a| {
        a + T::constant(b) + T::constant(2.0 * place(i, j))
    });
    x = x + &y + Dense::from_shape_fn((m, n), |(i, j)| place(i, j).into());
    a.assert_is(grid, &x, "map and zip");

    if *grid.device() == dlaf::Device::HOST {
        let change = a.part().with_tiles_mut(|tiles| {
            for ((top, left), mut tile) in tiles {
                for ((i, j), entry) in tile.indexed_iter_mut() {
                    assert_eq!(entry.to_complex(), x[(top + i, left + j)]);
                    *entry = T::zero() - *entry;
                }
            }
        });
        change.unwrap();
        x = -x;
        let part = a.part();
        let count = part.with_tiles(|tiles| {
            for ((top, left), tile) in &tiles {
                let expected = x.slice(s![*top..top + tile.nrows(), *left..left + tile.ncols()]);
                assert_eq!(tile.mapv(T::to_complex), expected);
            }
            tiles.iter().map(|(_, tile)| tile.len()).sum()
        });
        assert_eq!(count, Ok(part.local_rows().len() * part.local_cols().len()));
        a.assert_is(grid, &x, "borrowing");
    }

    for uplo in TRIANGLES {
        dlaf::convert(grid, &b.part(), &mut a.part());
        dlaf::keep_triangle(grid, uplo, &mut a.part());
        let is_kept = |i, j| i == j || (i > j) == (uplo == Uplo::Lower);
        let kept = Dense::from_shape_fn((m, n), |(i, j)| y[(i, j)] * f64::from(is_kept(i, j)));
        a.assert_is(grid, &kept, ("convert, and keep", uplo));
    }
    b.assert_is(grid, &y, "what is only read");
}

fn hermitian_ones<T: Scalar>(
    grid: &mut Grid,
    (n, k): (usize, usize),
    [first, second]: [Place; 2],
) -> u64 {
    let x = coarse::<T>((n, n), 1);
    for (uplo, lower) in TRIANGLES.into_iter().zip([x.clone(), adjoint(&x)]) {
        let mut a = Framed::<T>::new(grid, &x, first);
        dlaf::mirror_triangle(grid, uplo, &mut a.part());
        let mut expected = reference::lower(&lower) + adjoint(&reference::lower(&lower));
        expected.diag_mut().assign(&x.diag().mapv(|entry| entry.re.into()));
        a.assert_is(grid, &expected, ("mirror", uplo));
    }

    // Weights of both signs, with zeros at the ends and inside, for all columns but the last.
    let (z, weight) =
        (coarse::<T>((n, k), 2), |value: f64| if value.abs() > 4.0 { 0.0 } else { value });
    let values: Vec<_> = (1..k).map(|j| j as f64 - 6.0).collect();
    let weights: Array1<C64> =
        values.iter().map(|&value| weight(value).into()).chain([C64::ZERO]).collect();
    let values: Vec<_> = values.into_iter().map(T::Real::constant).collect();
    let mut c = Framed::<T>::new(grid, &Dense::from_elem((n, n), f64::NAN.into()), first);
    let mut vectors = Framed::<T>::new(grid, &z, second);
    let f = |value: T::Real| T::Real::constant(weight(value.into()));
    dlaf::hermitian_function(grid, &values, &vectors.part(), &mut c.part(), f);
    c.assert_is(grid, &(&z * &weights).dot(&adjoint(&z)), "function");

    let definite = positive_definite::<T>(n, 3);
    let expected: f64 = reference::eigenvalues(&definite).iter().map(|value| value.ln()).sum();
    let found = TRIANGLES.map(|uplo| {
        let mut a = Framed::<T>::new(grid, &definite, second);
        dlaf::cholesky(grid, uplo, &mut a.part());
        let found = dlaf::log_determinant(grid, (uplo, &a.part())).wait().unwrap();
        assert!((found - expected).abs() <= 8.0 * epsilon::<T>() * expected, "{found}, {expected}");
        found.to_bits()
    });
    digest(same_on_all_ranks(found))
}
