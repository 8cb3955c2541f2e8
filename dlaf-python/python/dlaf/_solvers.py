"""Linear systems, inverses and least squares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._calls import Call, OnArrays, Operand, collective, operand, order_of, require_among, run
from ._warnings import warn

_OPS: dict[object, str] = {0: "N", 1: "T", 2: "C", "N": "N", "T": "T", "C": "C"}
_INVERTIBLE = (None, "general", "gen", "pos", "sym", "her", "diagonal")
_TRIANGLES = ("lower triangular", "upper triangular")
# In units of ε. Rounding has left singular values of up to 60 in matrices whose entries are all equal.
_MOST_NOISE = 128
_ALIASES = {"positive definite": "pos", "symmetric": "sym", "hermitian": "her"}


def _columns(a: Operand, b: Operand) -> Operand:
    if b.ndim == 0 or b.shape[0] != a.shape[0]:
        raise ValueError(f"the shapes of a {a.shape} and b {b.shape} are incompatible")
    return b if b.ndim == 2 else b[:, None]


def _solved(
    call: Call, a: Operand, b: Operand, overwrite_b: bool, divide: Callable[[Operand], object]
) -> Any:
    """`divide` turns the right-hand sides into the solutions. A vector gives a vector."""
    order_of(a)
    x = call.writable(_columns(a, b), overwrite_b)
    if 0 not in x.shape:
        divide(x)
    return x if b.ndim == 2 else call.array(x)[:, 0]


def _op(trans: object) -> str:
    require_among("trans", trans, list(_OPS))
    return _OPS[trans]


def _applied(call: Call, a: Operand, op: str) -> tuple[Operand, str, bool]:
    """An operand and an operation that give `op(a)`, and whether the former is a transpose."""
    stored, stored_op = call.stored(a)
    op = "T" if op == "C" and call.dtype.kind != "c" else op
    if stored_op == "N":
        return stored, op, False
    if op in ("N", stored_op):
        return stored, stored_op if op == "N" else "N", True
    return call.writable(a), op, False


@collective
def solve_triangular(
    a: Operand,
    b: Operand,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """The `x` with `a @ x = b`, for one triangle of `a`. `trans` is 1 for `a.T` and 2 for `a.H`.

    >>> dlaf.solve_triangular([[2, 0], [1, 1]], [4, 5], lower=True)
    array([2., 3.])
    """
    op = _op(trans)

    def work(call: Call, a: Operand, b: Operand) -> Any:
        def divide(x: Operand) -> None:
            stored, how, is_flipped = _applied(call, a, op)
            is_lower = bool(lower) != is_flipped
            _core.triangular_solve(call.grid, stored, x, is_lower, how, bool(unit_diagonal))

        return _solved(call, a, b, overwrite_b, divide)

    return run(work, operand(a, check_finite), operand(b, check_finite))


@collective
def cho_solve(
    c_and_lower: tuple[Operand, bool],
    b: Operand,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """The `x` with `a @ x = b`, from what `cho_factor(a)` has given.

    >>> dlaf.cho_solve(dlaf.cho_factor([[4, 2], [2, 5]]), [6, 7])
    array([1., 1.])
    """
    c, lower = c_and_lower
    # A stack of factors has a stack of equal flags.
    is_lower = bool(lower.all() if isinstance(lower, np.ndarray) else lower)

    def work(call: Call, c: Operand, b: Operand) -> Any:
        def divide(x: Operand) -> None:
            stored, op = call.stored(c)
            if op == "T" and call.dtype.kind == "c":
                stored, op = call.writable(c), "N"
            _core.cholesky_solve(call.grid, stored, x, is_lower == (op == "N"))

        return _solved(call, c, b, overwrite_b, divide)

    return run(work, operand(c, check_finite), operand(b, check_finite))


@collective
def lu_solve(
    lu_and_piv: tuple[Operand, Any],
    b: Operand,
    trans: int = 0,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Any:
    """The `x` with `a @ x = b`, from what `lu_factor(a)` has given.

    `trans` is 1 for `a.T` and 2 for `a.H`. A zero pivot raises `LinAlgError`.

    >>> dlaf.lu_solve(dlaf.lu_factor([[1, 4], [2, 2]]), [9, 6])
    array([1., 2.])
    """
    (lu, piv), op = lu_and_piv, _op(trans)
    # As a row, so that a stack of them has the axes of a stack of matrices.
    pivots = np.atleast_1d(piv).astype(np.int64)[..., None, :]
    if pivots.min(initial=0) < 0:
        raise ValueError("a pivot is negative")

    def work(call: Call, lu: Operand, b: Operand, rows: Any) -> Any:
        def divide(x: Operand) -> None:
            _core.lu_solve(call.grid, call.adoptable(lu), x, rows[0].tolist(), op)

        return _solved(call, lu, b, overwrite_b, divide)

    return run(work, operand(lu, False), operand(b, check_finite), pivots)


def _restricted(call: Call, a: Operand, structure: str | None, lower: bool) -> Operand:
    """The whole matrix of which a structure reads only a part."""
    if structure not in ("sym", "her", "diagonal", "tridiagonal"):
        return a
    whole = call.writable(a)
    if structure in ("diagonal", "tridiagonal"):
        width = int(structure == "tridiagonal")
        _core.keep_triangle(call.grid, whole[:, width:], True)
        _core.keep_triangle(call.grid, whole[width:, :], False)
    elif structure == "her" or call.dtype.kind != "c":
        _core.mirror_triangle(call.grid, whole, lower)
    else:
        diagonal = _core.diagonal(call.grid, whole)
        _core.keep_triangle(call.grid, whole, lower)
        _core.add(call.grid, call.writable(whole), whole, 1, "T", 1)
        _core.set_diagonal(call.grid, whole, diagonal)
    return whole


def _divide(
    call: Call, a: Operand, x: Operand, op: str, structure: str | None, lower: bool
) -> None:
    """`x := inv(op(a)) @ x`, with a warning if that may have no correct digit."""
    a = _restricted(call, a, structure, lower)
    if structure == "pos":
        norm = _core.hermitian_norm(call.grid, c := call.writable(a), lower)
        _core.cholesky(call.grid, c, lower)
        _core.cholesky_solve(call.grid, c, x, lower)
        condition = _core.cholesky_condition(call.grid, c, lower, norm)
    elif structure in (*_TRIANGLES, "diagonal"):
        stored, op, is_flipped = _applied(call, a, op)
        lower = (structure == "lower triangular") != is_flipped
        _core.triangular_solve(call.grid, stored, x, lower, op, False)
        condition = _core.triangular_condition(call.grid, stored, lower)
    else:
        stored, op, _ = _applied(call, a, op)
        condition = _core.solve(call.grid, stored, x, op)
    if condition * float(np.finfo(call.dtype).eps) > 1:
        warn(f"An ill-conditioned matrix: rcond is {1 / condition:.3g}, so the result may be wrong")


@collective
def solve(
    a: Operand,
    b: Operand,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Any:
    """The `x` with `a @ x = b`, or with `a.T @ x = b` if `transposed`.

    `assume_a` says which entries to read. "pos" and the triangular kinds also save work. A
    singular `a` raises `LinAlgError`, and an ill-conditioned one gives a `LinAlgWarning`.

    >>> dlaf.solve([[1, 4], [2, 2]], [9, 6])
    array([1., 2.])
    """
    kinds = [*_INVERTIBLE, *_TRIANGLES, *_ALIASES, "tridiagonal", "banded"]
    require_among("assume_a", assume_a, kinds)
    structure = _ALIASES.get(assume_a or "", assume_a)

    def work(call: Call, a: Operand, b: Operand) -> Any:
        if transposed and call.dtype.kind == "c":
            raise NotImplementedError("SciPy leaves open whether `transposed` conjugates; pass a.T")
        if a.shape == (1, 1) and b.shape[0] != 1 and isinstance(call, OnArrays):
            return work(call, a, b.reshape(1, b.size)).reshape(b.shape)

        def divide(x: Operand) -> None:
            _divide(call, a, x, "T" if transposed else "N", structure, bool(lower))

        return _solved(call, a, b, overwrite_b, divide)

    a, b = operand(a, check_finite, least_ndim=2), operand(b, check_finite, least_ndim=1)
    if a.dtype.kind in "biu" and b.dtype.kind in "biu":
        b = b.astype(float)
    return run(work, a, b, may_be_none=True)


@collective
def inv(
    a: Operand,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Any:
    """The inverse. Its options, errors and warnings are those of `solve`.

    >>> dlaf.inv([[0, 2], [4, 0]]) + 0
    array([[0.  , 0.25],
           [0.5 , 0.  ]])
    """
    if assume_a not in (*_INVERTIBLE, *_TRIANGLES):
        raise KeyError(assume_a)

    def work(call: Call, a: Operand) -> Operand:
        x = call.identity(order_of(a))
        _divide(call, a, x, "N", assume_a, bool(lower))
        return x

    return run(work, operand(a, check_finite), may_be_none=True)


@collective
def lstsq(
    a: Operand,
    b: Operand,
    cond: float | None = None,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    lapack_driver: str | None = None,
) -> Any:
    """`(x, residues, rank, s)`, for the shortest `x` that makes `a @ x - b` as short as can be.

    Singular values `s` up to `cond` times the largest count as zero, and by default those that
    rounding can explain. The residues are the squared lengths of those columns, if `a` is tall and
    of full rank. The `lapack_driver` "gelsy" gives neither `s` nor residues, and does no more.

    >>> x, residues, rank, s = dlaf.lstsq([[1], [1], [1], [1]], [0, 1, 2, 3])
    >>> x.round(12), float(residues.round(12)), rank, s.round(12)
    (array([1.5]), 5.0, 1, array([2.]))
    """
    require_among("lapack_driver", lapack_driver, [None, "gelsd", "gelsy", "gelss"])

    def fit(call: Call, a: Operand, b: Operand) -> Any:
        (m, n), sides = a.shape, call.writable(_columns(a, b))
        noise = min(max(m, n), _MOST_NOISE) * np.finfo(call.dtype).eps
        cutoff = noise if cond is None or cond <= 0 or cond >= 1 else cond
        x = call.new(n, sides.shape[1])
        rank, s = _core.least_squares(call.grid, call.writable(a), sides, x, float(cutoff))
        residues, is_brief = np.empty(0, call.dtype), lapack_driver == "gelsy" and m * n > 0
        if rank == n < m and not is_brief:
            stored, op = call.stored(a)
            _core.multiply(call.grid, stored, x, sides, -1, (op, "N"), 1)
            residues = call.reals(_core.column_norms(call.grid, sides)) ** 2
            residues = residues if b.ndim == 2 else residues[0]
        x = x if b.ndim == 2 else call.array(x)[:, 0]
        return x, residues, rank, None if is_brief else call.reals(s)

    return run(fit, operand(a, check_finite), operand(b, check_finite))
