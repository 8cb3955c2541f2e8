//! The miniapps, the scripts around them and the manual's commands, as users run them.

mod campaign;
mod checks;
mod command_line;
mod files;
mod general;
mod limits;
mod manual;
mod one_rank;
mod peers;
mod simulator;
mod streams;
mod symmetry;
mod terminal;

use std::path::Path;

use dlaf_tests::launch;

const CHOLESKY: &str = env!("CARGO_BIN_EXE_miniapp_cholesky");
const GEN_TO_STD: &str = env!("CARGO_BIN_EXE_miniapp_gen_to_std");
const BAND: &str = env!("CARGO_BIN_EXE_miniapp_reduction_to_band");
const SOLVER: &str = env!("CARGO_BIN_EXE_miniapp_triangular_solver");
const MULTIPLY: &str = env!("CARGO_BIN_EXE_miniapp_triangular_multiplication");
const INVERSE: &str = env!("CARGO_BIN_EXE_miniapp_triangular_inverse");
const FROM_FACTOR: &str = env!("CARGO_BIN_EXE_miniapp_inverse_from_cholesky_factor");
const REDISTRIBUTION: &str = env!("CARGO_BIN_EXE_miniapp_redistribution");
const COMMUNICATION: &str = env!("CARGO_BIN_EXE_miniapp_communication");
const CHASE: &str = env!("CARGO_BIN_EXE_miniapp_band_to_tridiag");
const TRIDIAGONAL: &str = env!("CARGO_BIN_EXE_miniapp_tridiag_solver");
const BACK_TO_BAND: &str = env!("CARGO_BIN_EXE_miniapp_bt_band_to_tridiag");
const BACK_TO_FULL: &str = env!("CARGO_BIN_EXE_miniapp_bt_reduction_to_band");
const EIGEN: &str = env!("CARGO_BIN_EXE_miniapp_eigensolver");
const GEN_EIGEN: &str = env!("CARGO_BIN_EXE_miniapp_gen_eigensolver");
const LU: &str = env!("CARGO_BIN_EXE_miniapp_lu");
const QR: &str = env!("CARGO_BIN_EXE_miniapp_qr");
const SVD: &str = env!("CARGO_BIN_EXE_miniapp_svd");
const DEMO: &str = env!("CARGO_BIN_EXE_dlaf_demo");

/// Runs a miniapp, with `@` standing for `folder`. Returns its status, output and messages.
fn run(ranks: usize, program: &str, arguments: &str, folder: &Path) -> (i32, String, String) {
    let arguments = arguments
        .split_whitespace()
        .map(|word| word.replace('@', &format!("{}/", folder.display())));
    let output = launch(ranks, [program.to_owned()].into_iter().chain(arguments));
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), stdout, stderr)
}

/// The lines of a successful run, with each measured figure replaced by `#`.
fn lines(ranks: usize, program: &str, arguments: &str, folder: &Path) -> Vec<String> {
    let (status, stdout, stderr) = run(ranks, program, arguments, folder);
    assert_eq!(status, 0, "{stdout}{stderr}");
    let mask = |word: &str| {
        let unit = ["GFlop/s", "s", ",", ""].into_iter().find(|unit| word.ends_with(unit)).unwrap();
        let number = word.strip_suffix(unit).unwrap();
        if number.contains('.') && number.parse::<f64>().is_ok() {
            format!("#{unit}")
        } else {
            word.into()
        }
    };
    stdout.lines().map(|line| line.split(' ').map(mask).collect::<Vec<_>>().join(" ")).collect()
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// Runs commands in `folder`, as a user who has the miniapps on the path. `scripts` is the
/// repository's, and `mpirun -n` has a time limit. Returns their output and their messages.
fn shell(commands: &str, folder: &Path) -> (String, String) {
    let _ = std::os::unix::fs::symlink(repository().join("scripts"), folder.join("scripts"));
    let script = format!(
        r#"set -e; cd "$1"; export PATH=$2:$PATH DLAF_MINIAPPS=$2; source scripts/setup.sh
           mpirun() {{ launch 200 "${{@:2}}"; }}
           export -f mpirun launch
           {commands}"#
    );
    let places = [folder, Path::new(CHOLESKY).parent().unwrap()].map(|path| path.to_str().unwrap());
    let output = launch(0, ["bash", "-c", &script, "shell", places[0], places[1]]);
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{commands}\n{}\n{stdout}{stderr}", output.status);
    (stdout, stderr)
}
