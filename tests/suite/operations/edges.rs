//! The same operations on bad input, extreme numbers and large matrices, and among other calls.

use dlaf::mpi::traits::CommunicatorCollectives;
use dlaf::ndarray::array;
use dlaf::testing::{hold_tile, peek};
use dlaf::{Complex, Device, EigenOptions, Error, Pending};

use super::*;

const LOWER: Uplo = Uplo::Lower;

#[track_caller]
fn assert_says<V: Clone + Debug>(call: Pending<V>, words: &str) {
    let text = same_on_all_ranks(call.wait().unwrap_err()).to_string();
    assert!(text.contains(words), "{text}");
}

#[test]
fn a_bad_argument_is_an_error_on_every_rank_and_touches_nothing() {
    on_both_devices(2, 2, |grid| {
        let x = coarse::<f64>((5, 3), 1);
        let [mut a, mut square] =
            [&x, &Dense::eye(5)].map(|x| distribute_whole::<f64>(grid, x, blocks(2)));
        let complex = Matrix::<C64>::zeros(grid, (5, 3)).unwrap();
        let (three, five, own) = ([1.0; 3], [1.0; 5], [grid.rank() as f64; 5]);
        assert_says(
            dlaf::scale_rows(grid, &three, &mut a),
            "each row of A (5x3), which makes 5, but has 3",
        );
        assert_says(dlaf::scale_columns(grid, &five, &mut a), "each column");
        assert_says(dlaf::scale_rows(grid, &own, &mut a), "ranks disagree");
        assert_says(dlaf::set_diagonal(grid, &five, &mut a), "each diagonal entry");
        assert_says(dlaf::trace(grid, &a), "not square");
        assert_says(dlaf::log_determinant(grid, (LOWER, &a)), "not square");
        assert_says(dlaf::mirror_triangle(grid, LOWER, &mut a), "not square");
        assert_says(dlaf::inner_product(grid, &a, &square), "mismatched shapes");
        assert_says(dlaf::zip(grid, &square, &mut a, |_, _, x, _| x), "mismatched shapes");
        assert_says(dlaf::convert(grid, &complex, &mut a), "imaginary parts");
        assert_says(dlaf::hermitian_function(grid, &three, &square, &mut a, |x| x), "not square");
        assert_says(
            dlaf::hermitian_function(grid, &five, &a, &mut square, |x| x),
            "Z has 3 columns",
        );
        let root = dlaf::hermitian_function(grid, &[1.0, -1e-17], &a, &mut square, f64::sqrt);
        assert_says(root, "f gives NaN for value 1, counting from 0, which is -1e-17");
        let uneven = vec![0.0; grid.rank()];
        assert_says(dlaf::sum_vector_over_grid(grid, &uneven), "ranks disagree on");
        if *grid.device() != Device::HOST {
            assert!(a.with_tiles(|_| ()).is_err() && a.with_tiles_mut(|_| ()).is_err());
        }
        assert_eq!((collect_whole(grid, &a), collect_whole(grid, &square)), (x, Dense::eye(5)));
    });
}

#[test]
fn a_panic_in_a_closure_on_one_rank_fails_the_matrix_on_all() {
    on_grid(2, 2, |grid| {
        let mut a = Matrix::from_fn_with(grid, (6, 6), blocks(2), |_, _| 1.0).unwrap();
        dlaf::map(grid, &mut a, |i, j, entry| if (i, j) == (3, 3) { give_up() } else { entry });
        assert_says(dlaf::trace(grid, &a), "mine");
        assert!(matches!(a.with_tiles_mut(|_| ()), Err(Error::Panic { .. })));
        assert!(matches!(a.with_tiles(|_| ()), Err(Error::Panic { .. })));

        a.fill_with(|_, _| 1.0);
        let borrow = std::panic::AssertUnwindSafe(|| a.with_tiles_mut(|_| give_up()));
        assert!(std::panic::catch_unwind(borrow).is_err());
        assert_says(dlaf::trace(grid, &a), "partly filled");
    });
}

#[test]
fn they_know_what_a_matrix_holds() {
    on_both_devices(1, 2, |grid| {
        let mut a = Matrix::from_array(grid, array![[4.0_f64, 2.0], [2.0, 17.0]].view()).unwrap();
        let diagonal = dlaf::diagonal(grid, &a).wait().unwrap();
        dlaf::eigensolver(grid, LOWER, &mut a, EigenOptions::new(), None);
        assert_says(dlaf::trace(grid, &a), "nothing usable");
        assert_says(dlaf::map(grid, &mut a, |_, _, x| x), "nothing usable");

        // The upper triangle is still there.
        dlaf::set_diagonal(grid, &diagonal, &mut a);
        assert_eq!(dlaf::trace(grid, &a).wait(), Ok(21.0));
        dlaf::mirror_triangle(grid, Uplo::Upper, &mut a);
        dlaf::cholesky(grid, LOWER, &mut a);
        dlaf::keep_triangle(grid, LOWER, &mut a);
        assert_eq!(a.to_array(grid).unwrap(), array![[2.0, 0.0], [1.0, 4.0]]);

        let (copy, mut single) =
            (a.try_clone(grid).unwrap(), Matrix::<f32>::zeros(grid, (2, 2)).unwrap());
        dlaf::convert(grid, &copy, &mut single);
        assert_says(dlaf::mirror_triangle(grid, LOWER, &mut single), "a Cholesky factor");
        assert_says(dlaf::log_determinant(grid, (Uplo::Upper, &single)), "lower triangle");
        dlaf::inverse_from_cholesky(grid, LOWER, &mut a);
        assert_says(dlaf::log_determinant(grid, (LOWER, &a)), "a Hermitian matrix");
    });
}

#[test]
fn extreme_numbers_keep_their_bits_and_their_norms() {
    on_both_devices(1, 2, |grid| {
        let odd = [
            -0.0,
            0.0,
            2_f64.powi(-1000) / 2_f64.powi(70),
            1e-200,
            1.0,
            2_f64.powi(1020),
            f64::INFINITY,
        ];
        let rows = |i: usize, j: usize| if j < 2 { odd[i] * [3.0, 4.0][j] } else { 0.0 };
        let mut a = Matrix::from_fn_with(grid, (7, 7), blocks(2), rows).unwrap();
        for (found, size) in
            dlaf::row_norms(grid, Norm::Frobenius, &a).wait().unwrap().iter().zip(odd)
        {
            assert!(*found == 5.0 * size || (found / size - 5.0).abs() < 1e-14, "{found}");
        }
        dlaf::set_diagonal(grid, &odd, &mut a);
        let back = dlaf::diagonal(grid, &a).wait().unwrap();
        assert!(back.iter().map(|x| x.to_bits()).eq(odd.map(f64::to_bits)), "{back:?}");
        dlaf::shift_diagonal(grid, f64::NAN, &mut a.part_mut(6.., 6..).unwrap());
        let lengths = dlaf::column_norms(grid, Norm::Frobenius, &a).wait().unwrap();
        assert!(lengths[6].is_nan() && lengths[0].is_infinite() && lengths[4] == 1.0);

        let huge = Complex::new(f32::INFINITY, 1.0);
        let mut z = Matrix::from_fn(grid, (1, 1), |_, _| huge).unwrap();
        dlaf::scale_rows(grid, &[2.0.into()], &mut z);
        assert_eq!(z.to_array(grid).unwrap()[(0, 0)], Complex::new(f32::INFINITY, 2.0));
    });
}

#[test]
fn a_matrix_of_many_chunks_is_handed_on_column_by_column() {
    on_grid(1, 2, |grid| {
        let (n, entry) = (1500, |i: usize, j: usize| (i + 2 * j) as f64);
        let mut a = Matrix::from_fn_with(grid, (n, n), blocks(100), entry).unwrap();
        let b = Matrix::from_fn_with(grid, (n, n), blocks(70), |_, _| 1.0_f32).unwrap();
        let gate = hold_tile(&a, (n - 1, n - 1));
        let zipped = dlaf::zip(grid, &b, &mut a, |_, _, b, a| a + f64::from(b));
        assert!(peek(&a, (0, 0)).is_none_or(|first| first == 1.0) && !zipped.is_finished());
        world().barrier();
        drop(gate);
        dlaf::mirror_triangle(grid, Uplo::Upper, &mut a);
        let expected = |i: usize, j: usize| entry(i.min(j), i.max(j)) + 1.0;
        let sums: Vec<f64> = (0..n).map(|i| (0..n).map(|j| expected(i, j)).sum()).collect();
        assert_eq!(dlaf::row_sums(grid, &a).wait().unwrap(), sums);
        assert!(a.to_array(grid).unwrap().indexed_iter().all(|((i, j), &x)| x == expected(i, j)));
    });
}

/// A panic that passes the tests' hook by, which would end the job.
fn give_up() -> ! {
    std::panic::resume_unwind(Box::new("mine"))
}
