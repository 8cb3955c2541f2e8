#!/usr/bin/env bash
# Times dlaf beside threaded LAPACK, ScaLAPACK and ELPA, and prints the main table of docs/performance.md.
# `large` or `small` prints half of it, `general` that of LU, QR and the SVD, and `others` the further
# tables. Any other arguments run one comparison; try --help.
# RANKS chooses the number of ranks, and DLAF_KERNEL=avx2 the instructions.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require libscalapack-openmpi-dev
compare=$(build bench --no-run --features faer --bench compare)

peers=()
! fetch_elpa || peers=(--elpa "$root/target/elpa/lib/libelpa.so")
# For each library, what takes the place of Debian's.
declare -A preloads=(["Debian's OpenBLAS"]='')
if fetch openblas 'libopenblas=0.3.*=*openmp*'; then
  preloads["conda-forge's OpenBLAS"]=$root/target/openblas/lib/libopenblas.so.0
fi
if [[ $(uname -m) == x86_64 ]] && fetch mkl --no-deps 'mkl=2026.1'; then
  preloads[MKL]=$(echo "$root"/target/mkl/lib/libmkl_{scalapack_lp64,blacs_openmpi_lp64,gf_lp64,gnu_thread,core}.so libgomp.so.1)
fi

# The peers get their best kernel, or the instructions that dlaf is held to.
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
# OpenBLAS 0.3.34 sizes its blocks by the L2 cache, and for one of 1 MiB its Haswell dgemm overruns the stack.
[[ ${DLAF_KERNEL:-} != avx2 ]] || export OPENBLAS_CORETYPE=Haswell OPENBLAS_L2_SIZE=512 MKL_ENABLE_INSTRUCTIONS=AVX2
ranks=${RANKS:-$(nproc)}
table() {
  printf '\n### %s\n\n' "$1"
  launch 3600 "$ranks" env LD_PRELOAD="${preload:-}" "$compare" "${peers[@]}" "${@:2}"
}

# Runs one comparison with each library.
race() {
  local library
  for library in "${!preloads[@]}"; do
    preload=${preloads[$library]} table "$library" "$@"
  done
}

# best COMMAND...: prints the command's races as one table, and their details as they come.
best() {
  "$@" | tee >(cat >&2) | "$root/scripts/best_peer.py"
}

large() {
  race eigensolver generalized cholesky gen-to-std band --rounds 3
  race eigensolver cholesky gen-to-std --types z --rounds 3
  race eigensolver --types s --order 4096 --rounds 3
}

small() {
  local order columns
  for order in 128 512 1024; do race cholesky eigensolver --order $order --rounds 9; done
  for columns in 1 8; do race solve multiply --order 2048 --columns $columns --rounds 9; done
}

general() {
  race lu qr tall-qr --rounds 3
  # Each run of `pdgesvd` takes minutes.
  race svd --rounds 1 --peer-blocks 64
}

both() {
  large
  small
}

others() {
  table "Against faer" cholesky --against faer
  table "The toolbox" multiply solve triangular-inverse inverse redistribute
  table "Blocks of 32" --order 4096 --block 32 --against defaults --rounds 3
  table "Part of the spectrum" tenth values --against defaults
  ranks=$((2 * ranks)) table "Two ranks on each core" --against half --rounds 3
}

case ${1:-both} in
  both | large | small | general) best "${1:-both}" ;;
  others) others ;;
  -h | --help) exec "$compare" --help ;;
  *) best race "$@" ;;
esac
