//! Building programs with the installed files for pkg-config and CMake.

use crate::programs::{Folder, assert_modes};

#[test]
fn the_example_in_c_builds_with_pkg_config() {
    let folder = Folder::new();
    folder.shell(r#"mpicc "$REPOSITORY/dlaf-capi/examples/chain.c" $(pkg-config --cflags --libs dlaf) -o chain"#);
    for ranks in [0, 3] {
        assert_modes(&folder.run(ranks, &["./chain"]), 500.0);
    }
}

#[test]
fn the_example_in_c_builds_with_cmake_after_the_prefix_has_moved() {
    let folder = Folder::new();
    folder.shell(
        r#"cp -r "$PREFIX" 'moved here'
           cmake -S "$REPOSITORY/dlaf-capi/examples" -B build -DCMAKE_PREFIX_PATH="$PWD/moved here"
           cmake --build build"#,
    );
    assert_modes(&folder.run(2, &["build/chain"]), 500.0);
}

#[test]
fn a_fortran_project_gets_scalapack_lapack_and_the_include_directory_from_the_cmake_package() {
    let folder = Folder::new();
    folder.shell(
        r#"client=$REPOSITORY/tests/c_interface/client
           cmake -S "$client" -B build -DCMAKE_PREFIX_PATH="$PREFIX" -DWrapper_DIR="$client"
           cmake --build build"#,
    );
    assert_eq!(folder.run(2, &["build/client"]).out, "passed\n".repeat(2));
}

#[test]
fn the_cmake_package_takes_the_scalapack_that_it_is_given_or_none() {
    let folder = Folder::new();
    let printed = folder.shell(
        r#"mpicc -c "$REPOSITORY/tests/c_interface/mock_scalapack.c" -DInt=int
           ar rc libmock.a mock_scalapack.o
           cat > CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(DLAF QUIET COMPONENTS SCALAPACK)
message(STATUS "with ScaLAPACK: ${DLAF_FOUND}")
find_package(DLAF REQUIRED)
add_executable(chain $ENV{REPOSITORY}/dlaf-capi/examples/chain.c)
target_link_libraries(chain DLAF::DLAF)
END
           for library in '' "$PWD/libmock.a"; do
             cmake -B build -DCMAKE_PREFIX_PATH="$PREFIX" -DDLAF_SCALAPACK_LIBRARY="$library" | grep 'with Sca'
             cmake --build build >&2
             nm -D --defined-only -j build/chain | grep -c '^Cblacs' || true
           done"#,
    );
    // A static BLACS has to be exported by the program, where libdlaf.so looks for it.
    assert_eq!(printed.out, "-- with ScaLAPACK: 0\n0\n-- with ScaLAPACK: 1\n3\n");
}
