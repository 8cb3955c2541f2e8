//! Debian's electronic-structure programs, with both drop-ins preloaded and without.

use crate::programs::{Folder, Printed, SERVE_ALL, prefix};

/// Gives the run with the libraries. The energy is the first number after the last `marker`.
fn same_energy(ranks: usize, command: &str, marker: &str, tolerance: f64) -> Printed {
    let both = format!(
        "LD_PRELOAD={0}/libdlaf_scalapack.so:{0}/libdlaf_elpa.so",
        prefix().join("lib").display()
    );
    let [theirs, ours] = ["LD_PRELOAD=", &both].map(|libraries| {
        let folder = Folder::new();
        folder.shell(r#"cp "$REPOSITORY"/tests/c_interface/{water.inp,water.nw,silicon.*} .; sed s/ScaLAPACK/ELPA/ water.inp > elpa.inp"#);
        let settings = [libraries, SERVE_ALL, "DLAF_ELPA_REPORT=1", "OMP_NUM_THREADS=1"];
        folder.run(ranks, &settings.into_iter().chain(command.split(' ')).collect::<Vec<_>>())
    });
    let [expected, found] = [&theirs, &ours].map(|printed| {
        let (_, rest) =
            printed.out.rsplit_once(marker).unwrap_or_else(|| panic!("{}", printed.out));
        rest.split_whitespace().find_map(|word| word.parse::<f64>().ok()).unwrap()
    });
    let served: Vec<_> = ours.err.lines().filter(|line| line.contains(" served ")).collect();
    println!("{command}: {expected} and {found}\n{}", served.join("\n"));
    assert!((found - expected).abs() < tolerance);
    ours
}

#[test]
#[ignore = "needs Debian's cp2k"]
fn cp2k_reaches_the_same_energy() {
    let ours = same_energy(2, "cp2k.psmp water.inp", "ENERGY| Total", 1e-9);
    assert!(ours.out.contains("SCF run converged"));
    assert!(
        ["pdpotrf", "pdsyevd", "pdgemm", "pdtrsm"].iter().all(|routine| ours.counts(routine).0 > 0)
    );
    // It reaches ELPA through the Fortran module.
    assert_eq!(
        same_energy(2, "cp2k.psmp elpa.inp", "ENERGY| Total", 1e-9).served("eigenvectors"),
        None
    );
}

#[test]
#[ignore = "needs Debian's gpaw"]
fn gpaw_reaches_the_same_energy() {
    let ours = same_energy(2, "/usr/bin/gpaw python silicon.py scalapack", "energy:", 1e-7);
    assert!(["pdgemm", "pdgemr2d"].iter().all(|routine| ours.counts(routine).0 > 0));
    let ours = same_energy(2, "/usr/bin/gpaw python silicon.py elpa", "energy:", 1e-7);
    assert!(ours.served("generalized_eigenvectors").is_some());
}

#[test]
#[ignore = "needs Debian's quantum-espresso"]
fn quantum_espresso_reaches_the_same_energy() {
    let ours = same_energy(4, "pw.x -ndiag 4 -input silicon.in", "!    total energy", 1e-7);
    assert!(ours.counts("pzheevd").0 > 0);
}

#[test]
#[ignore = "needs Debian's nwchem-openmpi"]
fn nwchem_reaches_the_same_energy() {
    let ours = same_energy(2, "nwchem.openmpi water.nw", "Total DFT energy", 1e-8);
    assert!(ours.counts("pdsyevd").0 > 0);
}
