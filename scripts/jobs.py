"""Starts the launches of a sweep here, or writes them as Slurm job files."""

import argparse
import itertools
import math
import os
import re
import shlex
import subprocess
import sys
import time
import zlib
from pathlib import Path

from plan import Run

# For starting, and for whatever the estimate of the work has missed.
SPARE_MINUTES = 10
# What most sites let a job have.
DAY = 24 * 60


def words(text: str) -> list[str]:
    """Splits options as a shell does, but the quote in it's is text, as is one that is not closed."""
    text = re.sub(r"(?<=\w)'(?=\w)", "\0", " ".join(text.splitlines()))
    try:
        split = shlex.split(text)
    except ValueError:
        split = text.split()
    return [word.replace("\0", "'") for word in split]


def for_sbatch(word: str) -> str:
    """sbatch reads its lines itself, and knows quotes, backslashes and comments."""
    escaped = re.sub(r'(["\\])', r"\\\1", word)
    return f'"{escaped}"' if re.search(r"""[\s'"\\#]""", word) else word


def is_written(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


def limit(runs: list[Run], minutes: int | None) -> int:
    """The minutes for some launches in a row: so many for each, or else what their work needs."""
    if minutes:
        return minutes * len(runs)
    return SPARE_MINUTES + int(sum(run.seconds for run in runs) / 60)


def job_limit(job: list[Run], minutes: int | None) -> int:
    """One that may need more than a day goes on when it is submitted again."""
    longest = max(DAY, *(limit([run], minutes) for run in job))
    return limit(job, minutes) if minutes else min(limit(job, minutes), longest)


def run_into(log: Path, command: list[str]) -> int:
    """Returns its status. mpirun would not notice a full disk, so the lines pass through here."""
    pipe, merged = subprocess.PIPE, subprocess.STDOUT
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=merged) as job:
        try:
            with log.open("wb") as output:
                for line in job.stdout or []:
                    output.write(line)
                    output.flush()
        except OSError as error:
            # Ending only the launcher's shell would leave its ranks behind.
            job.communicate()
            raise OSError(f"{log}: {error.strerror}") from error
    return job.returncode


def run_here(all_runs: list[Run], folder: Path, minutes: int | None) -> int:
    """Returns how many failed. An output is named .log until its run has succeeded, and such a
    log is kept beside the next attempt if it has any timings."""
    scripts, failures = Path(__file__).parent, 0
    for index, run in enumerate(all_runs, start=1):
        log, result = folder / f"{run.name}.log", folder / f"{run.name}.out"
        if is_written(result):
            print(f"[{index}/{len(all_runs)}] kept {result}", flush=True)
            continue
        print(f"[{index}/{len(all_runs)}] {run.name}", flush=True)
        if log.is_file() and b"CSVData" in log.read_bytes():
            log.replace(log.with_suffix(f".{time.time_ns()}.log"))
        launch = ["bash", "-c", 'source "$0" && launch "$@"', str(scripts / "setup.sh")]
        launch += [str(60 * limit([run], minutes)), str(run.ranks)]
        bind = [sys.executable, str(scripts / "bind.py"), str(run.threads)]
        status = run_into(log, [*launch, *bind, *run.command])
        for line in log.read_text(errors="replace").splitlines():
            if line.startswith(("warning:", "error:", "timeout:")):
                print(f"    {line}", file=sys.stderr)
        if status == 0 and is_written(log):
            log.replace(result)
        else:
            failures += 1
            cause = f"with status {status}" if status else "with no output"
            print(f"    failed {cause}; see {log}", file=sys.stderr)
    return failures


def job_file(job: list[Run], name: str, arguments: argparse.Namespace) -> str:
    """For runs on one grid, with as many threads."""
    ranks = job[0].ranks
    per_node = min(ranks, max(1, arguments.slurm * min(arguments.threads) // job[0].threads))
    # Not every version of srun inherits these from the job.
    layout = [
        f"--nodes={math.ceil(ranks / per_node)}",
        f"--ntasks={ranks}",
        f"--ntasks-per-node={per_node}",
        f"--cpus-per-task={job[0].threads}",
        "--threads-per-core=1",
        *["--gpus-per-task=1"] * arguments.gpu,
    ]
    header = [
        f"--job-name=dlaf-{name}",
        *layout,
        "--exclusive",
        "--mem=0",
        f"--time={job_limit(job, arguments.minutes)}",
        f"--output={name}.slurm",
        " ".join(map(for_sbatch, words(arguments.sbatch))),
    ]
    srun = [
        "srun",
        *layout,
        "--distribution=block:block",
        "--cpu-bind=cores",
        # Ranks that are confined to a GPU each cannot copy straight from one to another.
        *["--gpu-bind=none"] * (arguments.gpu and "--cuda-aware-mpi" in arguments.further),
        "--kill-on-bad-exit",
    ]
    extra = shlex.join(words(arguments.srun))
    lines = [
        "#!/usr/bin/env bash",
        *(f"#SBATCH {option}" for option in header if option),
        "set -uo pipefail",
        f"cd {shlex.quote(str(Path.cwd()))} || exit",
        f"folder={shlex.quote(str(arguments.folder.resolve()))}",
        "",
        "# An output is named .log until its run has succeeded. cat notices a full disk.",
        "status=0",
        "run() {",
        "  [[ -s $folder/$1.out ]] && return",
        '  if [[ -f $folder/$1.log ]] && grep -q CSVData "$folder/$1.log"; then',
        '    mv "$folder/$1.log" "$folder/$1.$(date +%s%N).log"',
        "  fi",
        f'  if {shlex.join(srun)} --time="$2" {extra} "${{@:3}}" 2>&1 | cat >"$folder/$1.log"; then',
        '    [[ -s $folder/$1.log ]] && mv "$folder/$1.log" "$folder/$1.out" && return',
        "  fi",
        "  status=1",
        "}",
        "",
        *(
            shlex.join(["run", run.name, str(limit([run], arguments.minutes)), *run.command])
            for run in job
        ),
        'exit "$status"',
    ]
    return "\n".join(lines) + "\n"


def write_jobs(all_runs: list[Run], arguments: argparse.Namespace) -> None:
    print("# Submit these:")
    for ((rows, cols), _), same in itertools.groupby(all_runs, lambda run: (run.grid, run.threads)):
        job = list(same)
        # Another sweep into the same folder must not replace a job that is yet to be submitted.
        digest = zlib.crc32(os.fsencode(job_file(job, "", arguments)))
        name = f"{rows}x{cols}-{digest:08x}"
        file = arguments.folder / f"{name}.sbatch"
        file.write_bytes(os.fsencode(job_file(job, name, arguments)))
        if (needed := limit(job, arguments.minutes)) > job_limit(job, arguments.minutes):
            note = f"may need up to {needed // 60} hours; if it is cut off, submit it again"
            print(f"note: {file.name} {note}", file=sys.stderr)
        print(shlex.join(["sbatch", f"--chdir={arguments.folder.resolve()}", str(file)]))
