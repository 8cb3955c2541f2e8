#!/usr/bin/env bash
# Turns the outputs of sweep.sh into a verdict, a table and plots. Try --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

python=$(python_with 'import matplotlib as m, pandas; assert m.__version_info__ >= (3, 7) and pandas.__version__ >= "2"' \
  'matplotlib>=3.7,<4' 'pandas>=2,<4')
"$python" "$root/scripts/report.py" "$@"
