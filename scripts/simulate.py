"""Predicts one run of a miniapp on a described machine. Run it through scripts/simulate.sh."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import machine


def run(name: str, command: Sequence[str | Path], settings: dict[str, str]) -> None:
    """Ends the script if the command fails, which has then said why."""
    status = subprocess.run(command, check=False, env=os.environ | settings).returncode
    if status < 0:
        sys.exit(f"error: {name} was ended by signal {-status}; it may have run out of memory")
    if status:
        sys.exit(status)


def main() -> None:
    programs, replay = Path(sys.argv[1]), sys.argv[2]
    names = sorted(path.name.removeprefix("miniapp_") for path in programs.glob("miniapp_*"))
    parser = argparse.ArgumentParser(
        prog="simulate.sh",
        description="Predicts one run of a miniapp. Any other option goes to the miniapp.",
        epilog="--percent-deflated X is the share that each tridiagonal merge is taken to deflate.",
        allow_abbrev=False,
    )
    parser.add_argument("machine", help="gpu-cluster, cpu-cluster or a file like theirs")
    parser.add_argument(
        "miniapp",
        metavar="miniapp",
        type=lambda name: name.removeprefix("miniapp_"),
        choices=[name for name in names if "." not in name],
        help="such as cholesky or eigensolver",
    )
    parser.add_argument("--grid-rows", metavar="P", default="1", help="default: 1")
    parser.add_argument("--grid-cols", metavar="Q", default="1", help="default: 1")
    parser.add_argument(
        "--backend", type=str.lower, help="mc or gpu; default: a GPU if there is one"
    )
    parser.add_argument("--threads", metavar="N", type=int, help="default: the rank's cores")
    parser.add_argument("--type", default="d", type=str.lower, help="s, d, c or z; default: d")
    given, rest = parser.parse_known_args(sys.argv[3:])
    try:
        values = machine.read(given.machine)
    except machine.BadMachine as error:
        parser.exit(2, f"error: {error}\n")

    has_gpu = "gpu.products" in values
    backend = "gpu" if has_gpu and given.backend in (None, "default") else given.backend or "mc"
    if backend == "gpu" and not has_gpu:
        parser.exit(2, f"error: --backend gpu, but {given.machine} has no section [gpu]\n")
    if given.threads is not None:
        if not 1 <= given.threads <= values["rank.cores"]:
            parser.exit(
                2, f"error: --threads is from 1 to a rank's {values['rank.cores']:g} cores\n"
            )
        values["rank.cores"] = given.threads
    if given.type in ("s", "c"):
        values["rank.peak"] *= 2

    # The graphs of a large run take gigabytes, and /tmp may lie in memory.
    with tempfile.TemporaryDirectory(dir=Path(replay).parent) as folder:
        options = [
            *("--grid-rows", given.grid_rows, "--grid-cols", given.grid_cols),
            *("--backend", backend, "--type", given.type),
            *("--dry-run", folder),
        ]
        run("the dry run", [programs / f"miniapp_{given.miniapp}", *rest, *options], {})
        # It has only been asked for its version.
        if not Path(folder, "0").exists():
            return
        ranks = str(int(given.grid_rows) * int(given.grid_cols))
        described = [f"{key}={value}" for key, value in values.items()]
        command = [replay, "--log=root.thres:warning", folder, ranks, given.miniapp, *described]
        # A replay spends its time on small allocations, and on finding them in memory.
        tunables = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=60000:glibc.malloc.hugetlb=1"}
        run("the replay", command, tunables)


if __name__ == "__main__":
    main()
