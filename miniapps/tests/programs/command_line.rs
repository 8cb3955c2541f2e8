//! The miniapps as users run them: output lines and exit statuses.

use std::fs;

use dlaf::ndarray::{Array2, array};
use dlaf_tests::real_inputs;
use ndarray_npy::write_npy;

use crate::*;

#[test]
fn each_miniapp_prints_the_documented_lines_and_passes_its_check() {
    let (folder, check) = (Path::new(""), "backward error # n*eps: PASSED");
    let arguments = "--matrix-size 90 --block-size 16 --threads 2 --nruns 2 --check-result last";
    let line = |run| format!("[{run}] #s #GFlop/s dL (90, 90) (16, 16) (2, 3) 2 MC");
    assert_eq!(lines(6, CHOLESKY, arguments, folder), [&line(0), &line(1), check]);

    let arguments = "--matrix-size=70 --block-size=9 --grid-rows 2 --type Z --uplo u --pika:threads=1 \
                     --backend mc --nwarmups 0 --check-result all --csv --pp-info tail";
    assert_eq!(
        lines(2, GEN_TO_STD, arguments, folder),
        [
            "[0] #s #GFlop/s zU (70, 70) (9, 9) (2, 1) 1 MC",
            "CSVData-2, run, 0, time, #, GFlops, #, type, ComplexDouble, uplo, Upper, matrixsize, 70, \
             blocksize, 9, comm_rows, 2, comm_cols, 1, threads, 1, backend, MC, tail",
            check
        ]
    );

    let arguments =
        "--matrix-size 80 --block-size 12 --type c --uplo U --threads 1 --check-result all --csv";
    for (ranks, more, band) in [
        (0, "--b 5", 5),
        (0, "--local --band-size -1", 32),
        (1, "--dlaf:eigensolver-min-band=7", 7),
    ] {
        assert_eq!(
            lines(ranks, BAND, &format!("{arguments} {more}"), folder),
            [
                format!("[0] #s #GFlop/s c (80, 80) (12, 12) {band} (1, 1) 1 MC"),
                format!(
                    "CSVData-2, run, 0, time, #, GFlops, #, type, ComplexSingle, matrixsize, 80, blocksize, 12, \
                     band_size, {band}, comm_rows, 1, comm_cols, 1, threads, 1, backend, MC, "
                ),
                "backward error # n*eps, orthogonality # n*eps: PASSED".into()
            ]
        );
    }
}

#[test]
fn the_counts_of_a_cholesky_are_its_panels_and_little_else() {
    let arguments = "--matrix-size 400 --block-size 100 --counts";
    let line = lines(2, CHOLESKY, arguments, Path::new("")).remove(1);
    let figures = |name: &str| {
        let pair = line.split_once(name).unwrap().1.split(',').next().unwrap();
        pair.trim().split('/').map(|figure| figure.parse().unwrap()).collect::<Vec<u64>>()
    };
    // The first rank sends three tiles and one, and the second two. The rest is votes.
    let tile = 100 * 100 * 8;
    for name in ["bytes sent", "bytes received"] {
        assert_eq!(figures(name).iter().map(|bytes| bytes / tile).collect::<Vec<_>>(), [3, 4]);
    }
    assert!(figures("messages")[0] >= 6 && figures("tasks")[0] >= 10, "{line}");
    assert!(figures("peak memory")[0] > 8 * tile, "{line}");
}

#[test]
fn the_toolbox_and_the_eigensolvers_print_their_lines_and_pass_their_checks() {
    let (one, two) =
        ("backward error # n*eps: PASSED", "backward error # n*eps, orthogonality # n*eps: PASSED");
    let (square, tall) = ("--matrix-size 150 --block-size 16", "--m 70 --n 30 --mb 8 --nb 9");
    for (program, sizes, more, line, keys, check) in [
        (
            SOLVER,
            tall,
            "",
            "#GFlop/s dLLNN (70, 30) (0, 30) (8, 9)",
            "GFlops type side uplo op diag matrixsize blocksize",
            one,
        ),
        (
            SOLVER,
            tall,
            "--side r --op c --diag u --uplo u --type z",
            "#GFlop/s zRUCU (70, 30) (0, 30) (8, 9)",
            "",
            one,
        ),
        (MULTIPLY, tall, "--side R --op T --type s", "#GFlop/s sRLTN (70, 30) (8, 9)", "", one),
        (
            INVERSE,
            square,
            "--diag U --type c",
            "#GFlop/s cL (150, 150) (16, 16)",
            "GFlops type uplo diag matrixsize blocksize",
            one,
        ),
        (
            FROM_FACTOR,
            square,
            "--uplo U",
            "#GFlop/s dU (150, 150) (16, 16)",
            "GFlops type uplo matrixsize blocksize",
            one,
        ),
        (
            REDISTRIBUTION,
            square,
            "--block-size-dst 50",
            "d (150, 150) (16, 16) -> (50, 50)",
            "type matrixsize blocksize_src blocksize_dst",
            "error # n*eps: PASSED",
        ),
        (
            CHASE,
            square,
            "--b 7 --type z --uplo U",
            "#GFlop/s zU (150, 150) (16, 16) 7",
            "GFlops type uplo matrixsize blocksize band_size",
            two,
        ),
        (
            TRIDIAGONAL,
            square,
            "--type s",
            "s (150, 150) (16, 16)",
            "type matrixsize blocksize",
            two,
        ),
        (
            BACK_TO_BAND,
            tall,
            "--b 5 --type c",
            "#GFlop/s c (70, 30) (0, 30) (8, 9) 5",
            "GFlops type matrixsize blocksize band_size",
            two,
        ),
        (
            BACK_TO_FULL,
            tall,
            "--b 5 --percent-evals 50",
            "#GFlop/s d (70, 15) (0, 15) (8, 9) 5",
            "",
            two,
        ),
        (
            EIGEN,
            square,
            "",
            "dL (150, 150) (0, 150) (16, 16) 150",
            "type uplo matrixsize blocksize bandsize",
            two,
        ),
        (
            EIGEN,
            square,
            "--eigenvalues-only --percent-evals 10 --type c",
            "cL (150, 150) (0, 15) (16, 16) 150",
            "",
            two,
        ),
        (
            GEN_EIGEN,
            square,
            "--eval-index-begin 9 --eval-index-end 40 --uplo U --type z --b 6",
            "zU (150, 150) (9, 40) (16, 16) 6",
            "",
            two,
        ),
        (GEN_EIGEN, square, "--eval-index-end 0", "dL (150, 150) (0, 0) (16, 16) 150", "", two),
    ] {
        let arguments =
            format!("{sizes} {more} --threads 1 --nwarmups 0 --check-result last --csv");
        let found = lines(4, program, &arguments, Path::new(""));
        assert_eq!(
            [&found[0], &found[2]],
            [&format!("[0] #s {line} (2, 2) 1 MC"), check],
            "{program}"
        );
        let found: Vec<_> = found[1].split(", ").skip(1).step_by(2).collect();
        assert!(
            keys.is_empty()
                || found.join(" ")
                    == format!("run time {keys} comm_rows comm_cols threads backend "),
            "{found:?}"
        );
    }

    let found = lines(
        3,
        COMMUNICATION,
        "--matrix-size 20 --block-size 8 --threads 1 --check-result all",
        Path::new(""),
    );
    let line = |name| {
        [format!("[0] {name} CPU Default #s d 24 8 (1, 3) 1 MC"), "error # n*eps: PASSED".into()]
    };
    assert_eq!(found, ["All reduce", "Broadcast", "P2P", "Reduce"].map(line).concat());

    let found = lines(0, EIGEN, "--local --matrix-size 9 --stage-times", Path::new(""));
    assert!(
        found.len() == 6 && found[1].split_whitespace().eq(["reduction_to_band", "#s"]),
        "{found:?}"
    );
}

#[test]
fn a_trace_holds_the_tasks_and_messages_of_the_timed_call_on_every_rank() {
    let folder = tempfile::tempdir().unwrap();
    lines(
        2,
        CHOLESKY,
        "--matrix-size 40 --block-size 10 --nruns 2 --check-result all --trace @t.json",
        folder.path(),
    );
    let events: Vec<serde_json::Value> =
        serde_json::from_slice(&fs::read(folder.path().join("t.json")).unwrap()).unwrap();
    let count = |rank: usize, name: &str, phase: &str| {
        events
            .iter()
            .filter(|event| event["pid"] == rank && event["name"] == name && event["ph"] == phase)
            .count()
    };
    assert_eq!([count(0, "potrf", "X"), count(1, "potrf", "X")], [2, 2]);
    // The tiles below the diagonal in the tile columns of each rank.
    assert_eq!([count(0, "send", "b"), count(1, "receive", "e"), count(1, "send", "e")], [4, 4, 2]);
    assert!(events.iter().all(|event| event["ph"] == "M" || event["args"]["call"] == "cholesky"));
}

#[test]
fn options_of_other_runtimes_are_ignored_with_one_note_each() {
    let arguments = "--pika:bind none --matrix-size 0 --dlaf:eigensolver-min-band=8 --pika:print-bind --check-result last";
    let (status, stdout, stderr) = run(2, CHOLESKY, arguments, Path::new(""));
    assert!(status == 0 && stdout.ends_with("PASSED\n"), "{stdout}{stderr}");
    let notes = ["--pika:bind=none", "--dlaf:eigensolver-min-band=8", "--pika:print-bind"];
    let said: Vec<_> = stderr.lines().filter(|line| !line.starts_with("warning: ")).collect();
    assert_eq!(said, notes.map(|option| format!("note: ignoring {option}")));
}

#[test]
fn each_error_is_one_message_with_its_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    let save =
        |name: &str, array: Array2<f64>| write_npy(folder.path().join(name), &array).unwrap();
    save("indefinite.npy", array![[1.0, 0.0], [0.0, -1.0]]);
    save("upper_nan.npy", array![[1.0, f64::NAN], [0.0, 1.0]]);
    save("nan.npy", array![[1.0, 0.0], [f64::NAN, 1.0]]);
    save("wide.npy", Array2::zeros((2, 3)));
    save("zero.npy", Array2::zeros((2, 2)));
    save("three.npy", Array2::eye(3));
    let huge = "%%MatrixMarket matrix coordinate real general\n90000000 90000000 0\n";
    fs::write(folder.path().join("huge.mtx"), huge).unwrap();
    for (program, arguments, expected, words) in [
        (
            CHOLESKY,
            "--input-file @indefinite.npy",
            1,
            "not positive definite: the leading minor of order 2 is not positive",
        ),
        (GEN_TO_STD, "--input-file-b @indefinite.npy", 1, "indefinite.npy"),
        (GEN_TO_STD, "--input-file-b @nan.npy", 1, "not finite: entry (1, 0) of B"),
        (BAND, "--input-file @nan.npy", 1, "not finite"),
        (CHOLESKY, "--matrix-size 10000000", 1, "out of memory"),
        (BAND, "--input-file @wide.npy", 2, "wide.npy is 2x3"),
        (
            GEN_TO_STD,
            "--input-file-a @nan.npy --input-file-b @three.npy",
            2,
            "three.npy is 3x3, but must be 2x2",
        ),
        (CHOLESKY, "--input-file @missing.npy", 2, "missing.npy: No such file"),
        (CHOLESKY, "--matrix-size 4 --output-file @no/folder.npy", 2, "folder.npy: No such file"),
        (CHOLESKY, "--grid-rows 2 --grid-cols 2", 2, "a 2x2 grid does not fit 3 ranks"),
        (CHOLESKY, "--block-size 0", 2, "--block-size"),
        (BAND, "--band-size 0", 2, "--band-size"),
        (CHOLESKY, "--type q", 2, "'q'"),
        (CHOLESKY, "--backend gpu", 2, "CUDA"),
        (SOLVER, "--input-file-a @zero.npy", 1, "singular: entry (0, 0)"),
        (
            SOLVER,
            "--input-file-a @three.npy --input-file-b @wide.npy",
            2,
            "B is 2x3, but must be 3x3 to fit A (3x3)",
        ),
        (
            MULTIPLY,
            "--input-file-b @nan.npy",
            1,
            "entry (1, 0) of B, counting from 0, is NaN or infinite (B is",
        ),
        (BACK_TO_BAND, "--input-file-b @nan.npy", 1, "not finite: entry (1, 0) of B"),
        (TRIDIAGONAL, "--uplo U --input-file @upper_nan.npy", 1, "not finite: entry (0, 1) of A"),
        (TRIDIAGONAL, "--input-file @nan.npy", 1, "not finite: entry (1, 0) of A"),
        (GEN_EIGEN, "--input-file-b @indefinite.npy", 1, "order 2 is not positive (B is"),
        (EIGEN, "--matrix-size 5 --eval-index-end 6", 2, "the index range 0..6 is not within 0..5"),
        (
            EIGEN,
            "--matrix-size 5 --output-eigenvalues @no/folder.npy",
            2,
            "folder.npy: No such file",
        ),
        (EIGEN, "--eigenvalues-only --output-file @z.npy", 2, "--eigenvalues-only"),
        (
            EIGEN,
            "--output-eigenvalues @z.npy --output-file @z.npy",
            2,
            "two outputs name this file",
        ),
        (EIGEN, "--input-file @three.npy --output-eigenvalues @three.npy", 2, "it is an input"),
        (EIGEN, "--output-file @results/", 2, "it names a folder"),
        (EIGEN, "--input-file @huge.mtx", 1, "huge.mtx"),
        (GEN_EIGEN, "--input-file @three.npy", 2, "it is not HDF5, so it has no dataset /input-a"),
    ] {
        let (status, stdout, stderr) = run(3, program, arguments, folder.path());
        let messages: Vec<_> = stderr.lines().filter(|line| line.starts_with("error: ")).collect();
        assert!(
            status == expected && messages.len() == 1 && messages[0].contains(words),
            "{arguments}: {status}, {stderr}"
        );
        assert!(stdout.is_empty() && !stderr.contains("panicked"), "{stdout}{stderr}");
    }
}

#[test]
fn the_demo_passes_its_four_checks_on_its_own_problem_and_on_real_files() {
    let assert_passes = |ranks, arguments: &str, folder: &Path| {
        let passed = lines(ranks, DEMO, arguments, folder)
            .into_iter()
            .filter(|line| line.ends_with("PASSED"));
        assert_eq!(passed.count(), 4);
    };
    assert_passes(0, "--local --matrix-size 400", Path::new(""));
    let (_, stdout, _) = run(0, DEMO, "--local --matrix-size 900", Path::new(""));
    let rows: Vec<_> = stdout
        .lines()
        .rev()
        .take(10)
        .map(|line| line.split_whitespace().map(|word| word.parse().unwrap()).collect::<Vec<f64>>())
        .collect();
    assert!(rows[0][1] == 4.0 && rows.iter().all(|row| (row[0] - row[1]).abs() < 1e-3), "{stdout}");
    let Some(data) = real_inputs() else { return };
    for name in ["water_ccpvtz", "benzene_augccpvdz", "si2_kpoint_tzv2p"] {
        assert_passes(
            6,
            &format!("--block-size 10 --input-file-a @{name}_F.npy --input-file-b @{name}_S.npy"),
            &data.join("chemistry"),
        );
    }
    assert_passes(
        6,
        "--input-file-a @LUNDA.mtx --input-file-b @lund_b.mtx",
        &data.join("matrix-market"),
    );
}
