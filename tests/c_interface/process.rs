//! What both libraries do about the program's threads, forks, exits and late ranks, and its own ScaLAPACK.

use crate::programs::{Folder, Printed, SERVE_ALL, preload};

const NATIVE: &str = "-DNATIVE $(pkg-config --cflags --libs dlaf)";

/// The compiler's flags and the setting that give a program `libdlaf.so`, and then the drop-in.
fn libraries() -> [(&'static str, String); 2] {
    [(NATIVE, "LD_PRELOAD=".into()), ("", preload())]
}

fn on_both(folder: &Folder, source: &str, ranks: usize, command: &[&str]) -> [Printed; 2] {
    libraries().map(|(flags, library)| {
        folder.compile(source, 'd', flags);
        folder.run(ranks, &[&[&library, SERVE_ALL], command].concat())
    })
}

#[test]
fn two_threads_make_and_use_two_grids_in_any_order() {
    let [native, drop_in] = on_both(&Folder::new(), "threads.c", 3, &["./program"]);
    assert_eq!([&native.out, &drop_in.out], [&"passed\n".repeat(3); 2]);
    assert_eq!(drop_in.counts("pdpotrf"), (40, 0));
}

#[test]
fn a_forked_child_gets_an_answer_and_leaves_its_parent_working() {
    let [native, drop_in] = on_both(&Folder::new(), "fork.c", 2, &["./program"]);
    for printed in [&native, &drop_in] {
        assert_eq!(printed.out, "child passed\n".repeat(4));
        assert!(printed.err.contains("pdpotrf cannot be called in a forked child"));
    }
    assert_eq!((drop_in.err.matches(" served ").count(), drop_in.counts("pdpotrf")), (1, (4, 0)));
}

#[test]
fn a_rank_that_exits_in_a_call_or_between_two_ends_the_job_with_its_status() {
    let folder = Folder::new();
    for (flags, library) in libraries() {
        folder.compile("exit.c", 'd', flags);
        for who in ["main", "second"] {
            let ended = folder.attempt(2, &[&library, SERVE_ALL, "./program", who]);
            assert_eq!(ended.status.code(), Some(7), "{who}: {ended:?}");
        }
    }
}

#[test]
fn a_profiler_still_gets_mpi_finalize_and_the_threads_of_both_libraries_have_ended_by_then() {
    let folder = Folder::new();
    folder.shell(
        r#"sources=$REPOSITORY/tests/c_interface
           mpicc -shared -fPIC -DTOOL "$sources/finalize.c" -o libtool.so"#,
    );
    folder.compile("finalize.c", 'd', &format!("-Wl,--no-as-needed {NATIVE} ./libtool.so"));
    let printed = folder.run(2, &[&preload(), SERVE_ALL, "./program"]);
    assert_eq!(printed.out, "2 threads for MPI, and then 0\n".repeat(2));
}

#[test]
fn a_rank_that_waits_for_a_late_one_says_so_on_standard_error() {
    on_both(&Folder::new(), "late.c", 2, &["DLAF_STALL_WARNING=0.05", "./program", "warnings"]);
}

#[test]
fn a_rank_that_has_freed_its_grids_finalizes_alone() {
    let folder = Folder::new();
    folder.compile("leave.c", 'd', NATIVE);
    for command in [&["./program"][..], &["./program", "multiple"]] {
        assert_eq!(folder.run(2, command).out, "passed\n".repeat(2));
    }
}

#[test]
fn freeing_a_grid_waits_for_nobody_and_its_communicators_are_freed_later() {
    let folder = Folder::new();
    folder.compile("free.c", 'd', NATIVE);
    assert_eq!(folder.run(3, &["./program"]).out, "passed\n".repeat(3));
}

#[test]
fn the_drop_in_serves_letters_in_lower_case_and_no_unknown_one() {
    let folder = Folder::new();
    folder.compile("letters.c", 'd', "");
    let printed = folder.run(2, &[&preload(), SERVE_ALL, "./program"]);
    assert_eq!(["pdtrtri", "pdsyevr"].map(|routine| printed.counts(routine)), [(2, 1), (3, 3)]);
}

#[test]
fn a_scalapack_with_wide_integers_gets_its_calls_untouched() {
    let folder = Folder::new();
    folder.shell(
        r#"sources=$REPOSITORY/tests/c_interface
           mpicc -shared -fPIC -DInt=long "$sources/mock_scalapack.c" -o libwide.so
           mpicc "$sources/wide.c" ./libwide.so -o program"#,
    );
    let printed = folder.run(1, &[&preload(), SERVE_ALL, "./program"]);
    assert_eq!(printed.out, "info -2\n");
    assert!(printed.err.contains("64-bit integers"), "{}", printed.err);
}

#[test]
fn the_blacs_that_is_used_is_the_programs_though_another_is_linked_after_it() {
    let folder = Folder::new();
    folder.shell(
        r#"mpicc -shared -fPIC -DInt=int "$REPOSITORY/tests/c_interface/mock_scalapack.c" -o libother.so"#,
    );
    let flags = format!("-Wl,--no-as-needed -lscalapack-openmpi {NATIVE} ./libother.so");
    folder.compile("leave.c", 'd', &flags);
    assert_eq!(folder.run(2, &["./program"]).out, "passed\n".repeat(2));
}
