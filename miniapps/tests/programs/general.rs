//! The miniapps for general matrices, and ScaLAPACK on our factors.
#![allow(unsafe_code)]

use std::ffi::c_int;

use dlaf::ndarray::{Array1, Array2, array};
use dlaf::{Complex, Matrix, RankOrder, Runtime, Tiling};
use dlaf_miniapps::check::{self, Figure};
use dlaf_miniapps::peers::fortran::{at, call};
use dlaf_miniapps::peers::{Blacs, Local, Peer};
use dlaf_miniapps::random_general;
use ndarray_npy::{read_npy, write_npy};

use crate::*;

fn program(name: &str) -> String {
    LU.replace("miniapp_lu", &format!("miniapp_{name}"))
}

#[test]
fn each_prints_its_line_and_passes_its_check() {
    for (name, options, line) in [
        ("multiply", "--m 30 --n 20 --k 9", "#GFlop/s d (30, 20) (8, 8) (2, 2)"),
        ("lu", "--n 50 --type z", "#GFlop/s z (33, 50) (8, 8) (2, 2)"),
        ("solve", "--nrhs 3 --type s", "s (33, 33) (8, 8) (2, 2)"),
        ("qr", "--m 400 --n 20 --type c", "#GFlop/s c (400, 20) (8, 8) (4, 1)"),
        ("least_squares", "--m 20 --nrhs 2", "d (20, 33) (8, 8) (2, 2)"),
        ("svd", "--n 60 --values-only", "d (33, 60) (8, 8) (2, 2)"),
        ("polar", "--m 40 --type z", "z (40, 33) (8, 8) (2, 2)"),
    ] {
        let options =
            format!("--matrix-size 33 --block-size 8 --threads 1 --check-result last {options}");
        let printed = lines(4, &program(name), &options, Path::new("."));
        assert_eq!(printed[0], format!("[0] #s {line} 1 MC"));
        assert!(printed.len() == 2 && printed[1].ends_with("PASSED"), "{printed:?}");
    }
}

#[test]
fn the_files_hold_the_factors_and_a_singular_matrix_is_told() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, close) = (folder.path(), 1.0 + f64::EPSILON);
    let matrices = [
        ("a", array![[0.0, 2.0], [3.0, 0.0], [0.0, 0.0]]),
        ("b", array![[4.0], [3.0], [9.0]]),
        ("ones", Array2::ones((2, 2))),
        ("close", array![[1.0, 1.0], [1.0, close]]),
    ];
    matrices
        .iter()
        .for_each(|(name, matrix)| write_npy(folder.join(format!("{name}.npy")), matrix).unwrap());
    let start = |name, options: &str| {
        run(2, &program(name), &format!("--check-result last {options}"), folder)
    };
    let result = |name, options: &str| -> Array2<f64> {
        let (status, stdout, stderr) = start(name, &format!("{options} --output-file @out.npy"));
        assert!(status == 0 && stdout.contains("PASSED"), "{stdout}{stderr}");
        read_npy(folder.join("out.npy")).unwrap()
    };
    let further = || -> Array2<f64> { read_npy(folder.join("further.npy")).unwrap() };

    assert_eq!(
        result("lu", "--input-file @a.npy --output-pivots @p.npy"),
        array![[3.0, 0.0], [0.0, 2.0], [0.0, 0.0]]
    );
    assert_eq!(read_npy::<_, Array1<i64>>(folder.join("p.npy")).unwrap(), array![1, 1]);
    let r = result("qr", "--input-file @a.npy --output-q @further.npy");
    assert_eq!((further().dot(&r), r.dim()), (matrices[0].1.clone(), (2, 2)));
    let u = result("svd", "--input-file @a.npy --output-vh @further.npy --output-values @s.npy");
    let values: Array1<f64> = read_npy(folder.join("s.npy")).unwrap();
    assert_eq!(((u * &values).dot(&further()), values), (matrices[0].1.clone(), array![3.0, 2.0]));
    assert_eq!(
        result("polar", "--input-file @a.npy --output-h @further.npy"),
        array![[0.0, 1.0], [1.0, 0.0], [0.0, 0.0]]
    );
    assert!((further() - array![[3.0, 0.0], [0.0, 2.0]]).iter().all(|error| error.abs() < 1e-15));
    assert_eq!(
        result("least_squares", "--input-file-a @a.npy --input-file-b @b.npy"),
        array![[1.0], [2.0]]
    );
    assert_eq!(
        result("multiply", "--input-file-a @a.npy --input-file-b @ones.npy").column(1),
        array![2.0, 3.0, 0.0]
    );

    start("lu", "--input-file @ones.npy --output-pivots @p.csv");
    assert_eq!(std::fs::read_to_string(folder.join("p.csv")).unwrap(), "0\n1\n");
    assert!(start("least_squares", "--input-file-a @ones.npy").1.contains("rank 1 of 2"));
    for (options, status, words) in [
        ("--input-file-a @ones.npy", 1, "error: singular"),
        ("--input-file-a @close.npy", 0, "warning: A is singular to working precision"),
        ("--input-file-a @a.npy", 2, "not square"),
        ("--input-file-a @close.npy --input-file-b @b.npy", 2, "mismatched shapes"),
    ] {
        let ended = start("solve", options);
        assert!(ended.0 == status && ended.2.contains(words), "{options}: {ended:?}");
    }
}

#[test]
fn one_wrong_entry_fails_each_check() {
    let mut runtime = Runtime::new().unwrap();
    let grid = &mut runtime.local_grid().unwrap();
    let make = |grid: &_, size, seed: usize| {
        Matrix::from_fn(grid, size, |i, j| random_general(0, i + seed, j).re).unwrap()
    };
    let [a, mut both, mut r, mut q, mut rubble, mut u, mut nearest] =
        [(); 7].map(|()| make(grid, (30, 20), 0));
    let ([mut vh, mut h, mut x], b) =
        ([(); 3].map(|()| make(grid, (20, 20), 0)), make(grid, (30, 20), 99));
    let (pivots, reflectors) = (dlaf::lu(grid, &mut both).rows().unwrap(), dlaf::qr(grid, &mut r));
    let _ = (
        dlaf::form_q(grid, &reflectors, &r, &mut q),
        dlaf::keep_triangle(grid, dlaf::Uplo::Upper, &mut r),
    );
    let values = dlaf::svd(grid, &mut rubble, Some(&mut u), Some(&mut vh)).wait().unwrap();
    let _ = (dlaf::copy(grid, &a, &mut rubble), dlaf::least_squares(grid, &mut rubble, &b, &mut x));
    let _ = dlaf::polar(grid, &mut nearest, Some(&mut h));
    for error in [0.0, 1e-9] {
        let [both, q, vh, h, x] = [&both, &q, &vh, &h, &x].map(|result| {
            check::mapped(grid, result, |i, j, entry| {
                entry + if (i, j) == (7, 3) { error } else { 0.0 }
            })
            .unwrap()
        });
        let figures = [
            check::lu(grid, &a, &both, &pivots),
            check::qr(grid, &a, [&q, &r.part(..20, ..).unwrap()]),
            check::svd(grid, &a, &values, [&u, &vh]),
            check::polar(grid, &a, [&nearest, &h]),
            check::least_squares(grid, [&a, &b, &x]),
        ];
        assert_eq!(
            figures.map(|figures| figures.unwrap().iter().all(Figure::passes)),
            [error == 0.0; 5]
        );
    }
}

/// Each is given the arrays as we leave them. The right-hand side is A itself, and so is the matrix that Qᴴ is applied to.
#[test]
fn scalapack_solves_with_our_lu_and_applies_our_reflectors() {
    type Z = Complex<f64>;
    dlaf_tests::on_ranks(4, || {
        let (mut runtime, n, block) = (Runtime::new().unwrap(), 150, 70);
        let grid = &mut runtime.grid_with_order(2, 2, RankOrder::ColumnMajor).unwrap();
        let peer = Peer::load(Path::new("libscalapack-openmpi.so")).unwrap();
        let blacs = Blacs::new(&peer, (2, 2), grid.rank()).unwrap();
        let tiling = Tiling::new().block_size(block, block);
        let [a, mut lu, mut qr] = [(); 3].map(|()| {
            Matrix::from_fn_with(grid, (n, n), tiling, |i, j| random_general(n, i, j)).unwrap()
        });
        let (pivots, taus) =
            (dlaf::lu(grid, &mut lu).rows().unwrap(), dlaf::qr(grid, &mut qr).taus().unwrap());
        let [mut x, mut r, lu, qr] = [&a, &a, &lu, &qr].map(|matrix| {
            let mut local = Local::<Z>::new(&blacs, [n; 2], [block; 2], 0).unwrap();
            local.entries = matrix.to_local_array().unwrap().t().iter().copied().collect();
            local
        });
        let mut pivots = Vec::from_iter(lu.rows.iter().map(|&i| pivots[i] as c_int + 1));
        pivots.resize(n + block, 0);
        let (taus, mut work, mut infos) =
            (Vec::from_iter(qr.cols.iter().map(|&j| taus[j])), vec![Z::ZERO; 4 * n * n], [1; 2]);
        let (lengths, [solved, applied]) = ([n as c_int, work.len() as c_int], infos.each_mut());
        let ([order, room], place) = (at![&lengths[0], &lengths[1]], at![&1, &1, &lu.descriptor]);
        let solve = [
            &at![b"N"][..],
            &[order; 2],
            &at![&lu.entries[..]],
            &place,
            &at![&mut pivots[..], &mut x.entries[..]],
            &place,
            &at![solved],
        ];
        let apply = [
            &at![b"L", b"C"][..],
            &[order; 3],
            &at![&qr.entries[..]],
            &place,
            &at![&taus[..], &mut r.entries[..]],
            &place,
            &at![&mut work[..]],
            &[room],
            &at![applied],
        ];
        // SAFETY: the arrays are as their descriptor says, and the workspace is more than enough.
        unsafe {
            call::<Z>(&peer, "p?getrs", &solve.concat())
                .and_then(|()| call::<Z>(&peer, "p?unmqr", &apply.concat()))
        }
        .unwrap();
        assert_eq!(infos, [0; 2]);
        for (i, j) in x.cols.iter().flat_map(|&j| x.rows.iter().map(move |&i| (i, j))) {
            let at = x.place((i, j));
            assert!((x.entries[at] - f64::from(u8::from(i == j))).norm() < 1e-11);
            assert!((r.entries[at] - if i <= j { qr.entries[at] } else { Z::ZERO }).norm() < 1e-12);
        }
    });
}
