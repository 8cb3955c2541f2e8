"""Being a good guest in the interpreter."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import dlaf
import numpy as np
import pytest
from support import ROOT, definite, program, python, succeeded


def test_threads_call_at_once_and_get_the_same_bits():
    def work(k):
        a = definite(50 + 60 * (k % 4))
        return dlaf.eigh(a @ a)[1] @ dlaf.inv(a)

    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(work, range(48)))
    assert all(np.array_equal(result, results[k % 4]) for k, result in enumerate(results))


def test_arrays_need_neither_mpi_nor_scipy():
    code = """
        import sys
        sys.modules["scipy"] = None
        dlaf.solve(np.diag([1, 1e-20]), [1, 1])
        import mpi4py
        mpi4py.rc.initialize = False
        from mpi4py import MPI
        assert not MPI.Is_initialized()
        """
    succeeded(run := program(code))
    assert "LinAlgWarning: An ill-conditioned" in run.stderr


@pytest.mark.parametrize(("cores", "setting", "expected"), [(1, "", 1), (1, "3", 3), (2, "", 2)])
def test_the_threads_follow_the_affinity_mask_and_the_variable(cores, setting, expected):
    mask = sorted(os.sched_getaffinity(0))[:cores]
    code = f"""
        import os
        os.sched_setaffinity(0, {mask})
        before = len(os.listdir("/proc/self/task"))
        dlaf.cholesky([[1]])
        print(len(os.listdir("/proc/self/task")) - before)
        """
    threads = int(succeeded(program(code, DLAF_NUM_THREADS=setting)))
    assert threads == (expected if setting else len(mask))


def test_a_bad_number_of_threads_is_named():
    assert (
        "ValueError: DLAF_NUM_THREADS is '0'"
        in program("dlaf.inv([[1]])", DLAF_NUM_THREADS="0").stderr
    )


def test_forked_children_work_while_another_thread_of_the_parent_does():
    code = """
        import multiprocessing, threading
        a = np.eye(60) + 1
        expected = dlaf.eigvalsh(a)
        def go_on():
            while True:
                dlaf.eigh(a[:6, :6])
        threading.Thread(target=go_on, daemon=True).start()
        with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as pool:
            assert all(np.array_equal(w, expected) for w in pool.map(dlaf.eigvalsh, [a] * 600, 1))
        """
    succeeded(program(code))


def test_ctrl_c_stops_the_work_and_the_next_call_is_right():
    """The second thread runs only because the GIL is free. The whole call takes over 20 s of work."""
    code = """
        import os, signal, threading, time
        a = np.random.default_rng(0).random((7000, 7000))
        def interrupt():
            while time.process_time() < start + 1.5:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        start = time.process_time()
        threading.Thread(target=interrupt).start()
        try:
            dlaf.svd(a)
        except KeyboardInterrupt:
            assert dlaf.cholesky([[4]]) == 2
            print(time.process_time() - start)
        """
    assert float(succeeded(program(code, DLAF_NUM_THREADS="2"))) < 8


def test_the_interpreter_exits_while_a_daemon_thread_is_in_a_call():
    code = """
        import threading, time
        start = time.process_time()
        threading.Thread(target=dlaf.svd, args=[np.random.rand(4000, 4000)], daemon=True).start()
        while time.process_time() < start + 1:
            time.sleep(0.01)
        """
    succeeded(program(code))


def test_the_examples_in_the_docstrings_and_the_readme_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = """
        import doctest, sys
        modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "dlaf"]
        results = [doctest.testmod(module, extraglobs={"np": np, "dlaf": dlaf}) for module in modules]
        assert not any(result.failed for result in results)
        assert sum(result.attempted for result in results) > 30
        """
    succeeded(program(code))
    for page in ("README.md", "docs/python.md"):
        succeeded(
            python("-c", re.search(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)[1])
        )


def test_the_stubs_describe_the_package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "user.py").write_text(
        "import dlaf, numpy as np\n"
        "from typing import Any\n"
        "from typing_extensions import assert_type\n"
        "from numpy.typing import NDArray\n"
        "assert_type(dlaf.eigh(dlaf.Matrix.zeros(dlaf.Grid(), (2, 2)))[1], dlaf.Matrix)\n"
        "assert_type(dlaf.cholesky(np.eye(2)), NDArray[Any])\n"
        "assert_type(dlaf.svd([[1.0]])[0], NDArray[Any])\n"
    )
    succeeded(python("-m", "mypy", "--strict", "user.py"))
    # The other modules have no stubs.
    (tmp_path / "skipped").write_text(r"dlaf\._(?!core)[a-z]+\..*|dlaf._core.__all__")
    succeeded(python("-m", "mypy.stubtest", "--allowlist", "skipped", "dlaf"))
