//! `libdlaf_scalapack.so` under ScaLAPACK's own test programs, as Debian builds them.

use crate::programs::{Folder, SERVE_ALL, TYPES, hermitian, preload};

/// Runs one of ScaLAPACK's or PBLAS's tests on its own input, and checks that we have served the routines.
fn scalapack_test(scalar: char, name: &str) {
    let is_real = "sd".contains(scalar);
    let (input, routines) = match name {
        "llt" => ("LLT", "potrf potrs"),
        "inv" => ("INV", "potrf potri trtri getrf getri"),
        "lu" => ("LU", "getrf getrs"),
        "qr" => ("QR", "geqrf"),
        "ls" => ("LS", "gels"),
        "svd" => ("SVD", "gesvd"),
        "sep" => ("SEP", if is_real { "syevx syevd syev" } else { "heevx heevd" }),
        "gsep" => ("SEP", if is_real { "sygvx" } else { "hegvx" }),
        "pb3" if is_real => ("PBLAS/P?BLAS3TST", "gemm symm syrk trmm trsm geadd"),
        "pb3" => ("PBLAS/P?BLAS3TST", "gemm symm hemm syrk herk trmm trsm geadd"),
        _ => ("SEPR", if is_real { "syevr" } else { "heevr" }),
    };
    let program =
        if name == "pb3" { format!("PBLAS/{scalar}pb3tst") } else { format!("x{scalar}{name}") };
    let folder = Folder::new();
    // With condition estimation, `x?llt` often hangs without us too, and `x?lu` takes a minute. With a tolerance,
    // graded matrices would be forwarded, and ScaLAPACK's own vectors vary from run to run and sometimes fail.
    // Illegal calls are forwarded too. PBLAS's input has eight problems, of which it asks for four.
    folder.shell(&format!(
        "cp /usr/lib/*/scalapack/openmpi-tests/{input}.dat .
         sed -i -E '/Test Cond. Est.|test error exits/s/^T/F/; /Absolute Tolerance/s/^-1/0/; /tests problems/s/^4/8/' *.dat
         ln -s /usr/lib/*/scalapack/openmpi-tests/{program} program"
    ));
    let printed = folder.run(4, &[&preload(), SERVE_ALL, "./program"]);
    let (passed, failed) = verdicts(&printed.out);
    assert!(passed > 0 && failed == 0 && !printed.out.contains("overwrite"), "{}", printed.out);
    for routine in routines.split(' ').map(|rest| format!("p{scalar}{rest}")) {
        let (served, forwarded) = printed.counts(&routine);
        println!("{program}: {passed} passed, {routine} served {served} forwarded {forwarded}");
        assert!(served > 0 && forwarded == 0);
    }
}

/// How many have passed and failed, in any of the three ways in which these programs say that.
fn verdicts(out: &str) -> (u32, u32) {
    let counts = out.lines().map(|line| {
        let words: Vec<_> = line.split_whitespace().collect();
        let number = |k: usize| words[k].parse().unwrap();
        match words[..] {
            [_, "tests", "completed", "and", "passed", ..] => (number(0), 0),
            [_, "tests", "completed", "and", "failed" | "failed.", ..] => (0, number(0)),
            ["|", _, _, _, _, _] => (number(3), number(4)),
            ["Passed", ..] => (1, 0),
            ["Failed", ..] => (0, 1),
            _ => (0, 0),
        }
    });
    counts.fold((0, 0), |sums, (passed, failed)| (sums.0 + passed, sums.1 + failed))
}

#[test]
fn some_tests_of_scalapack_pass() {
    for program in ["sinv", "ssvd", "dsep", "dlu", "dpb3", "cllt", "cqr", "cpb3", "zgsep", "zls"] {
        scalapack_test(program.chars().next().unwrap(), &program[1..]);
    }
}

#[test]
#[ignore = "takes minutes"]
fn all_tests_of_scalapack_pass() {
    for scalar in TYPES {
        let own = &hermitian(scalar, "evr")[2..];
        // There is none for the complex SVD.
        let names = ["llt", "inv", "lu", "qr", "ls", "sep", "gsep", "pb3", own, "svd"];
        names
            .iter()
            .filter(|&&name| name != "svd" || "sd".contains(scalar))
            .for_each(|name| scalapack_test(scalar, name));
    }
}
