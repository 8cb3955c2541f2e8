"""The launches that a sweep is made of, in their order."""

import argparse
import itertools
import math
import os
import re
import subprocess
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# About how many real flops each takes, as a factor and a power of the order.
WORK = {
    "cholesky": (1 / 3, 3),
    "gen_to_std": (1.0, 3),
    "reduction_to_band": (4 / 3, 3),
    "band_to_tridiag": (400.0, 2),
    "tridiag_solver": (4 / 3, 3),
    "eigensolver": (7.0, 3),
    "gen_eigensolver": (9.0, 3),
    "triangular_inverse": (1 / 3, 3),
    "inverse_from_cholesky_factor": (2 / 3, 3),
    "redistribution": (50.0, 2),
    "bt_band_to_tridiag": (2.0, 3),
    "bt_reduction_to_band": (2.0, 3),
    "triangular_solver": (1.0, 3),
    "triangular_multiplication": (1.0, 3),
    "multiply": (2.0, 3),
    "lu": (2 / 3, 3),
    "solve": (1.0, 3),
    "qr": (4 / 3, 3),
    "least_squares": (2.0, 3),
    "svd": (13.0, 3),
    "polar": (17.0, 3),
}
# Flops per second that a time limit counts on, which are about a quarter of the usual ones.
CORE_RATE, PEER_CORE_RATE, GPU_RATE = 8e9, 4e9, 2e12
# `p?gesvd` finds its vectors by rotations, which are far slower than products.
SLOWER = {"svd": 10}
# Where libraries are compared, the runs of each setting are spread over so many launches.
ROUNDS = 3
# They mean nothing to another library.
OURS_ALONE = ["--backend", "--cuda-aware-mpi", "--local", "--block-size", "--trace"]
OURS_ALONE += ["--output-file", "--output-eigenvalues", "--output-pivots", "--output-q"]
OURS_ALONE += ["--output-values", "--output-vh"]
# A run that may take so many seconds gets no warm-up.
LONG = 600

Grid = tuple[int, int]


class Unclear(Exception):
    """The options do not make a sweep."""


@dataclass(frozen=True)
class Run:
    """One launch of a miniapp."""

    name: str
    grid: Grid
    threads: int
    command: list[str]
    seconds: float

    @property
    def ranks(self) -> int:
        return self.grid[0] * self.grid[1]


def name_of(option: list[str]) -> str:
    return option[0].partition("=")[0]


def grouped(words: list[str]) -> list[list[str]]:
    """Each option with its value."""
    starts = [k for k, word in enumerate(words) if k == 0 or word.startswith("--")]
    return [words[start:end] for start, end in zip(starts, [*starts[1:], len(words)])]


class Miniapp:
    """What a program's help says of it, and the user's options that are for it."""

    def __init__(self, name: str, folder: Path) -> None:
        self.name, self.program = name, str(folder.resolve() / f"miniapp_{name}")
        text = self.ask("--help")
        self.known = set(
            re.findall(r"(?:^ +(?:-\w, )?|aliases: |, )(--[\w:-]+)", text, re.MULTILINE)
        )
        choices = re.findall(r"--peer <.*?possible values: (.*?)]", text, re.DOTALL)
        self.solvers: list[str] = re.findall(r"[\w-]+", "".join(choices))
        self.options: list[list[str]] = []
        self.order: int | None = None
        self.is_complex = False

    def ask(self, *options: str) -> str:
        asked = subprocess.run([self.program, *options], check=False, capture_output=True)
        if asked.returncode:
            reason = asked.stderr.decode(errors="replace").strip().removeprefix("error: ")
            raise Unclear(f"miniapp_{self.name}: {reason}")
        return asked.stdout.decode(errors="replace")

    def take(self, options: list[list[str]], known_to_some: set[str]) -> None:
        """An option that none knows goes to all, which then say what is wrong with it."""
        for option in options:
            name = name_of(option)
            if name in self.known or name not in known_to_some:
                self.options.append(option)
            # The first of two operands is the only one of another routine.
            elif name in ("--input-file-a", "--input-dataset-a"):
                self.options.append([option[0].replace(name, name[:-2], 1), *option[1:]])
        words = [
            word for option in self.options if name_of(option) != "--backend" for word in option
        ]
        self.is_complex = bool(re.search(r"--type[= ][cz]", " ".join(words), re.IGNORECASE))
        if any(word.startswith("--input-file") for word in words):
            order, scalar = self.ask(*words, "--local", "--inspect").split()[-2:]
            self.order, self.is_complex = int(order), scalar.startswith("Complex")

    def seconds(self, order: int, rate: float) -> float:
        """For one run. Making the input and the serial stages grow with the square of the order."""
        factor, power = WORK[self.name]
        return float(factor * order**power * (4 if self.is_complex else 1) / rate + 3e-9 * order**2)


def miniapps(arguments: argparse.Namespace) -> list[Miniapp]:
    chosen = [Miniapp(name, arguments.bin_dir) for name in dict.fromkeys(arguments.miniapps)]
    known = {name for miniapp in chosen for name in miniapp.known}
    for miniapp in chosen:
        miniapp.take(grouped(["--backend", "gpu"] * arguments.gpu + arguments.further), known)
        if miniapp.order is None and not arguments.sizes:
            raise Unclear(f"{miniapp.name} needs --sizes, or input files after --")
        if miniapp.order is not None and arguments.weak:
            raise Unclear("--weak cannot grow the matrix in an input file")
        for peer in arguments.against:
            if not any(solver.startswith(peer) for solver in miniapp.solvers):
                print(f"note: {peer} has no routine like {miniapp.name}", file=sys.stderr)
    return chosen


def peer_blocks(miniapp: str, order: int, grid: Grid) -> list[int]:
    """Those that are usually fastest. The eigensolvers need a block on each rank, and two in all."""
    usual = [32, 64, 128] if "eigensolver" in miniapp or miniapp == "svd" else [64, 128, 256]
    # A tall QR is fastest in very narrow panels.
    usual = [16, 32, 64, 128] if miniapp == "qr" else usual
    most = order // max(2, *grid)
    return [block for block in usual if block <= most] or [max(1, most)]


def runs(
    arguments: argparse.Namespace, chosen: list[Miniapp], libraries: dict[str, Path]
) -> Iterator[Run]:
    fewest = min(rows * cols for rows, cols in arguments.grids)
    least_threads, scaling = min(arguments.threads), "weak" if arguments.weak else "strong"
    filling = f"{arguments.slurm} ranks"
    if arguments.slurm and len(set(arguments.threads)) > 1:
        filling = f"{arguments.slurm * least_threads} cores"
    # What else tells curves apart. The report reads it from lines in which a comma parts the fields.
    setup = [
        *[f"from {fewest} ranks"] * (arguments.weak and fewest > 1),
        *[f"{filling} a node {arguments.srun}"] * bool(arguments.slurm),
    ]
    places = itertools.product(*map(dict.fromkeys, [arguments.grids, arguments.threads]), chosen)
    for (rows, cols), threads, miniapp in places:
        text = " ".join(itertools.chain(setup, *miniapp.options))
        options = os.fsencode(" ".join(text.replace(",", " ").split()))
        suffix = f"-{zlib.crc32(options):08x}" if options else ""
        for base in dict.fromkeys(arguments.sizes or [miniapp.order]):
            growth = math.sqrt(rows * cols * threads / fewest / least_threads)
            size = round(base * growth) if arguments.weak else base
            order = size if miniapp.order is None else miniapp.order
            settings = [("dlaf", str(tile)) for tile in dict.fromkeys(arguments.blocks)] + [
                (solver, str(tile))
                for solver in miniapp.solvers
                if solver.partition("-")[0] in libraries
                for tile in dict.fromkeys(
                    arguments.peer_blocks or peer_blocks(miniapp.name, order, (rows, cols))
                )
            ]
            for turn, count, (solver, tile) in interleaved(
                settings, arguments.nruns, bool(libraries)
            ):
                is_ours, cores = solver == "dlaf", rows * cols * threads
                info = f"miniapp, {miniapp.name}, scaling, {scaling}, base, {base}, block, {tile}"
                info += f", library, {solver}" * (not is_ours)
                usual = [["--platform"], ["--counts"], ["--stage-times"], ["--check-result=last"]]
                usual.append([f"--n={size}"])
                warmups = int(miniapp.seconds(order, cores * CORE_RATE) < LONG or arguments.gpu)
                given = [x for x in miniapp.options if is_ours or name_of(x) not in OURS_ALONE]
                command = [
                    miniapp.program,
                    *(option[0] for option in usual if name_of(option) in miniapp.known),
                    f"--matrix-size={size}",
                    *[f"--block-size={tile}"] * (tile != "default"),
                    *(f"--grid-rows={rows}", f"--grid-cols={cols}", f"--threads={threads}"),
                    *(f"--nruns={count}", f"--nwarmups={warmups}"),
                    *itertools.chain(*given),
                    "--csv",
                    f"--pp-info={info}, options, {options.decode(errors='replace')}",
                ]
                name = f"{miniapp.name}-{scaling}{base}-n{size}-b{tile}-{rows}x{cols}-t{threads}"
                rate = rows * cols * GPU_RATE if arguments.gpu else cores * CORE_RATE
                if not is_ours:
                    library = libraries[solver.partition("-")[0]]
                    command += [f"--peer={solver}", f"--peer-library={library}"]
                    name += f"-{solver}-{library.stem.rpartition('-')[2]}"
                    rate = cores * PEER_CORE_RATE / SLOWER.get(miniapp.name, 1)
                # A check takes less than a quarter of a run.
                seconds = (count + warmups + 0.25) * miniapp.seconds(order, rate) + 5
                yield Run(name + suffix + turn, (rows, cols), threads, command, seconds)


def interleaved(
    settings: list[tuple[str, str]], count: int, is_race: bool
) -> Iterator[tuple[str, int, tuple[str, str]]]:
    """Each launch's mark, timed runs and setting. Every other round goes backwards, against drift."""
    rounds = min(ROUNDS, count) if is_race else 1
    for turn in range(rounds):
        for setting in settings[:: -1 if turn % 2 else 1]:
            yield f"-r{turn + 1}" * is_race, len(range(turn, count, rounds)), setting
