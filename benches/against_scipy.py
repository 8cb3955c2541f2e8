"""Times the Python package beside SciPy, in interleaved pairs, and prints the tables of docs/python.md."""

import argparse
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import scipy.linalg

import dlaf

# Each has the module `m`, a general `a`, a definite `s`, a vector `x`, and the factors `c` and `lu`.
CALLS = {
    "eigh": "m.eigh(a, driver='evd')",
    "eigh, generalized": "m.eigh(a, s, driver='gvd')",
    "eigvalsh": "m.eigvalsh(a)",
    "svd": "m.svd(a)",
    "svdvals": "m.svdvals(a)",
    "polar": "m.polar(a)",
    "cholesky": "m.cholesky(s)",
    "lu_factor": "m.lu_factor(a)",
    "qr": "m.qr(a)",
    "inv": "m.inv(a)",
    "solve": "m.solve(a, x)",
    "lstsq": "m.lstsq(a, x)",
    "cho_solve": "m.cho_solve(c, x)",
    "lu_solve": "m.lu_solve(lu, x)",
    "solve_triangular": "m.solve_triangular(s, x)",
}
LARGE = {"eigh": 4096, "eigh, generalized": 4096, "svd": 3072, "cholesky": 8192}
# OpenBLAS's threads spin for about so long after a call, on the cores that the other side needs.
SPIN = 0.12


def prepare(name: str, n: int, dtype: str, order: str) -> Callable[[ModuleType], Any]:
    """Makes only the operands that the call has, and no temporary of their size."""
    code, random = CALLS[name], np.random.default_rng(n)

    def matrix(is_definite: bool) -> Any:
        a = np.empty((n, n), dtype)
        for i, row in enumerate(a):
            parts = row.view(row.real.dtype)
            parts[:] = random.standard_normal(len(parts))
            if is_definite:
                row[:i], row[i] = a[:i, i].conj(), 4 * n**0.5 + 4
        return a if order == "C" else a.T

    makers: dict[str, Callable[[], Any]] = {
        "a": lambda: matrix(False),
        "s": lambda: matrix(True),
        "x": lambda: np.ones(n, dtype),
        "c": lambda: scipy.linalg.cho_factor(matrix(True)),
        "lu": lambda: scipy.linalg.lu_factor(matrix(False)),
    }
    operands = {word: makers[word]() for word in re.findall(r"\w+", code) if word in makers}
    call: Callable[[ModuleType], Any] = eval(f"lambda m: {code}", operands)
    return call


def seconds(call: Callable[[], Any]) -> float:
    time.sleep(SPIN)
    times: list[float] = []
    while sum(times) < 0.03:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def race(call: Callable[[ModuleType], Any], pairs: int) -> list[tuple[float, float]]:
    """SciPy's time and ours, who take turns at going first."""
    turns = [[scipy.linalg, dlaf][:: (-1) ** pair] for pair in range(pairs)]
    times = [{module: seconds(partial(call, module)) for module in turn} for turn in turns]
    return [(each[scipy.linalg], each[dlaf]) for each in times]


def peak(name: str, module: str) -> float:
    """Of a fresh process, beyond its operands, in matrices."""
    command = [sys.executable, *sys.argv, "--peak", name, module]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def kibibytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", nargs="*", type=int, help="without any, the large problems")
    parser.add_argument("--only", nargs="+", choices=CALLS, default=list(CALLS))
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--order", default="C", choices="CF")
    parser.add_argument("--pairs", type=int, default=3)
    parser.add_argument("--peak", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    problem = partial(prepare, dtype=given.dtype, order=given.order)
    if given.peak:
        name, module = given.peak
        call, before = problem(name, LARGE[name]), kibibytes("VmRSS")
        call(sys.modules[module])
        print(
            (kibibytes("VmHWM") - before) * 1024 / LARGE[name] ** 2 / np.dtype(given.dtype).itemsize
        )
        return
    for name in given.only:
        cells = []
        for n in given.orders or ([LARGE[name]] if name in LARGE else []):
            times = race(problem(name, n), given.pairs)
            ratios = sorted(theirs / ours for theirs, ours in times)
            ratio = statistics.median(ratios)
            if not given.orders:
                ours = statistics.median(ours for _, ours in times)
                cells += [
                    str(n),
                    f"{ours:.2f}",
                    f"**{ratio:.2f}** ({ratios[0]:.2f}–{ratios[-1]:.2f})",
                ]
                cells += [f"{peak(name, module):.1f}" for module in ("dlaf", "scipy.linalg")]
            elif n < 256:
                cells.append(f"{1e6 * statistics.median(b - a for a, b in times):+.0f} µs")
            else:
                cells.append(f"{ratio:.2f}")
        if cells:
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
