#!/usr/bin/env bash
# Runs the layer that calls CUDA against mocks of NVIDIA's libraries. No GPU is involved.
# Arguments name other tests of the suite to run on them.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require libhdf5-dev gfortran libscalapack-openmpi-dev
# shellcheck source=scripts/cuda.sh
source "$root/scripts/cuda.sh"

mock=$(mktemp -d)
trap 'rm -rf "$mock"' EXIT
compile() {
  "${CXX:-c++}" -std=c++17 -O1 -ffp-contract=off -shared -fPIC -pthread "$@"
}
for scalar in float double ComplexF32 ComplexF64; do
  compile -DSCALAR=$scalar "$root/dlaf-gpu/src/cuda/kernels/emulator.cpp" -o "$mock/emulator-$scalar" &
done
compile -Wall -Werror "$root"/tests/mock_cuda/*.cpp -o "$mock/libcuda.so.1"
wait
for name in cublas.so.{12,13} cusolver.so.{11,12} nvrtc.so.{12,13}; do ln -s libcuda.so.1 "$mock/lib$name"; done

# The same build as that of scripts/test.sh in CI.
tests() {
  LD_LIBRARY_PATH=$mock:$LD_LIBRARY_PATH DLAF_TEST_DEVICE=cuda \
    cargo test --locked --manifest-path "$manifest" --workspace --features cuda,hdf5 "$@"
}
if (($#)); then
  tests --test suite -- "$@"
  exit
fi
tests --no-run
tests --lib -- conformance
tests --test suite -- algorithms::results_agree_with_lapack::on_a_device_on_1x1

programs=${CARGO_TARGET_DIR:-$root/target}/debug
# expect TEXT RANKS ARGUMENTS...: the miniapp must print the text.
expect() {
  local printed
  printed=$(LD_LIBRARY_PATH=$mock:$LD_LIBRARY_PATH launch 120 "$2" "$programs/miniapp_gen_eigensolver" \
    --backend gpu --nwarmups 0 --check-result last --matrix-size 8 "${@:3}" 2>&1) || true
  [[ $printed == *"$1"* ]] || fail "on the mock, \"$1\" was expected, and not this:"$'\n'"$printed"
  echo "on the mock: $1"
}
expect PASSED 4 --matrix-size 150 --block-size 32 --type z
expect "not CUDA-aware" 2 --cuda-aware-mpi
MOCK_CUDA_ERROR=810 expect "(error 810)" 1
MOCK_CUDA_VERSION=11080 expect "the driver is too old" 1

# Both C libraries, which say so if they run on the host.
"$root/scripts/install.sh" "$mock/prefix" --profile dev --workspace --features cuda,hdf5
sed 's/N = 500/N = 120/' "$root/dlaf-capi/examples/chain.c" >"$mock/chain.c"
sed 's/n = 3000/n = 120/' "$root/dlaf-capi/examples/chain.f90" >"$mock/chain.f90"
mpicc "$mock/chain.c" -I"$mock/prefix/include" -L"$mock/prefix/lib" -ldlaf -o "$mock/native"
mpif90 "$mock/chain.f90" -lscalapack-openmpi -o "$mock/drop-in"
for program in native drop-in; do
  preload=$([[ $program == native ]] || echo "$mock/prefix/lib/libdlaf_scalapack.so")
  printed=$(LD_LIBRARY_PATH=$mock:$mock/prefix/lib:$LD_LIBRARY_PATH DLAF_SCALAPACK_MIN_SIZE=0 DLAF_SCALAPACK_REPORT=1 \
    launch 300 2 env LD_PRELOAD="$preload" "$mock/$program" 2>&1) || fail "$program: $printed"
  [[ $printed == *"mode 1: 6.740694"* && $printed != *"on the host"* && ($program == native || $printed == *"served 1"*) ]] ||
    fail "on the mock, the $program library has printed:"$'\n'"$printed"
  echo "on the mock: the $program library"
done

# A set of libraries is taken whole, and only if the driver can run it.
echo 'void abort(void); __attribute__((constructor)) void refuse(void) { abort(); }' |
  cc -shared -fPIC -x c - -o "$mock/too-new"
for name in cublas.so.13 cusolver.so.12 nvrtc.so.13; do ln -sf too-new "$mock/lib$name"; done
MOCK_CUDA_VERSION=12020 expect PASSED 1
for name in cublas.so.13 nvrtc.so.13; do ln -sf libcuda.so.1 "$mock/lib$name"; done
ln -sf emulator-float "$mock/libcusolver.so.12"
expect PASSED 1
ln -sf emulator-float "$mock/libcusolver.so.11"
expect "libcusolver.so.11 is too old" 1
