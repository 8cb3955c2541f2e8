//! Waits for `dlaf-probe`, which reports a missing MPI.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
