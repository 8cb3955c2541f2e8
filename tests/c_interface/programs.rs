//! Installing the libraries, and building and running programs on them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use tempfile::TempDir;

pub const TYPES: [char; 4] = ['s', 'd', 'c', 'z'];
pub const SERVE_ALL: &str = "DLAF_SCALAPACK_MIN_SIZE=0";

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        if let Some(installed) = env::var_os("DLAF_TEST_PREFIX") {
            return std::fs::canonicalize(installed).unwrap();
        }
        let prefix = Path::new(env!("CARGO_TARGET_TMPDIR")).join("prefix");
        let _ = std::fs::remove_dir_all(&prefix);
        checked(
            Command::new(repository().join("scripts/install.sh")).arg(&prefix).output().unwrap(),
        );
        prefix
    });
    &PREFIX
}

pub fn preload() -> String {
    format!("LD_PRELOAD={}/lib/libdlaf_scalapack.so", prefix().display())
}

pub fn preload_elpa() -> String {
    format!("LD_PRELOAD={}/lib/libdlaf_elpa.so", prefix().display())
}

/// What a program that has succeeded has written.
pub struct Printed {
    pub out: String,
    pub err: String,
}

fn checked(output: Output) -> Printed {
    let [out, err] =
        [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into());
    assert!(output.status.success(), "{}\n{out}\n{err}", output.status);
    Printed { out, err }
}

impl Printed {
    /// The seconds and the largest order that the drop-in reports for a routine, served and forwarded.
    pub fn times(&self, routine: &str) -> [(f64, usize); 2] {
        let start = format!("dlaf: {routine} took ");
        let line = self.err.lines().find_map(|line| line.strip_prefix(&start)).unwrap();
        let numbers: Vec<f64> =
            line.split([' ', ')']).filter_map(|word| word.parse().ok()).collect();
        [0, 2].map(|first| (numbers[first], numbers[first + 1] as usize))
    }

    /// How often `libdlaf_elpa.so` reports to have done an operation, if at all.
    pub fn served(&self, operation: &str) -> Option<u64> {
        let start = format!("dlaf: elpa_{operation} served ");
        self.err.lines().find_map(|line| line.strip_prefix(&start)?.parse().ok())
    }

    /// How often the drop-in reports to have served a routine, and to have forwarded it.
    pub fn counts(&self, routine: &str) -> (u64, u64) {
        let start = format!("dlaf: {routine} served ");
        let line =
            self.err.lines().find_map(|line| line.strip_prefix(&start)?.split_once(" forwarded "));
        let (served, forwarded) = line.unwrap_or_else(|| panic!("no {routine} in:\n{}", self.err));
        (served.parse().unwrap(), forwarded.parse().unwrap())
    }
}

/// A user's folder, outside the repository.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Runs commands that can use `$PREFIX`, `$REPOSITORY` and pkg-config.
    pub fn shell(&self, commands: &str) -> Printed {
        let mut bash = Command::new("bash");
        bash.args(["-euc", commands]).current_dir(&self.0);
        bash.env("PREFIX", prefix()).env("REPOSITORY", repository());
        checked(bash.env("PKG_CONFIG_PATH", prefix().join("lib/pkgconfig")).output().unwrap())
    }

    /// Makes `./program` of one of the tests in C.
    pub fn compile(&self, source: &str, scalar: char, flags: &str) {
        self.shell(&format!(
            r#"mpicc -O1 -Wall -Wextra -Werror -DTYPE={scalar} "$REPOSITORY/tests/c_interface/{source}" \
               {flags} -lscalapack-openmpi -lm -o program"#
        ));
    }

    /// Runs a command, which may start with settings of variables, and asks for a report.
    pub fn run(&self, ranks: usize, command: &[&str]) -> Printed {
        checked(self.attempt(ranks, command))
    }

    /// The same for a command that may fail.
    pub fn attempt(&self, ranks: usize, command: &[&str]) -> Output {
        // Cargo puts its own folders on the path, and they may hold another libdlaf.so.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        let path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let path =
            env::join_paths(env::split_paths(&path).filter(|entry| !entry.starts_with(target)));
        let path = format!("LD_LIBRARY_PATH={}", path.unwrap().display());
        let start =
            ["env", "-C", self.0.path().to_str().unwrap(), &path, "DLAF_SCALAPACK_REPORT=1"];
        dlaf_tests::launch(ranks, start.iter().chain(command))
    }
}

/// The name of a routine for Hermitian matrices, from what follows `sy` or `he`.
pub fn hermitian(scalar: char, rest: &str) -> String {
    format!("p{scalar}{}{rest}", if "sd".contains(scalar) { "sy" } else { "he" })
}

/// The lines of the form `= name: numbers`.
pub fn transcript(printed: &Printed) -> Vec<(&str, Vec<f64>)> {
    let lines = printed.out.lines().filter_map(|line| line.strip_prefix("= ")?.rsplit_once(": "));
    lines
        .map(|(name, rest)| (name, rest.split(' ').map(|word| word.parse().unwrap()).collect()))
        .collect()
}

/// Two integers, such as `info`, must be equal.
pub fn assert_same_numbers(theirs: &Printed, ours: &Printed, least_lines: usize, tolerance: f64) {
    let (expected, found) = (transcript(theirs), transcript(ours));
    assert!(expected.len() >= least_lines && found.len() == expected.len());
    let close = |(a, b): (&f64, &f64)| {
        a == b
            || (a.fract() != 0.0 || b.fract() != 0.0)
                && (a - b).abs() <= tolerance * a.abs().max(1.0)
    };
    let differing: Vec<_> = (expected.iter().zip(&found))
        .filter(|((one, a), (other, b))| {
            one != other || a.len() != b.len() || !a.iter().zip(b).all(close)
        })
        .collect();
    assert!(differing.is_empty(), "{differing:?}");
}

/// Checks what either example prints against the modes of a chain of that length.
pub fn assert_modes(printed: &Printed, length: f64) {
    for mode in 1..=3 {
        let start = format!("mode {mode}: ");
        let value =
            printed.out.lines().find_map(|line| line.strip_prefix(&start)?.parse::<f64>().ok());
        let exact = 2.0 - 2.0 * (f64::from(mode) * std::f64::consts::PI / (length + 1.0)).cos();
        assert!(value.is_some_and(|value| (value / exact - 1.0).abs() < 1e-6), "{}", printed.out);
    }
}
