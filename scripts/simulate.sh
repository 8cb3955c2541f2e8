#!/usr/bin/env bash
# Predicts one run of a miniapp on a described machine. Try --help, or see docs/scaling.md.
# DLAF_MINIAPPS names a folder of miniapps that have been built already.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
require python3 libsimgrid-dev
programs=$(miniapps)
if [[ ${1:-} == --measure ]]; then
  export -f launch
  exec python3 "$root/scripts/measure_costs.py" "$programs" "${@:2}"
fi

replay=$root/target/simulator/replay
mkdir -p "$(dirname "$replay")"
# Two of these may run at once.
(
  flock 9
  read -ra simgrid < <(pkg-config --cflags --libs simgrid)
  [[ -x $replay && -z $(find "$root/simulator" -name '*.?pp' -newer "$replay") ]] ||
    c++ -std=c++17 -O2 -o "$replay" "$root/simulator/replay.cpp" "${simgrid[@]}"
) 9>"$replay.lock"
exec python3 "$root/scripts/simulate.py" "$programs" "$replay" "$@"
