//! Starting programs and tests under mpirun, always with a time limit.

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

/// The programs in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/getting-started.md")]
#[doc = include_str!("../../docs/routines.md")]
#[doc = include_str!("../../docs/examples.md")]
#[doc = include_str!("../../docs/matrices.md")]
#[doc = include_str!("../../docs/errors.md")]
#[doc = include_str!("../../docs/files.md")]
#[doc = include_str!("../../docs/gpu.md")]
#[doc = include_str!("../../docs/migrating.md")]
struct Manual;

const INSIDE: &str = "DLAF_TEST_IS_A_RANK";
const FINISHED: &str = "<rank finished>";

/// Runs a program on `ranks` ranks, or without mpirun if that is 0, in the way that the scripts do.
pub fn launch<S: AsRef<OsStr>>(ranks: usize, command: impl IntoIterator<Item = S>) -> Output {
    let seconds = env::var("DLAF_TEST_TIME_LIMIT").unwrap_or_else(|_| "300".into());
    // Compiled in, so that the tests run on a node that does not have the repository.
    let script = concat!(
        include_str!("../../scripts/setup.sh"),
        r#"if (($2)); then launch "$@"; else timeout "$1" "${@:3}"; fi"#
    );
    // Two Open MPI jobs that start at once race to make their common session folder.
    let session = tempfile::tempdir().expect("a temporary folder can be made");
    Command::new("bash")
        .args(["-c", script, "launch"])
        .args([seconds, ranks.to_string()])
        .args(command)
        .env("TMPDIR", session.path())
        .env(INSIDE, "1")
        .stdin(Stdio::null())
        .output()
        .expect("bash can be started")
}

/// Makes the calling test one on several ranks: it starts itself again under mpirun, and there
/// runs `body`. With 0 ranks it gets a process to itself, without mpirun.
pub fn on_ranks(ranks: usize, body: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        // Unwinding would wait for the other ranks in the runtime's destructor.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            std::process::abort()
        }));
        body();
        return std::io::stdout()
            .write_all(format!("{FINISHED}\n").as_bytes())
            .expect("it is a pipe");
    }
    let output = launch_this_test(ranks);
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let how = if output.status.code() == Some(124) { "hung" } else { "failed" };
    assert!(output.status.success(), "{how} on {ranks} ranks:\n{stdout}\n{stderr}");
    assert_eq!(
        stdout.matches(FINISHED).count(),
        ranks.max(1),
        "not every rank ran the test:\n{stdout}"
    );
    print!("{stderr}");
}

/// Like [`on_ranks`], for a `body` that may end its process. `judge` gets the job's exit status, which
/// is never that of the time limit, and its standard error.
pub fn to_the_end(ranks: usize, body: impl FnOnce(), judge: impl FnOnce(Option<i32>, &str)) {
    if env::var_os(INSIDE).is_some() {
        return body();
    }
    let output = launch_this_test(ranks);
    let stderr = String::from_utf8_lossy(&output.stderr);
    print!("{stderr}");
    assert!(
        !stderr.contains("timeout: sending signal") && output.status.code() != Some(124),
        "hung"
    );
    judge(output.status.code(), &stderr);
}

fn launch_this_test(ranks: usize) -> Output {
    let (program, thread) =
        (env::current_exe().expect("the test has a path"), std::thread::current());
    let test = thread.name().expect("the test harness names its threads");
    launch(ranks, [program.as_os_str(), "--exact".as_ref(), test.as_ref(), "--nocapture".as_ref()])
}

/// The folder of real inputs, which are other people's and not in the repository.
pub fn real_inputs() -> Option<PathBuf> {
    let folder = env::var_os("DLAF_TEST_DATA").filter(|folder| !folder.is_empty());
    if folder.is_none() {
        // Straight to the stream, past the harness's capture.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(std::io::stderr(), "skipping {test}: DLAF_TEST_DATA is not set");
    }
    folder.map(PathBuf::from)
}
