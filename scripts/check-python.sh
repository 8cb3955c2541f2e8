#!/usr/bin/env bash
# Installs the Python package from a git URL of the last commit, and from a wheel for each MPI, and runs each elsewhere.
# The wheels run where this machine's Rust, MPI and BLAS are hidden, which needs namespaces.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

# It runs inside the namespaces.
try_wheel() {
  local library
  ip link set lo up
  for library in $(PATH=$PATH:/sbin ldconfig -p | grep -oP '=> \K.*/lib(mpi|open-?|blas|lapack|gfortran|pmix|hwloc)[^/]*$'); do
    mount --bind /dev/null "$library"
  done
  export PATH=$1/bin:/usr/bin:/bin MPIRUN=$1/bin/mpirun OPENBLAS_NUM_THREADS=1
  # MPICH spins without yielding, which is very slow with more ranks than cores.
  export MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16
  python -m pytest -q -p no:cacheprovider "$root"/dlaf-python/tests/test_{arrays,ranks}.py
}
[[ ${1:-} != try_wheel ]] || { "$@" && exit; } || exit

require_build_tools
require python3 python3-venv iproute2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for mpi in openmpi mpich; do
  echo "== a wheel for $mpi"
  wheel=$("$root/scripts/wheel.sh" "$mpi")
  python3 -m venv "$mpi"
  "$mpi/bin/pip" install -q "$wheel" mpi4py pytest scipy
  isolated "$root/scripts/check-python.sh" try_wheel "$work/$mpi"
done

echo "== a git URL, and then beside another MPI"
"mpich/bin/pip" install -q --force-reinstall --no-deps "git+file://$root"
launch 120 2 mpich/bin/python -c 'import dlaf; print(dlaf.eigvalsh(dlaf.Matrix.from_numpy(dlaf.Grid(), [[2, 1], [1, 2]])))'
timeout 120 mpich/bin/python -c 'from mpi4py import MPI; import dlaf; dlaf.Grid()' 2>messages && fail "two MPIs are not refused"
grep 'dlaf uses Open MPI.*mpi4py uses MPICH' messages
