"""Other people's programs on our functions."""

import re
from pathlib import Path

import dlaf
import pytest
import scipy.linalg
from support import python, succeeded

OF_SCIPY = {
    "test_basic.py": "TestSolve TestSolveTriangular TestInv TestLstsq TestOverwrite",
    "test_decomp.py": "TestEigh TestSVD_GESDD TestSVD_GESVD TestSVDVals TestQR TestOverwrite "
    "test_gesdd_nan_error_message test_lapack_misaligned",
    "test_decomp_cholesky.py": "TestCholesky TestOverwrite TestChoFactor",
    "test_decomp_lu.py": "TestLUFactor TestLUSolve",
    "test_decomp_polar.py": "test_precomputed_cases test_verify_cases test_empty",
    "test_batch.py": "TestBatch",
}
# Those of its other functions, which these classes have too.
OTHERS = "TestBatch and not ({})".format(
    " or ".join(name for name in dlaf.__all__ if name.islower())
)


def test_scipys_own_tests_pass(monkeypatch):
    monkeypatch.chdir(Path(scipy.linalg.__file__).with_name("tests"))
    tests = [f"{file}::{name}" for file, names in OF_SCIPY.items() for name in names.split()]
    options = [
        "-q",
        "-p",
        "swapped_in",
        "-p",
        "no:cacheprovider",
        "--tb=line",
        "-m",
        "not xslow",
        "-k",
        f"not ({OTHERS})",
    ]
    summary = succeeded(
        python("-m", "pytest", *options, *tests, PYTHONPATH=str(Path(__file__).parent))
    )
    print(summary.splitlines()[-1])
    assert int(re.search(r"(\d+) passed", summary)[1]) > 1000


@pytest.mark.filterwarnings("ignore")
def test_pyscf_reaches_the_same_energy():
    pyscf = pytest.importorskip("pyscf")
    water = pyscf.M(atom="O 0 0 0; H 0 0.757 0.587; H 0 -0.757 0.587", basis="cc-pvtz", verbose=0)
    ours, orders = water.RHF(), []
    ours.eig = lambda h, s, *_, **__: orders.append(len(h)) or dlaf.eigh(h, s)
    assert ours.kernel() == pytest.approx(water.RHF().kernel(), abs=1e-9)
    assert ours.converged and orders.count(58) > 3
    print(ours.e_tot)


@pytest.mark.filterwarnings("ignore")
def test_a_notebook_interrupts_a_cell_and_goes_on():
    manager = pytest.importorskip("jupyter_client.manager")
    kernel, client = manager.start_new_kernel()
    try:
        client.execute(
            "import numpy as np, dlaf; a = np.random.rand(7000, 7000); print()\ndlaf.svd(a)",
            stop_on_error=False,
        )
        while client.get_iopub_msg(timeout=120)["msg_type"] != "stream":
            pass
        kernel.interrupt_kernel()
        assert client.get_shell_msg(timeout=120)["content"]["ename"] == "KeyboardInterrupt"
        for cell, status in [
            (
                "m = dlaf.Matrix.from_numpy(dlaf.Grid(), -np.eye(3)); dlaf.cholesky(m).wait()",
                "error",
            ),
            ("assert dlaf.eigh(m)[0][0] == -1", "ok"),
        ]:
            reply = client.execute_interactive(cell, stop_on_error=False, timeout=120)
            assert reply["content"]["status"] == status
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
