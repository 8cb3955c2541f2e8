#!/usr/bin/env bash
# Times reading files, and prints those tables of docs/performance.md.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require libhdf5-dev
python=$(python_with 'import h5py, numpy' h5py numpy)
program=$(build bench --no-run --features dlaf/hdf5 --bench read)
"$python" "$root/scripts/bench_files.py" "$program"
