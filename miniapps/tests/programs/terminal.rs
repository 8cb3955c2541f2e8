//! The progress bar, and the warnings about cores.

use crate::*;

const SMALL: &str = "miniapp_cholesky --matrix-size 50 --nruns 2 --check-result last";

/// What a terminal receives from a command, and then the file `log`.
fn on_a_terminal(command: &str) -> (String, String) {
    let folder = tempfile::tempdir().unwrap();
    let script = format!("touch log; SHELL=bash TERM=xterm script -qec '{command}' /dev/null");
    (shell(&script, folder.path()).0, std::fs::read_to_string(folder.path().join("log")).unwrap())
}

#[test]
fn a_terminal_shows_a_bar_that_ends_cleared_and_a_log_shows_none() {
    for command in [format!("{SMALL} --local"), format!("mpirun -n 2 {SMALL}")] {
        let (screen, _) = on_a_terminal(&command);
        for words in ["0/3 computing", "2/3 checking", "PASSED"] {
            assert!(screen.contains(words), "{command}: {screen:?}");
        }
        assert!(screen.ends_with("\x1b[2K"), "{command}: {screen:?}");

        let (screen, log) = on_a_terminal(&format!("{command} > log 2>&1"));
        assert!(screen.is_empty() && log.contains("PASSED"), "{command}: {screen:?}");
        let (_, piped) = on_a_terminal(&format!("{command} | cat > log"));
        assert!(!(log + &piped).contains(['\x1b', '\r']), "{command}: {piped:?}");
    }
}

#[test]
fn too_many_threads_and_idle_cores_each_get_one_warning_with_its_flag() {
    let folder = tempfile::tempdir().unwrap();
    let messages = |command: &str| shell(command, folder.path()).1;
    assert_eq!(messages(&format!("{SMALL} --local")), "");
    let crowded = messages(&format!("mpirun -n 2 {SMALL} --threads $(nproc)"));
    assert!(crowded.starts_with("warning: ") && crowded.lines().count() == 1, "{crowded}");
    assert!(crowded.contains("`--threads ") || crowded.contains("`mpirun -n 1`"), "{crowded}");

    // The last of these options counts, so this is what Open MPI does by default.
    let cores = shell("lscpu -p=core | grep -v '#' | sort -u", folder.path()).0.lines().count();
    let bound = messages(&format!("mpirun -n 1 --bind-to core {SMALL}"));
    assert_eq!(bound.matches("`--bind-to none`").count(), usize::from(cores > 1), "{bound}");
}
