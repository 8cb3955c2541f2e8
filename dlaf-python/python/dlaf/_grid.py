"""The ranks that share a matrix."""

import math
import operator
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from . import _core, _process

Value = TypeVar("Value")


class Grid:
    """The ranks of an mpi4py communicator, laid out row by row. All of them make it together.

    Without `comm` it has all ranks of the job, and starts MPI if nothing has. By default it is as
    square as their number allows. One thread at a time makes calls on a grid's matrices.

    >>> grid = dlaf.Grid()
    >>> grid.shape, grid.rank
    ((1, 1), 0)
    """

    def __init__(self, comm: Any = None, rows: int | None = None, cols: int | None = None) -> None:
        _require_one_mpi()
        handle = None if comm is None else _handle_of(comm)
        runtime = _process.runtime()
        size = runtime.world_size() if comm is None else comm.Get_size()
        try:
            shape = _shape(size, rows, cols)
        except (TypeError, ValueError):
            # The other ranks may have asked for a grid that fits, and be waiting.
            with suppress(ValueError):
                runtime.grid(handle, 0, 0)
            raise
        self._core = runtime.grid(handle, *shape)

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns of ranks."""
        return self._core.shape

    @property
    def size(self) -> int:
        """The number of its ranks."""
        return math.prod(self.shape)

    @property
    def rank(self) -> int:
        """This rank's number in the communicator."""
        return self._core.rank

    @property
    def position(self) -> tuple[int, int]:
        """This rank's row and column."""
        return divmod(self.rank, self.shape[1])

    def __repr__(self) -> str:
        return f"<dlaf.Grid of {self.shape[0]}x{self.shape[1]} ranks>"

    def _root(self, root: int) -> int:
        if not 0 <= operator.index(root) < self.size:
            raise ValueError(f"root is {root}, but the grid has {self.size} ranks")
        return operator.index(root)

    def _first_given(self, mine: bytes) -> bytes:
        """That of the lowest rank that gives any. Collective."""
        lengths = [len(mine) * (rank == self.rank) for rank in range(self.size)]
        for rank, length in enumerate(_core.sum_over_grid(self._core, lengths)):
            if length:
                sent = mine if rank == self.rank else bytes(int(length))
                return bytes(map(int, _core.sum_over_grid(self._core, list(sent))))
        return b""

    def _together(self, work: Callable[[], Value]) -> Value:
        """Does work that may fail on some ranks only, and then fails on all. Collective."""
        if self.size == 1:
            return work()
        try:
            value = work()
        except Exception as error:
            mine = _pickled(error)
            if (first := self._first_given(mine)) == mine:
                raise
        else:
            if not (first := self._first_given(b"")):
                return value
        raise pickle.loads(first)


def _pickled(error: Exception) -> bytes:
    try:
        pickle.loads(data := pickle.dumps(error))
    except Exception:
        return pickle.dumps(RuntimeError(repr(error)))
    return data


def _shape(size: int, rows: int | None, cols: int | None) -> tuple[int, int]:
    given = [operator.index(side) for side in (rows, cols) if side is not None]
    divides = all(side > 0 and size % side == 0 for side in given)
    if not divides or (len(given) == 2 and math.prod(given) != size):
        raise ValueError(f"a grid with rows={rows} and cols={cols} does not fit {size} ranks")
    if rows is None:
        squarest = max(side for side in range(1, math.isqrt(size) + 1) if size % side == 0)
        rows = squarest if cols is None else size // cols
    return rows, size // rows


def _handle_of(comm: Any) -> int:
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm is an mpi4py communicator, and not {type(comm).__name__}")
    if not mpi.Is_initialized() or mpi.Is_finalized():
        raise RuntimeError("MPI is not running")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise ValueError("comm is null, or an intercommunicator")
    return int(comm.py2f())


def _require_one_mpi() -> None:
    """Two in one process would crash it."""
    if (mpi := sys.modules.get("mpi4py.MPI")) is None:
        return
    loaded, is_for_open_mpi = _core.mpi_library()
    ours, theirs = (
        " ".join(text.split("\n")[0].split(",")[0].strip("\0").split())
        for text in (loaded, mpi.Get_library_version())
    )
    # The other library may have taken the place of ours.
    if ours == theirs and is_for_open_mpi != (mpi.get_vendor()[0] == "Open MPI"):
        ours = "Open MPI" if is_for_open_mpi else "MPICH"
    if ours != theirs:
        raise RuntimeError(
            f"dlaf uses {ours}, but mpi4py uses {theirs}. Install both with the same mpicc"
        )
