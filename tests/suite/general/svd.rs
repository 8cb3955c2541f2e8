//! The SVD and the polar decomposition.

use dlaf::Matrix;
use dlaf::ndarray::s;

use super::*;
use crate::reference::eigenvalues;

/// The values, and so many of each set of vectors.
fn decompose<T: Scalar>(
    grid: &mut Grid,
    (a, tiling): (&Dense, Tiling),
    counts: [Option<usize>; 2],
) -> (Vec<f64>, [Dense; 2]) {
    let room = |size| {
        Matrix::from_fn_with(grid, size, other_tiles(a), |_, _| T::constant(f64::NAN)).unwrap()
    };
    let (mut u, mut vh) = (
        counts[0].map(|count| room((a.nrows(), count))),
        counts[1].map(|count| room((count, a.ncols()))),
    );
    let mut matrix = distribute_whole::<T>(grid, a, tiling);
    let values = dlaf::svd(grid, &mut matrix, u.as_mut(), vh.as_mut()).wait().unwrap();
    let vectors = [u, vh].map(|vectors| {
        vectors.map_or(Dense::zeros((0, 0)), |vectors| collect_whole(grid, &vectors))
    });
    (values.into_iter().map(Into::into).collect(), vectors)
}

/// Asserts all that a thin SVD promises, and returns it.
pub fn thin<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> (Vec<f64>, [Dense; 2]) {
    let (order, case) = (a.nrows().min(a.ncols()), ("svd", grid.shape(), a.dim(), tiling));
    let (values, [u, vh]) = decompose::<T>(grid, (a, tiling), [Some(order); 2]);
    assert!(
        values.is_sorted_by(|a, b| a >= b) && values.iter().all(|value| value.is_sign_positive()),
        "{values:?}"
    );
    let diagonal = |values: &[f64]| real(order, |i, j| if i == j { values[i] } else { 0.0 });
    let scale = (longer_side(a), values.first().copied().unwrap_or(0.0));
    assert_within::<T>((&diagonal(&values), &diagonal(&lapack::singular_values(a))), scale, case);
    assert_within::<T>((&product(&u, &product(&diagonal(&values), &vh)), a), scale, case);
    [&u, &vh].into_iter().for_each(|vectors| assert_orthonormal::<T>(vectors, case));
    (values, [u, vh])
}

/// The same for the polar decomposition.
pub fn polar<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> [Dense; 2] {
    let (mut u, case) =
        (distribute_whole::<T>(grid, a, tiling), ("polar", grid.shape(), a.dim(), tiling));
    let mut h = Matrix::zeros_with(grid, (a.ncols(), a.ncols()), other_tiles(a)).unwrap();
    let _ = dlaf::polar(grid, &mut u, Some(&mut h));
    let [u, h] = [u, h].map(|factor| collect_whole(grid, &factor));
    let spectrum = eigenvalues(&h);
    let norm = spectrum.last().copied().unwrap_or(0.0);
    assert_orthonormal::<T>(&u, case);
    assert_within::<T>((&product(&u, &h), a), (longer_side(a), norm), case);
    assert!(
        h == adjoint(&h)
            && spectrum
                .iter()
                .all(|&value| value >= -(longer_side(a) as f64) * epsilon::<T>() * norm)
    );
    [u, h]
}

pub fn verify<T: Scalar>(grid: &mut Grid, a: &Dense, tiling: Tiling) -> u64 {
    let ((m, n), (values, [u, vh])) = (a.dim(), thin::<T>(grid, a, tiling));
    // The thin vectors are the first of the full ones, and a few are the first of those.
    let (few, all) = (values.len() / 2, if m < 1000 { m } else { n + 3 });
    for counts in [[None, None], [Some(all), Some(few)], [Some(few), None], [None, Some(n)]] {
        let (same, [left, right]) = decompose::<T>(grid, (a, tiling), counts);
        assert_eq!(same, values);
        for (found, thin) in [(left, u.clone()), (right.reversed_axes(), vh.t().to_owned())] {
            assert_orthonormal::<T>(&found, (counts, a.dim()));
            let common = s![..found.nrows(), ..found.ncols().min(thin.ncols())];
            assert_within::<T>(
                (&found.slice(common).to_owned(), &thin.slice(common).to_owned()),
                (longer_side(a), 1.0),
                counts,
            );
        }
    }
    let [unitary, hermitian] = polar::<T>(grid, a, tiling);
    digest([u, vh, unitary, hermitian].map(|result| bits(&result)))
}
