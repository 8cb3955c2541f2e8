"""Prints the tables of docs/scaling.md. Run it through scripts/scaling.sh."""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from matplotlib import pyplot, ticker

SCRIPTS = Path(__file__).resolve().parent
# With the largest order for each. The host has far more tasks to simulate.
MACHINES = {"gpu-cluster": 100_000, "cpu-cluster": 50_000}
SIDES = [4, 8, 16, 32]
STAGES = {
    "reduction_to_band": "To band",
    "band_to_tridiag": "Bulge chasing",
    "tridiag_solver": "Tridiagonal",
    "bt_band_to_tridiag": "Back to band",
    "bt_reduction_to_band": "Back to full",
    "all": "All",
}
ROUTINES = {"cholesky": "Cholesky", "gen_to_std": "gen-to-std", "eigensolver": "Eigensolver"}
# The ranks, the link's Mbit/s, and the orders for the eigensolver. The others take twice those.
SETTINGS = {
    "One process": (1, None, (2048, 4096)),
    "Two ranks": (2, None, (2048, 4096)),
    "1 Gbit/s": (2, 1000, (1280, 2048)),
    "0.1 Gbit/s": (2, 100, (600, 1024)),
}


def output(*command: object) -> str:
    words = [str(word) for word in command]
    ended = subprocess.run(words, check=False, stdout=subprocess.PIPE, text=True)
    return (
        ended.stdout
        if ended.returncode == 0
        else sys.exit(f"error: `{' '.join(words)}` has failed")
    )


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def simulate(machine: object, routine: str, order: int, *options: object) -> str:
    return output(SCRIPTS / "simulate.sh", machine, routine, "--matrix-size", order, *options)


def measured(routine: str, order: int, ranks: int, megabits: int | None) -> float:
    """The median of three runs, on two cores."""
    link = [SCRIPTS / "link.sh", f"{megabits}mbit"] if megabits else []
    program = Path(os.environ["DLAF_MINIAPPS"]) / f"miniapp_{routine}"
    options = ["--matrix-size", order, "--threads", 2 // ranks, "--nruns", 3]
    printed = output(*link, "bash", "-c", 'launch 600 "$@"', "-", ranks, program, *options)
    return statistics.median(map(float, re.findall(r"\] ([\d.]+)s ", printed)))


def check(peak: float) -> None:
    """Holds predictions against real runs. The costs are measured first, on other problems."""
    costs = output(SCRIPTS / "simulate.sh", "--measure", peak)
    print(costs)
    heading("", "Routine", "Order", "Real, s", "Simulated, s", "Error")
    for name, (ranks, megabits, orders) in SETTINGS.items():
        network = f"ranks_per_node = 2\nbandwidth = {1e9}\nlatency = 1e-6"
        if megabits:
            rate = megabits * 1e6 / 8
            network = f"ranks_per_node = 1\nbandwidth = {rate}\nbackbone = {rate}\nlatency = 20e-6"
            # Over TCP the bytes are copied twice.
            network += f"\ncopy = {float(re.findall('shared_memory = (.*)', costs)[0]) / 2}"
        with tempfile.NamedTemporaryFile("w") as machine:
            print(f"{costs}\n[network]\n{network}", file=machine, flush=True)
            for routine, title in ROUTINES.items():
                for order in (order * (1 if routine == "eigensolver" else 2) for order in orders):
                    real = measured(routine, order, ranks, megabits)
                    options = ("--grid-cols", ranks, "--threads", 2 // ranks)
                    printed = simulate(machine.name, routine, order, *options)
                    found = float(printed.split()[-1].removesuffix("s"))
                    row(
                        name,
                        title,
                        order,
                        f"{real:.3g}",
                        f"{found:.3g}",
                        f"{found / real - 1:+.0%}",
                    )


def stages(folder: Path, machine: str, side: int, order: int) -> dict[str, float]:
    """The simulated eigensolver's. A simulation that is in the folder is not run again."""
    kept = folder / f"{machine}-{side}x{side}-{order}.txt"
    if not kept.exists():
        grid = ("--grid-rows", side, "--grid-cols", side)
        kept.write_text(simulate(machine, "eigensolver", order, *grid), encoding="utf-8")
    lines = re.findall(r"^(\w+) +([\d.]+)s ", kept.read_text(encoding="utf-8"), re.MULTILINE)
    return {stage: float(time) for stage, time in lines if stage in STAGES}


def curves(folder: Path, picture: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dlaf"})
    figure, panels = pyplot.subplots(2, 2, figsize=(8, 6.5), sharex=True, layout="constrained")
    ranks = [side * side for side in SIDES]
    for (machine, most), (strong, weak) in zip(MACHINES.items(), panels):
        heading(f"`{machine}`, simulated seconds", "Order", *STAGES.values())
        growing = [most * side // SIDES[-1] for side in SIDES]
        for axes, kind, orders in [
            (strong, "strong", [most] * len(SIDES)),
            (weak, "weak", growing),
        ]:
            times = [stages(folder, machine, *point) for point in zip(SIDES, orders)]
            for stage, label in STAGES.items():
                color = "black" if stage == "all" else None
                axes.loglog(ranks, [each[stage] for each in times], "o-", label=label, color=color)
            size = f"{most:,}" if kind == "strong" else f"{most / SIDES[-1]:,.0f}·√ranks"
            axes.set(title=f"{machine}, order {size}", ylabel="Simulated seconds")
            axes.set_xticks(ranks, [str(count) for count in ranks])
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.minorticks_off()
            axes.grid(alpha=0.3)
            for side, order, each in zip(SIDES, orders, times):
                if kind == "strong" or order < most:
                    row(f"{side}x{side}", f"{order:,}", *(f"{each[stage]:g}" for stage in STAGES))
    panels[1][0].set_xlabel("Ranks, for strong scaling")
    panels[1][1].set_xlabel("Ranks, for weak scaling")
    handles, _ = panels[0][0].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(picture)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scaling.sh", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    checking = commands.add_parser(
        "check", help="hold the simulator against real runs on two cores"
    )
    checking.add_argument("peak", type=float, help="a core's flops per second, such as 50e9")
    drawing = commands.add_parser("curves", help="simulate the eigensolver on growing grids")
    drawing.add_argument("folder", type=Path, help="where each simulation's report is kept")
    drawing.add_argument("picture", type=Path, help="an .svg, .png or .pdf file to write")
    given = parser.parse_args()
    if given.command == "check":
        check(given.peak)
    elif given.picture.suffix not in (".svg", ".png", ".pdf") or not given.picture.parent.is_dir():
        parser.error(f"{given.picture} is no .svg, .png or .pdf file in a folder that exists")
    elif given.folder.is_file():
        parser.error(f"{given.folder} is no folder")
    else:
        curves(given.folder, given.picture)


if __name__ == "__main__":
    main()
