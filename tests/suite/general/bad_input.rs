//! What the routines for general matrices refuse.

use dlaf::{Error, Matrix, Side, Uplo};

use super::*;

fn good(grid: &Grid, size: (usize, usize)) -> Matrix<f64> {
    distribute_whole(grid, &general::<f64>(size, 1), blocks(3))
}

fn spoilt(grid: &Grid, value: f64) -> Matrix<f64> {
    Matrix::from_fn_with(grid, (8, 8), blocks(3), |i, j| {
        if (i, j) == (7, 4) { value } else { (i * j % 5) as f64 }
    })
    .unwrap()
}

#[test]
fn an_entry_that_is_not_finite_is_named_on_every_rank() {
    type Call = fn(&mut Grid, &mut Matrix<f64>, &mut Matrix<f64>) -> dlaf::Result<()>;
    let calls: [(&str, Call); 10] = [
        ("A", |grid, bad, _| dlaf::lu(grid, bad).wait()),
        ("A", |grid, bad, _| dlaf::qr(grid, bad).wait()),
        ("A", |grid, bad, u| dlaf::svd(grid, bad, Some(u), None).wait().map(drop)),
        ("A", |grid, bad, h| dlaf::polar(grid, bad, Some(h)).wait()),
        ("A", |grid, bad, b| dlaf::solve(grid, Op::None, bad, b).wait().map(drop)),
        ("B", |grid, bad, a| dlaf::solve(grid, Op::None, a, bad).wait().map(drop)),
        ("A", |grid, bad, x| {
            dlaf::least_squares(grid, bad, &good(grid, (8, 8)), x).wait().map(drop)
        }),
        ("B", |grid, bad, a| {
            dlaf::least_squares(grid, a, bad, &mut good(grid, (8, 8))).wait().map(drop)
        }),
        ("B", |grid, bad, a| {
            let pivots = dlaf::lu(grid, a);
            dlaf::lu_solve(grid, Op::Transpose, &pivots, a, bad).wait()
        }),
        ("C", |grid, bad, a| {
            let reflectors = dlaf::qr(grid, a);
            dlaf::apply_q(grid, Side::Right, Op::None, &reflectors, a, bad).wait()
        }),
    ];
    on_both_devices(2, 2, |grid| {
        for (index, (name, call)) in calls.into_iter().enumerate() {
            let (mut bad, mut other) =
                (spoilt(grid, [f64::NAN, f64::NEG_INFINITY][index % 2]), good(grid, (8, 8)));
            assert_eq!(
                call(grid, &mut bad, &mut other),
                Err(Error::NotFinite { matrix: name.into(), row: 7, col: 4 })
            );
        }
        let (mut bad, mut b) = (spoilt(grid, f64::NAN), good(grid, (8, 2)));
        let pivots = dlaf::lu(grid, &mut bad);
        assert_eq!(dlaf::lu_solve(grid, Op::None, &pivots, &bad, &mut b).wait(), pivots.wait());
        assert_grid_works(grid, 1);
    });
}

#[test]
fn wrong_shapes_and_stale_factors_are_refused_and_change_nothing() {
    on_grid(1, 2, |grid| {
        let (mut tall, mut square, mut b) =
            (good(grid, (8, 5)), good(grid, (5, 5)), good(grid, (6, 2)));
        let shapes = [
            dlaf::solve(grid, Op::None, &square, &mut b).wait().map(drop),
            dlaf::least_squares(grid, &mut tall, &b, &mut square).wait().map(drop),
            dlaf::svd(grid, &mut tall, Some(&mut square), None).wait().map(drop),
            dlaf::svd(grid, &mut square, None, Some(&mut tall)).wait().map(drop),
            dlaf::polar(grid, &mut b, Some(&mut square)).wait(),
        ];
        assert!(
            shapes.iter().all(|result| matches!(result, Err(Error::ShapeMismatch { .. }))),
            "{shapes:?}"
        );
        assert_eq!(
            [&tall, &square].map(|a| collect_whole(grid, a)),
            [(8, 5), (5, 5)].map(|size| general::<f64>(size, 1))
        );

        let (of_tall, pivots) = (dlaf::lu(grid, &mut tall), dlaf::lu(grid, &mut square));
        let oblong = Err(Error::NotSquare { matrix: "A".into(), size: (8, 5) });
        assert_eq!(
            (
                of_tall.determinant().map(drop),
                dlaf::inverse_from_lu(grid, &of_tall, &mut tall).wait()
            ),
            (oblong.clone(), oblong)
        );
        let (reflectors, mut x) = (dlaf::qr(grid, &mut b), good(grid, (5, 1)));
        let misuses = [
            dlaf::lu_condition(grid, &pivots, &square, f64::NAN).wait().map(drop),
            dlaf::cholesky_solve(grid, Uplo::Upper, &square, &mut x).wait(),
            dlaf::lu_solve(grid, Op::None, &of_tall, &square, &mut x).wait(),
            dlaf::form_q(grid, &reflectors, &square, &mut x).wait(),
            dlaf::scale(grid, 2.0, &mut square)
                .wait()
                .and_then(|()| dlaf::lu_solve(grid, Op::None, &pivots, &square, &mut x).wait()),
            dlaf::svd(grid, &mut square, None, None)
                .wait()
                .and_then(|_| dlaf::lu(grid, &mut square).wait()),
        ];
        assert!(
            misuses.iter().all(|result| matches!(result, Err(Error::InvalidArgument { .. }))),
            "{misuses:?}"
        );
    });
}
