#!/usr/bin/env bash
# Runs tests under AddressSanitizer. Arguments name tests, in place of a choice that is aimed at the
# `unsafe` code. The two C libraries are built so too, and run under our own C programs.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require libscalapack-openmpi-dev

# The flag is unstable. Naming the target keeps it from the build scripts.
export RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Zsanitizer=address CARGO_TARGET_DIR=$root/target/sanitize
CARGO_BUILD_TARGET=$(rustc --print host-tuple)
export CARGO_BUILD_TARGET DLAF_TEST_PREFIX=$CARGO_TARGET_DIR/prefix OMPI_CFLAGS=-fsanitize=address
# MPI leaks, tests ask for more memory than there is, and the drop-in is preloaded.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:verify_asan_link_order=0

options=(--package=dlaf{,-kernels,-node,-pool,-gpu,-comm,-capi,-capi-elpa,-capi-native,-capi-scalapack,-tests}
  --config=profile.dev.package.dlaf{,-gpu}.opt-level=1)
programs=("--test="{suite,c_interface})
# With the tests, so that one build of the library serves both.
"$root/scripts/install.sh" "$DLAF_TEST_PREFIX" --profile dev "${options[@]}" "${programs[@]}"

test=(cargo test --locked --no-fail-fast --manifest-path "$manifest" "${options[@]}")
if (($# == 0)); then
  "${test[@]}" --lib
  set -- every_kernel lapack::on_{1x1,2x2,a_device_on_1x1} devices:: conversions:: borrowed_array \
    early_drops guarantees::{failure,host,pipeline} native:: process:: null_pointers
fi
"${test[@]}" "${programs[@]}" -- "$@"
