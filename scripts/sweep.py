"""Runs a scaling sweep of the miniapps here, or writes it as Slurm job files."""

import argparse
import itertools
import math
import os
import re
import shlex
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SQUARE = [
    "cholesky",
    "gen_to_std",
    "reduction_to_band",
    "band_to_tridiag",
    "tridiag_solver",
    "eigensolver",
    "gen_eigensolver",
    "triangular_inverse",
    "inverse_from_cholesky_factor",
    "redistribution",
]
# Their second operand is made square too.
RECTANGULAR = [
    "bt_band_to_tridiag",
    "bt_reduction_to_band",
    "triangular_solver",
    "triangular_multiplication",
]

Grid = tuple[int, int]


@dataclass(frozen=True)
class Run:
    """One launch of a miniapp."""

    name: str
    grid: Grid
    command: list[str]

    @property
    def ranks(self) -> int:
        return self.grid[0] * self.grid[1]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1")
    return int(text)


def block(text: str) -> str:
    return text if text == "default" else str(count(text))


def grid(text: str) -> Grid:
    """Rows and columns, or a number of ranks for the grid that is nearest to a square."""
    if "x" in text:
        rows, _, cols = text.partition("x")
        return count(rows), count(cols)
    ranks = count(text)
    most = max(rows for rows in range(1, math.isqrt(ranks) + 1) if ranks % rows == 0)
    return most, ranks // most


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


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="sweep.sh",
        description=__doc__,
        epilog="Options after -- go to every miniapp, such as -- --type z --check-result last.",
    )
    add = parser.add_argument
    add("folder", type=Path, help="where the outputs go; finished runs are not repeated")
    names = SQUARE + RECTANGULAR
    add("--miniapps", nargs="+", choices=names, metavar="NAME", required=True, help="%(choices)s")
    add("--sizes", nargs="+", type=count, metavar="N", required=True, help="orders")
    add("--grids", nargs="+", type=grid, metavar="PxQ", required=True, help="or numbers of ranks")
    add("--blocks", nargs="+", type=block, metavar="N", default=["default"], help="or default")
    add("--weak", action="store_true", help="grow each size from the smallest grid on, as √ranks")
    add("--threads", type=count, default=1, help="cores for each rank (%(default)s)")
    add("--gpu", action="store_true", help="a GPU for each rank")
    add("--nruns", type=count, default=5, help="timed runs in each launch (%(default)s)")
    add("--minutes", type=count, default=10, help="the limit for each launch (%(default)s)")
    add("--bin-dir", type=Path, help="the miniapps' folder (those on the path, or else a build)")
    add = parser.add_argument_group("Slurm").add_argument
    add("--slurm", type=count, metavar="RANKS_PER_NODE", help="write a job file for each grid")
    add("--sbatch", default="", metavar="OPTIONS", help="as in --sbatch='--account=a -p normal'")
    add("--srun", default="", metavar="OPTIONS", help="as in --srun=--mpi=pmix")
    given = sys.argv[1:]
    end = given.index("--") if "--" in given else len(given)
    arguments = parser.parse_args(given[:end], argparse.Namespace(further=given[end + 1 :]))
    for name in arguments.miniapps:
        if not os.access(arguments.bin_dir / f"miniapp_{name}", os.X_OK):
            parser.error(f"there is no program miniapp_{name} in {arguments.bin_dir}")
    return arguments


def runs(arguments: argparse.Namespace) -> Iterator[Run]:
    fewest = min(rows * cols for rows, cols in arguments.grids)
    scaling = "weak" if arguments.weak else "strong"
    further = ["--backend", "gpu"] * arguments.gpu + arguments.further
    # What else tells curves apart. The report reads it from lines in which a comma parts the fields.
    setup = [
        *[f"from {fewest} ranks"] * (arguments.weak and fewest > 1),
        *[f"{arguments.slurm} ranks a node {arguments.srun}"] * bool(arguments.slurm),
    ]
    options = " ".join(" ".join(setup + further).replace(",", " ").split())
    axes = [arguments.grids, arguments.miniapps, arguments.sizes, arguments.blocks]
    for (rows, cols), miniapp, base, tile in itertools.product(*map(dict.fromkeys, axes)):
        size = round(base * math.sqrt(rows * cols / fewest)) if arguments.weak else base
        info = f"miniapp, {miniapp}, scaling, {scaling}, base, {base}, block, {tile}"
        command = [
            str(arguments.bin_dir.resolve() / f"miniapp_{miniapp}"),
            f"--matrix-size={size}",
            *[f"--n={size}"] * (miniapp in RECTANGULAR),
            *[f"--block-size={tile}"] * (tile != "default"),
            f"--grid-rows={rows}",
            f"--grid-cols={cols}",
            f"--threads={arguments.threads}",
            f"--nruns={arguments.nruns}",
            *further,
            "--csv",
            f"--pp-info={info}, options, {os.fsencode(options).decode(errors='replace')}",
        ]
        suffix = f"-{zlib.crc32(os.fsencode(options)):08x}" if options else ""
        name = f"{miniapp}-{scaling}{base}-n{size}-b{tile}-{rows}x{cols}-t{arguments.threads}"
        yield Run(name + suffix, (rows, cols), command)


def is_written(file: Path) -> bool:
    return file.exists() and file.stat().st_size > 0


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


def run_here(all_runs: list[Run], folder: Path, minutes: int) -> int:
    """Returns how many failed. An output is named .log until its run has succeeded."""
    setup, failures = Path(__file__).with_name("setup.sh"), 0
    for index, run in enumerate(all_runs, start=1):
        log, result = folder / f"{run.name}.log", folder / f"{run.name}.out"
        if is_written(result):
            print(f"[{index}/{len(all_runs)}] kept {result}", flush=True)
            continue
        print(f"[{index}/{len(all_runs)}] {run.name}", flush=True)
        launch = ["bash", "-c", 'source "$0" && launch "$@"', str(setup), str(60 * minutes)]
        status = run_into(log, [*launch, str(run.ranks), *run.command])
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
    """For runs on one grid."""
    ranks = job[0].ranks
    per_node = min(ranks, arguments.slurm)
    # Not every version of srun inherits these from the job.
    layout = [
        f"--nodes={math.ceil(ranks / per_node)}",
        f"--ntasks={ranks}",
        f"--ntasks-per-node={per_node}",
        f"--cpus-per-task={arguments.threads}",
        "--threads-per-core=1",
        *["--gpus-per-task=1"] * arguments.gpu,
    ]
    header = [
        f"--job-name=dlaf-{name}",
        *layout,
        "--exclusive",
        "--mem=0",
        f"--time={arguments.minutes * len(job)}",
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
        f"--time={arguments.minutes}",
        *words(arguments.srun),
    ]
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
        f'  if {shlex.join(srun)} "${{@:2}}" 2>&1 | cat >"$folder/$1.log"; then',
        '    [[ -s $folder/$1.log ]] && mv "$folder/$1.log" "$folder/$1.out" && return',
        "  fi",
        "  status=1",
        "}",
        "",
        *(f"run {shlex.join([run.name, *run.command])}" for run in job),
        'exit "$status"',
    ]
    return "\n".join(lines) + "\n"


def write_jobs(all_runs: list[Run], arguments: argparse.Namespace) -> None:
    print("# Submit these:")
    for (rows, cols), same_grid in itertools.groupby(all_runs, key=lambda run: run.grid):
        job = list(same_grid)
        # Another sweep into the same folder must not replace a job that is yet to be submitted.
        digest = zlib.crc32(os.fsencode(job_file(job, "", arguments)))
        name = f"{rows}x{cols}-{digest:08x}"
        file = arguments.folder / f"{name}.sbatch"
        file.write_bytes(os.fsencode(job_file(job, name, arguments)))
        print(shlex.join(["sbatch", f"--chdir={arguments.folder.resolve()}", str(file)]))


def main() -> None:
    arguments = parse()
    all_runs = list(runs(arguments))
    try:
        arguments.folder.mkdir(parents=True, exist_ok=True)
        if arguments.slurm:
            write_jobs(all_runs, arguments)
        elif failures := run_here(all_runs, arguments.folder, arguments.minutes):
            sys.exit(f"error: {failures} of {len(all_runs)} runs failed")
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")


if __name__ == "__main__":
    main()
