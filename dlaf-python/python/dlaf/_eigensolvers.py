"""Hermitian eigenproblems."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._calls import Call, Operand, collective, operand, order_of, require_among, run


@collective
def eigh(
    a: Operand,
    b: Operand = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> Any:
    """The ascending eigenvalues `w` and the eigenvectors `v` with `a @ v = b @ v * w`.

    `a` is Hermitian, `b` is positive definite, and one triangle of each is read. With a `type` of
    2 or 3, the problem is that of `a @ b` or `b @ a`. `subset_by_index` has both its ends, and
    `subset_by_value` its upper one. `w` is always an array. `driver` has no effect.

    >>> w, v = dlaf.eigh([[2, 1], [1, 2]], 2 * np.eye(2), subset_by_index=[1, 1])
    >>> w.round(12), abs(v).round(12).T
    (array([1.5]), array([[0.5, 0.5]]))
    """
    drivers = ["ev", "evd", "evr", "evx"] if b is None else ["gv", "gvd", "gvx"]
    require_among("driver", driver, [None, *drivers])
    if b is not None:
        require_among("type", type, [1, 2, 3])
    if subset_by_index is not None or subset_by_value is not None:
        if driver in ("ev", "evd", "gv", "gvd"):
            raise ValueError(f'"{driver}" cannot compute subsets of eigenvalues')
        if subset_by_index is not None and subset_by_value is not None:
            raise ValueError("give subset_by_index or subset_by_value, and not both")

    def solve(call: Call, a: Operand, b: Operand = None) -> Any:
        n = count = order_of(a)
        if b is not None and order_of(b, "b") != n:
            raise ValueError(f"b has the shape {b.shape}, and a has {a.shape}")
        indices = values = None
        if subset_by_index is not None and n > 0:
            first, last = map(int, subset_by_index)
            if not 0 <= first <= last < n:
                raise ValueError(
                    f"subset_by_index is [{first}, {last}], and no part of [0, {n - 1}]"
                )
            indices, count = (first, last + 1), last + 1 - first
        if subset_by_value is not None:
            above, up_to = map(float, subset_by_value)
            if not above < up_to:
                raise ValueError(f"subset_by_value is ({above}, {up_to}], which is empty")
            with np.errstate(over="ignore"):
                rounded = tuple(call.reals([above, up_to]).tolist())
            values = rounded if rounded[0] < rounded[1] else (above, up_to)
        a = call.writable(a, overwrite_a)
        b, kind = (None, 1) if b is None else (call.writable(b, overwrite_b), int(type))
        v = None if eigvals_only else call.new(n, count)
        w = call.reals(_core.eigensolver(call.grid, a, b, v, bool(lower), kind, indices, values))
        return w if v is None else (w, v if len(w) == count else v[:, : len(w)])

    return run(solve, *(operand(each, check_finite) for each in ([a] if b is None else [a, b])))


def eigvalsh(
    a: Operand,
    b: Operand = None,
    *,
    lower: bool = True,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Sequence[int] | None = None,
    subset_by_value: Sequence[float] | None = None,
    driver: str | None = None,
) -> Any:
    """The eigenvalues that `eigh` gives, in about a third of its time.

    >>> dlaf.eigvalsh(np.diag([3, 1, 2]), subset_by_value=(1, 3))
    array([2., 3.])
    """
    return eigh(
        a,
        b,
        lower=lower,
        eigvals_only=True,
        overwrite_a=overwrite_a,
        overwrite_b=overwrite_b,
        type=type,
        check_finite=check_finite,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        driver=driver,
    )
