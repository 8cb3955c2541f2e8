#!/usr/bin/env bash
# Installs the Python package from this checkout, in an environment under target/, and tests it. Arguments go to pytest.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require python3 python3-venv
cd "$root"
environment=$root/target/python-tests
python3 -m venv "$environment"
"$environment/bin/pip" install -q -r dlaf-python/tests/requirements.txt
"$environment/bin/pip" install -q --force-reinstall --no-deps .
"$environment/bin/python" -m pytest -q -p no:cacheprovider "$@"
