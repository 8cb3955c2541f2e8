#!/usr/bin/env python3
"""Joins the comparisons with several libraries into one table, against the best of them.

It reads what the benchmark has printed for each. For each problem, and for one process and for the
ranks apart, it keeps the comparison in which dlaf did worst.
"""

import re
import sys
from dataclasses import dataclass

RATIO = re.compile(r"\*\*([\d.]+)\*\*")


@dataclass(order=True)
class Race:
    ratio: float
    cells: tuple[str, ...]


def races(cells: list[str], library: str) -> list[Race]:
    """Those of one process and of the ranks. The first peer is the rival of one process."""
    peers = [peer.split(" ", 1)[1].split(", grid")[0] for peer in cells[7].split("; ")]
    return [
        Race(float(RATIO.findall(ratio)[0]), (time, ratio, f"{peer}, {library}"))
        for time, ratio, peer in [(cells[3], cells[4], peers[0]), (cells[5], cells[6], peers[-1])]
    ]


def main() -> None:
    library, heading = "", ""
    worst: dict[tuple[str, ...], list[Race]] = {}
    for line in sys.stdin:
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if line.startswith("### "):
            library = line.removeprefix("### ").strip()
        elif RATIO.search(line):
            problem, found = tuple(cells[:3]), races(cells, library)
            worst[problem] = [min(pair) for pair in zip(worst.get(problem, found), found)]
        elif cells[:1] == ["Routine"]:
            heading = " | ".join([*cells[:5], "Best peer", *cells[5:7], "Best peer"])
    print(f"| {heading} |\n{'|---' * 9}|")
    for problem, (alone, ranks) in worst.items():
        print(f"| {' | '.join(problem + alone.cells + ranks.cells)} |")


if __name__ == "__main__":
    main()
