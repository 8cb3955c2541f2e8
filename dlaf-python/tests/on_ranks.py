"""Distributed matrices. test_ranks.py runs these under mpirun."""

import copy
import gc
import pickle
import random

import dlaf
import numpy as np
import pytest
from cases import CASES, assert_like_scipy
from dlaf import Matrix
from mpi4py import MPI
from support import DTYPES, assert_close, definite, general

WORLD = MPI.COMM_WORLD
LAST = WORLD.size - 1


@pytest.fixture(scope="module")
def grid():
    return dlaf.Grid(WORLD)


@pytest.mark.parametrize("case", CASES)
def test_each_function_gives_scipys_result_and_leaves_its_operands(grid, case):
    views = [
        lambda a: Matrix.from_numpy(grid, a),
        lambda a: Matrix.from_numpy(grid, a.conj().T).H,
        lambda a: Matrix.from_numpy(grid, np.pad(a.T, (3, 1)))[3:-1, 3:-1].T,
    ]
    for n, dtype, view in zip(
        [200, 9, 150], [np.float64, np.complex64, np.complex128], views, strict=True
    ):
        given = []

        def distributed(a, view=view, given=given):
            given.append((view(a), a))
            return given[-1][0]

        assert_like_scipy(case, n, dtype, distributed)
        assert all(np.array_equal(after.to_numpy(), before) for after, before in given)


@pytest.mark.parametrize("dtype", DTYPES)
def test_arithmetic_is_numpys(grid, dtype):
    x, y, v = general((230, 170), dtype), general((170, 230), np.float32), general((170,), dtype)
    a, b = Matrix.from_numpy(grid, x), Matrix.from_numpy(grid, y)
    pairs = [
        (2 * a @ a.H - a @ b / 4, 2 * x @ x.conj().T - x @ y / 4),
        (a.H.T + b.T * 1j, x.conj() + y.T * 1j),
        (
            np.float64(3) * -a.T[5:-7, 100:],
            -3 * x.T[5:-7, 100:].astype(np.promote_types(dtype, float)),
        ),
        (y @ a[:, :3].copy(), y @ x[:, :3]),
        (x - (b.T - x), x - (y.T - x)),
        (copy.copy(a)[9:3] @ b, x[9:3] @ y),
    ]
    for found, expected in pairs:
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert_close(found.to_numpy(), expected, slack=60)
    assert_close(a @ v, x @ v)
    assert_close(v @ b, v @ y)
    assert np.array_equal(a.H.diagonal(), x.diagonal().conj())
    assert a.H.trace() == pytest.approx(x.trace().conj(), rel=1e-4)


def test_entries_go_in_and_out_in_every_way(grid, tmp_path):
    x = general((310, 205), complex)
    scattered = Matrix.from_numpy(grid, x if grid.rank == LAST else None, root=LAST)
    path = WORLD.bcast(tmp_path / "a.npy")
    scattered.H.write(path)
    assigned = Matrix.zeros(grid, (207, 311), complex)[2:, 1:].H
    assigned.local = x[np.ix_(*assigned.local_indices)]
    for a in (
        scattered,
        Matrix.read(grid, path).H,
        assigned,
        Matrix.from_function(grid, x.shape, lambda i, j: x[i, j]),
    ):
        gathered = a.to_numpy(root=LAST)
        assert np.array_equal(gathered, x) if grid.rank == LAST else gathered is None
        for b in (a, a.to_device("cpu")):
            assert np.array_equal(b.local, x[np.ix_(*b.local_indices)])
        assert WORLD.allreduce(a.local.size) == x.size
    assert np.array_equal(np.load(path), x.conj().T)


def test_a_result_can_be_taken_for_anything(grid):
    factor = dlaf.cholesky(Matrix.from_numpy(grid, definite(30)), lower=True)
    assert_close(dlaf.eigvalsh(factor), np.linalg.eigvalsh(factor.to_numpy()))
    assert_close(dlaf.solve(factor, factor[:, :], overwrite_b=True).to_numpy(), np.eye(30))


def test_factors_can_be_taken_for_other_triangles(grid):
    a, b = Matrix.from_numpy(grid, definite(30)), general((30,))
    for c in (dlaf.cho_factor(a)[0], dlaf.lu_factor(a)[0], dlaf.qr(a, mode="raw")[0][0]):
        assert_close(
            dlaf.lu_solve((c, np.arange(30)), b), dlaf.lu_solve((c.to_numpy(), np.arange(30)), b)
        )
        for lower in (False, True):
            assert_close(
                dlaf.cho_solve((c, lower), b), dlaf.cho_solve((c.to_numpy(), lower), b), slack=4
            )


@pytest.mark.parametrize(
    "call",
    [
        lambda a, bad: dlaf.solve(a, np.full(9, np.nan if bad else 1)),
        lambda a, bad: dlaf.eigh(a, subset_by_index=[0, 9 if bad else 8]),
        lambda a, bad: dlaf.qr(a, mode="odd" if bad else "r")[0].wait(),
        lambda a, bad: dlaf.Grid(WORLD, rows=-1 if bad else 1),
    ],
)
def test_what_is_bad_on_one_rank_fails_on_all(call):
    a = Matrix.from_numpy(dlaf.Grid(WORLD), np.eye(9))
    assert (
        WORLD.allgather(pytest.raises(Exception, call, a, WORLD.rank == LAST).type)
        == [ValueError] * WORLD.size
    )


def test_calls_are_queued_and_a_failure_comes_with_the_value(grid):
    a = Matrix.from_numpy(grid, -np.eye(200))
    product = dlaf.cholesky(a) @ a
    with pytest.raises(dlaf.LinAlgError, match="minor of order 1 "):
        product.trace()
    assert a.trace() == -200


def last_rank_fails(i, j):
    return 1 // (WORLD.rank != LAST) * i


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (ValueError, lambda g, a: dlaf.eigh(a * np.nan)),
        (ValueError, lambda g, a: dlaf.eigh(a[1:])),
        (ValueError, lambda g, a: a @ a[1:]),
        (ValueError, lambda g, a: a + a[1:]),
        (ValueError, lambda g, a: a.to_numpy(root=g.size)),
        (ValueError, lambda g, a: Matrix.from_numpy(g, [1] if g.rank == LAST else [[1]])),
        (ValueError, lambda g, a: Matrix.from_numpy(g, None, root=0)),
        (ValueError, lambda g, a: Matrix.zeros(g, (-1, 2))),
        (ValueError, lambda g, a: dlaf.Grid(WORLD, rows=5)),
        (ValueError, lambda g, a: dlaf.Grid(MPI.COMM_NULL)),
        (ValueError, lambda g, a: Matrix.read(g, __file__)),
        (dlaf.LinAlgError, lambda g, a: dlaf.eigh(a, -a)),
        (dlaf.LinAlgError, lambda g, a: dlaf.inv(0 * a)),
        (
            ZeroDivisionError,
            lambda g, a: Matrix.from_function(g, (900, 900), last_rank_fails, float),
        ),
        (FileNotFoundError, lambda g, a: Matrix.read(g, "missing.npy")),
        (MemoryError, lambda g, a: Matrix.zeros(g, (10**7, 10**7))),
        (IndexError, lambda g, a: a[::2]),
        (IndexError, lambda g, a: a[1, 1]),
        (RuntimeError, lambda g, a: a.to_device("gpu") if a.device == "cpu" else None),
        (TypeError, lambda g, a: Matrix.from_function(g, (2, 2), lambda i, j: 1j, float)),
        (TypeError, lambda g, a: Matrix.zeros(g, (2, 2), int)),
        (TypeError, lambda g, a: a * a),
        (TypeError, lambda g, a: list(a)),
        (TypeError, lambda g, a: np.asarray(a)),
        (TypeError, lambda g, a: pickle.dumps(a)),
        (TypeError, lambda g, a: dlaf.Grid("world")),
    ],
)
def test_bad_input_is_the_same_exception_on_every_rank(grid, kind, call):
    a = Matrix.from_numpy(grid, definite(200))
    caught = pytest.raises(Exception, call, grid, a)
    assert (
        WORLD.allgather((caught.type, str(caught.value))) == [(kind, str(caught.value))] * grid.size
    )
    assert np.array_equal(a.to_numpy(), definite(200))


def test_grids_on_other_communicators_and_of_other_shapes(grid):
    half = WORLD.Split(WORLD.rank % 2)
    for comm in (half, MPI.COMM_SELF, None):
        other = dlaf.Grid(comm, cols=1)
        assert other.shape == ((comm or WORLD).size, 1)
        assert Matrix.from_function(other, (300, 300), np.equal).trace() == 300
    half.Free()
    a = Matrix.from_numpy(grid, definite(200))
    assert_close(dlaf.solve(a, Matrix.from_numpy(other, definite(200))).to_numpy(), np.eye(200))


def test_each_rank_drops_its_matrices_and_grids_when_it_likes():
    chance, kept = random.Random(WORLD.rank), []
    for step in range(30):
        a = Matrix.from_function(dlaf.Grid(WORLD), (200, 200), np.equal)
        kept.append([a, dlaf.cholesky(a) @ a.T, (2 * a)[1:]])
        kept[-1].append(kept[-1])
        if step % 3 == 0:
            assert kept[-1][1].trace() == 200
        del a
        while kept and chance.random() < 0.5:
            kept.pop(chance.randrange(len(kept)))
        if chance.random() < 0.2:
            gc.collect()
