//! Sweeps, and their reports.

use std::fs;

use crate::*;

/// Some columns of a folder's table.
fn columns(folder: &Path, names: &[&str]) -> Vec<String> {
    let text = fs::read_to_string(folder.join("table.csv")).unwrap();
    let rows: Vec<Vec<_>> = text.lines().map(|line| line.split(',').collect()).collect();
    let place = |name| rows[0].iter().position(|head| head == name).unwrap();
    let pick =
        |row: &Vec<&str>| names.iter().map(|name| row[place(name)]).collect::<Vec<_>>().join(" ");
    rows[1..].iter().map(pick).collect()
}

#[test]
fn a_weak_sweep_grows_its_orders_and_leaves_out_what_fails() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, messages) = shell(
        "sweep='scripts/sweep.sh out --miniapps triangular_solver --weak --sizes 40 --nruns 2'
         $sweep --grids 1 2x1 4 --blocks 8
         $sweep --grids 1 4 --blocks 8
         $sweep --grids 1 -- --type q || echo failed
         scripts/report.sh out",
        folder.path(),
    );
    assert_eq!(printed.matches("] triangular_solver-").count(), 4, "a run was repeated: {printed}");
    assert!(printed.contains("failed\n") && messages.contains("left out: its run has failed"));
    let out = folder.path().join("out");
    let found = columns(&out, &["grid", "order", "block", "runs"]);
    assert_eq!(found, ["1x1 40 8 2", "2x1 57 8 2", "2x2 80 8 2"]);
    assert!(fs::read(out.join("triangular_solver-weak.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn the_report_gives_medians_and_efficiencies() {
    let folder = tempfile::tempdir().unwrap();
    for (cols, order, times) in [(1, 100, [9.0, 2.0, 1.0]), (4, 200, [5.0, 4.0, 6.0])] {
        let line = |time| {
            format!(
                "CSVData-2, run, 0, time, {time}, matrixsize, {order}, blocksize, 8, comm_rows, 1, \
                 comm_cols, {cols}, threads, 1, miniapp, eigensolver, scaling, weak, base, 100, \
                 block, 8, options, \n"
            )
        };
        fs::write(folder.path().join(format!("{cols}.out")), times.map(line).concat()).unwrap();
    }
    shell("scripts/report.sh .", folder.path());
    // Eight times the work on four times the ranks would ideally take 4 s.
    let found = columns(folder.path(), &["seconds", "least", "most", "efficiency"]);
    assert_eq!(found, ["2 1 9 1.00", "5 4 6 0.80"]);
}

#[test]
fn a_job_file_gives_each_rank_its_cores_and_its_gpu() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, _) = shell(
        r#"scripts/sweep.sh 'my jobs' --miniapps cholesky --sizes 99 --grids 6 --slurm 4 --threads 16 \
             --gpu --sbatch=--account=a --srun=--mpi=pmix > /dev/null
           grep '^#SBATCH' my*/*.sbatch
           srun() { echo "$@"; }
           export -f srun
           bash my*/*.sbatch
           cat my*/*.out"#,
        folder.path(),
    );
    let layout = "--nodes=2 --ntasks=6 --ntasks-per-node=4 --cpus-per-task=16 --gpus-per-task=1";
    for option in layout.split(' ') {
        assert_eq!(printed.matches(option).count(), 2, "sbatch and srun need {option}: {printed}");
    }
    for words in [
        "#SBATCH --account=a",
        "--cpu-bind=cores",
        "--mpi=pmix /",
        "--grid-rows=2 --grid-cols=3 --threads=16",
        "--backend gpu",
    ] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
}
