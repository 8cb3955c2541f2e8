"""Calls of every function, with results that no choice of signs changes.

Each gets the module, `w`, which makes an operand of an array, an order and a type.
"""

import dlaf
import numpy as np
import scipy.linalg
from support import assert_close, definite, general


def whole(a):
    return a.to_numpy() if isinstance(a, dlaf.Matrix) else np.asarray(a)


def halved(a, lower):
    """The other triangle must not be read."""
    return np.tril(a) + 3 * np.triu(a, 1) if lower else np.triu(a) + 3 * np.tril(a, -1)


def regular(n, t):
    """Its pivots are beyond doubt."""
    return np.roll(general((n, n), t) / (8 * n**0.5) + np.eye(n, dtype=t), 1, axis=0)


def rebuilt(u, s, vh):
    u, vh = whole(u), whole(vh)
    return (u[:, : len(s)] * s) @ vh[: len(s)], u.conj().T @ u, vh @ vh.conj().T, s


def eigh(m, w, n, t):
    values, v = m.eigh(w(halved(definite(n, t), True)))
    return rebuilt(v, values, whole(v).conj().T)


def eigh_of_pairs(m, w, n, t):
    a, b = (halved(definite(n, t, seed), False) for seed in (1, 2))
    for kind in (1, 2, 3):
        values, v = m.eigh(w(a), w(b), lower=False, type=kind)
        yield (whole(v) * values) @ whole(v).conj().T


def subsets(m, w, n, t):
    a = definite(n, t) / 8 + np.diag(np.arange(n)).astype(t)
    for subset in (
        {"subset_by_index": [n // 3, n // 2]},
        {"subset_by_value": [-np.inf, n // 2 + 0.6]},
    ):
        values, v = m.eigh(w(a), **subset)
        yield from (values, abs(whole(v)), m.eigvalsh(w(a), **subset))


def cholesky(m, w, n, t):
    for lower in (False, True):
        a = halved(definite(n, t), lower)
        c, flag = m.cho_factor(w(a), lower)
        yield from (m.cholesky(w(a), lower), c, m.cho_solve((c, flag), w(general((n, 3), t))))
        yield m.cho_solve((w(whole(c)), flag), general((n,), t))


def triangles(m, w, n, t):
    for trans in (0, "T", 2):
        for lower, unit in [(True, False), (False, True)]:
            yield m.solve_triangular(
                w(2 * definite(n, t)), w(general((n, 2), t)), trans, lower, unit
            )


def lu(m, w, n, t):
    factors, piv = m.lu_factor(w(regular(n, t)))
    yield from (factors, piv.astype(t))
    for trans in range(3):
        yield m.lu_solve(
            (w(whole(factors)) if trans else factors, piv), w(general((n, 2), t)), trans
        )


def solve(m, w, n, t):
    yield from (m.solve(w(regular(n, t)), general((n,), t)), m.inv(w(regular(n, t))))
    yield m.solve(w(regular(n, t).real), w(general((n, 2), t).real), transposed=True)
    a = halved(definite(n, t), True)
    for kind in ("pos", "sym", "her", "diagonal", "tridiagonal", "lower triangular"):
        yield m.solve(w(a), w(general((n, 2), t)), lower=True, assume_a=kind)
        yield m.inv(w(a), assume_a=None if "diagonal" in kind else kind, lower=True)


def qr(m, w, n, t):
    for a in (general((2 * n, n), t), general((n // 2 + 1, n), t)):
        for mode in ("full", "economic"):
            q, r = map(whole, m.qr(w(a), mode=mode))
            yield from (q @ r, q.conj().T @ q, r)
        (both, taus), r = m.qr(w(a), mode="raw")
        yield from (both, taus, r, *m.qr(w(a), mode="r"))


def lstsq(m, w, n, t):
    for rows, cols in [(2 * n, n), (n, 2 * n)]:
        x, residues, rank, s = m.lstsq(w(general((rows, cols), t)), w(general((rows, 2), t)))
        yield from (x, residues, np.array([rank], t), s)
    x, residues, rank, s = m.lstsq(
        w(np.tile(general((3 * n, n), t), 2)), general((3 * n,), t), 1e-3
    )
    yield from (x, residues, np.array([rank], t), s)


def svd(m, w, n, t):
    for a in (general((n + 3, n), t), general((n // 2 + 1, n), t)):
        yield from (*rebuilt(*m.svd(w(a))), *rebuilt(*m.svd(w(a), False))[::3], m.svdvals(w(a)))


def polar(m, w, n, t):
    for side in ("right", "left"):
        yield from m.polar(w(general((2 * n, n), t)), side)


CASES = [eigh, eigh_of_pairs, subsets, cholesky, triangles, lu, solve, qr, lstsq, svd, polar]


def assert_like_scipy(case, n, dtype, operand_of):
    ours, theirs = case(dlaf, operand_of, n, dtype), case(scipy.linalg, np.array, n, dtype)
    for found, expected in zip(ours, theirs, strict=True):
        assert_close(whole(found), expected, slack=4)
