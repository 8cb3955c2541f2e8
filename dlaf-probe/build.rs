//! Looks for MPI exactly as the `mpi` crate will, whose own failure names no package.
//!
//! Cargo starts first what most other work waits for. Other build scripts wait for this crate, so
//! this one runs before that of `mpi-sys`.

use std::process::Command;

fn main() {
    let variables = ["MPI_PKG_CONFIG", "CRAY_MPICH_DIR", "MPICC"];
    variables.iter().for_each(|name| println!("cargo::rerun-if-env-changed={name}"));
    let chosen = variables.into_iter().find(|name| std::env::var_os(name).is_some());
    let is_there = build_probe_mpi::probe().is_ok_and(|library| match library.mpicc {
        // Debian has the compiler in one package, and the header in another.
        Some(compiler) => {
            (Command::new(compiler).args(["-E", "-include", "mpi.h", "-x", "c", "/dev/null"]))
                .output()
                .is_ok_and(|output| output.status.success())
        }
        // A mistyped compiler must not give some other MPI.
        None => chosen != Some("MPICC"),
    });
    if !is_there {
        println!(
            "cargo::error=MPI was not found. Install `libopenmpi-dev`, `openmpi-bin` and \
             `libclang-dev` (on Fedora `openmpi-devel` and `clang-devel`), load your cluster's MPI \
             module, or set MPICC to its C compiler."
        );
    }
}
