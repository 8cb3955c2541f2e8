"""The functions on arrays, beside SciPy's."""

import inspect
import warnings

import dlaf
import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
from cases import CASES, assert_like_scipy
from support import DTYPES, assert_close, definite, general

FUNCTIONS = [name for name in dlaf.__all__ if name.islower()]


def misaligned(a):
    return np.ndarray(a.shape, a.dtype, b"." + a.tobytes(), offset=1)


def in_records(a):
    records = np.zeros(a.shape, [("entry", a.dtype), ("other", a.real.dtype)], "F")
    records["entry"] = a
    return records["entry"]


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: a.astype(a.dtype.newbyteorder()),
    misaligned,
    in_records,
]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_signature_is_scipys(name):
    ours, theirs = (
        [
            (p.name, p.kind, p.default)
            for p in inspect.signature(getattr(m, name)).parameters.values()
        ]
        for m in (dlaf, scipy.linalg)
    )
    assert ours == theirs


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("dtype", DTYPES)
def test_any_layout_gives_scipys_result_and_stays_as_it_is(case, dtype):
    for n, layouts in [(1, LAYOUTS[:1]), (7, LAYOUTS), (380, LAYOUTS[:2])]:
        for layout in layouts:
            given = []

            def laid_out(a, layout=layout, given=given):
                given.append((layout(a.copy()), a))
                return given[-1][0]

            assert_like_scipy(case, n, dtype, laid_out)
            assert all(np.array_equal(after, before) for after, before in given)


@pytest.mark.parametrize("letters", ["?f", "Bh", "bF", "hd", "if", "QF", "ee", "gf", "Gb", "dF"])
def test_the_type_of_a_result_is_scipys(letters):
    a, b = np.eye(3).astype(letters[0]), np.ones(3, letters[1])
    for call in (
        lambda m: m.solve(a, b),
        lambda m: m.solve_triangular(a, b),
        lambda m: m.svd(a)[0],
        lambda m: m.lstsq(a, b)[0],
    ):
        assert call(dlaf).dtype == call(scipy.linalg).dtype


def test_a_column_major_array_that_is_given_up_holds_the_result():
    a = np.asfortranarray(definite(200))
    expected = scipy.linalg.cholesky(a)
    assert dlaf.cholesky(a, overwrite_a=True) is a
    assert_close(a, expected)


def test_an_array_that_is_two_operands_or_read_only_is_not_overwritten():
    a = np.asfortranarray(definite(200))
    assert_close(dlaf.solve(a, a, overwrite_a=True, overwrite_b=True), np.eye(200))
    assert_close(dlaf.eigvalsh(a, a.T, overwrite_a=True, overwrite_b=True), np.ones(200))
    a.flags.writeable = False
    dlaf.lu_factor(a, overwrite_a=True)
    assert np.array_equal(a, definite(200))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(3, 2), (100, 10), (300, 60), (3000, 20), (10, 3000)])
def test_least_squares_takes_no_rounding_error_for_a_singular_value(shape, dtype):
    x, _, rank, _ = dlaf.lstsq(np.full(shape, 0.3, dtype), np.ones(shape[0], dtype))
    assert rank == 1
    assert_close(x, np.full(shape[1], 1 / (0.3 * shape[1]), dtype), slack=4)


def test_the_bounds_of_a_subset_are_in_the_matrixs_precision():
    assert len(dlaf.eigvalsh(np.diag([0.1, 0.2]).astype("f"), subset_by_value=[0, 0.1])) == 1


def test_stacks_are_broadcast():
    a, b = np.stack([definite(4, seed=k) for k in range(6)]).reshape(2, 3, 4, 4), general((3, 4, 2))
    for x in (
        dlaf.solve(a, b),
        dlaf.lu_solve(dlaf.lu_factor(a), b),
        dlaf.cho_solve(dlaf.cho_factor(a), b),
    ):
        assert_close(x, np.linalg.solve(a, b))


EYE, ONES, NAN = np.eye(3), np.ones((3, 3)), np.diag([1, np.nan, 1])
BAD = [
    *(
        lambda m, f=f: getattr(m, f)(NAN)
        for f in "eigh cholesky inv lu_factor qr svd polar".split()
    ),
    *(lambda m, f=f: getattr(m, f)(ONES[:2]) for f in "eigh cholesky cho_factor inv".split()),
    *(lambda m, f=f: getattr(m, f)(ONES[0]) for f in "eigh cholesky inv qr svd polar".split()),
    *(
        lambda m, f=f: getattr(m, f)(EYE, b)
        for f in ("solve", "solve_triangular", "lstsq")
        for b in [NAN]
    ),
    *(
        lambda m, f=f: getattr(m, f)(EYE, ONES[:2])
        for f in ("solve", "solve_triangular", "lstsq", "eigh")
    ),
    lambda m: m.cholesky(np.tril(NAN[::-1] * np.inf, -1) + EYE),
    lambda m: m.cholesky(-EYE),
    lambda m: m.eigh(EYE, -EYE),
    lambda m: m.eigh(EYE, EYE, type=4),
    lambda m: m.eigh(EYE, subset_by_index=[1, 3]),
    lambda m: m.eigh(EYE, subset_by_value=[np.nan, 3]),
    lambda m: m.eigh(EYE, driver="gv"),
    lambda m: m.eigh([["a"]]),
    lambda m: m.eigh([[1, 2], [3]]),
    lambda m: m.eigh(None),
    lambda m: m.eigh(scipy.sparse.eye_array(3)),
    lambda m: m.solve(np.ma.masked_equal(EYE, 0), EYE),
    lambda m: m.solve(ONES, EYE),
    lambda m: m.solve(-EYE, EYE, assume_a="pos"),
    lambda m: m.solve(EYE, EYE, assume_a="odd"),
    lambda m: m.solve(1j * EYE, EYE, transposed=True),
    lambda m: m.solve_triangular(np.triu(ONES, 1), EYE),
    lambda m: m.cho_solve((EYE, True), ONES[:2]),
    lambda m: m.lu_solve((EYE, np.arange(3)), ONES[:2]),
    lambda m: m.inv(ONES),
    lambda m: m.svd(EYE, lapack_driver=1),
    lambda m: m.qr(EYE, mode="thin"),
    lambda m: m.polar(EYE, "top"),
]


@pytest.mark.parametrize("call", BAD)
def test_bad_input_raises_what_scipy_raises(call):
    with np.errstate(invalid="ignore"):
        ours, theirs = (
            pytest.raises(Exception, call, module).type for module in (dlaf, scipy.linalg)
        )
    assert ours is theirs


@pytest.mark.parametrize("piv", [[0, 1], [0, 1, 3], [-1, 1, 2], [2**40, 1, 2], [0, 0, 2]])
def test_pivots_that_no_factorization_leaves_are_refused(piv):
    with pytest.raises(ValueError, match="pivot|entr"):
        dlaf.lu_solve((EYE, piv), EYE)


@pytest.mark.parametrize("name", ["eigh", "cholesky", "inv", "lu_factor", "qr", "svd"])
def test_nan_is_found_without_the_check_too(name):
    with pytest.raises(ValueError, match="not finite"):
        getattr(dlaf, name)(NAN, check_finite=False)


@pytest.mark.parametrize("structure", [None, "pos", "sym", "upper triangular", "diagonal"])
def test_an_ill_conditioned_solve_warns_at_the_callers_line(structure):
    with pytest.warns(scipy.linalg.LinAlgWarning) as caught:
        dlaf.solve(np.diag([1, 1e-18]), [1, 1], assume_a=structure)
    assert [each.filename for each in caught] == [__file__]
    assert dlaf.LinAlgWarning is scipy.linalg.LinAlgWarning


def test_random_hostile_entries_and_shapes_give_a_result_or_an_exception():
    random = np.random.default_rng(1)
    entries = [0, 1, -1, 1e-320, 1e-160, 1e160, 1.7e308, np.nan, np.inf]
    outcomes = set()
    for _ in range(3000):
        kinds, (m, n) = random.choice(entries, 3), random.integers(0, 6, 2)
        a, b = (random.choice(kinds, shape) for shape in [(m, random.choice([m, m, n])), (m, n)])
        name = random.choice(FUNCTIONS)
        first = {"cho_solve": (a, True), "lu_solve": (a, np.arange(m))}.get(name, a)
        operands = (first, b) if "solve" in name or name == "lstsq" else (first,)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                getattr(dlaf, name)(*operands, **{} if name == "polar" else {"check_finite": False})
                outcomes.add(None)
            except ValueError as error:
                outcomes.add(type(error))
    assert outcomes == {None, ValueError, dlaf.LinAlgError}
