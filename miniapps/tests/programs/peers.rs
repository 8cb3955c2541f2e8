//! Sweeps against other libraries, and their verdicts.

use std::fs;

use crate::campaign::columns;
use crate::*;

#[test]
fn scalapack_and_elpa_take_turns_with_dlaf_and_pass_the_same_checks() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, _) = shell(
        "scripts/sweep.sh out --miniapps cholesky gen_eigensolver --sizes 70 --grids 2 --nruns 2 \
           --against scalapack elpa --peer-blocks 16 -- --type z --uplo U --eval-index-begin 5 --eval-index-end 20
         scripts/report.sh out",
        folder.path(),
    );
    let names = ["miniapp", "library", "method", "runs", "check"];
    let expected = [
        "cholesky ELPA ",
        "cholesky ScaLAPACK ",
        "cholesky dlaf ",
        "gen_eigensolver ELPA 1stage",
        "gen_eigensolver ELPA 2stage",
        "gen_eigensolver ScaLAPACK ",
        "gen_eigensolver dlaf ",
    ];
    assert_eq!(
        columns(&folder.path().join("out"), &names),
        expected.map(|row| format!("{row} 2 passed"))
    );
    let who = |line: &str| {
        ["scalapack", "elpa", ""].into_iter().position(|name| line.contains(name)).unwrap()
    };
    assert_eq!(Vec::from_iter(printed.lines().take(6).map(who)), [2, 0, 1, 1, 0, 2], "{printed}");
    assert_eq!(["is fastest", "times as long"].map(|words| printed.matches(words).count()), [2, 4]);
}

#[test]
fn scalapack_passes_in_every_routine_that_it_has() {
    let folder = tempfile::tempdir().unwrap();
    shell(
        "scripts/sweep.sh out --sizes 50 --grids 2x1 --nruns 1 --against scalapack --peer-blocks 8 \
           --miniapps gen_to_std eigensolver triangular_{solver,multiplication,inverse} inverse_from_cholesky_factor lu qr svd \
           -- --type c --side R --op C --diag U --n 21
         scripts/report.sh out",
        folder.path(),
    );
    let found = columns(&folder.path().join("out"), &["library", "check"]);
    assert_eq!(found, ["ScaLAPACK passed", "dlaf passed"].repeat(9));
}

#[test]
fn a_peer_that_is_missing_is_named_and_one_that_is_wrong_cannot_win() {
    let (printed, _) = shell(
        r#"sweep='scripts/sweep.sh out --miniapps cholesky --sizes 200 --grids 1 --nruns 1 --peer-blocks 16'
           PKG_CONFIG_LIBDIR=. PKG_CONFIG_PATH= $sweep --against elpa 2>&1 || echo status $?
           $sweep --against scalapack --scalapack-flags=-lnothing 2>&1 || echo status $?
           echo 'void pdpotrf_(void) {}' | cc -shared -x c - -o libidle.so
           $sweep --against scalapack --scalapack-flags="-L. -lidle $(pkg-config --libs scalapack-openmpi)" || true
           scripts/report.sh out"#,
        tempfile::tempdir().unwrap().path(),
    );
    for words in [
        "error: ELPA was not found",
        "error: ScaLAPACK cannot be linked with -lnothing",
        "dlaf is fastest",
        "ScaLAPACK failed its check",
        "| FAILED CHECK ",
    ] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
    assert_eq!(printed.matches("status 2").count(), 2);
}

#[test]
fn the_verdict_takes_each_librarys_best_setting_and_reads_dla_futures_lines() {
    let folder = tempfile::tempdir().unwrap();
    let ours = |threads, time, more| {
        format!(
            "# nodes: 2\n{more}CSVData-2, run, 0, time, {time}, type, Double, matrixsize, 100, blocksize, 8, \
             comm_rows, 1, comm_cols, 2, threads, {threads}, miniapp, eigensolver, scaling, strong, base, 100, \
             block, 8, options, \n"
        )
    };
    let theirs = "[0]\r\n[0] 3e+00s dL (100, 100) (0, 100) (64, 64) 32 (2, 2) 2 MC\r\n\
                  [0] 9.5s dL (100, 100) (0, 100) (16, 16) 16 (2, 2) 2 MC\r\n";
    for (name, text) in [
        ("a.out", ours(1, 4.0, "")),
        ("b.out", ours(4, 2.0, "")),
        ("c.out", ours(8, 1.0, "warning: 16 threads share 8 cores; pass `--threads 4`\n")),
        ("evp_dlaf_rpn=2.out", theirs.into()),
        ("nameless.out", theirs.into()),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (printed, messages) = shell("scripts/report.sh .", folder.path());
    let verdict = "## Verdict\n\n\
        - **eigensolver, order 100, 2 node(s)** (type d): dlaf is fastest, at 2 s (grid 1x2, 4 thread(s), block 8).\n  \
        - DLA-Future takes 1.50 times as long, at 3 s (grid 2x2, 2 thread(s), block 64).\n\n";
    assert!(printed.starts_with(verdict), "{printed}");
    assert!(
        messages.contains("nameless.out is left out") && messages.contains("no routine"),
        "{messages}"
    );
    let found = columns(folder.path(), &["cores", "efficiency"]);
    assert_eq!(found[2..], ["2 1.00", "8 0.50", "16 0.50"]);
}

#[test]
fn the_verdict_hides_no_failure_and_no_unchecked_result_wins() {
    let folder = tempfile::tempdir().unwrap();
    let output = |(library, block, time), check| {
        format!(
            "# nodes: 1\nCSVData-2, run, 0, time, {time}, matrixsize, 9, blocksize, {block}, comm_rows, 1, comm_cols, 1, \
             threads, 1, miniapp, cholesky, scaling, strong, base, 9, block, {block}, library, {library}, options, \n{check}"
        )
    };
    fs::create_dir(folder.path().join("below")).unwrap();
    for (name, text) in [
        ("below/a.out", output(("dlaf", 2, 2), "1 n*eps: PASSED\n")),
        ("below/a.1.log", output(("dlaf", 2, 2), "99 n*eps: FAILED\n")),
        ("b.out", output(("dlaf", 3, 3), "1 n*eps: PASSED\n")),
        ("c.log", output(("scalapack", 3, 1), "")),
        ("cholesky-strong9-n9-b3-1x1-t1-elpa-0-r1.log", "error: no\n".into()),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let printed = shell("scripts/report.sh .", folder.path()).0;
    let starts = [
        "- **cholesky, order 9, 1 node(s)** (type d): dlaf is fastest, at 3 s",
        "  - ScaLAPACK was cut off before its check",
        "  - dlaf failed its check in another setting",
        "  - ELPA has launches of this order without a timing",
    ];
    assert!(
        printed.lines().skip(2).zip(starts).all(|(line, start)| line.starts_with(start)),
        "{printed}"
    );
}
