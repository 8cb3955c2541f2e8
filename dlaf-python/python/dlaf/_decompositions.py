"""Cholesky, LU, QR, the SVD and the polar decomposition."""

from typing import Any

import numpy as np

from . import _core
from ._calls import Call, Operand, collective, operand, order_of, require_among, run
from ._warnings import warn


def _factored(call: Call, a: Operand, lower: bool, overwrite_a: bool) -> Operand:
    order_of(a)
    _core.cholesky(call.grid, c := call.writable(a, overwrite_a), bool(lower))
    return call.released(c)


@collective
def cholesky(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    """The upper triangle `u` with `a = u.H @ u`, or the `lower` one with `a = l @ l.H`.

    It reads that triangle of `a`, and raises `LinAlgError` unless `a` is positive definite.

    >>> dlaf.cholesky([[4, 2], [2, 10]])
    array([[2., 1.],
           [0., 3.]])
    """

    def factor(call: Call, a: Operand) -> Operand:
        _core.keep_triangle(call.grid, c := _factored(call, a, lower, overwrite_a), bool(lower))
        return c

    return run(factor, operand(a, check_finite, least_ndim=2))


@collective
def cho_factor(
    a: Operand, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Any:
    """`(c, lower)` for `cho_solve`. One triangle of `c` is `cholesky`'s, and the other is `a`'s.

    >>> dlaf.cho_factor([[4, 2], [2, 10]], lower=True)
    (array([[2., 2.],
           [1., 3.]]), True)
    """
    a = operand(a, check_finite, least_ndim=2)
    return run(lambda call, a: (_factored(call, a, lower, overwrite_a), lower), a)


@collective
def lu_factor(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """`(lu, piv)` for `lu_solve`, as LAPACK stores them. Row i was swapped with row `piv[i]`.

    A zero pivot gives a `LinAlgWarning`.

    >>> dlaf.lu_factor([[1, 4], [2, 2]])
    (array([[2. , 2. ],
           [0.5, 3. ]]), array([1, 1], dtype=int32))
    """

    def factor(call: Call, a: Operand) -> Any:
        rows, first_zero = _core.lu(call.grid, lu := call.writable(a, overwrite_a))
        if first_zero is not None:
            warn(f"the matrix is singular: pivot {first_zero}, counting from 0, is exactly zero")
        return call.released(lu), np.array(rows, np.int32)

    return run(factor, operand(a, check_finite))


@collective
def qr(
    a: Operand,
    overwrite_a: bool = False,
    lwork: int | None = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> Any:
    """`(q, r)` with `a = q @ r`, where `q` has orthonormal columns and `r` is upper triangular.

    With a `mode` of "full", `q` is square, and with "economic" it is no wider than `a`. "r" gives
    `(r,)`, and "raw" gives LAPACK's `(reflectors, tau)` for `q`. `lwork` has no effect, and
    `pivoting` is not implemented.

    >>> q, r = dlaf.qr([[3], [4]], mode="economic")
    >>> q.shape, r
    ((2, 1), array([[-5.]]))
    """
    require_among("mode", mode, ["full", "qr", "r", "economic", "raw"])
    if pivoting:
        raise NotImplementedError("dlaf has no QR with column pivoting")

    def factor(call: Call, a: Operand) -> Any:
        if lwork is not None and -1 != lwork < a.shape[1]:
            raise ValueError(f"lwork is {lwork}, which is less than LAPACK takes")
        (m, n), r = a.shape, call.writable(a, overwrite_a)
        width = min(m, n) if mode in ("economic", "raw") else m
        q = None if mode in ("r", "raw") else call.new(m, width)
        taus = _core.qr(call.grid, r, q, mode == "raw")
        r = call.released(r)
        first = (q,) if taus is None else ((r, np.array(taus, call.dtype)),)
        if width < m or mode == "raw":
            r = call.writable(r[:width, :])
        _core.keep_triangle(call.grid, r, False)
        return (r,) if mode == "r" else (*first, r)

    return run(factor, operand(a, check_finite))


@collective
def svd(
    a: Operand,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """`(u, s, vh)` with `a = u @ diag(s) @ vh`, or only `s`, which is a descending array.

    `u` and `vh` are square, or have `len(s)` vectors each without `full_matrices`.
    `lapack_driver` has no effect.

    >>> u, s, vh = dlaf.svd([[0, 2], [3, 0], [0, 0]], full_matrices=False)
    >>> u.shape, s.round(12), vh.shape
    ((3, 2), array([3., 2.]), (2, 2))
    """
    if not isinstance(lapack_driver, str):
        raise TypeError("lapack_driver must be a string")
    require_among("lapack_driver", lapack_driver, ["gesdd", "gesvd"])

    def decompose(call: Call, a: Operand) -> Any:
        (m, n), a = a.shape, call.writable(a, overwrite_a)
        if not compute_uv:
            return call.reals(_core.svd(call.grid, a, None, None))
        left, right = (m, n) if full_matrices else (min(m, n), min(m, n))
        u, vh = call.new(m, left), call.new(right, n)
        return u, call.reals(_core.svd(call.grid, a, u, vh)), vh

    return run(decompose, operand(a, check_finite))


def svdvals(a: Operand, overwrite_a: bool = False, check_finite: bool = True) -> Any:
    """The singular values, in descending order.

    >>> dlaf.svdvals([[3, 4]])
    array([5.])
    """
    return svd(a, compute_uv=False, overwrite_a=overwrite_a, check_finite=check_finite)


@collective
def polar(a: Operand, side: str = "right") -> Any:
    """`(u, p)` with `a = u @ p`, or with `a = p @ u` if `side` is "left".

    `u` has orthonormal columns or rows, and `p` is positive semidefinite.

    >>> u, p = dlaf.polar([[0, -2], [3, 0]])
    >>> np.allclose(u, [[0, -1], [1, 0]]), np.allclose(p, np.diag([3, 2]))
    (True, True)
    """
    require_among("side", side, ["right", "left"])

    def split(call: Call, a: Operand) -> Any:
        u = call.writable(a if side == "right" else a.T)
        _core.polar(call.grid, u, p := call.new(u.shape[1], u.shape[1]))
        return (u, p) if side == "right" else (u.T, p.T)

    return run(split, operand(a, True))
