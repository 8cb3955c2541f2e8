//! QR, its Q, and least squares.

use dlaf::ndarray::s;
use dlaf::{Matrix, QrReflectors, Side};

use super::*;

/// Factors A, and asserts that the thin Q is orthonormal and gives back each column.
pub fn factor<T: Scalar>(
    grid: &mut Grid,
    a: &Dense,
    tiling: Tiling,
) -> (Matrix<T>, QrReflectors<T>, Dense) {
    let (mut matrix, order) = (distribute_whole::<T>(grid, a, tiling), a.nrows().min(a.ncols()));
    let mut thin = Matrix::zeros_with(grid, (a.nrows(), order), other_tiles(a)).unwrap();
    let reflectors = dlaf::qr(grid, &mut matrix);
    let _ = dlaf::form_q(grid, &reflectors, &matrix, &mut thin);
    let (both, q, case) =
        (collect_whole(grid, &matrix), collect_whole(grid, &thin), ("qr", a.dim(), tiling));
    assert_orthonormal::<T>(&q, case);
    let r = upper(&both);
    for j in 0..a.ncols() {
        let (given, r) =
            (a.slice(s![.., j..=j]).to_owned(), r.slice(s![..order, j..=j]).to_owned());
        let size = largest(&given).max(1e-320);
        let [given, r] = [given, r].map(|column| column.mapv(|entry| entry / size));
        assert_within::<T>((&product(&q, &r), &given), (longer_side(a), 1.0), (j, case));
    }
    (matrix, reflectors, both)
}

/// Solves for a few right-hand sides, and compares with LAPACK. Returns X and the rank.
pub fn fit<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> (Dense, usize) {
    let b = general::<T>((a.nrows(), 2), 5);
    let (mut matrix, given) =
        (distribute_whole::<T>(grid, a, tiling), distribute_whole::<T>(grid, &b, other_tiles(a)));
    let mut x =
        Matrix::from_fn_with(grid, (a.ncols(), 2), tiling, |_, _| T::constant(f64::NAN)).unwrap();
    let rank = dlaf::least_squares(grid, &mut matrix, &given, &mut x).wait().unwrap();
    let (x, (expected, values, their_rank)) =
        (collect_whole(grid, &x), lapack::gelss(a, &b, longer_side(a) as f64 * epsilon::<T>()));
    assert_eq!(rank, their_rank);
    let condition = if rank == 0 { 0.0 } else { values[0] / values[rank - 1] };
    let scale =
        condition * (largest(&expected) + if rank == 0 { 0.0 } else { 1.0 / values[rank - 1] });
    assert_within::<T>(
        (&x, &expected),
        (longer_side(a), scale),
        ("least squares", a.dim(), tiling),
    );
    // The same, and with a cutoff in a gap between two values.
    let gap = (1..rank).find(|&k| values[k - 1] > 1.01 * values[k]);
    let cutoffs = gap.map(|k| 1.005 * values[k] / values[0]);
    for cutoff in cutoffs.into_iter().chain([longer_side(a) as f64 * epsilon::<T>()]) {
        let (mut matrix, (expected, _, their_rank)) =
            (distribute_whole::<T>(grid, a, tiling), lapack::gelss(a, &b, cutoff));
        let mut y = Matrix::zeros_with(grid, (a.ncols(), 2), tiling).unwrap();
        let (rank, found) =
            dlaf::least_squares_with(grid, cutoff, &mut matrix, &given, &mut y).wait().unwrap();
        assert_eq!((rank, found.len()), (their_rank, values.len()));
        let bound = 10.0 * longer_side(a) as f64 * epsilon::<T>();
        assert!(
            found
                .into_iter()
                .zip(&values)
                .all(|(ours, theirs)| (ours.into() - theirs).abs() <= bound * values[0])
        );
        // A gap of a hundredth magnifies the vectors' errors a hundred times.
        assert_within::<T>(
            (&collect_whole(grid, &y), &expected),
            (longer_side(a), 100.0 * scale),
            (cutoff, a.dim(), tiling),
        );
    }
    (x, rank)
}

pub fn verify<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> u64 {
    let ((matrix, reflectors, both), (expected, taus)) =
        (factor::<T>(grid, a, tiling), lapack::geqrf(a));
    let (m, case) = (a.nrows(), (grid.shape(), a.dim(), tiling));
    let scale = (longer_side(a), 10.0 * largest(&expected));
    assert_within::<T>((&both, &expected), scale, case);
    let column = |taus: Vec<C64>| Dense::from_shape_vec((taus.len(), 1), taus).unwrap();
    let found = reflectors.taus().unwrap().into_iter().map(T::to_complex).collect();
    assert_within::<T>((&column(found), &column(taus)), scale, ("taus", case));

    let mut results = vec![both, fit::<T>(grid, a, tiling).0];
    if m < 1000 {
        let mut full = Matrix::zeros_with(grid, (m, m), tiling).unwrap();
        let _ = dlaf::form_q(grid, &reflectors, &matrix, &mut full);
        let q = collect_whole(grid, &full);
        assert_orthonormal::<T>(&q, ("full", case));
        assert_within::<T>(
            (&product(&q, &upper(&results[0])), a),
            (longer_side(a), largest(a)),
            ("full", case),
        );
        for (op, side) in OPS.into_iter().flat_map(|op| [(op, Side::Left), (op, Side::Right)]) {
            let (c, q) = (
                general::<T>(if side == Side::Left { (m, 4) } else { (4, m) }, 2),
                applied(op, &q),
            );
            let mut target = distribute_whole::<T>(grid, &c, other_tiles(a));
            let _ = dlaf::apply_q(grid, side, op, &reflectors, &matrix, &mut target);
            results.push(collect_whole(grid, &target));
            let expected = if side == Side::Left { product(&q, &c) } else { product(&c, &q) };
            assert_close::<T>(&results[results.len() - 1], &expected, (op, side, case));
        }
    }
    digest(results.iter().map(bits).collect::<Vec<_>>())
}
