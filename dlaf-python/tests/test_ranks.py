"""Programs under mpirun."""

import re
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, definite, program, python, succeeded


@pytest.mark.parametrize("ranks", [1, 6])
def test_distributed_matrices(ranks, tmp_path):
    tests = Path(__file__).with_name("on_ranks.py")
    # mpi4py ends the job if one rank fails.
    arguments = [
        "-m",
        "mpi4py",
        "-m",
        "pytest",
        "-qx",
        "--color=no",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        tests,
    ]
    succeeded(python(*arguments, ranks=ranks, OPENBLAS_NUM_THREADS="1", TMPDIR=str(tmp_path)))


@pytest.mark.parametrize("ranks", [1, 6])
def test_the_manuals_example_counts_the_electrons(ranks, tmp_path, monkeypatch):
    example = re.search(
        r"```python\n(from mpi4py.*?)```", (ROOT / "docs/python.md").read_text(), re.S
    )[1]
    monkeypatch.chdir(tmp_path)
    np.save("fock.npy", definite(300, seed=1))
    np.save("overlap.npy", definite(300, seed=2))
    assert float(succeeded(python("-c", example, ranks=ranks))) == pytest.approx(42, abs=1e-10)


@pytest.mark.parametrize(
    ("start", "others"),
    [
        ("from mpi4py import MPI; rank = MPI.COMM_WORLD.rank", "dlaf.Grid(MPI.COMM_WORLD)"),
        ("from mpi4py import MPI; rank = dlaf.Grid().rank", "MPI.COMM_WORLD.Barrier()"),
        ("grid = dlaf.Grid(); rank = grid.rank", "dlaf.Matrix.zeros(grid, (9, 9)).trace()"),
    ],
)
def test_an_exception_on_one_rank_ends_the_job_with_its_traceback(start, others):
    run = program(f"{start}\nif rank == 1: raise KeyError('this one')\n{others}", ranks=3)
    assert run.returncode == 1
    assert "Traceback" in run.stderr and "KeyError: 'this one'" in run.stderr


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("", ""),
        ("from mpi4py import MPI", ""),
        ("from mpi4py import MPI", "MPI.Finalize()"),
        ("import mpi4py; mpi4py.rc.thread_level = 'single'; from mpi4py import MPI", ""),
    ],
)
def test_a_job_ends_well_with_calls_in_its_queue(start, end):
    code = "a = dlaf.Matrix.from_function(dlaf.Grid(), (900, 900), np.equal); a = a @ a @ a"
    succeeded(program(f"{start}\n{code}\n{end}", ranks=3))


def test_another_mpi_in_mpi4py_is_an_error_that_names_both():
    run = program(
        """
        import sys, types
        other = types.SimpleNamespace(Get_library_version=lambda: "Some MPI 9.1\\nand more")
        sys.modules["mpi4py.MPI"] = other
        dlaf.Grid()
        """
    )
    assert re.search(r"RuntimeError: dlaf uses .*MPI.*, but mpi4py uses Some MPI 9.1\.", run.stderr)
