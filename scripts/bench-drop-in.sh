#!/usr/bin/env bash
# Times the drop-ins beside ScaLAPACK and ELPA, and prints those tables of docs/performance.md.
#
#   scripts/bench-drop-in.sh                                   all of them
#   scripts/bench-drop-in.sh table TYPE LEAST ROWS BLOCK ROUTINES ORDER...
#                                                              such as: table d 0 1 64 gemm,trsm 1000 2000
#   scripts/bench-drop-in.sh elpa TYPE ORDER                   against conda-forge's ELPA
#   scripts/bench-drop-in.sh cp2k LAYERS                       Debian's CP2K, with 736 basis functions a layer
#
# LEAST is the least order to serve, or '' for the defaults. ROWS are those of the grid. RANKS chooses the number of ranks.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require libscalapack-openmpi-dev
prefix=$root/target/drop-in
"$root/scripts/install.sh" "$prefix" >&2
drop_in=$prefix/lib/libdlaf_scalapack.so
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

compile() {
  "${MPICC:-mpicc}" -O2 -DTYPE="$2" "$root/benches/$1.c" -lscalapack-openmpi -lm -o "$prefix/bench"
}

run() {
  launch 3600 "${RANKS:-$(nproc)}" env OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 "$@"
}

table() {
  compile drop_in "$1"
  echo
  run DLAF_SCALAPACK_MIN_SIZE="$2" "$prefix/bench" "$drop_in" "${@:3}"
}

elpa() {
  fetch_elpa || return 0
  compile elpa "$1"
  run "$prefix/bench" "$root/target/elpa/lib/libelpa.so" "$prefix/lib/libdlaf_elpa.so" "$2"
}

# Layers of 4x4 of the tests' water dimer, for five steps.
cp2k() (
  require cp2k
  cd "$prefix"
  sed -e '/_BLOCKS/d; s/CUTOFF 200/CUTOFF 100/; s/MAX_SCF 100/MAX_SCF 5/' -e "s/ABC .*/&\nMULTIPLE_UNIT_CELL $1 4 4/" \
    -e "s/&SUBSYS/&\n\&TOPOLOGY\nMULTIPLE_UNIT_CELL $1 4 4\n\&END/" "$root/tests/c_interface/water.inp" >water.inp
  for least in 1000000000 '' '' 1000000000 1000000000 ''; do
    echo "DLAF_SCALAPACK_MIN_SIZE=$least"
    run LD_PRELOAD="$drop_in" DLAF_SCALAPACK_MIN_SIZE="$least" DLAF_SCALAPACK_REPORT=1 cp2k.psmp water.inp >water.out 2>&1
    grep -E 'ENERGY\| Total|all these calls|^ CP2K  ' water.out
  done
)

case ${1:-} in
  table | elpa | cp2k) "$@" ;;
  '')
    echo "Serving every order:"
    table d 0 1 64 all 600 1500
    table d 0 1 64 gemm,symm,syrk,trsm,trmm,tran,geadd,gemr2d,potrf,potrs,posv,potri,trtri,syngst,getrf,getrs,gesv,getri,geqrf,gels,syevd 3000 4200
    printf '\nAt the defaults:\n'
    table d '' 1 64 all 16 100
    elpa d 4096
    cp2k 3
    cp2k 6
    ;;
  *) fail "the arguments start with table, elpa or cp2k" ;;
esac
