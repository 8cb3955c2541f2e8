#!/usr/bin/env bash
# Installs the last commit in the three ways that users do, and runs each result from another folder.
# Nothing is optimised, to save time. Arguments go to every build, such as --features hdf5.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

require_build_tools
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone -q "$root" repository
export CARGO_TARGET_DIR=$root/target/check-install CARGO_PROFILE_RELEASE_OPT_LEVEL=0
solve() {
  launch 300 2 "$1/bin/miniapp_gen_eigensolver" --matrix-size 100 --check-result last
}

echo "== a missing MPI or BLAS"
for missing in MPICC=none:libopenmpi-dev DLAF_BLAS=none:libopenblas-dev; do
  env "${missing%:*}" cargo build -q --release --manifest-path repository/miniapps/Cargo.toml "$@" 2>messages &&
    fail "the build succeeds with ${missing%:*}"
  grep -F "${missing#*:}" messages
done

echo "== cargo install --git"
cargo install -q --locked --git "file://$work/repository" --root from-git dlaf-miniapps "$@"
solve from-git

echo "== a git dependency, with the newest versions of all others"
cargo new -q --vcs none user
cp repository/dlaf/examples/generalized.rs user/src/main.rs
(cd user && cargo add -q --git "file://$work/repository" dlaf "$@" && cargo build -q --release)
launch 300 2 "$CARGO_TARGET_DIR/release/user" 1 2

echo "== cargo package"
crates=(dlaf-probe dlaf-pool dlaf-block dlaf-node dlaf-kernels dlaf-comm dlaf-gpu dlaf dlaf-miniapps)
(cd repository && cargo package -q --no-verify "${crates[@]/#/--package=}")
patches=()
for crate in "${crates[@]}"; do
  mkdir "$crate"
  tar xf "$CARGO_TARGET_DIR/package/$crate"-[0-9]*.crate -C "$crate" --strip-components 1
  patches+=(--config "patch.crates-io.$crate.path='$work/$crate'")
done
cargo install -q --path dlaf-miniapps --root from-packages "${patches[@]::${#patches[@]}-2}" "$@"
solve from-packages
