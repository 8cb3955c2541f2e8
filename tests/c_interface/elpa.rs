//! `libdlaf_elpa.so` under programs of our own.

use crate::programs::{Folder, TYPES, assert_modes, assert_same_numbers, preload_elpa};

const OURS: &str = "$(pkg-config --cflags --libs dlaf-elpa)";
const THEIRS: &str = "$(pkg-config --cflags --libs elpa)";
const REPORT: &str = "DLAF_ELPA_REPORT=1";

/// Debian's ELPA has no single precision.
#[test]
fn the_results_and_the_codes_are_those_of_elpa() {
    let folder = Folder::new();
    for scalar in ['d', 'z'] {
        folder.compile("elpa.c", scalar, THEIRS);
        let theirs = folder.run(4, &["./program", "1"]);
        let ours = folder.run(4, &[&preload_elpa(), REPORT, "./program", "1"]);
        assert_same_numbers(&theirs, &ours, 70, 1e-12);
        assert_eq!(
            [ours.served("eigenvectors"), ours.served("generalized_eigenvectors")],
            [Some(8), Some(16)]
        );
    }
}

#[test]
fn a_program_builds_on_our_headers_and_survives_its_mistakes() {
    let folder = Folder::new();
    for (seed, scalar) in TYPES.into_iter().enumerate() {
        folder.compile("elpa.c", scalar, OURS);
        let printed = folder.run(4, &[REPORT, "./program", &seed.to_string(), "more"]);
        assert_eq!(printed.served("invert_triangular"), Some(26));
        assert!(printed.err.contains("elpa_cholesky has failed: "), "{}", printed.err);
    }
    folder.shell("echo '#include <elpa/elpa.h>' | c++ -Wall -Wextra -Werror -fsyntax-only $(pkg-config --cflags dlaf-elpa) -x c++ -");
}

#[test]
fn a_program_in_fortran_builds_on_our_module_and_one_on_elpas_is_left_working() {
    let folder = Folder::new();
    folder.shell(&format!(
        r#"source=$REPOSITORY/tests/c_interface/elpa.f90
           mpifort "$source" -I/usr/include/elpa/modules {THEIRS} -o theirs
           mpifort -std=f2018 -Wall -Wno-unused-dummy-argument -Werror -c "$(pkg-config --variable=fortran_module dlaf-elpa)" -o module.o
           mpifort "$source" module.o {OURS} -o ours"#
    ));
    let ours = folder.run(3, &[REPORT, "./ours", "more"]);
    let theirs = folder.run(2, &[&preload_elpa(), REPORT, "./theirs"]);
    for (printed, count) in [(ours, Some(1)), (theirs, None)] {
        assert_modes(&printed, 200.0);
        assert_eq!(printed.served("eigenvectors"), count);
    }
}

#[test]
fn it_works_in_small_blocks_where_a_copy_does_not_fit() {
    let folder = Folder::new();
    folder.compile("tight.c", 'd', OURS);
    folder.run(2, &["DLAF_NUM_THREADS=1", "./program"]);
}

/// One of ELPA's own would take our handle for one of its own.
#[test]
fn it_has_every_function_that_elpa_gives_a_handle() {
    let printed = Folder::new().shell(
        r#"symbols() { nm -D --defined-only -j "$1" | sort; }
           echo '#include <elpa/elpa.h>' | cc -E -P $(pkg-config --cflags elpa) - | tr -d '\n' |
             grep -oP '\belpa_\w+(?= *\( *elpa_(autotune_)?t\b)' | sort -u > declared
           wc -l < declared
           symbols "$(cc -print-file-name=libelpa.so)" | comm -12 - declared | comm -23 - <(symbols "$PREFIX/lib/libdlaf_elpa.so")"#,
    );
    assert!(printed.out.trim().parse::<usize>().is_ok_and(|count| count > 80), "{}", printed.out);
}
