#!/usr/bin/env bash
# Runs the stress test for long.
#
#   scripts/soak.sh [shm|tcp] [CALLS] [SEED]      the system's MPI; tcp is Open MPI on loopback
#   scripts/soak.sh hosts [CALLS] [SEED]          the four hosts of scripts/hosts.sh
#   scripts/soak.sh openmpi|mpich [CALLS] [SEED]  that MPI from conda-forge, which needs micromamba
#   scripts/soak.sh PREFIX [CALLS] [SEED]         another MPI, installed under PREFIX
#   scripts/soak.sh all [CALLS] [SEED]            a share on each of shm, openmpi, mpich and hosts
#
# CALLS (default 100000) counts the disturbed calls; each is also made once undisturbed.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

transport=${1:-shm} calls=${2:-100000} seed=${3:-$RANDOM$RANDOM}
[[ $calls =~ ^[1-9][0-9]*$ && $seed =~ ^[0-9]+$ ]] || fail "CALLS and SEED are whole numbers"
seed=$((10#$seed))

use_mpi() {
  [[ -x $1/bin/mpicc ]] || fail "$1 is not shm, tcp, hosts, openmpi, mpich, all or a prefix with bin/mpicc"
  local prefix
  prefix=$(cd "$1" && pwd)
  # Changing MPICC does not rebuild the bindings, so each MPI has a target folder of its own.
  export MPICC=$prefix/bin/mpicc MPIRUN=$prefix/bin/mpirun CARGO_TARGET_DIR=$root/target/mpi${prefix//\//-}
  export RUSTFLAGS="${RUSTFLAGS:-} -C link-arg=-Wl,-rpath,$prefix/lib"
  # conda-forge's wrappers would otherwise look for conda's own compiler.
  export MPICH_CC=${MPICH_CC:-cc} OMPI_CC=${OMPI_CC:-cc}
  # MPICH spins without yielding, which is very slow with more ranks than cores.
  export MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16
}

case $transport in
  all)
    # In hundredths. No two have a program in common, since each program makes several calls.
    for share in shm:49 openmpi:30 mpich:20 hosts:1; do
      echo "== ${share%:*}"
      "$0" "${share%:*}" $(((calls * ${share#*:} + 99) / 100)) "$seed"
      seed=$((seed + calls))
    done
    exit
    ;;
  shm | hosts) ;;
  tcp) export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo ;;
  openmpi | mpich)
    command -v micromamba >/dev/null || fail "$transport comes from conda-forge, but there is no micromamba"
    [[ -d $root/target/$transport ]] || micromamba create -y -q -p "$root/target/$transport" -c conda-forge "$transport=5"
    use_mpi "$root/target/$transport"
    ;;
  *) use_mpi "$transport" ;;
esac

export DLAF_STRESS_SEED=$seed DLAF_TEST_TIME_LIMIT=$((300 + calls / 20))
# soak RANKS TENTHS: calls on few ranks are far quicker.
soak() {
  local test=guarantees::stress::random_programs_on_$1_ranks
  export DLAF_STRESS_CALLS=$(((calls * $2 + 9) / 10))
  if [[ $transport == hosts ]]; then
    "$root/scripts/hosts.sh" stress "$test"
  else
    cargo test -q --locked --manifest-path "$manifest" --workspace --test suite -- "$test" --nocapture
  fi
}
require_build_tools
if [[ $transport == hosts ]]; then
  soak four 8
  soak six 2
else
  soak two 6
  soak four 3
  soak six 1
fi
