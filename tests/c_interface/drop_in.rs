//! `libdlaf_scalapack.so` under programs of our own.

use crate::programs::{
    Folder, SERVE_ALL, TYPES, assert_modes, assert_same_numbers, hermitian, prefix, preload,
    preload_elpa, transcript,
};

#[test]
fn the_results_and_the_codes_are_those_of_scalapack() {
    let folder = Folder::new();
    for (scalar, tolerance) in TYPES.into_iter().zip([1e-4, 1e-12, 1e-4, 1e-12]) {
        folder.compile("drop_in.c", scalar, "");
        let theirs = folder.run(4, &["./program", "plain"]);
        let ours = folder.run(4, &[&preload(), SERVE_ALL, "./program"]);
        assert_same_numbers(&theirs, &ours, 250, tolerance);

        let general = ["potrf", "potri", "trtri"].map(|rest| format!("p{scalar}{rest}"));
        let hermitian =
            ["gst", "ngst", "evd", "evr", "evx", "gvx"].map(|rest| hermitian(scalar, rest));
        for routine in general.iter().chain(&hermitian) {
            assert!(ours.counts(routine).0 >= 4, "{}", ours.err);
        }
    }
}

#[test]
fn random_calls_give_what_scalapack_gives_and_all_legal_ones_are_served() {
    let (folder, library) = (Folder::new(), prefix().join("lib/libdlaf_scalapack.so"));
    for (seed, scalar) in TYPES.into_iter().enumerate() {
        folder.compile("differential.c", scalar, "");
        let printed = folder.run(
            4,
            &[
                SERVE_ALL,
                "OPENBLAS_NUM_THREADS=1",
                "./program",
                library.to_str().unwrap(),
                &seed.to_string(),
                "12",
            ],
        );
        let legal = transcript(&printed);
        assert_eq!(legal.len(), if seed < 2 { 23 } else { 26 });
        for (routine, count) in legal {
            assert!(
                count[0] > 10.0 && printed.counts(routine).0 as f64 >= count[0],
                "{routine}: {count:?}\n{}",
                printed.err
            );
        }
    }
}

#[test]
fn a_small_call_costs_no_message_and_a_large_one_in_large_blocks_no_copy() {
    let folder = Folder::new();
    folder.compile("thrift.c", 's', "-Wno-unused-function");
    let printed =
        folder.run(2, &[&preload(), "DLAF_SCALAPACK_MIN_SIZE=100", "./program", "messages"]);
    assert_eq!(printed.out, "1 0 1\n");
    for (block, growth) in [("32", 50..200), ("128", 0..30)] {
        let printed =
            folder.run(2, &[&preload(), SERVE_ALL, "DLAF_NUM_THREADS=1", "./program", block]);
        assert!(
            printed.out.lines().all(|line| growth.contains(&line.parse().unwrap())),
            "{block}: {}",
            printed.out
        );
        assert_eq!(printed.counts("pspotrf"), (1, 0));
    }
}

#[test]
fn a_preload_that_has_reached_only_one_rank_says_so() {
    let folder = Folder::new();
    for (source, flags, library) in [
        ("drop_in.c", "", preload()),
        ("tight.c", "$(pkg-config --cflags --libs elpa)", preload_elpa()),
    ] {
        folder.compile(source, 'd', flags);
        // The job ends when that rank has said it.
        let script = format!(
            "[ $OMPI_COMM_WORLD_RANK = 0 ] || exec ./program graded
             {library} DLAF_STALL_WARNING=0.1 exec ./program graded 2> >(grep -m 1 'only some ranks' > said; kill $$)"
        );
        folder.attempt(2, &["bash", "-c", &script]);
        assert!(folder.shell("cat said").out.contains("mpirun -x LD_PRELOAD"));
    }
}

#[test]
fn graded_matrices_are_right_or_have_the_values_of_scalapack() {
    // Without its last node, the rod has the modes of a chain.
    let cosine = (std::f64::consts::PI / 50.0).cos();
    let exact = |input: &str| match input {
        "3x3" => 0.749_999_999_981_25,
        "hydrogen" => -0.499_984_316_102_478_7,
        "stiffness" => 100.0 * (1.0 - cosine),
        _ => 15000.0 * (1.0 - cosine) / (2.0 + cosine),
    };
    let folder = Folder::new();
    for (scalar, epsilon) in [('d', f64::EPSILON), ('c', f32::EPSILON.into())] {
        folder.compile("drop_in.c", scalar, "");
        let theirs = folder.run(2, &["./program", "graded"]);
        let ours = folder.run(2, &[&preload(), SERVE_ALL, "./program", "graded"]);
        let (expected, found) = (transcript(&theirs), transcript(&ours));
        assert!(expected.len() == 24 && found.len() == 24);
        for ((name, theirs), (_, ours)) in expected.iter().zip(&found) {
            let (input, how) = name.split_once(' ').unwrap();
            // The rod's lowest value is a thousandth of its highest.
            let is_right = (ours[2] / exact(input) - 1.0).abs() <= 1e4 * epsilon;
            let has_tolerance = how.ends_with(char::is_uppercase);
            assert!(!has_tolerance || ours == theirs, "{scalar} {name}: {ours:?}, {theirs:?}");
            // ScaLAPACK needs the large rows last in an upper triangle, and double precision.
            let is_lost = has_tolerance && (how.starts_with('L') || scalar == 'c');
            assert!(is_lost || (is_right && ours[..2] == [0.0; 2]), "{scalar} {name}: {ours:?}");
        }
        // ScaLAPACK's `p?sygvx` calls `p?syevx`.
        let counts = ["evd", "evr", "evx", "gvx"].map(|rest| ours.counts(&hermitian(scalar, rest)));
        assert_eq!(counts, [(4, 0), (4, 0), (4, 8), (5, 4)]);
    }
}

#[test]
fn null_pointers_give_codes_and_the_host_keeps_its_threads() {
    let folder = Folder::new();
    folder.compile("host.c", 'd', "-fopenmp -lopenblas");
    // Beside the workers, a rank has the thread for MPI.
    for (settings, threads) in [
        (["DLAF_NUM_THREADS=3", "OMP_NUM_THREADS=5", "OMP_PROC_BIND=false"], 4),
        (["DLAF_NUM_THREADS=", "OMP_NUM_THREADS=5,2", "OMP_PROC_BIND=true"], 6),
    ] {
        let printed = folder
            .run(2, &[&preload(), SERVE_ALL, settings[0], settings[1], settings[2], "./program"]);
        assert_eq!(printed.out, format!("{threads} new threads\n").repeat(2));
    }
}

#[test]
fn the_example_in_fortran_is_served_when_all_ranks_want_that() {
    let folder = Folder::new();
    folder.shell(
        r#"mpifort -Wall -Werror "$REPOSITORY/dlaf-capi/examples/chain.f90" -L"$PREFIX/lib" \
             -Wl,-rpath,"$PREFIX/lib" -ldlaf_scalapack -lscalapack-openmpi -o chain"#,
    );
    for (least, counts) in [
        ("", (1, 0)),
        ("many", (1, 0)),
        ("3000", (1, 0)),
        ("3001", (0, 1)),
        ("$((3000 + OMPI_COMM_WORLD_RANK))", (0, 1)),
    ] {
        let printed = folder
            .run(2, &["bash", "-c", &format!("DLAF_SCALAPACK_MIN_SIZE={least} exec ./chain")]);
        assert_modes(&printed, 3000.0);
        assert_eq!(printed.counts("pdsyevd"), counts, "{least}");
        let [served, forwarded] = printed.times("pdsyevd");
        let (used, unused) = if counts.0 == 1 { (served, forwarded) } else { (forwarded, served) };
        assert!(used.0 > 0.0 && used.1 == 3000 && unused == (0.0, 0), "{}", printed.err);
        assert_eq!(printed.err.contains("ignoring"), least == "many");
    }
}

#[test]
fn a_scalapack_that_only_a_plug_in_can_see_is_found() {
    let folder = Folder::new();
    folder.compile("drop_in.c", 'd', "-shared -fPIC");
    folder.shell(r#"cc "$REPOSITORY/tests/c_interface/loader.c" -o loader"#);
    let (served, forwarded) =
        folder.run(2, &[&preload(), SERVE_ALL, "./loader", "./program"]).counts("pdpotrf");
    assert!(served > 0 && forwarded > 0);
}

#[test]
fn it_exports_nothing_but_scalapacks_routines_and_mpi_finalize() {
    let printed =
        Folder::new().shell(r#"nm -D --defined-only -j "$PREFIX/lib/libdlaf_scalapack.so""#);
    let is_routine =
        |name: &str| name.starts_with('p') && name.ends_with('_') || name.starts_with("Cp");
    let (routines, others): (Vec<_>, Vec<_>) = printed.out.lines().partition(|n| is_routine(n));
    assert_eq!((routines.len(), others), (28 * TYPES.len() + 6, vec!["MPI_Finalize"]));
}
