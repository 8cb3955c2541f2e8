//! For the build scripts of dlaf's crates. This is no interface for other programs.

/// Links the BLAS and LAPACK that pkg-config names: OpenBLAS, or the packages in `DLAF_BLAS`.
pub fn link_blas() {
    println!("cargo::rerun-if-env-changed=DLAF_BLAS");
    let packages = std::env::var("DLAF_BLAS").ok().filter(|names| !names.trim().is_empty());
    for package in packages.as_deref().unwrap_or("openblas").split_whitespace() {
        if pkg_config::probe_library(package).is_err() {
            println!(
                "cargo::error=pkg-config cannot find `{package}`. Install `libopenblas-dev` and \
                 `pkg-config` (on Fedora `openblas-devel` and `pkgconf`), or set DLAF_BLAS to the \
                 pkg-config names of a CBLAS and a LAPACK."
            );
        }
    }
}
