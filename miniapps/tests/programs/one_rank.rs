//! Whatever goes wrong on one rank alone ends all ranks, with its cause, rank and host.

use super::*;

/// Runs Cholesky on three ranks, each after some commands. Rank 1 has more commands, and may add
/// arguments to `$more`.
fn run_with(on_rank_1: &str, arguments: &str, folder: &Path) -> (i32, String) {
    let script = format!(
        r#"cd "$1"; if ((${{OMPI_COMM_WORLD_RANK:-$PMI_RANK}} == 1)); then {on_rank_1}; fi
           exec "$0" {arguments} $more"#
    );
    let output = launch(3, ["bash", "-c", &script, CHOLESKY, folder.to_str().unwrap()]);
    (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn a_failure_of_one_rank_is_reported_once_with_its_cause_rank_and_host() {
    let folder = tempfile::tempdir().unwrap();
    lines(0, CHOLESKY, "--local --matrix-size 20 --output-file @a.npy", folder.path());
    let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap();
    let small = "--matrix-size 20";
    for (on_rank_1, arguments, status, cause) in [
        ("export DLAF_KERNEL=warp", small, 2, "warp"),
        ("more=--wrap", small, 2, "--wrap"),
        ("cd /", "--input-file a.npy", 2, "a.npy: No such file"),
        ("ulimit -v 8000000; more='--threads 4096'", small, 1, "worker"),
        ("more='--nruns 3'", small, 1, "when others had finished"),
    ] {
        let (found, stderr) = run_with(on_rank_1, arguments, folder.path());
        assert_eq!((found, stderr.matches("error: ").count()), (status, 1), "{stderr}");
        let place = format!("(met by rank 1 on {})", host.trim());
        assert!(stderr.contains(cause) && stderr.contains(&place), "{stderr}");
    }
}

#[test]
fn a_full_disk_for_the_messages_changes_no_result_and_no_status() {
    let folder = tempfile::tempdir().unwrap();
    let (full, warn_at_once) = ("exec 2>/dev/full", "--stall-warning 0 --check-result last");
    let (status, stderr) =
        run_with(full, &format!("--matrix-size 300 {warn_at_once}"), folder.path());
    assert_eq!(status, 0, "{stderr}");
    let (status, stderr) = run_with(&format!("{full}; more=--wrap"), "", folder.path());
    assert_eq!(status, 2, "{stderr}");
}
