"""A plug-in for pytest that runs SciPy's own tests on our functions."""

import re

import dlaf
import pytest
import scipy.linalg

# The tests that must fail, each with its reason.
EXCEPTIONS = {}

for name in filter(str.islower, dlaf.__all__):
    setattr(scipy.linalg, name, getattr(dlaf, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for pattern, reason in EXCEPTIONS.items():
            if re.search(pattern, item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))
