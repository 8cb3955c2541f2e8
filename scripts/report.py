"""Turns the outputs of sweep.sh into a verdict, a table and plots, and prints the first two."""

import argparse
import signal
import sys
from collections.abc import Iterator
from pathlib import Path

import curves
import outputs
import pandas
from pandas import DataFrame, Series
from plan import WORK

# What stays the same while the cores grow in number, and what tells the points of such a series apart.
SERIES = ["miniapp", "scaling", "base order", "base cores", "options", "problem", "library"]
SERIES += ["method", "asked block"]
POINT = [*SERIES, "threads", "ranks", "grid", "order", "block"]
COLUMNS = (
    "miniapp,scaling,base order,options,threads,grid,order,block,runs,seconds,least,most,"
    "GFlop/s,efficiency,library,method,nodes,cores,check,peak MiB,marks,warnings"
).split(",")


def points(runs: DataFrame) -> DataFrame:
    """A row for each setting, with its launches joined."""
    runs["ranks"] = runs["shape"].map(lambda shape: shape[0] * shape[1])
    runs["grid"] = runs["shape"].map(lambda shape: f"{shape[0]}x{shape[1]}")
    # Those on which a weak series has its base order.
    shrunk = runs.ranks * runs.threads * (runs["base order"] / runs.order.clip(1)) ** 2
    runs["base cores"] = shrunk.round().where(runs.scaling == "weak", 0)
    runs[["nodes", "memory"]] = runs[["nodes", "memory"]].astype(float)
    found = runs.groupby(POINT, as_index=False).agg(
        runs=("time", "size"),
        seconds=("time", "median"),
        least=("time", "min"),
        most=("time", "max"),
        rate=("rate", "median"),
        nodes=("nodes", "max"),
        memory=("memory", "max"),
        is_wrong=("is wrong", "any"),
        is_checked=("is checked", "any"),
        is_cut_off=("is cut off", "any"),
        warnings=("warnings", lambda each: "; ".join(dict.fromkeys(sum(each, ())))),
        stages=("stages", lambda each: DataFrame(list(each)).median().dropna().to_dict()),
    )
    found["cores"] = found.ranks * found.threads
    # An output that does not say is taken to have had as many as one with the same cores.
    found["nodes"] = found.nodes.fillna(found.groupby("cores").nodes.transform("min"))
    found["is_crowded"] = found.warnings.str.contains(r"(?:ranks|threads) share \d+ core")
    names = {"is_wrong": "FAILED CHECK", "is_crowded": "OVERSUBSCRIBED", "is_cut_off": "CUT OFF"}
    found["marks"] = found.apply(lambda at: " ".join(names[x] for x in names if at[x]), axis=1)
    # How far it can be trusted, from 0 down to 3.
    doubts = [found.is_crowded, found.is_cut_off & ~found.is_checked, found.is_wrong]
    found["doubt"] = DataFrame(doubts).T.mul([1, 2, 3]).max(axis=1)
    power = found.miniapp.map(lambda name: WORK.get(name, (1, 3))[1])
    found["speed"] = found.order.astype(float) ** power / found.seconds / found.cores
    found["efficiency"] = curves.efficiency(found, SERIES)
    return found


def figures(numbers: Series, form: str) -> Series:
    return numbers.map(lambda number: "" if pandas.isna(number) else format(number, form))


def table(found: DataFrame) -> DataFrame:
    checks = found.is_checked.map({True: "passed", False: ""}).mask(found.is_wrong, "FAILED")
    cells = {
        **{name: figures(found[name], ".4g") for name in ("seconds", "least", "most")},
        "GFlop/s": figures(found.rate, ".1f"),
        "efficiency": figures(found.efficiency, ".2f"),
        "nodes": figures(found.nodes, ".0f"),
        "check": checks,
        "peak MiB": figures(found.memory / 2**20, ".0f"),
    }
    return found.assign(**cells)[COLUMNS].astype(str)


def settings(point: Series) -> str:
    ours = point.options if point.library == "dlaf" else ""
    words = [
        point.method,
        f"grid {point.grid}",
        f"{point.threads} thread(s)",
        f"block {point.block}",
    ]
    return ", ".join(filter(None, [*words, ours, point.marks]))


def judgement(other: Series, winner: Series, most_cores: int) -> str:
    outcome = {2: "was cut off before its check", 3: "failed its check"}.get(other.doubt)
    ratio = f"takes {other.seconds / winner.seconds:.2f} times as long"
    words = [f"{other.library} {outcome or ratio}, at {other.seconds:.4g} s ({settings(other)})."]
    if not outcome and other.least <= winner.most:
        words.append("Their ranges overlap.")
    if most_cores < winner.cores:
        words.append(f"It has no timing on {winner.cores} cores.")
    return " ".join(words)


def verdicts(found: DataFrame, lost: list[str]) -> Iterator[str]:
    """Only a result that is right can win. An oversubscribed one counts if its library has no other."""
    places = figures(found.nodes, ".0f").map(lambda nodes: nodes and f"{nodes} node(s)")
    found = found.assign(place=places.mask(places == "", found.cores.astype(str) + " core(s)"))
    problems = found.sort_values(["miniapp", "problem", "order", "nodes", "cores"])
    for (miniapp, problem, order, place), race in problems.groupby(
        ["miniapp", "problem", "order", "place"], sort=False
    ):
        best = race.sort_values(["doubt", "seconds"]).drop_duplicates("library")
        ranked = best.assign(doubt=best.doubt.replace(1, 0)).sort_values(["doubt", "seconds"])
        winner, *others = (point for _, point in ranked.iterrows())
        head = f"- **{miniapp}, order {order}, {place}** (type {problem}):"
        if winner.doubt:
            yield f"{head} no verdict, since no result has passed its check."
            others.insert(0, winner)
        else:
            claim = "is fastest" if others else "alone was timed"
            yield f"{head} {winner.library} {claim}, at {winner.seconds:.4g} s ({settings(winner)})."
        most_cores = race.groupby("library").cores.max()
        yield from (f"  - {judgement(x, winner, most_cores[x.library])}" for x in others)
        for _, wrong in race.drop(best.index).query("is_wrong").iterrows():
            yield f"  - {wrong.library} failed its check in another setting ({settings(wrong)})."
        for library in outputs.absent(lost, miniapp, order):
            yield f"  - {library} has launches of this order without a timing; see below."


def stage_table(found: DataFrame) -> DataFrame:
    staged = found[found.stages.map(bool)]
    times = DataFrame(list(staged.stages), index=staged.index).apply(figures, form=".4g")
    return staged[["miniapp", "options", "order", "grid", "threads", "block"]].join(times)


def platforms(runs: DataFrame) -> Iterator[str]:
    """Each fact once, with the libraries that it holds for unless that is all."""
    said = runs[["library", "place"]].drop_duplicates().explode("place").dropna().drop_duplicates()
    for (key, value), same in sorted(said.groupby("place").library, key=lambda x: x[0]):
        some = f" ({', '.join(same)})" * (len(same) < said.library.nunique())
        yield from [f"- {key}: {value}{some}"] * (key != "nodes")


def markdown(cells: DataFrame) -> list[str]:
    rows = [
        [str(cell).replace("|", "\\|") for cell in row] for row in [cells.columns, *cells.values]
    ]
    widths = [max(map(len, column)) for column in zip(*rows)]
    rows.insert(1, ["-" * width for width in widths])
    return [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows]


def as_text(cells: Series) -> Series:
    """A spreadsheet takes a cell that starts with a sign for a formula, unless a quote leads it."""
    return cells.mask(cells.str.startswith(("=", "+", "-", "@")), "'" + cells)


def main() -> None:
    parser = argparse.ArgumentParser(prog="report.sh", description=__doc__)
    parser.add_argument("folder", type=Path, help="the one that sweep.sh was given")
    folder: Path = parser.parse_args().folder
    rows, lost = outputs.read(folder)
    if not rows:
        parser.error(f"{folder} has no output of a finished run")
    runs = DataFrame(rows)
    found = points(runs)
    cells, stages = table(found), stage_table(found)
    cells.apply(as_text).to_csv(folder / "table.csv", index=False, lineterminator="\r\n")
    plots = list(curves.draw(found, folder))
    sections = {
        "Verdict": list(verdicts(found, lost)),
        "Plots": [f"![{file.stem}]({file.name})" for file in plots],
        "Seconds in each stage": markdown(stages) if len(stages) else [],
        "All settings": markdown(cells),
        "Launches without a timing": [f"- {line}" for line in lost],
        "Where it ran": list(platforms(runs)),
    }
    text = "\n".join(
        "\n".join([f"## {title}\n", *lines, ""]) for title, lines in sections.items() if lines
    )
    (folder / "report.md").write_text(text, encoding="utf-8", errors="replace")
    print(text)
    for file in [folder / "report.md", folder / "table.csv", *plots]:
        print(f"Wrote {file}")


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
