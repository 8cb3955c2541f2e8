//! Which triangle of a file is used, and which files are refused.

use std::fs;

use dlaf::Complex;
use dlaf::ndarray::{Array2, array};
use ndarray_npy::{read_npy, write_npy};

use crate::*;

type Dense = Array2<Complex<f64>>;

const N: usize = 11;

fn positive_definite() -> Dense {
    Dense::from_shape_fn((N, N), |(i, j)| dlaf_miniapps::random_positive_definite(N, i, j))
}

fn only(a: &Dense, is_kept: fn(&usize, &usize) -> bool) -> Dense {
    Dense::from_shape_fn(a.dim(), |(i, j)| if is_kept(&i, &j) { a[(i, j)] } else { Complex::ZERO })
}

#[test]
fn either_triangle_alone_gives_the_result_of_the_whole_matrix() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, a) = (folder.path(), positive_definite());
    let rounded =
        Dense::from_shape_fn((N, N), |(i, j)| a[(i, j)] + if i < j { 4e-15 } else { 0.0 });
    for (name, array) in [
        ("whole", a.clone()),
        ("lower", only(&a, usize::ge)),
        ("upper", only(&a, usize::le)),
        ("rounded", rounded),
        ("junk", only(&a, usize::le) + only(&Dense::ones((N, N)), usize::gt)),
    ] {
        write_npy(folder.join(name), &array).unwrap();
    }
    let result = |program, arguments: &str| -> Dense {
        let common = "--block-size 3 --check-result last --output-file @out.npy";
        lines(4, program, &format!("{arguments} {common}"), folder);
        read_npy(folder.join("out.npy")).unwrap()
    };
    let is_near = |x: &Dense, y: &Dense| (x - y).iter().all(|entry| entry.norm() < 1e-13);
    let adjoint = |x: &Dense| x.t().mapv(|entry| entry.conj());

    let l = result(CHOLESKY, "--input-file @whole");
    assert!(is_near(&l.dot(&adjoint(&l)), &a));
    for name in ["lower", "upper", "rounded"] {
        assert_eq!(result(CHOLESKY, &format!("--input-file @{name}")), l, "{name}");
    }
    assert!(is_near(&result(CHOLESKY, "--input-file @junk --uplo U"), &adjoint(&l)));
    let c = result(GEN_TO_STD, "--input-file-a @upper --input-file-b @lower");
    assert!(is_near(&c, &Dense::eye(N)) && c == adjoint(&c));
    let (_, printed, _) = run(2, DEMO, "--input-file-a @lower --input-file-b @upper", folder);
    assert_eq!(printed.matches(" 1.0000000000\n").count(), 10, "{printed}");
}

#[test]
fn a_file_of_which_entries_would_be_left_out_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut skewed = positive_definite();
    skewed[(4, 9)] += 1e-9;
    write_npy(folder.join("skewed"), &skewed).unwrap();
    write_npy(folder.join("single"), &array![[2.0_f32, 1.0000001], [1.0, 2.0]]).unwrap();
    for (name, text) in [
        ("general", "2 1\n0.5 2"),
        ("graded", "1e30 0 0\n0 2 1\n0 0.5 2"),
        ("noise", "1e-17 -3e-17 0\n-1e-17 2e-17 0\n0 0 3"),
        ("symmetric", "2,1i\n1i,2"),
        ("diagonal", "2 0\n0 2+1i"),
        ("half_nan", "2 nan\n1 2"),
        ("upper_nan", "2 nan\n0 2"),
        ("upper", "2 1\n0 2"),
        ("lower", "2 0\n1 2"),
        ("wide", "2 1 1\n0 2 1\n0 0 2"),
    ] {
        fs::write(folder.join(name), text).unwrap();
    }
    let differs = "entry (1, 0), counting from 0, is 0.5, but entry (0, 1) is 1.0; give --uplo";
    for (ranks, program, arguments, status, words) in [
        (4, EIGEN, "--input-file @skewed --block-size 2", 2, "entry (9, 4)"),
        (0, EIGEN, "--input-file @skewed --uplo L", 0, ""),
        (0, EIGEN, "--input-file @noise", 0, ""),
        (0, EIGEN, "--input-file @single --type d", 0, ""),
        (0, EIGEN, "--input-file @general", 2, differs),
        (0, GEN_EIGEN, "--input-file-a @lower --input-file-b @general", 2, differs),
        (0, DEMO, "--input-file-a @general --input-file-b @lower", 2, differs),
        (0, CHASE, "--input-file @general", 2, differs),
        (0, BACK_TO_FULL, "--input-file-a @general", 2, differs),
        (0, TRIDIAGONAL, "--input-file @general", 2, differs),
        (0, CHOLESKY, "--input-file @graded", 2, "entry (2, 1)"),
        (0, CHOLESKY, "--input-file @symmetric", 2, "is 0.0+1.0i, but entry (0, 1) is 0.0+1.0i"),
        (0, BAND, "--input-file @diagonal", 2, "is 2.0+1.0i, which is not real"),
        (0, CHOLESKY, "--input-file @half_nan", 2, "entry (0, 1) is NaN"),
        (0, CHOLESKY, "--input-file @upper_nan", 1, "not finite: entry (0, 1)"),
        (2, SOLVER, "--input-file-a @upper --block-size 1", 2, "give --uplo U"),
        (0, SOLVER, "--input-file-a @upper --uplo U", 0, ""),
        (0, MULTIPLY, "--input-file-a @lower --uplo U", 2, "give --uplo L"),
        (0, INVERSE, "--input-file @upper", 2, "give --uplo U"),
        (0, FROM_FACTOR, "--input-file @upper", 2, "give --uplo U"),
        (2, TRIDIAGONAL, "--input-file @wide --block-size 1", 2, "not tridiagonal: entry (0, 2)"),
        (0, TRIDIAGONAL, "--input-file @wide --uplo U", 2, "entry (0, 2)"),
    ] {
        let arguments = format!("{arguments} {}", if ranks == 0 { "--local" } else { "" });
        let (found, stdout, stderr) = run(ranks, program, &arguments, folder);
        assert!(found == status && stderr.contains(words), "{arguments}: {found}, {stderr}");
        assert!(status == 0 || !stdout.contains("PASSED"), "{stdout}");
    }
}
