"""Matrices for the tests, and starting other interpreters."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
DTYPES = [np.float32, np.float64, np.complex64, np.complex128]


def general(shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def definite(n, dtype=np.float64, seed=0):
    a = general((n, n), dtype, seed)
    return ((a + a.conj().T) / (8 * n**0.5 + 1) + np.eye(n)).astype(dtype)


def assert_close(found, expected, slack=1):
    """The same shape and type, and the same entries but for roundings."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    bound = slack * 8 * max(*found.shape, 4) * np.finfo(found.dtype).eps
    assert np.abs(found - expected).max(initial=0) <= bound * np.abs(expected).max(initial=0)


def python(*arguments, ranks=0, **variables):
    """With the scripts' launcher and a time limit."""
    script = 'source "$0"; if (($2)); then launch "$@"; else timeout "$1" "${@:3}"; fi'
    command = ["bash", "-c", script, ROOT / "scripts/setup.sh", "240", str(ranks), sys.executable]
    variables = {**os.environ, "OMPI_MCA_ess_singleton_isolated": "1", **variables}
    return subprocess.run([*command, *arguments], env=variables, capture_output=True, text=True)


def program(code, **options):
    return python("-c", "import numpy as np, dlaf\n" + textwrap.dedent(code), **options)


def succeeded(run):
    assert run.returncode == 0, run.stdout[-6000:] + run.stderr[-6000:]
    return run.stdout
