//! The files that the miniapps read and write.

use std::fs;

use dlaf::Complex;
use dlaf::ndarray::{Array1, Array2, array};
use ndarray_npy::{read_npy, write_npy};

use crate::*;

#[test]
fn the_toolbox_and_the_eigensolvers_read_and_write_files() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let result = |program, arguments: &str| {
        lines(
            2,
            program,
            &format!("{arguments} --output-file @out.npy --nruns 2 --check-result all"),
            folder,
        );
        read_npy::<_, Array2<f64>>(folder.join("out.npy")).unwrap()
    };
    let values = || read_npy::<_, Array1<f64>>(folder.join("values.npy")).unwrap();
    write_npy(folder.join("l.npy"), &array![[2.0, f64::NAN], [1.0, 4.0]]).unwrap();
    write_npy(folder.join("b.npy"), &array![[2.0, 0.0, 4.0], [5.0, 4.0, 2.0]]).unwrap();
    write_npy(folder.join("a.npy"), &array![[2.0, 0.0], [-1.0, 2.0]]).unwrap();
    write_npy(folder.join("four.npy"), &(Array2::<f64>::eye(2) * 4.0)).unwrap();
    let pair = "--input-file-a @l.npy --input-file-b @b.npy";
    assert_eq!(result(SOLVER, pair), array![[1.0, 0.0, 2.0], [1.0, 1.0, 0.0]]);
    assert_eq!(result(MULTIPLY, pair), array![[4.0, 0.0, 8.0], [22.0, 16.0, 12.0]]);
    assert_eq!(result(INVERSE, "--input-file @l.npy"), array![[0.5, 0.0], [-0.125, 0.25]]);
    assert_eq!(result(INVERSE, "--input-file @l.npy --diag U"), array![[1.0, 0.0], [-1.0, 1.0]]);
    assert_eq!(
        result(FROM_FACTOR, "--input-file @l.npy"),
        array![[0.265625, -0.03125], [-0.03125, 0.0625]]
    );
    assert_eq!(
        result(REDISTRIBUTION, "--input-file @b.npy --block-size 1").row(0),
        array![2.0, 0.0, 4.0]
    );
    assert_eq!(result(CHASE, "--input-file @a.npy"), array![[2.0, -1.0], [-1.0, 2.0]]);
    for (program, files, expected, length) in [
        (TRIDIAGONAL, "--input-file @a.npy", [1.0, 3.0], 1.0),
        (EIGEN, "--input-file @a.npy", [1.0, 3.0], 1.0),
        (GEN_EIGEN, "--input-file-a @a.npy --input-file-b @four.npy", [0.25, 0.75], 0.5),
    ] {
        let z = result(program, &format!("{files} --output-eigenvalues @values.npy"));
        assert_eq!(values().to_vec(), expected);
        assert!(
            z.iter().all(|entry| (entry.abs() - length * 0.5_f64.sqrt()).abs() < 1e-15)
                && z[(0, 0)] * z[(1, 0)] > 0.0
        );
    }
    assert_eq!(
        result(EIGEN, "--input-file @a.npy --eval-index-begin 1 --output-eigenvalues @values.npy")
            .dim(),
        (2, 1)
    );
    assert_eq!(values(), array![3.0]);
}

#[test]
fn files_give_the_size_and_type_and_every_run_starts_from_them() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    write_npy(folder.join("a.npy"), &array![[4.0_f32, 2.0], [2.0, 17.0]]).unwrap();
    lines(2, CHOLESKY, "--input-file @a.npy --block-size 1 --nruns 3 --output-file @l.npy", folder);
    assert_eq!(
        read_npy::<_, Array2<f32>>(folder.join("l.npy")).unwrap(),
        array![[2.0, 0.0], [1.0, 4.0]]
    );

    fs::write(
        folder.join("b.mtx"),
        "%%MatrixMarket matrix array complex hermitian\n2 2\n4 0\n0 0\n1 0\n",
    )
    .unwrap();
    lines(
        4,
        GEN_TO_STD,
        "--input-file-a @a.npy --input-file-b @b.mtx --output-file @c.npy",
        folder,
    );
    let expected = array![[1.0, 1.0], [1.0, 17.0]].mapv(Complex::from);
    assert_eq!(read_npy::<_, Array2<Complex<f64>>>(folder.join("c.npy")).unwrap(), expected);
}

#[test]
fn a_write_that_fails_or_is_killed_halfway_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["z.npy", "z.mtx", "z.mtx.gz", "z.csv", "z.h5"];
    for name in &names[..if cfg!(feature = "hdf5") { 5 } else { 4 }] {
        // Beyond the limit a process is killed, or gets an error if it ignores that signal.
        let (statuses, messages) = shell(
            &format!(
                r#"echo old > {name}; ulimit -c 0 -f 50
                   write() {{ miniapp_cholesky --local --matrix-size 200 --output-file {name} > /dev/null; }}
                   (trap '' XFSZ; write) || echo $?
                   find . -name '.dlaf-*'
                   write || kill -l $?
                   cat {name}; rm .dlaf-*"#
            ),
            folder.path(),
        );
        assert_eq!(statuses, "2\nXFSZ\nold\n", "{messages}");
        assert!(messages.contains(&format!("error: {name}: ")), "{messages}");
    }
}

#[cfg(feature = "hdf5")]
#[test]
fn hdf5_output_has_dla_futures_datasets_and_can_be_run_again() {
    // By itself: a process that another test starts would inherit HDF5's lock on a file.
    dlaf_tests::on_ranks(0, || {
        use dlaf::{Matrix, MatrixFile, Runtime};

        let (mut runtime, folder) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
        let (grid, folder) = (&mut runtime.local_grid().unwrap(), folder.path());
        let two_columns =
            Matrix::from_array(grid, array![[2.0, -1.0], [2.0, f64::NAN]].view()).unwrap();
        let file = dlaf::FileWriter::create(grid, folder.join("t.h5")).unwrap();
        file.matrix(grid, "/tridiag", &two_columns).unwrap().finish(grid).unwrap();
        let mut read = |name: &str, dataset: &str| {
            let file = MatrixFile::dataset(folder.join(name), dataset);
            Matrix::<Complex<f64>>::read(grid, file).unwrap().to_array(grid).unwrap()
        };
        let run = |program, arguments: &str| {
            lines(2, program, &format!("{arguments} --check-result last"), folder)
        };

        run(GEN_EIGEN, "--matrix-size 20 --type z --input-dataset-b /s --output-file @first.h5");
        run(GEN_EIGEN, "--input-file @first.h5 --input-dataset-b /s --output-file @second.h5");
        for dataset in ["/input-a", "/s", "/evals", "/evecs"] {
            assert_eq!(read("first.h5", dataset), read("second.h5", dataset));
        }
        assert_eq!(read("first.h5", "/evals").dim(), (20, 1));

        run(BAND, "--input-file @first.h5 --input-dataset /input-a --b 2 --output-file @band.h5");
        run(BAND, "--input-file @band.h5 --input-dataset band --uplo L --output-file @again.h5");
        assert_eq!(read("again.h5", "/input"), read("band.h5", "/band"));

        run(TRIDIAGONAL, "--input-file @t.h5 --output-eigenvalues @w.h5");
        run(TRIDIAGONAL, "--input-file @t.h5 --output-file @t.h5");
        assert_eq!(read("t.h5", "/evals"), read("w.h5", "/evals"));
        assert_eq!(read("t.h5", "/tridiag").row(0), array![2.0, -1.0].mapv(Complex::from));
        let in_place = "--input-file @band.h5 --input-dataset band --output-file @band.h5";
        assert!(crate::run(0, BAND, in_place, folder).2.contains("it is an input"));
        assert_eq!(read("w.h5", "/evals"), array![[1.0], [3.0]].mapv(Complex::from));
    });
}

#[test]
fn a_band_is_written_whole_beside_its_reflectors() {
    let folder = tempfile::tempdir().unwrap();
    let arguments = "--matrix-size 9 --block-size 2 --b 2 --type z --output-file @r.npy";
    lines(2, BAND, arguments, folder.path());
    let r = read_npy::<_, Array2<Complex<f64>>>(folder.path().join("r.npy")).unwrap();
    for ((i, j), &entry) in r.indexed_iter().filter(|((i, j), _)| i <= j) {
        assert_eq!(entry, if j - i <= 2 { r[(j, i)].conj() } else { Complex::ZERO });
    }
    assert_ne!(r[(8, 0)], Complex::ZERO);
    lines(0, CHASE, "--local --input-file @r.npy --b 2 --check-result last", folder.path());
}

#[test]
fn what_one_miniapp_writes_as_text_the_next_reads() {
    let (printed, _) = shell(
        r"printf 'a;b\r\n2;0,5\r\n0,5;2\r\n' > a.csv
          miniapp_eigensolver --local --input-file a.csv --output-eigenvalues w.txt > /dev/null
          miniapp_eigensolver --local --input-file a.csv --output-eigenvalues w.npy > /dev/null
          miniapp_redistribution --local --input-file w.npy --output-file again.txt > /dev/null
          cmp w.txt again.txt
          cat w.txt",
        tempfile::tempdir().unwrap().path(),
    );
    let values: Vec<f64> = printed.lines().map(|line| line.parse().unwrap()).collect();
    assert!((values[0] - 1.5).abs() + (values[1] - 2.5).abs() < 1e-15, "{printed}");
}

#[cfg(feature = "hdf5")]
#[test]
fn hdf5_needs_no_locks_and_keeps_its_datasets_when_a_write_fails() {
    let (printed, messages) = shell(
        r#"cat > no_locks.c <<'END'
           #include <errno.h>
           int flock(int file, int operation) { errno = ENOLCK; return -1; }
END
           cc -shared -fPIC no_locks.c -o no_locks.so
           export LD_PRELOAD=$PWD/no_locks.so
           miniapp_cholesky --local --matrix-size 9 --output-file a.h5 > /dev/null
           miniapp_eigensolver --local --input-file a.h5 --output-file a.h5 --check-result last
           cp a.h5 before.h5
           if miniapp_cholesky --local --matrix-size 9 --trace a.h5; then exit 1; fi
           cp a.h5 b.h5
           miniapp_reduction_to_band --local --matrix-size 5 --output-file b.h5 > /dev/null
           miniapp_cholesky --local --input-file b.h5 | grep -q '(9, 9)'
           (ulimit -f 50; trap '' XFSZ
            miniapp_cholesky --local --matrix-size 200 --output-file a.h5 > /dev/null) || echo $?
           cmp a.h5 before.h5"#,
        tempfile::tempdir().unwrap().path(),
    );
    assert!(printed.ends_with("PASSED\n2\n"), "{printed}{messages}");
}
