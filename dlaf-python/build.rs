//! Has the module find the MPI that it was built with, as `mpicc` does for a program.

fn main() {
    println!("cargo::rerun-if-env-changed=MPICC");
    for folder in build_probe_mpi::probe().into_iter().flat_map(|mpi| mpi.lib_paths) {
        println!("cargo::rustc-link-arg=-Wl,-rpath,{}", folder.display());
    }
}
