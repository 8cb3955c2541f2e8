#!/usr/bin/env bash
# Runs the tests. Those on several ranks start mpirun themselves. Arguments go to `cargo test`.
# The Python package's tests follow, unless the arguments choose anything but features.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require gfortran cmake libscalapack-openmpi-dev libelpa-dev scalapack-mpi-test libsimgrid-dev
[[ -n ${DLAF_TEST_DATA:-} ]] || echo "DLAF_TEST_DATA is not set, so the tests on real inputs are skipped."
cargo test --locked --manifest-path "$manifest" --workspace "$@"
if [[ $* =~ ^(--features[\ =][^\ ]+)?$ ]]; then "$root/scripts/test-python.sh"; fi
