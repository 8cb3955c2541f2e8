#!/usr/bin/env bash
# Runs a strong- or weak-scaling sweep here, or writes it as Slurm job files. Try --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require python3
case " $* " in
  "  " | *" --bin-dir"* | *" --help "* | *" -h "*) ;;
  *)
    # In a package, they lie beside the link to this script.
    if ! program=$(PATH=$(dirname "$0"):$PATH command -v miniapp_cholesky); then
      # A cluster may have no mpirun, and its MPI and BLAS are not for us to install.
      [[ " $* " == *" --slurm"* ]] || require_build_tools
      features=()
      if [[ " $* " == *" --gpu "* ]]; then
        features=(--features cuda)
        # shellcheck source=scripts/cuda.sh
        source "$root/scripts/cuda.sh"
      fi
      program=$(build build --release --bins "${features[@]}")
    fi
    echo "Using the miniapps in $(dirname "$program")" >&2
    set -- --bin-dir "$(dirname "$program")" "$@"
    ;;
esac
python3 "$root/scripts/sweep.py" "$@"
