"""Distributed matrices."""

from __future__ import annotations

import numbers
import operator
import os
import pickle
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from . import _core, _process
from ._grid import Grid

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike, NDArray

    Array = NDArray[Any]


class Matrix:
    """A matrix whose tiles are dealt over a `Grid`. All ranks do the same things with it.

    Operations are queued, and Python waits only for a value. A failure is raised there, on every
    rank. As in NumPy, slices and transposes are views.

    >>> a = dlaf.Matrix.from_numpy(dlaf.Grid(), [[1, 2], [3, 4]])
    >>> (a.T @ a - 2 * a)[:, :1].to_numpy()
    array([[8.],
           [8.]])
    """

    __slots__ = ("__weakref__", "_base", "_handle", "_op", "grid")
    # NumPy's operators then leave the work to ours.
    __array_ufunc__ = None
    __iter__ = None
    ndim = 2

    grid: Grid
    _handle: _core.Matrix
    # That of the whole matrix, which its views share.
    _base: _core.Matrix
    # "N", or "T" or "C" if it is the transpose or the adjoint of what the handle holds.
    _op: str

    def __init__(self, *_: object) -> None:
        raise TypeError("make a Matrix with its zeros, from_numpy, from_function or read")

    @classmethod
    def _of(cls, grid: Grid, handle: _core.Matrix, op: str = "N") -> Matrix:
        made = cls.__new__(cls)
        made.grid, made._handle, made._base, made._op = grid, handle, handle, op
        return made

    def _view(self, handle: _core.Matrix, op: str) -> Matrix:
        view = self._of(self.grid, handle, op)
        view._base = self._base
        return view

    def _zeros(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Matrix:
        return self._of(self.grid, _core.Matrix(self.grid._core, shape, dtype, self._handle))

    @classmethod
    def zeros(cls, grid: Grid, shape: tuple[int, int], dtype: DTypeLike = float) -> Matrix:
        """A matrix of `float32`, `float64`, `complex64` or `complex128`.

        >>> dlaf.Matrix.zeros(dlaf.Grid(), (3, 2), complex)
        <dlaf.Matrix 3x2 of complex128 on 1x1 ranks>
        """
        return cls._of(grid, _core.Matrix(_core_of(grid), _shape(shape), np.dtype(dtype), None))

    @classmethod
    def from_numpy(cls, grid: Grid, array: ArrayLike | None, root: int | None = None) -> Matrix:
        """A copy of an array that every rank has, or that only the rank `root` needs to have.

        Integers become `float64`.

        >>> dlaf.Matrix.from_numpy(dlaf.Grid(), np.eye(2), root=0).diagonal()
        array([1., 1.])
        """
        core = _core_of(grid)
        if root is None:
            whole = grid._together(lambda: _two_dimensional(array))
            made = cls.zeros(grid, whole.shape, _inexact(whole.dtype))
            made._fill(lambda top, left, rows, cols: whole[top : top + rows, left : left + cols])
            return made

        def mine() -> Array:
            whole = _two_dimensional(array if has_it else np.empty((0, 0)))
            return np.require(whole, _inexact(whole.dtype), ["F", "A"])

        has_it = grid.rank == grid._root(root)
        whole = grid._together(mine)
        form = pickle.dumps((whole.shape, whole.dtype.str)) if has_it else b""
        made = cls.zeros(grid, *pickle.loads(grid._first_given(form)))
        made._handle.scatter(core, root, whole.astype(made.dtype, copy=False))
        return made

    @classmethod
    def from_function(
        cls,
        grid: Grid,
        shape: tuple[int, int],
        f: Callable[[Array, Array], ArrayLike],
        dtype: DTypeLike | None = None,
    ) -> Matrix:
        """The matrix of `f(i, j)`, for two arrays of integers that hold the indices of one tile.

        The default `dtype` follows from the first entry.

        >>> dlaf.Matrix.from_function(dlaf.Grid(), (2, 3), lambda i, j: 10 * i + j).to_numpy()
        array([[ 0.,  1.,  2.],
               [10., 11., 12.]])
        """

        def tile(top: int, left: int, rows: int, cols: int) -> ArrayLike:
            j, i = np.mgrid[left : left + cols, top : top + rows]
            return f(i.T, j.T)

        _core_of(grid)
        if dtype is None:
            first = [min(side, 1) for side in _shape(shape)]
            dtype = grid._together(lambda: _inexact(np.asarray(tile(0, 0, *first)).dtype))
        made = cls.zeros(grid, shape, dtype)
        made._fill(tile)
        return made

    def _fill(self, tile: Callable[[int, int, int, int], ArrayLike]) -> None:
        def entries(top: int, left: int, rows: int, cols: int) -> Array:
            block = np.empty((rows, cols), self.dtype, "F")
            np.copyto(block, tile(top, left, rows, cols))
            return block

        self.grid._together(lambda: self._handle.fill(self.grid._core, entries))

    @classmethod
    def read(cls, grid: Grid, path: str | os.PathLike[str], dataset: str | None = None) -> Matrix:
        """Reads NumPy's files, Matrix Market or a table. `dataset` chooses among several matrices.

        >>> np.save("a.npy", np.eye(2, dtype=np.float32))
        >>> dlaf.Matrix.read(dlaf.Grid(), "a.npy")
        <dlaf.Matrix 2x2 of float32 on 1x1 ranks>
        """
        return cls._of(grid, _core.Matrix.read(_core_of(grid), path, dataset))

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes it in the format that the name's ending stands for, such as `.npy` or `.mtx`."""
        self._plain()._handle.write(self.grid._core, path)

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        rows, cols = self._handle.shape
        return (rows, cols) if self._op == "N" else (cols, rows)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its entries."""
        return self._handle.dtype

    @property
    def device(self) -> str:
        """Where its tiles are: "cpu" or "gpu"."""
        return "gpu" if self._handle.is_on_gpu else "cpu"

    @property
    def T(self) -> Matrix:
        """Its transpose."""
        return self._transposed("T")

    @property
    def H(self) -> Matrix:
        """Its conjugate transpose."""
        return self._transposed("C" if self.dtype.kind == "c" else "T")

    def _transposed(self, op: str) -> Matrix:
        if self._op == op:
            return self._view(self._handle, "N")
        plain = self._plain()
        return plain._view(plain._handle, op)

    def _plain(self) -> Matrix:
        return self if self._op == "N" else self.copy()

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Matrix:
        slices = key if isinstance(key, tuple) else (key, slice(None))
        if len(slices) != 2 or not all(isinstance(each, slice) for each in slices):
            raise IndexError("a Matrix takes one or two slices; for an entry, write [i:i+1, j:j+1]")
        ranges = [range(side)[each] for each, side in zip(slices, self.shape, strict=True)]
        if any(each.step != 1 for each in ranges):
            raise IndexError("a slice of a Matrix has a step of 1")
        bounds = [(each.start, each.start + len(each)) for each in ranges]
        rows, cols = bounds if self._op == "N" else bounds[::-1]
        return self._view(self._handle.part(self.grid._core, rows, cols), self._op)

    def copy(self) -> Matrix:
        """A matrix with the same entries, which shares none with this one."""
        return self._sum(self.dtype, (1, self))

    __copy__ = copy

    def __deepcopy__(self, _: object) -> Matrix:
        return self.copy()

    def astype(self, dtype: DTypeLike) -> Matrix:
        """A copy in another type. A complex matrix does not become a real one."""
        stored = self._zeros(self._handle.shape, np.dtype(dtype))
        _core.convert(self.grid._core, self, stored)
        return stored._view(stored._handle, self._op)

    def _in(self, dtype: np.dtype[Any]) -> Matrix:
        return self if self.dtype == dtype else self.astype(dtype)

    def _sum(self, dtype: np.dtype[Any], *terms: tuple[complex, Matrix]) -> Matrix:
        # The library takes a sum for anything, where it would take a copy of a factor for a factor.
        total = self._zeros(self.shape, dtype)
        for factor, term in terms:
            _core.add(self.grid._core, term._in(dtype), total, factor, term._op, 1)
        return total

    def _combined(self, other: object, sign: int) -> Matrix:
        if not isinstance(other, Matrix | np.ndarray):
            return NotImplemented  # type: ignore[no-any-return]
        if other.shape != self.shape:
            raise ValueError(f"matrices of shapes {self.shape} and {other.shape} cannot be added")
        term = self._beside(other)
        return self._sum(np.promote_types(self.dtype, term.dtype), (1, self), (sign, term))

    def _beside(self, other: Matrix | Array) -> Matrix:
        """An array that meets a matrix is one that every rank has."""
        return other if isinstance(other, Matrix) else self.from_numpy(self.grid, other)

    def __add__(self, other: Matrix | Array) -> Matrix:
        return self._combined(other, 1)

    __radd__ = __add__

    def __sub__(self, other: Matrix | Array) -> Matrix:
        return self._combined(other, -1)

    def __rsub__(self, other: object) -> Matrix:
        return (-self)._combined(other, 1)

    def __neg__(self) -> Matrix:
        return self * -1

    def __mul__(self, factor: complex) -> Matrix:
        if not isinstance(factor, numbers.Complex):
            return NotImplemented
        return self._sum(self._scaled_type(factor), (complex(factor), self))

    __rmul__ = __mul__

    def __truediv__(self, divisor: complex) -> Matrix:
        if not isinstance(divisor, numbers.Complex):
            return NotImplemented
        return self._sum(self._scaled_type(divisor), (1 / complex(divisor), self))

    def _scaled_type(self, factor: object) -> np.dtype[Any]:
        """As in NumPy, one of Python's own numbers leaves the precision as it is."""
        least = np.complex64 if isinstance(factor, complex) else np.float32
        return _inexact(np.promote_types(self.dtype, getattr(factor, "dtype", least)))

    def __matmul__(self, other: Matrix | Array) -> Any:
        if not isinstance(other, Matrix | np.ndarray):
            return NotImplemented
        if other.ndim == 1:
            return (self @ other[:, None]).to_numpy()[:, 0]  # type: ignore[index]
        b = self._beside(other)
        if self.shape[1] != b.shape[0]:
            raise ValueError(f"matrices of shapes {self.shape} and {b.shape} cannot be multiplied")
        dtype = np.promote_types(self.dtype, b.dtype)
        c = self._zeros((self.shape[0], b.shape[1]), dtype)
        _core.multiply(self.grid._core, self._in(dtype), b._in(dtype), c, 1, (self._op, b._op), 0)
        return c

    def __rmatmul__(self, other: Array) -> Any:
        if not isinstance(other, np.ndarray):
            return NotImplemented
        return self.T @ other if other.ndim == 1 else self._beside(other) @ self

    def _seen(self, stored: Array) -> Array:
        """What this view makes of entries as its handle has them, and the other way round."""
        return stored if self._op == "N" else stored.T if self._op == "T" else stored.conj().T

    def diagonal(self) -> Array:
        """Its diagonal, on every rank."""
        return self._seen(np.array(_core.diagonal(self.grid._core, self), self.dtype))

    def trace(self) -> Any:
        """The sum of its diagonal, on every rank."""
        square = self[: min(self.shape), : min(self.shape)]
        return self._seen(np.array([_core.trace(self.grid._core, square)], self.dtype))[0]

    def to_numpy(self, root: int | None = None) -> Any:
        """All of it, on every rank. With `root`, on that rank alone, and `None` on the others."""
        if root is None:
            return self._seen(self._handle.to_array(self.grid._core))
        has_it = self.grid.rank == self.grid._root(root)
        shape = self._handle.shape if has_it else (0, 0)
        whole = self.grid._together(lambda: np.empty(shape, self.dtype, "F"))
        self._handle.gather(self.grid._core, root, whole)
        return self._seen(whole) if has_it else None

    @property
    def local_indices(self) -> tuple[Array, Array]:
        """The rows and the columns in which this rank has entries."""
        rows, cols = (np.array(each, int) for each in self._handle.local_indices(self.grid._core))
        return (rows, cols) if self._op == "N" else (cols, rows)

    @property
    def local(self) -> Array:
        """A read-only copy of this rank's entries. All ranks together may assign new ones.

        >>> a = dlaf.Matrix.zeros(dlaf.Grid(), (2, 2))
        >>> rows, cols = a.local_indices
        >>> a.local = a.local + np.add.outer(rows, cols)
        >>> print(a.trace())
        2.0
        """
        entries = self._seen(self._handle.to_local_array(self.grid._core))
        entries.flags.writeable = False
        return entries

    @local.setter
    def local(self, entries: ArrayLike) -> None:
        def tile(top: int, left: int, height: int, width: int) -> Array:
            i, j = np.searchsorted(rows, top), np.searchsorted(cols, left)
            return stored[i : i + height, j : j + width]

        def checked() -> Array:
            given = np.asarray(entries).astype(self.dtype, casting="same_kind", copy=False)
            return self._seen(np.broadcast_to(given, tuple(map(len, self.local_indices))))

        stored = self.grid._together(checked)
        rows, cols = self._view(self._handle, "N").local_indices
        self._fill(tile)

    def to_device(self, device: str) -> Matrix:
        """A copy on "cpu", or on each rank's "gpu". A result is where the first operand is."""
        if device not in ("cpu", "gpu"):
            raise ValueError(f'a device is "cpu" or "gpu", and not {device!r}')
        runtime = _process.runtime() if device == "gpu" else None
        return self._of(self.grid, self._handle.to_device(self.grid._core, runtime), self._op)

    def wait(self) -> Matrix:
        """Waits until it has been computed, and raises what has gone wrong in that."""
        self._handle.wait(self.grid._core)
        return self

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a Matrix becomes an array by to_numpy(), which all ranks call")

    def __repr__(self) -> str:
        (rows, cols), (down, across) = self.shape, self.grid.shape
        return f"<dlaf.Matrix {rows}x{cols} of {self.dtype} on {down}x{across} ranks>"


def _core_of(grid: Grid) -> _core.Grid:
    if not isinstance(grid, Grid):
        raise TypeError(f"the first argument is a dlaf.Grid, and not {type(grid).__name__}")
    return grid._core


def _shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    sides = tuple(map(operator.index, shape))
    if len(sides) != 2 or not all(0 <= side < 2**63 for side in sides):
        raise ValueError(f"{shape} is not the shape of a matrix")
    return sides


def _two_dimensional(given: ArrayLike | None) -> NDArray[Any]:
    if (array := np.asarray(given)).ndim != 2:
        raise ValueError(f"expected a 2-D array, but its shape is {array.shape}")
    if array is not given and np.ma.is_masked(given):
        raise ValueError("masked arrays are not supported")
    return array


def _inexact(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind not in "biufc":
        raise ValueError(f"a matrix holds numbers, and not {dtype}")
    return np.dtype({"e": "f", "f": "f", "F": "F", "D": "D", "G": "D"}.get(dtype.char, "d"))
