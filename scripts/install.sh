#!/usr/bin/env bash
# Builds the three C libraries, and installs them with their headers, the Fortran module and package files.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

usage="usage: $0 PREFIX [options of cargo build, such as --features cuda or --profile dev]"
case ${1:-} in
  -h | --help) echo "$usage" && exit 0 ;;
  --prefix) shift ;;
  --prefix=*) set -- "${1#*=}" "${@:2}" ;;
esac
[[ ${1:-} == [!-]* ]] || fail "no prefix was given"$'\n'"$usage"
prefix=$1
shift
mkdir -p "$prefix/lib" || fail "cannot write to $prefix"

profile=(--release)
[[ " $*" != *" --profile"* ]] || profile=()

require_build_tools
cargo build "${profile[@]}" --lib --locked --manifest-path "$manifest" --message-format json-render-diagnostics "$@" |
  sed -En 's/.*"filenames":\["([^"]*\/libdlaf(_scalapack|_elpa)?\.so)".*/\1/p' |
  xargs -d '\n' install -t "$prefix/lib"

capi=$root/dlaf-capi
install -D -m 644 -t "$prefix/lib/pkgconfig" "$capi"/package/*.pc
install -D -m 644 -t "$prefix/lib/cmake/DLAF" "$capi"/package/*.cmake
# The CMake package links programs with the BLAS and LAPACK that libdlaf.so has.
ldd "$prefix/lib/libdlaf.so" | sed -n 's|.* => \(/.*\) (0x.*|\1|p' | while read -r library; do
  if nm -D --defined-only "$library" | grep -E ' (dgemm|dpotrf)_(@|$)' >/dev/null; then
    echo "$library"
  fi
done >"$prefix/lib/cmake/DLAF/lapack.txt"
(cd "$capi" && find include -name '*.h' -print0) | while IFS= read -rd '' header; do
  install -D -m 644 "$capi/$header" "$prefix/$header"
done
awk -f "$capi/elpa/fortran/expand.awk" "$capi/include/dlaf_elpa/elpa/elpa_constants.h" "$capi/elpa/fortran/elpa.f90.in" \
  >"$prefix/include/dlaf_elpa/elpa.f90"
echo "Installed under $prefix"
