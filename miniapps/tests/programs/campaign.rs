//! Sweeps, and their reports.

use std::fs;

use crate::*;

/// Some columns of a folder's table.
pub fn columns(folder: &Path, names: &[&str]) -> Vec<String> {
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

#[test]
fn the_users_text_stays_text_in_job_files_tables_and_plots() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, _) = shell(
        r#"scripts/sweep.sh jobs --miniapps cholesky --sizes 9 --grids 1 --slurm 1 > /dev/null \
             --sbatch=$'--comment="a #b"\ntouch ran' --srun="--comment=it's --job-name=bob's"
           grep comment.*ran jobs/*.sbatch
           srun() { echo "$@"; }
           export -f srun
           bash jobs/*.sbatch
           [[ ! -e ran ]]
           grep -c -e "--comment=it's --job-name=bob's /" jobs/*.out

           for options in '=1+1' '--x $\nonsense^$' '@a|b'; do
             echo "CSVData-2, run, 0, time, 1, matrixsize, 9, blocksize, 8, comm_rows, 1, comm_cols, 1," \
               "threads, 1, miniapp, cholesky, scaling, weak, base, 9, block, 8, options, $options" > $((++n)).out
           done
           scripts/report.sh . > /dev/null"#,
        folder.path(),
    );
    assert_eq!(printed, "#SBATCH \"--comment=a #b\" touch ran\n1\n");
    assert_eq!(columns(folder.path(), &["options"]), [r"'--x $\nonsense^$", "'=1+1", "'@a|b"]);
    assert!(folder.path().join("cholesky-weak.png").exists());
}

#[test]
fn a_run_whose_output_was_lost_is_not_finished() {
    let (printed, messages) = shell(
        r#"sweep='scripts/sweep.sh out --miniapps cholesky --sizes 9 --grids 1'
           name=out/cholesky-strong9-n9-bdefault-1x1-t1
           mkdir out; touch $name.out; ln -s /dev/full $name.log
           $sweep > /dev/null || echo failed
           rm $name.log; $sweep > /dev/null
           grep -c CSVData $name.out

           rm out/*; $sweep --slurm 1 > /dev/null
           srun() { echo "$@" || true; }
           export -f srun
           ln -s /dev/full "out/$(awk '$1 == "run" { print $2 }' out/*.sbatch).log"
           bash out/*.sbatch || echo failed
           find out -name '*.out'"#,
        tempfile::tempdir().unwrap().path(),
    );
    assert_eq!(printed, "failed\n5\nfailed\n", "{messages}");
    assert!(messages.contains("t1.log: No space left"), "{messages}");
}

#[test]
fn a_sweep_of_version_1_is_resumed_and_gives_the_same_table() {
    let (folder, old) = (tempfile::tempdir().unwrap(), repository().join("tests/released/1/sweep"));
    let (printed, _) = shell(
        &format!(
            "cp scripts/../tests/released/1/sweep/*.out .
             {0} --grids 1 2; {0} --grids 1 -- --type z; scripts/report.sh . > /dev/null",
            "scripts/sweep.sh . --miniapps cholesky --sizes 40 --nruns 2"
        ),
        folder.path(),
    );
    assert_eq!(printed.matches("] kept ").count(), 3, "{printed}");
    let [old, new] =
        [&old, folder.path()].map(|at| fs::read_to_string(at.join("table.csv")).unwrap());
    let old = old.replace(",--type", ",'--type");
    assert_eq!(new.lines().count(), old.lines().count());
    for (new, old) in new.lines().zip(old.lines()) {
        assert!(new.starts_with(&format!("{old},")), "{new} against {old}");
    }
}

#[test]
fn threads_vary_ranks_are_bound_and_options_go_where_they_are_known() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, _) = shell(
        "miniapp_inverse_from_cholesky_factor --matrix-size 30 --output-file a.npy > /dev/null
         scripts/sweep.sh out --miniapps cholesky eigensolver --grids 1 --threads 1 $(($(nproc) + 1)) \
           --nruns 1 -- --input-file a.npy --band-size 3 > /dev/null
         scripts/report.sh out; cat out/eigensolver*-t1-*.out",
        folder.path(),
    );
    let found = columns(&folder.path().join("out"), &["order", "options", "check", "marks"]);
    let [plain, banded] =
        ["", " --band-size 3"].map(|x| format!("30 '--input-file a.npy{x} passed "));
    let expected = [plain, banded].map(|row| [row.clone(), row + "OVERSUBSCRIBED"]);
    assert_eq!(found, expected.concat(), "{printed}");
    let binding = printed.lines().find_map(|line| line.strip_prefix("# binding: ")).unwrap();
    assert!(binding.parse::<usize>().is_ok(), "one thread has one core: {binding}");
    for key in ["hosts", "processor", "GPU", "kernel", "MPI", "BLAS", "dlaf"] {
        assert!(printed.contains(&format!("\n- {key}: ")), "{key}: {printed}");
    }
    assert!(printed.contains("| bt_band_to_tridiag |"), "{printed}");
}

#[test]
fn more_threads_mean_fewer_ranks_on_a_node_and_no_job_asks_for_more_than_a_day() {
    let (printed, messages) = shell(
        "scripts/sweep.sh . --miniapps eigensolver --sizes 80000 --grids 64 --slurm 64 --threads 1 16 \
           --against scalapack > /dev/null
         grep -h -e '^#SBATCH --ntasks-per-node' -e '^#SBATCH --time=1440' *.sbatch | cut -d= -f2 | sort -n",
        tempfile::tempdir().unwrap().path(),
    );
    assert!(
        printed == "4\n64\n1440\n" && messages.contains("submit it again"),
        "{printed}{messages}"
    );
}

#[test]
fn a_jobs_time_limit_follows_from_its_work() {
    let (printed, _) = shell(
        "for options in '--sizes 100' '--sizes 80000' '--sizes 80000 -- --type z' '--sizes 80000 --minutes 7'; do
           scripts/sweep.sh $((++n)) --miniapps eigensolver --grids 64 --slurm 8 --threads 16 $options > /dev/null
           sed -n 's/#SBATCH --time=//p' $n/*.sbatch
         done",
        tempfile::tempdir().unwrap().path(),
    );
    let minutes: Vec<u32> = printed.lines().map(|line| line.parse().unwrap()).collect();
    // Six runs of 3.4e15 flops take 17 minutes at 20 GFlop/s a core.
    assert!(minutes[0] == 10 && (34..120).contains(&minutes[1]) && minutes[3] == 7, "{minutes:?}");
    assert!(minutes[2] - minutes[0] > 3 * (minutes[1] - minutes[0]), "{minutes:?}");
}

#[test]
fn a_launch_that_was_cut_off_keeps_its_timings_until_one_succeeds() {
    let folder = tempfile::tempdir().unwrap();
    let (printed, _) = shell(
        r#"sweep='scripts/sweep.sh out --miniapps cholesky --sizes 9 --grids 1 --nruns 3'
           row() { scripts/report.sh out > /dev/null 2>&1; tail -n 1 out/table.csv | cut -d, -f9,21; }
           $sweep > /dev/null
           name=$(echo out/*.out)
           sed '/run, 2/{s/, options.*//;q}' "$name" > "${name%.out}.log"; rm "$name"
           MPIRUN=false $sweep > /dev/null 2>&1 || row
           $sweep > /dev/null; row"#,
        folder.path(),
    );
    assert_eq!(printed, "2,CUT OFF\n3,\n");
}
