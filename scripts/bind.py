"""Runs one rank on cores of its own: `bind.py THREADS PROGRAM...`, under mpirun.

The launchers' own options for this differ from one MPI to the next, and refuse too many ranks.
"""

import os
import subprocess
import sys
from pathlib import Path


def cores() -> list[int]:
    """One hardware thread of each core that this process may use."""
    found: dict[str, int] = {}
    for cpu in sorted(os.sched_getaffinity(0)):
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        found.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return list(found.values())


if __name__ == "__main__":
    threads, free = int(sys.argv[1]), cores()
    if rank := os.getenv("OMPI_COMM_WORLD_LOCAL_RANK") or os.getenv("MPI_LOCALRANKID"):
        own = range(int(rank) * threads, (int(rank) + 1) * threads)
        os.sched_setaffinity(0, {free[core % len(free)] for core in own})
    # As its parent, this shows the miniapp that the other cores are idle on purpose.
    status = subprocess.call(sys.argv[2:], close_fds=False)
    sys.exit(status if status >= 0 else 128 - status)
