"""Runs a scaling sweep of the miniapps here, or writes it as Slurm job files."""

import argparse
import math
import os
import sys
from pathlib import Path

import jobs
import peers
import plan
from plan import Grid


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


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="sweep.sh",
        description=__doc__,
        epilog="Options after -- go to each miniapp that knows them, such as -- --type z --band-size 32.",
    )
    add = parser.add_argument
    add("folder", type=Path, help="where the outputs go; finished runs are not repeated")
    names = list(plan.WORK)
    add("--miniapps", nargs="+", choices=names, metavar="NAME", required=True, help="%(choices)s")
    add("--sizes", nargs="+", type=count, metavar="N", help="orders, unless there are input files")
    add("--grids", nargs="+", type=grid, metavar="PxQ", required=True, help="or numbers of ranks")
    add("--blocks", nargs="+", type=block, metavar="N", default=["default"], help="or default")
    add("--weak", action="store_true", help="grow each size from the fewest cores on, as √cores")
    add("--threads", nargs="+", type=count, metavar="N", default=[1], help="a rank's cores (1)")
    add("--gpu", action="store_true", help="a GPU for each rank")
    add("--nruns", type=count, default=5, help="timed runs of each setting (%(default)s)")
    add("--minutes", type=count, help="the limit for each launch (from its work)")
    add("--bin-dir", type=Path, help="the miniapps' folder (those on the path, or else a build)")
    add = parser.add_argument_group("Other libraries").add_argument
    add(
        "--against",
        nargs="+",
        type=str.lower,
        choices=peers.PEERS,
        default=[],
        help="time these too",
    )
    add("--peer-blocks", nargs="+", type=count, metavar="N", help="(a few that suit each routine)")
    for peer, title in peers.PEERS.items():
        text = f"how to link {title}, as in --{peer}-flags=-l{peer} (from pkg-config)"
        add(f"--{peer}-flags", type=jobs.words, default=[], metavar="FLAGS", help=text)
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


def main() -> None:
    arguments = parse()
    try:
        miniapps = plan.miniapps(arguments)
        arguments.folder.mkdir(parents=True, exist_ok=True)
        flags = {peer: getattr(arguments, f"{peer}_flags") for peer in peers.PEERS}
        libraries = {peer: peers.link(peer, flags, arguments.folder) for peer in arguments.against}
        all_runs = list(plan.runs(arguments, miniapps, libraries))
        if arguments.slurm:
            jobs.write_jobs(all_runs, arguments)
        elif failures := jobs.run_here(all_runs, arguments.folder, arguments.minutes):
            sys.exit(f"error: {failures} of {len(all_runs)} runs failed")
    except (plan.Unclear, peers.Missing) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")


if __name__ == "__main__":
    main()
