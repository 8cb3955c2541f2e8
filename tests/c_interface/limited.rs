//! The drop-in under `ulimit -v`.

use crate::programs::{Folder, SERVE_ALL, preload};

#[test]
fn a_program_that_fits_its_limit_still_does_with_the_drop_in() {
    let folder = Folder::new();
    folder.compile("limited.c", 'd', "-lopenblas");
    let run = |limit: &str, settings: &str| {
        let script = format!(
            "ulimit -c 0 -v {limit}; OPENBLAS_NUM_THREADS=2 DLAF_NUM_THREADS=2 {settings} \
             exec timeout 100 ./program"
        );
        folder.run(2, &["bash", "-c", &script])
    };
    // Without the allocator's arenas for MPI's threads, the program has no slack to hide behind.
    let plain = run("unlimited", "MALLOC_ARENA_MAX=1");
    let needed = plain.out.lines().map(|peak| peak.parse::<usize>().unwrap()).max().unwrap();
    let settings = format!("{} {SERVE_ALL}", preload());
    let counts = [20, 50, 200]
        .map(|more| run(&(needed + (more << 10)).to_string(), &settings).counts("pdpotrf"));
    assert_eq!([counts[0], counts[2]], [(0, 1), (1, 0)]);
}

/// Such a program need not use OpenBLAS at all, whose threads are then ours.
#[test]
fn a_limit_too_low_for_the_threads_of_openblas_lets_a_program_fork_and_exit() {
    let script = format!(
        "ulimit -v 150000; OPENBLAS_NUM_THREADS=2 timeout 100 env {} bash -c '(:); (echo done)'",
        preload()
    );
    assert_eq!(Folder::new().shell(&script).out, "done\n");
}
