"""The library's threads in this process, and what becomes of them at a fork and at the exit."""

import atexit
import os
import sys
import threading
from types import TracebackType

from . import _core

# Arrays have a runtime of their own, so that they never wait for a thread that waits for ranks.
_runtimes: dict[str, _core.Runtime] = {}
_this_thread = threading.local()
_is_forked = False


def _threads() -> int | None:
    text = os.environ.get("DLAF_NUM_THREADS", "").strip()
    if text and not (text.isdecimal() and 0 < int(text) <= 4096):
        raise ValueError(f"DLAF_NUM_THREADS is {text!r}, and not a number from 1 to 4096")
    return int(text) if text else None


def runtime(purpose: str = "ranks") -> _core.Runtime:
    return _runtimes.get(purpose) or _runtimes.setdefault(purpose, _core.Runtime(_threads()))


def grid_for_arrays() -> _core.Grid:
    """Each thread has its own, so their calls run side by side."""
    grid: _core.Grid | None = getattr(_this_thread, "grid", None)
    if grid is None:
        grid = _this_thread.grid = runtime("arrays").grid_for_arrays()
    return grid


def _start_afresh() -> None:
    global _this_thread, _is_forked
    _runtimes.clear()
    _this_thread, _is_forked = threading.local(), True


def _leave_grids() -> None:
    """This comes before mpi4py finalizes MPI, which our thread must have left by then."""
    if "ranks" in _runtimes:
        _runtimes["ranks"].end()


def _end_the_job(
    kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    """A rank that left in the usual way would wait in `MPI_Finalize` for those that wait for it."""
    try:
        _print_traceback(kind, error, trace)
        sys.stderr.flush()
        sys.stdout.flush()
    finally:
        if not (_is_forked or sys.flags.inspect or hasattr(sys, "ps1")):
            _core.abort_other_ranks()


os.register_at_fork(after_in_child=_start_afresh)
atexit.register(_leave_grids)
_print_traceback, sys.excepthook = sys.excepthook, _end_the_job
