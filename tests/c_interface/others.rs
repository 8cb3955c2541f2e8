//! `libdlaf_scalapack.so` under other people's programs, as Debian builds them.

use std::fs;

use crate::programs::{Folder, SERVE_ALL, TYPES, hermitian, preload};

/// Runs one of ScaLAPACK's tests on its own input, and checks that we have served the routines.
fn scalapack_test(scalar: char, name: &str) {
    let (input, routines) = match name {
        "llt" => ("LLT", vec![format!("p{scalar}potrf")]),
        "inv" => ("INV", ["potrf", "potri", "trtri"].map(|rest| format!("p{scalar}{rest}")).into()),
        "sep" => ("SEP", ["evx", "evd"].map(|rest| hermitian(scalar, rest)).into()),
        "gsep" => ("SEP", vec![hermitian(scalar, "gvx")]),
        _ => ("SEPR", vec![hermitian(scalar, "evr")]),
    };
    let folder = Folder::new();
    // With condition estimation, `x?llt` often hangs without us too. With a tolerance, graded matrices would
    // be forwarded, and ScaLAPACK's own vectors vary from run to run and sometimes fail.
    folder.shell(&format!(
        "sed '/Test Cond. Est./s/^T/F/; /Absolute Tolerance/s/^-1/0/' /usr/share/scalapack/{input}.dat > {input}.dat
         ln -s /usr/lib/*/scalapack/openmpi-tests/x{scalar}{name} program"
    ));
    let printed = folder.run(4, &[&preload(), SERVE_ALL, "./program"]);
    let count = |what: &str| -> u32 {
        let line = printed.out.lines().find_map(|line| line.split_once(what));
        line.unwrap_or_else(|| panic!("x{scalar}{name}:\n{}", printed.out))
            .0
            .trim()
            .parse()
            .unwrap()
    };
    let (passed, failed) =
        (count("tests completed and passed"), count("tests completed and failed"));
    assert!(passed > 0 && failed == 0 && !printed.out.contains("overwrite"), "{}", printed.out);
    for routine in routines {
        let (served, forwarded) = printed.counts(&routine);
        println!(
            "x{scalar}{name}: {passed} passed, {routine} served {served} forwarded {forwarded}"
        );
        assert!(served > 0 && forwarded == 0);
    }
}

#[test]
fn some_tests_of_scalapack_pass() {
    for (scalar, name) in TYPES.into_iter().zip(["inv", "sep", "llt", "gsep"]) {
        scalapack_test(scalar, name);
    }
}

#[test]
#[ignore = "takes minutes"]
fn all_tests_of_scalapack_pass() {
    for scalar in TYPES {
        for name in ["llt", "inv", "sep", "gsep", &hermitian(scalar, "evr")[2..]] {
            scalapack_test(scalar, name);
        }
    }
}

#[test]
#[ignore = "needs Debian's cp2k"]
fn cp2k_reaches_the_same_energy() {
    let folder = Folder::new();
    fs::write(folder.join("water.inp"), include_str!("water.inp")).unwrap();
    let [theirs, ours] = ["LD_PRELOAD=".into(), preload()].map(|library| {
        folder.run(2, &[&library, SERVE_ALL, "OMP_NUM_THREADS=1", "cp2k.psmp", "water.inp"])
    });
    let [expected, found] = [&theirs, &ours].map(|printed| {
        assert!(printed.out.contains("SCF run converged"), "{}", printed.out);
        let line = printed.out.lines().find(|line| line.contains("ENERGY| Total")).unwrap();
        line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()
    });
    println!("{expected} and {found}\n{}", ours.err);
    assert!((found - expected).abs() < 1e-9);
    assert!(ours.counts("pdpotrf").0 > 0 && ours.counts("pdsyevd").0 > 0);
}
