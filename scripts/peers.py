"""Finds a site's ScaLAPACK and ELPA, and links each into a library that the miniapps can load."""

import os
import re
import shlex
import subprocess
import zlib
from pathlib import Path

PEERS = {"scalapack": "ScaLAPACK", "elpa": "ELPA"}
# A static library gives only what is asked for.
BLACS = ["Cblacs_get", "Cblacs_gridinit", "Cblacs_gridexit"]
ROUTINES = ["potrf", "potri", "trtri", "trsm", "trmm", "syngst", "syevd", "syevr"]
SYMBOLS = {
    "scalapack": [f"p{letter}{name}_" for name in ROUTINES for letter in "ds"]
    + [f"p{letter}{name.replace('sy', 'he')}_" for name in ROUTINES for letter in "cz"],
    "elpa": ["elpa_init", "elpa_allocate", "elpa_setup", "elpa_set_integer"],
}


class Missing(Exception):
    """A peer cannot be used, for this reason."""


def output(*command: str) -> str:
    """Nothing if it fails."""
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return ""


def from_pkg_config(peer: str, compiler: list[str]) -> list[str]:
    """Packages have names such as scalapack-openmpi and elpa_openmp-2025.01.001."""
    names = re.findall(rf"^{peer}\S*", output("pkg-config", "--list-all"), re.MULTILINE)
    other_mpi = "mpich" if "Open MPI" in output(*compiler, "--showme:version") else "openmpi"
    names = [name for name in names if other_mpi not in name and "onenode" not in name]
    # An ELPA without OpenMP would leave a rank's other cores idle.
    for name in sorted(names, key=lambda name: "_openmp" not in name):
        if flags := output("pkg-config", "--libs", name):
            return shlex.split(flags)
    raise Missing(
        f"{PEERS[peer]} was not found, since pkg-config has no package `{peer}`. Load its module, "
        f"or give its link flags, as in --{peer}-flags='-L/opt/{peer}/lib -l{peer}'"
    )


def link(peer: str, given: dict[str, list[str]], folder: Path) -> Path:
    """The flags that the user has given come before pkg-config's. ELPA needs ScaLAPACK too."""
    compiler = shlex.split(os.getenv("MPICC") or "mpicc")
    flags = given[peer] or from_pkg_config(peer, compiler)
    if peer == "elpa" and given["scalapack"]:
        flags = flags + given["scalapack"]
    elif peer == "elpa" and not re.search("scalapack|sci", " ".join(flags)):
        flags = flags + from_pkg_config("scalapack", compiler)
    folders = [Path(flag[2:]) for flag in flags if flag.startswith("-L")]
    folders += [Path(flag).parent for flag in flags if Path(flag).is_file()]
    library = folder.resolve() / f"{peer}-{zlib.crc32(os.fsencode(shlex.join(flags))):08x}.so"
    draft = library.with_suffix(f".{os.getpid()}")
    command = [
        *(*compiler, "-shared", "-o", str(draft), "-Wl,--no-as-needed,--disable-new-dtags,-z,defs"),
        *(f"-Wl,--require-defined={symbol}" for symbol in SYMBOLS[peer] + BLACS),
        *(word for path in folders for word in ("-Xlinker", f"-rpath={path.resolve()}")),
        *flags,
    ]
    try:
        linked = subprocess.run(command, check=False, capture_output=True, text=True)
    except OSError as error:
        raise Missing(
            f"{PEERS[peer]} cannot be linked without MPI's C compiler: {error}"
        ) from error
    if linked.returncode:
        reason = "\n".join(linked.stderr.splitlines()[:3])
        raise Missing(f"{PEERS[peer]} cannot be linked with {shlex.join(flags)}:\n{reason}")
    # A job that is running keeps the one that it has loaded.
    return draft.replace(library)
