#!/usr/bin/env bash
# Times reading a .npy file beside numpy.load, and prints that table of docs/performance.md.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
python=$(python_with 'import numpy' numpy)
program=$(build bench --no-run --bench read)
"$python" "$root/scripts/bench_files.py" "$program"
