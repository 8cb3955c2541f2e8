#!/usr/bin/env python3
"""Plots ratio against order from the table that scripts/bench.sh prints. It needs Matplotlib."""

import argparse
import re
from pathlib import Path

from matplotlib import pyplot

ROUTINES = ["Cholesky", "Eigensolver"]
SERIES = ["One process, against threaded LAPACK", "Ranks, against ScaLAPACK and ELPA"]
RATIO = re.compile(r"\*\*([\d.]+)\*\* \(([\d.]+)–([\d.]+)\)")

Ratio = tuple[float, float, float]


def ratios(text: str, routine: str) -> dict[int, list[Ratio]]:
    """For each order in f64 and each series, the median, the least and the greatest.

    Of several rows for one order, the first counts.
    """
    found: dict[int, list[Ratio]] = {}
    for line in text.splitlines():
        cells = [cell.strip() for cell in line.split("|")[1:4]]
        row = [(float(mid), float(low), float(high)) for mid, low, high in RATIO.findall(line)]
        if cells[:2] == [routine, "d"] and len(row) == len(SERIES):
            found.setdefault(int(cells[2]), row)
    return dict(sorted(found.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path, help="the output of bench.sh")
    parser.add_argument("picture", type=Path, help="an .svg, .png or .pdf file to write")
    arguments = parser.parse_args()
    text = arguments.table.read_text(encoding="utf-8")

    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "dlaf"})
    figure, panels = pyplot.subplots(ncols=2, figsize=(8, 3.6), sharey=True, layout="constrained")
    for routine, axes in zip(ROUTINES, panels):
        rows = ratios(text, routine)
        if not rows:
            parser.error(f"{arguments.table} has no row for {routine} in type d")
        orders = list(rows)
        for index, label in enumerate(SERIES):
            medians, lows, highs = zip(*(row[index] for row in rows.values()))
            axes.fill_between(orders, lows, highs, color=f"C{index}", alpha=0.15, linewidth=0)
            axes.plot(orders, medians, "os"[index] + "-", color=f"C{index}", label=label)
        axes.axhline(1, color="black", linewidth=1)
        axes.set(title=routine, xlabel="Order", xscale="log", ylim=(0, 2))
        axes.set_xticks(orders, [str(order) for order in orders])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    panels[0].set_ylabel("The best peer's time over dlaf's")
    handles, _ = panels[0].get_legend_handles_labels()
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(arguments.picture)


if __name__ == "__main__":
    main()
