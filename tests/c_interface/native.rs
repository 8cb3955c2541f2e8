//! `libdlaf.so` and its headers.

use crate::programs::{Folder, TYPES};

#[test]
fn each_header_compiles_alone_as_c_and_as_cpp() {
    let printed = Folder::new().shell(
        r#"for header in $(cd "$PREFIX/include" && find dlaf_c -name '*.h'); do
             printf '#include <%s>\n' "$header" > only.c
             flags="-fsyntax-only -Wall -Wextra -pedantic -Werror $(pkg-config --cflags dlaf)"
             mpicc -std=c99 $flags only.c
             mpicxx -std=c++11 -DOMPI_SKIP_MPICXX $flags -x c++ only.c
             echo "$header"
           done"#,
    );
    assert_eq!(printed.out.lines().count(), 8);
}

#[test]
fn the_headers_declare_what_the_library_exports() {
    let printed = Folder::new().shell(
        r#"find "$PREFIX/include/dlaf_c" -name '*.h' -printf '#include <%p>\n' > all.c
           mpicc -E $(pkg-config --cflags dlaf) all.c |
             grep -oP '\b(dlaf_\w+|make_dlaf_descriptor|grid_ordering)(?=\()' | sort > declared
           nm -D --defined-only -j "$PREFIX/lib/libdlaf.so" | grep -vx MPI_Finalize | sort | diff - declared
           cat declared"#,
    );
    // Eight for the set-up, and eight routines in two forms and four types. MPI declares its own.
    assert_eq!(printed.out.lines().count(), 8 + 8 * 2 * 4);
}

#[test]
fn every_routine_gives_the_known_answer_or_the_right_info() {
    let folder = Folder::new();
    for (scalar, ranks) in TYPES.into_iter().zip([4, 5, 5, 4]) {
        folder.compile("native.c", scalar, "$(pkg-config --cflags --libs dlaf)");
        assert_eq!(folder.run(ranks, &["./program"]).out.matches("passed").count(), ranks);
    }
}

#[test]
fn a_rank_that_gets_no_attribute_key_fails_the_call_on_all() {
    let folder = Folder::new();
    folder.compile("refusal.c", 'd', "$(pkg-config --cflags --libs dlaf)");
    let printed = folder.run(2, &["./program"]);
    assert_eq!(printed.out, "info -10000\n".repeat(2));
    assert!(printed.err.contains("MPI_Comm_create_keyval"), "{}", printed.err);
}
