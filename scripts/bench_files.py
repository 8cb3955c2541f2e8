"""Times reading files, beside numpy.load and at two sizes. Run it through scripts/bench-files.sh."""

import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy
from numpy.typing import NDArray

ORDER = 8000
PAIRS = 9
# The second has ten times the entries of the first.
GROWING_ORDERS = (2000, 6325)
RUNS = 3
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


def beside_numpy() -> None:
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


def save(file: Path, entries: NDArray[numpy.float64]) -> None:
    match file.suffix:
        case ".npy":
            numpy.save(file, entries)
        case ".npz":
            numpy.savez_compressed(file, entries)
        case ".h5":
            with h5py.File(file, "w") as hdf5:
                hdf5["input"] = entries
        case ".csv":
            numpy.savetxt(file, entries, delimiter=",")
        case _:
            order = len(entries)
            with file.open("w") as text:
                text.write(f"%%MatrixMarket matrix array real general\n{order} {order}\n")
                numpy.savetxt(text, entries.T, delimiter="\n")


def growth() -> None:
    small, large = GROWING_ORDERS
    print(f"\n| Format | Order {small}, s | Order {large}, s | Growth |\n|---|---|---|---|")
    for suffix in (".npy", ".h5", ".npz", ".mtx", ".csv"):
        times = []
        for order in GROWING_ORDERS:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "a" + suffix)
                save(file, numpy.random.default_rng(1).random((order, order)))
                runs = [seconds(2, sys.argv[1], str(file)) for _ in range(RUNS)]
                times.append(statistics.median(runs))
        cells = [f"`{suffix}`", *(f"{time:.3g}" for time in times), f"{times[1] / times[0]:.1f}"]
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    beside_numpy()
    growth()
