#!/usr/bin/env bash
# Turns the outputs of sweep.sh into a table and plots. Try --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

python=$(python_with 'import matplotlib as m; assert m.__version_info__ >= (3, 7)' 'matplotlib>=3.7,<4')
"$python" "$root/scripts/report.py" "$@"
