"""Times reading a .npy file beside numpy.load. Run it through scripts/bench-files.sh."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy

ORDER = 8000
PAIRS = 9
NUMPY = """
import numpy, sys, time
start = time.perf_counter()
array = numpy.load(sys.argv[1])
print(time.perf_counter() - start)
"""


def seconds(ranks: int, *command: str) -> float:
    """What a program prints. Both sides run in a fresh process, and so get memory that is as cold."""
    setup = Path(__file__).with_name("setup.sh")
    launch = ["bash", "-c", 'source "$0" && launch 600 "$@"', str(setup), str(ranks)]
    return float(subprocess.check_output([*launch, *command]))


def ratio(program: str, ranks: int, file: Path) -> tuple[float, float]:
    """NumPy's time, and that over dlaf's."""
    theirs = seconds(1, sys.executable, "-c", NUMPY, str(file))
    return theirs, theirs / seconds(ranks, program, str(file))


def main() -> None:
    print("| File | NumPy, s | One rank | Two ranks |\n|---|---|---|---|")
    entries = numpy.random.default_rng(1).random((ORDER, ORDER))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.npy")
        for name, array in {
            "Fortran order": entries.T,
            "C order": entries,
            "C order, big-endian": entries.astype(">f8"),
        }.items():
            numpy.save(file, array)
            runs = [
                [ratio(sys.argv[1], ranks, file) for _ in range(PAIRS + 1)][1:] for ranks in (1, 2)
            ]
            cells = [f"{statistics.median(theirs for theirs, _ in runs[0]):.3f}"]
            for pairs in runs:
                ratios = sorted(value for _, value in pairs)
                cells.append(
                    f"**{statistics.median(ratios):.2f}** ({ratios[0]:.2f}–{ratios[-1]:.2f})"
                )
            print("|", " | ".join([name, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
