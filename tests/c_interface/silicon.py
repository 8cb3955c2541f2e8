"""Prints GPAW's energy of eight silicon atoms, on `elpa` or on `scalapack`."""

import sys

from ase.build import bulk
from ase.parallel import parprint
from gpaw import GPAW

atoms = bulk("Si", cubic=True)
atoms.rattle(0.05, seed=1)
parallel = {"sl_default": (2, 1, 8), "use_elpa": sys.argv[1] == "elpa"}
atoms.calc = GPAW(mode="lcao", basis="dzp", h=0.3, parallel=parallel, txt=None)
parprint("energy:", atoms.get_potential_energy())
