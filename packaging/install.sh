#!/usr/bin/env bash
# What a package has: the miniapps, the C libraries, and the scripts for a sweep.
#
#   packaging/install.sh PREFIX [options of cargo, such as --features hdf5]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
prefix=${1:?no prefix was given}
shift

cargo install --locked --no-track --force --path "$root/miniapps" --root "$prefix" "$@"
"$root/scripts/install.sh" "$prefix" "$@"
install -D -t "$prefix/share/dlaf/scripts" "$root"/scripts/{setup,sweep,report}.sh \
  "$root"/scripts/{sweep,plan,peers,jobs,bind,report,outputs,curves}.py
for name in sweep report; do
  ln -sf "../share/dlaf/scripts/$name.sh" "$prefix/bin/dlaf-$name"
done
