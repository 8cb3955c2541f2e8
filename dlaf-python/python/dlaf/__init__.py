"""SciPy's dense linear algebra, on one core or on a cluster.

The functions have the forms of those in `scipy.linalg`. They take arrays and give arrays, or take
a distributed `Matrix` and give one.

>>> import dlaf
>>> dlaf.eigvalsh([[2, 1], [1, 2]]).round(12)
array([1., 3.])
"""

from numpy.linalg import LinAlgError

from . import _core
from ._decompositions import cho_factor, cholesky, lu_factor, polar, qr, svd, svdvals
from ._eigensolvers import eigh, eigvalsh
from ._grid import Grid
from ._matrix import Matrix
from ._solvers import cho_solve, inv, lstsq, lu_solve, solve, solve_triangular
from ._warnings import warning_class as _warning_class

__version__ = _core.VERSION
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


def __getattr__(name: str) -> type[RuntimeWarning]:
    if name == "LinAlgWarning":
        return _warning_class()
    raise AttributeError(f"module 'dlaf' has no attribute {name!r}")
