"""Turns the outputs of sweep.sh into table.csv and a plot for each miniapp, and prints the table."""

import argparse
import csv
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from matplotlib import pyplot, ticker

# The power of the order with which a routine's work grows, where it is not 3.
POWERS = {"band_to_tridiag": 2, "redistribution": 2}
COLUMNS = (
    "miniapp,scaling,base order,options,threads,grid,order,block,runs,seconds,least,most,"
    "GFlop/s,efficiency"
).split(",")


@dataclass(frozen=True, order=True)
class Series:
    """What stays the same along a curve."""

    miniapp: str
    scaling: str
    base: int
    options: str
    threads: int
    block: str


@dataclass(order=True)
class Point:
    """The timed runs of one launch."""

    ranks: int
    grid: str
    order: int
    block: int
    times: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return statistics.median(self.times)


def read(file: Path) -> tuple[Series, Point]:
    lines = file.read_text(errors="replace").splitlines()
    fields = [line.split(",")[1:] for line in lines if line.startswith("CSVData-2,")]
    runs = [{k.strip(): v.strip() for k, v in zip(line[::2], line[1::2])} for line in fields]
    run = runs[0]
    rows, cols = int(run["comm_rows"]), int(run["comm_cols"])
    base, threads = int(run["base"]), int(run["threads"])
    block = int(run.get("blocksize") or run["blocksize_src"])
    times = [float(run["time"]) for run in runs]
    rates = [float(run["GFlops"]) for run in runs if "GFlops" in run]
    # The first two name a plot's file.
    if not (run["miniapp"] + run["scaling"]).isidentifier() or min(rows * cols, *times) <= 0:
        raise ValueError(file)
    return (
        Series(run["miniapp"], run["scaling"], base, run["options"], threads, run["block"]),
        Point(rows * cols, f"{rows}x{cols}", int(run["matrixsize"]), block, times, rates),
    )


def efficiencies(series: Series, points: list[Point]) -> list[float]:
    """The work that a rank does in a second, over that of the best run on the fewest ranks."""
    power = POWERS.get(series.miniapp, 3)
    speeds: list[float] = [point.order**power / point.seconds / point.ranks for point in points]
    first = max(speed for speed, point in zip(speeds, points) if point.ranks == points[0].ranks)
    return [speed / first for speed in speeds]


def table(curves: dict[Series, list[Point]]) -> list[list[str]]:
    rows = []
    for series, points in curves.items():
        same = [series.miniapp, series.scaling, series.base, series.options, series.threads]
        for point, efficiency in zip(points, efficiencies(series, points)):
            sizes = [point.grid, point.order, point.block, len(point.times)]
            times = [f"{time:.4g}" for time in [point.seconds, min(point.times), max(point.times)]]
            rate = f"{statistics.median(point.rates):.1f}" if point.rates else ""
            rows.append([str(cell) for cell in [*same, *sizes, *times, rate, f"{efficiency:.2f}"]])
    return rows


def as_text(cell: str) -> str:
    """A spreadsheet takes a cell that starts with a sign for a formula, unless a quote leads it."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@")) else cell


def plot(curves: dict[Series, list[Point]], title: str, file: Path) -> None:
    """Where several grids have as many ranks, a curve goes through the fastest."""
    height = 4 + 0.22 * ((len(curves) + 1) // 2)
    figure, (time, share) = pyplot.subplots(1, 2, figsize=(10, height), layout="constrained")
    for index, (series, points) in enumerate(curves.items()):
        style = {"color": f"C{index % 10}", "marker": "os^Dv"[index // 10 % 5], "markersize": 5}
        pairs = list(zip(points, efficiencies(series, points)))
        best = {point.ranks: (point, value) for point, value in sorted(pairs, key=lambda p: p[1])}
        ranks = sorted(best)
        start = "from order" if series.scaling == "weak" else "order"
        label = f"{start} {series.base}, block {series.block}, {series.threads} thread(s) a rank"
        seconds = [best[count][0].seconds for count in ranks]
        time.plot(ranks, seconds, label=f"{label} {series.options}", **style)
        share.plot(ranks, [100 * best[count][1] for count in ranks], **style)
        for point, value in pairs:
            time.vlines(point.ranks, min(point.times), max(point.times), style["color"], alpha=0.5)
            if point is not best[point.ranks][0]:
                for axes, y in [(time, point.seconds), (share, 100 * value)]:
                    axes.plot(point.ranks, y, fillstyle="none", **style)
                    axes.annotate(point.grid, (point.ranks, y), (6, -3), textcoords="offset points")
    counts = sorted({point.ranks for points in curves.values() for point in points})
    for axes in (time, share):
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, [str(count) for count in counts])
        axes.set_xlabel("Ranks")
        axes.margins(x=0.08)
        axes.grid(alpha=0.3)
    time.set(yscale="log", ylabel="Seconds: median and range")
    time.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5)))
    time.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    time.yaxis.set_minor_formatter(ticker.NullFormatter())
    share.axhline(100, color="black", linewidth=1)
    share.set(ylabel="Parallel efficiency, %", ylim=(0, 1.05 * share.get_ylim()[1]))
    figure.suptitle(title)
    legend = figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.savefig(file, dpi=120)
    pyplot.close(figure)


def main() -> None:
    parser = argparse.ArgumentParser(prog="report.sh", description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that sweep.sh was given")
    folder: Path = parser.parse_args().folder
    found: dict[Series, list[Point]] = defaultdict(list)
    for file in sorted(folder.glob("*.out")):
        try:
            series, point = read(file)
            found[series].append(point)
        except (IndexError, KeyError, ValueError):
            print(f"warning: {file} is left out: it is no output of sweep.sh", file=sys.stderr)
    for file in sorted(folder.glob("*.log")):
        print(f"warning: {file} is left out: its run has failed or not ended", file=sys.stderr)
    if not found:
        parser.error(f"{folder} has no output of a finished run")
    curves = {series: sorted(found[series]) for series in sorted(found)}

    rows = table(curves)
    with (folder / "table.csv").open("w", newline="", encoding="utf-8") as output:
        csv.writer(output).writerows(map(as_text, row) for row in [COLUMNS, *rows])
    rows = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(COLUMNS, *rows)]
    for row in [COLUMNS, ["-" * width for width in widths], *rows]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths)), "|")

    print(f"\nWrote {folder / 'table.csv'}")
    for miniapp, scaling in dict.fromkeys((series.miniapp, series.scaling) for series in curves):
        some = {s: p for s, p in curves.items() if (s.miniapp, s.scaling) == (miniapp, scaling)}
        file = folder / f"{miniapp}-{scaling}.png"
        plot(some, f"{miniapp}: {scaling} scaling", file)
        print(f"Wrote {file}")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
