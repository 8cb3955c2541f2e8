from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, overload

from numpy.linalg import LinAlgError as LinAlgError
from numpy.typing import NDArray
from typing_extensions import TypeVar

from ._grid import Grid as Grid
from ._matrix import Matrix as Matrix

_Array: TypeAlias = NDArray[Any]
_Plain: TypeAlias = Sequence[Any] | complex
_Other: TypeAlias = Matrix | _Array | _Plain
# A result is a `Matrix` if the first operand is one.
_M = TypeVar("_M", _Array, Matrix, default=_Array)

__version__: str
__all__ = [
    "Grid",
    "LinAlgError",
    "Matrix",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu_factor",
    "lu_solve",
    "polar",
    "qr",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
]

class LinAlgWarning(RuntimeWarning): ...

@overload
def eigh(
    a: _M | _Plain,
    b: _Other | None = None,
    *,
    lower: bool = True,
    eigvals_only: Literal[False] = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> tuple[_Array, _M]: ...
@overload
def eigh(
    a: _Other,
    b: _Other | None = None,
    *,
    lower: bool = True,
    eigvals_only: Literal[True],
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> _Array: ...
def eigvalsh(
    a: _Other,
    b: _Other | None = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> _Array: ...
def cholesky(
    a: _M | _Plain, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> _M: ...
def cho_factor(
    a: _M | _Plain, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[_M, bool]: ...
def lu_factor(
    a: _M | _Plain, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[_M, _Array]: ...
@overload
def qr(
    a: _M | _Plain,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: Literal["full", "economic"] = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[_M, _M]: ...
@overload
def qr(
    a: _Other,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Any, ...]: ...
@overload
def svd(
    a: _M | _Plain,
    full_matrices: bool = True,
    compute_uv: Literal[True] = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> tuple[_M, _Array, _M]: ...
@overload
def svd(
    a: _Other,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any: ...
def svdvals(a: _Other, overwrite_a: bool = False, check_finite: bool = True) -> _Array: ...
def polar(a: _M | _Plain, side: str = "right") -> tuple[_M, _M]: ...
def inv(
    a: _M | _Plain,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> _M: ...

# These give an array for a vector `b`, and else a `Matrix` if either operand is one.
def solve(
    a: _Other,
    b: _Other,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Any: ...
def solve_triangular(
    a: _Other,
    b: _Other,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any: ...
def cho_solve(
    c_and_lower: tuple[_Other, bool],
    b: _Other,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any: ...
def lu_solve(
    lu_and_piv: tuple[_Other, _Array | Sequence[int]],
    b: _Other,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any: ...
def lstsq(
    a: _Other,
    b: _Other,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> tuple[Any, Any, int, _Array]: ...
