//! Links BLAS and LAPACK.

fn main() {
    dlaf_probe::link_blas();
}
