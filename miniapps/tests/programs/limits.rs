//! Runs under `ulimit -v` and `ulimit -d`.

use dlaf_tests::launch;

use crate::{CHOLESKY, GEN_EIGEN, LU, MULTIPLY, SVD};

/// What a run under a limit has printed: `Ok` if it has passed, and `Err` if it was out of memory.
/// It must end in one of these ways.
fn limited(ranks: usize, limit: &str, program: &str, arguments: &str) -> Result<String, String> {
    // OpenBLAS and dlaf take memory for each of their threads.
    let script = format!(
        r#"ulimit -c 0 {limit}; OPENBLAS_NUM_THREADS=2 exec timeout 100 "$0" --threads 2 \
           --nwarmups 0 --check-result last {arguments}"#
    );
    let output = launch(ranks, ["bash", "-c", &script, program]);
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    match output.status.code() {
        Some(0) if text.contains("PASSED") => Ok(text),
        Some(1) if text.contains("error: out of memory") => Err(text),
        _ => panic!("{arguments} under {limit}: {}\n{text}", output.status),
    }
}

#[test]
fn under_any_limit_a_run_ends_with_its_result_or_out_of_memory() {
    // At the lowest, not even OpenBLAS's own thread gets its buffer.
    let local = |limit: String| limited(0, &limit, CHOLESKY, "--local --matrix-size 1000");
    for flag in ["-v", "-d"] {
        let refusal = local(format!("{flag} 130000")).unwrap_err();
        assert!(refusal.contains(&format!("ulimit {flag} is 130000")), "{refusal}");
        (200..=440).step_by(20).for_each(|limit| _ = local(format!("{flag} {limit}000")));
        local(format!("{flag} 520000")).unwrap();
    }
    let on_ranks = |limit| limited(2, &format!("-v {limit}000"), GEN_EIGEN, "--matrix-size 600");
    [300, 406, 480].into_iter().for_each(|limit| _ = on_ranks(limit));
    on_ranks(700).unwrap();
}

#[test]
fn so_do_lu_and_the_svd_on_two_process_rows() {
    for (program, order) in [(LU, 2400), (SVD, 1200)] {
        let options = format!("--matrix-size {order} --grid-rows 2");
        let ends = [380, 420, 460, 800]
            .map(|limit| limited(2, &format!("-v {limit}000"), program, &options));
        assert!(ends[0].is_err() && ends[3].is_ok(), "{ends:?}");
    }
}

#[test]
fn workers_take_turns_when_there_is_room_for_one_buffer_of_blas() {
    let arguments = "--local --matrix-size 1000 --block-size 128";
    let script = format!(
        r#"ulimit -v 480000; OPENBLAS_NUM_THREADS=1 DLAF_KERNEL=blas exec timeout 100 "$0" \
           --threads 8 --check-result last {arguments}"#
    );
    let output = launch(0, ["bash", "-c", &script, CHOLESKY]);
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn tiny_blocks_are_refused_for_the_cost_of_their_tiles_and_tasks() {
    // There is no room for the matrix's tiles, for a call's handles to them, for its panels, and
    // for its tasks.
    for (program, limit, sizes) in [
        (CHOLESKY, "-v 2000000", "--matrix-size 2000"),
        (CHOLESKY, "-v 700000", "--matrix-size 1000"),
        (MULTIPLY, "-v 650000", "--m 2 --n 200000"),
        (MULTIPLY, "-v 480000", "--m 200 --n 200"),
    ] {
        let arguments = format!("--local --block-size 1 {sizes}");
        let refusal = limited(0, limit, program, &arguments).unwrap_err();
        assert!(refusal.contains("blocks of 1"), "{refusal}");
    }
}
