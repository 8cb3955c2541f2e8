"""The plots of a sweep's report."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib import pyplot, ticker
from pandas import DataFrame, Series

COLORS = {"dlaf": "C0", "ScaLAPACK": "C1", "ELPA": "C2", "DLA-Future": "C4"}
LINE = ["base order", "problem", "options", "library", "base cores"]


def efficiency(points: DataFrame, series: list[str]) -> Series:
    """The work that a core does in a second, over that of the series' best run on the fewest cores."""
    first = points.speed.where(points.cores == points.groupby(series).cores.transform("min"))
    return points.speed / points.assign(first=first).groupby(series)["first"].transform("max")


def fastest(points: DataFrame) -> DataFrame:
    """The best setting of each line at each number of cores."""
    ranked = points.sort_values(["doubt", "seconds"])
    return ranked.drop_duplicates([*LINE, "cores"]).sort_values([*LINE, "cores"])


def scaling(points: DataFrame, title: str, file: Path) -> None:
    best = fastest(points)
    lines = best.assign(share=100 * efficiency(best, LINE)).groupby(LINE)
    problems = list(dict.fromkeys(key[:2] for key, _ in lines))
    height = 4.3 + 0.22 * (len(lines) // 2)
    figure, (time, share) = pyplot.subplots(1, 2, figsize=(10, height), layout="constrained")
    for (base, problem, options, library, cores), line in lines:
        index = problems.index((base, problem))
        rivals = [key[2::2] for key, _ in lines if (*key[:2], key[3]) == (base, problem, library)]
        style = {"color": COLORS[library], "marker": "os^DvP<>"[index % 8], "markersize": 5}
        style["linestyle"] = ["-", "--", ":", "-."][rivals.index((options, cores)) % 4]
        start = f"order {base}" + f" on {cores:g} core(s)" * bool(cores)
        label = f"{library}, {start}, type {problem[0]} {options}"
        time.plot(line.cores, line.seconds, label=label, **style)
        time.vlines(line.cores, line.least, line.most, style["color"], alpha=0.5)
        share.plot(line.cores, line.share, **style)
        marked = line[line.marks != ""]
        for axes, heights in [(time, marked.seconds), (share, marked.share)]:
            axes.plot(marked.cores, heights, "x", color="red", markersize=11)
    others = points.drop(best.index)
    time.scatter(others.cores, others.seconds, 40, others.library.map(COLORS), "_", alpha=0.5)
    if len(others):
        time.plot([], [], "_", color="grey", label="a slower setting")
    if (best.marks != "").any():
        time.plot([], [], "x", color="red", label="oversubscribed, cut off or wrong")
    counts = sorted(set(points.cores))
    for axes in (time, share):
        axes.set_xscale("log", base=2)
        axes.set_xticks(counts, [str(count) for count in counts])
        axes.set(xlabel="Cores", xlim=(counts[0] / 1.15, counts[-1] * 1.15))
        axes.grid(alpha=0.3)
    time.set(yscale="log", ylabel="Seconds: median and range")
    time.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 3, 5, 7)))
    time.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    time.yaxis.set_minor_formatter(ticker.NullFormatter())
    share.axhline(100, color="black", linewidth=1)
    share.set(ylabel="Parallel efficiency, %", ylim=(0, 1.05 * share.get_ylim()[1]))
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    figure.savefig(file, dpi=120)
    pyplot.close(figure)


def stages(points: DataFrame, title: str, file: Path) -> None:
    """As shares, since the orders may differ by far. Each bar has its seconds beside it."""
    best = fastest(points)
    names = [f"order {at.order}, {at.grid}, {at.threads} thread(s)" for at in best.itertuples()]
    times = DataFrame(list(best.stages), index=names).fillna(0)
    figure, axes = pyplot.subplots(figsize=(10, 1.8 + 0.35 * len(best)), layout="constrained")
    (100 * times.div(times.sum(axis=1), axis=0)).plot.barh(stacked=True, ax=axes, legend=False)
    for row, time in enumerate(best.seconds):
        axes.text(101, row, f"{time:.3g} s", va="center")
    axes.set(title=title, xlabel="Share of the time, %", xlim=(0, 110))
    axes.invert_yaxis()
    figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    figure.savefig(file, dpi=120)
    pyplot.close(figure)


def draw(points: DataFrame, folder: Path) -> Iterator[Path]:
    # The user's options are text.
    pyplot.rcParams["text.parse_math"] = False
    for (miniapp, kind), some in points.groupby(["miniapp", "scaling"]):
        file = folder / f"{miniapp}-{kind}.png"
        scaling(some, f"{miniapp}: {kind} scaling", file)
        yield file
        if len(staged := some[some.stages.map(bool)]):
            file = folder / f"{miniapp}-{kind}-stages.png"
            stages(staged, f"{miniapp}: dlaf's stages", file)
            yield file
