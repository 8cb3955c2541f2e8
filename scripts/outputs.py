"""Reads the outputs of a sweep, and those of DLA-Future's miniapps, into a row for each timed run."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from plan import WORK

Row = dict[str, Any]

LIBRARIES = {"dlaf": "dlaf", "scalapack": "ScaLAPACK", "elpa": "ELPA"}
TYPES = {"Single": "s", "Double": "d", "ComplexSingle": "c", "ComplexDouble": "z"}
# What DLA-Future's scripts call their outputs.
SHORT_NAMES = {
    "chol": "cholesky",
    "hegst": "gen_to_std",
    "red2band": "reduction_to_band",
    "band2trid": "band_to_tridiag",
    "trid_evp": "tridiag_solver",
    "evp": "eigensolver",
    "gevp": "gen_eigensolver",
    "bt_band2trid": "bt_band_to_tridiag",
    "bt_red2band": "bt_reduction_to_band",
    "trsm": "triangular_solver",
    "trmm": "triangular_multiplication",
}
NUMBER, PAIR = r"[\d.]+(?:e[+-]?\d+)?", r"\((\d+), (\d+)\)"
LINE = re.compile(
    rf"^\[\d+\] ({NUMBER})s (?:({NUMBER})GFlop/s )?([sdcz])\w* {PAIR} +(?:{PAIR} +)?{PAIR} "
    rf"(?:\d+ )?{PAIR} (\d+) (MC|GPU)\s*$",
    re.MULTILINE,
)
# The options that make it another problem, and not just another way to solve it.
PROBLEM = re.compile(
    r"--\w*values-only|--(?:input\S*?|eval-index-\w+|percent-evals|[mnk]|nrhs|side|op|diag) \S+"
)


def of_sweep(text: str) -> Iterator[Row]:
    """A line that the end of the file has cut short is left out."""
    for line in re.findall(r"^CSVData-2,(.*, options,.*)\n", text, re.MULTILINE):
        fields = [field.strip() for field in line.split(",")]
        run = dict(zip(fields[::2], fields[1::2]))
        library, _, method = run.get("library", "dlaf").partition("-")
        options = re.sub(r"(--[\w-]+)=", r"\1 ", run["options"])
        # The first two name a plot's file.
        if not (run["miniapp"] + run["scaling"]).isidentifier():
            raise ValueError(line)
        yield {
            **{key: run[key] for key in ("miniapp", "scaling", "options")},
            "base order": int(run["base"]),
            "library": LIBRARIES[library],
            "method": "GPU" if run.get("backend") == "GPU" else method,
            "problem": " ".join([TYPES[run.get("type", "Double")], *PROBLEM.findall(options)]),
            "asked block": run["block"],
            "block": int(run.get("blocksize") or run["blocksize_src"]),
            "order": int(run["matrixsize"]),
            "shape": (int(run["comm_rows"]), int(run["comm_cols"])),
            "threads": int(run["threads"]),
            "time": float(run["time"]),
            "rate": float(run.get("GFlops", "nan")),
        }


def of_dla_future(file: Path, text: str) -> Iterator[Row]:
    """Its lines do not name the routine, so the file's name must."""
    names = SHORT_NAMES | {name: name for name in WORK}
    named = [name for name in names if re.search(rf"(?<![a-z]){name}(?![a-z])", file.name.lower())]
    for found in LINE.findall(text):
        time, rate, letter, order, columns, first, last, block, _, rows, cols, threads, device = (
            found
        )
        if not named:
            raise ValueError("its name has no routine in it, such as cholesky or eigensolver")
        problem = [letter, *[f"--n {columns}"] * (columns != order)]
        problem += [f"--eval-index-end {last}"] * (first != "" and last != columns)
        yield {
            "miniapp": names[max(named, key=len)],
            "scaling": "strong",
            "options": "",
            "base order": int(order),
            "library": "DLA-Future",
            "method": "GPU" * (device == "GPU"),
            "problem": " ".join(problem),
            "asked block": block,
            "block": int(block),
            "order": int(order),
            "shape": (int(rows), int(cols)),
            "threads": int(threads),
            "time": float(time),
            "rate": float(rate or "nan"),
        }


def of_launch(file: Path, text: str) -> Row:
    """What holds for all runs in a file."""
    place = dict(re.findall(r"^# ([^:\n]+): (.*)$", text, re.MULTILINE))
    memory = [int(most) for most in re.findall(r"peak memory \d+/(\d+)", text)]
    is_wrong = re.search(r": FAILED$|^ERROR: Max Diff", text, re.MULTILINE)
    is_checked = re.search(r": PASSED$|Max Diff", text, re.MULTILINE)
    return {
        "nodes": int(place["nodes"]) if "nodes" in place else None,
        "place": tuple(place.items()),
        "memory": max(memory, default=None),
        "is wrong": bool(is_wrong),
        "is checked": bool(is_checked),
        "is cut off": file.suffix == ".log" and not is_wrong,
        "warnings": tuple(re.findall(r"^warning: (.*)$", text, re.MULTILINE)),
    }


def stages(text: str) -> list[dict[str, float]]:
    """Those of each run."""
    after_runs = re.split(r"^CSVData-2,", text, flags=re.MULTILINE)[1:]
    found = (re.findall(rf"^    (\w+) +({NUMBER})s$", part, re.MULTILINE) for part in after_runs)
    return [{stage: float(time) for stage, time in lines} for lines in found]


def read(folder: Path) -> tuple[list[Row], list[str]]:
    """The timed runs, and a line for each launch that has none."""
    rows: list[Row] = []
    lost = []
    for file in sorted([*folder.rglob("*.out"), *folder.rglob("*.log")]):
        text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
        launch, finished = of_launch(file, text), file.name.partition(".")[0] + ".out"
        # A later success does not make up for a wrong result.
        if file.suffix == ".log" and file.with_name(finished).exists() and not launch["is wrong"]:
            continue
        try:
            runs = list(of_sweep(text))
            for run, times in zip(runs, stages(text)):
                run["stages"] = times
            if not runs and ", miniapp, " not in text and file.suffix == ".out":
                runs = list(of_dla_future(file, text))
            if any(min(run["time"], run["threads"], *run["shape"]) <= 0 for run in runs):
                raise ValueError("it has a time or a grid of zero")
        except (KeyError, ValueError) as error:
            lost.append(f"{file} is left out: it is no output of sweep.sh: {error}")
            continue
        rows += [{"stages": {}} | run | launch for run in runs]
        if not runs and file.suffix == ".log":
            cause = re.findall(r"^(?:error|timeout): (.*)", text, re.MULTILINE)[:1]
            lost.append(": ".join([f"{file} is left out: its run has failed or not ended", *cause]))
        elif not runs:
            lost.append(f"{file} is left out: it is no output of sweep.sh or of DLA-Future")
    for line in lost:
        print(f"warning: {line}", file=sys.stderr)
    return rows, lost


def absent(lost: list[str], miniapp: str, order: int) -> list[str]:
    """The libraries that have launches of a problem without any timing, by their files' names."""
    name = rf"(?:^|/){miniapp}-\w+-n{order}-b\w+-\d+x\d+-t\d+(?:-(scalapack|elpa)-)?"
    found = (library for line in lost for library in re.findall(name, line))
    return sorted({LIBRARIES[library or "dlaf"] for library in found})
