#!/usr/bin/env bash
# Prints the tables of docs/scaling.md, and draws its plot. Try --help.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
DLAF_MINIAPPS=$(miniapps)
export DLAF_MINIAPPS
export -f launch
python=$(python_with 'import matplotlib' matplotlib)
exec "$python" "$root/scripts/scaling.py" "$@"
