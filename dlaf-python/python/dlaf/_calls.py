"""What lets one text of a function serve arrays, stacks of arrays and distributed matrices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec

import numpy as np

from . import _core, _process
from ._matrix import Matrix

# An array or a `Matrix`. The package's stub says which goes with which.
Operand = Any
Arguments = ParamSpec("Arguments")

_SINGLE = set("?bBhHefF")
_DTYPES: list[list[np.dtype[Any]]] = [
    [np.dtype("d"), np.dtype("D")],
    [np.dtype("f"), np.dtype("F")],
]
# NumPy copies a smaller array sooner than the library's threads are awake.
_FEW_BYTES = 1 << 20


class Call(ABC):
    """Where a function works, and in which type."""

    grid: _core.Grid
    dtype: np.dtype[Any]

    @abstractmethod
    def stored(self, a: Operand) -> tuple[Operand, str]:
        """An operand to read, and the letter of the operation that makes `a` of it."""

    @abstractmethod
    def writable(self, a: Operand, may_overwrite: object = False) -> Operand:
        """A copy, or `a` itself if that is allowed and possible."""

    @abstractmethod
    def new(self, *shape: int) -> Operand:
        """An operand for a routine to overwrite."""

    @abstractmethod
    def identity(self, order: int) -> Operand: ...

    @abstractmethod
    def array(self, a: Operand) -> Any: ...

    def adoptable(self, a: Operand) -> Operand:
        """An operand to read as the factors of an LU, which marks a `Matrix` as such."""
        return self.writable(a)

    def released(self, factor: Operand) -> Operand:
        """A factor as a result, which the program may take for any kind of matrix."""
        return factor

    def reals(self, values: Sequence[float]) -> Any:
        return np.array(values, self.dtype.char.lower())


class OnArrays(Call):
    def __init__(self, dtype: np.dtype[Any], operands: Sequence[Operand]) -> None:
        self.grid, self.dtype, self.operands = _process.grid_for_arrays(), dtype, operands

    def suits(self, a: Operand) -> bool:
        return bool(a.dtype == self.dtype and a.flags.aligned and a.flags.forc)

    def stored(self, a: Operand) -> tuple[Operand, str]:
        a = a if self.suits(a) else np.array(a, self.dtype)
        return (a, "N") if a.flags.f_contiguous else (a.T, "T")

    def writable(self, a: Operand, may_overwrite: object = False) -> Operand:
        may_write = may_overwrite and self.suits(a) and a.flags.f_contiguous and a.flags.writeable
        # It must share memory with no operand but itself.
        if may_write and sum(np.may_share_memory(a, b) for b in self.operands) == 1:
            return a
        if a.nbytes < _FEW_BYTES or not self.suits(a):
            return np.array(a, self.dtype, order="F")
        (stored, op), copy = self.stored(a), self.new(*a.shape)
        _core.add(self.grid, stored, copy, 1, op, 0)
        return copy

    def adoptable(self, a: Operand) -> Operand:
        return a if self.suits(a) and a.flags.f_contiguous else self.writable(a)

    def new(self, *shape: int) -> Operand:
        return np.empty(shape, self.dtype, "F")

    def identity(self, order: int) -> Operand:
        return np.eye(order, dtype=self.dtype, order="F")

    def array(self, a: Operand) -> Any:
        return a


class OnRanks(Call):
    def __init__(self, dtype: np.dtype[Any], matrices: Sequence[Matrix]) -> None:
        self.first, self.matrices = matrices[0], matrices
        self.grid, self.dtype = self.first.grid._core, dtype

    def stored(self, a: Operand) -> tuple[Operand, str]:
        matrix = self.first._beside(a)._in(self.dtype)
        return matrix._view(matrix._handle, "N"), matrix._op

    def writable(self, a: Operand, may_overwrite: object = False) -> Operand:
        matrix = self.first._beside(a)._in(self.dtype)
        sharers = sum(matrix._base is other._base for other in self.matrices)
        is_free = matrix is not a or (may_overwrite and sharers == 1)
        return matrix if is_free and matrix._op == "N" else matrix.copy()

    def new(self, *shape: int) -> Operand:
        return self.first._zeros(shape, self.dtype)

    def identity(self, order: int) -> Operand:
        _core.shift_diagonal(self.grid, ones := self.new(order, order), 1)
        return ones

    def array(self, a: Operand) -> Any:
        return a.to_numpy()

    def released(self, factor: Operand) -> Operand:
        # The library then no longer knows it for a factor.
        _core.scale_rows(self.grid, factor, 1)
        return factor


def collective(function: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
    """A rank that raises makes one more call, so that any that has not finds a disagreement."""

    @wraps(function)
    def guarded(*arguments: Arguments.args, **options: Arguments.kwargs) -> Any:
        try:
            return function(*arguments, **options)
        except Exception as error:
            if str(error).startswith("ranks disagree"):
                raise
            given = [*arguments, *options.values()]
            given += [a for pair in given if isinstance(pair, tuple) for a in pair]
            for a in [a for a in given if isinstance(a, Matrix)][:1]:
                with suppress(ValueError, RuntimeError):
                    _core.sum_over_grid(a.grid._core, [])
            raise

    return guarded


def operand(given: object, check_finite: object, least_ndim: int = 0) -> Operand:
    """A `Matrix` is checked by the routine that reads it, so that nothing waits here."""
    if isinstance(given, Matrix):
        return given
    if (array := np.asarray(given)).dtype.kind not in "biufc":
        what = type(given).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise ValueError(f"expected a dense array of numbers, and not {what}")
    if array is not given and np.ma.is_masked(given):
        raise ValueError("masked arrays are not supported")
    if check_finite and not np.isfinite(array).all():
        raise ValueError("array must not contain infs or NaNs")
    if array.ndim < least_ndim:
        return array.reshape((1,) * (least_ndim - array.ndim) + array.shape)
    return array


def run(work: Callable[..., Any], *operands: Operand, may_be_none: bool = False) -> Any:
    """Gives `work(call, *operands)`, or its results stacked if some operands are stacks.

    The first two operands settle the type. A stack is not empty unless it `may_be_none`.
    """
    matrices = []
    for a in operands:
        if a.ndim > 2:
            return _over_stacks(work, operands, may_be_none)
        if isinstance(a, Matrix):
            matrices.append(a)
    if operands[0].ndim < 2:
        raise ValueError(f"expected a matrix, but the array's shape is {operands[0].shape}")
    letters = {a.dtype.char for a in operands[:2]}
    dtype = _DTYPES[letters <= _SINGLE][not letters.isdisjoint("FDG")]
    return work(OnRanks(dtype, matrices) if matrices else OnArrays(dtype, operands), *operands)


def _over_stacks(work: Callable[..., Any], operands: Sequence[Operand], may_be_none: bool) -> Any:
    if any(isinstance(a, Matrix) for a in operands):
        raise ValueError("a Matrix does not go with a stack of arrays")
    shape = np.broadcast_shapes(*(a.shape[:-2] for a in operands))
    if 0 in shape:
        if not may_be_none:
            raise ValueError("this function does not support zero-size batches")
        samples = (np.eye(*a.shape[-2:], dtype=a.dtype) if a.ndim > 1 else a for a in operands)
        sample = run(work, *samples)
        return np.empty(shape + sample.shape, sample.dtype)
    stacks = [np.broadcast_to(a, shape + a.shape[-2:]) for a in operands]
    return _stacked(shape, [run(work, *(a[index] for a in stacks)) for index in np.ndindex(shape)])


def _stacked(shape: tuple[int, ...], results: Sequence[Any]) -> Any:
    if not isinstance(results[0], tuple):
        return np.stack(results).reshape(shape + np.shape(results[0]))
    parts = tuple(_stacked(shape, part) for part in zip(*results, strict=True))
    return parts if len(parts) > 1 else parts[0]


def order_of(a: Operand, name: str = "a") -> int:
    if a.ndim != 2 or a.shape[0] != a.shape[1]:
        raise ValueError(f'expected square "{name}" matrix, but its shape is {a.shape}')
    return int(a.shape[0])


def require_among(name: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}, and not one of {', '.join(map(repr, choices))}")
