"""Measures what kernels, tasks and messages cost on this machine, and prints its description."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

RUNS = 5


def run(ranks: int, program: Path, options: str) -> str:
    """What a miniapp prints, in one process if there are no ranks."""
    start = ["bash", "-c", 'launch 600 "$@"', "-", str(ranks)] if ranks else []
    command = [*start, str(program), *options.split(), *([] if ranks else ["--local"])]
    ended = subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True)
    return ended.stdout if ended.returncode == 0 else sys.exit(f"error: {program.name} has failed")


def seconds(printed: str, name: str = "") -> float:
    """The median of the runs' times."""
    return statistics.median(map(float, re.findall(rf"\] {name}.*?([\d.]+)s ", printed)))


def kernels(programs: Path) -> tuple[dict[str, float], float]:
    """The flops per second of each kind of kernel, and the bytes per second of all others."""
    work: Counter[str] = Counter()
    time: Counter[str] = Counter()
    with tempfile.NamedTemporaryFile(suffix=".json") as trace:
        for name, order in [("gen_eigensolver", 3000), ("gen_eigensolver", 5000), ("lu", 8192)]:
            options = f"--matrix-size {order} --trace {trace.name}"
            run(0, programs / f"miniapp_{name}", options)
            for event in json.loads(Path(trace.name).read_bytes()):
                if event.get("cat") == "task":
                    kind = event["name"] if event["args"]["flops"] else ""
                    work[kind] += event["args"]["flops"] or event["args"]["bytes"]
                    time[kind] += event["dur"] / 1e6
    rates = {kind: work[kind] / time[kind] for kind in sorted(work)}
    return rates, rates.pop("")


def task(programs: Path) -> float:
    """In tiles so small that there is next to nothing to compute."""
    options = f"--matrix-size 320 --block-size 4 --threads 1 --nruns {RUNS} --counts"
    printed = run(0, programs / "miniapp_cholesky", options)
    return seconds(printed) / float(re.findall(r"tasks (\d+)", printed)[0])


def message(programs: Path, order: int, block: int) -> float:
    """One of many tiles that a rank sends to another."""
    options = f"--matrix-size {order} --block-size {block} --threads 1 --nruns {RUNS}"
    printed = run(2, programs / "miniapp_communication", options)
    return seconds(printed, "P2P") / (order // block) ** 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="simulate.sh --measure", description=__doc__)
    parser.add_argument("peak", type=float, help="a core's flops per second in f64, such as 50e9")
    programs, peak = Path(sys.argv[1]), parser.parse_args(sys.argv[2:]).peak
    if not peak > 0:
        parser.error("the peak is a positive number")
    rates, memory = kernels(programs)
    each_task, block = task(programs), 384
    # The miniapp also copies each tile to where it is sent from, and from where it has arrived.
    small, large = message(programs, 128, 4) - 2 * each_task, message(programs, 8 * block, block)
    size = 8 * block**2
    print(f"[rank]\ncores = {len(os.sched_getaffinity(0))}\npeak = {peak:.3g}\n")
    print(f"[costs]\ntask = {each_task:.2g}\nmessage = {small:.2g}\nmemory = {memory:.2g}")
    print(f"shared_memory = {size / (large - small - 2 * size / memory):.2g}\n\n[shares]")
    print("\n".join(f"{kind} = {rate / peak:.2g}" for kind, rate in rates.items()))


if __name__ == "__main__":
    main()
