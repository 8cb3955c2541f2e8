"""A plug-in for pytest that runs SciPy's own tests on our functions."""

import re

import pytest
import scipy.linalg

import dlaf

# The tests that may fail, how they may, and why.
EXCEPTIONS = [
    ("TestQR", "no QR with column pivoting", "dlaf has no column pivoting"),
    ("test_lwork", "DID NOT RAISE", "it wants a dictionary to be refused as `overwrite_a`"),
    ("test_structure_detection", "(?s)Regex.*conjugates", "it wants SciPy's message"),
    ("test_exactly_singular", "(?s)Regex.*not positive definite", "it wants SciPy's message"),
    ("TestInv::test_overwrite_a", r"assert np.True_ != True", "it wants `a` to be overwritten"),
    (
        "TestSolve::test_overwrite_args",
        r"assert np.True_ != True",
        "it wants `a` to be overwritten",
    ),
    (
        "test_hrectangular$",
        r"(?s)1 / 12 .*difference among violations: \S+e-1[56]",
        "it wants LAPACK's rounding of a zero",
    ),
]

for name in filter(str.islower, dlaf.__all__):
    setattr(scipy.linalg, name, getattr(dlaf, name))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        return (yield)
    except (AssertionError, NotImplementedError, pytest.fail.Exception) as error:
        for test, failure, reason in EXCEPTIONS:
            if re.search(test, item.nodeid) and re.search(failure, str(error)):
                pytest.xfail(reason)
        raise
