#!/usr/bin/env bash
# Solves a generalized eigenproblem, checks each stage, and prints the lowest eigenvalues.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

usage="usage: $0 [RANKS] [A_FILE B_FILE] [options of dlaf_demo]
Without files it runs a built-in problem. The files are .npy, .npz, Matrix Market or tables.
With RANKS it runs under mpirun, for at most DLAF_TIME_LIMIT seconds (default 3600)."
if [[ ${1:-} == -h || ${1:-} == --help ]]; then
  echo "$usage"
  exit 0
fi

ranks='' files=()
while (($#)) && [[ $1 != --* ]]; do
  if [[ -z $ranks && $1 =~ ^[1-9][0-9]*$ ]]; then ranks=$1; else files+=("$1"); fi
  shift
done
case ${#files[@]} in
  0) ;;
  2) set -- --input-file-a "${files[0]}" --input-file-b "${files[1]}" "$@" ;;
  *) fail "expected a rank count from 1, two files, or both, but got: ${files[*]}"$'\n'"$usage" ;;
esac

require_build_tools
demo=$(build build --release --bin dlaf_demo)
if [[ -z $ranks ]]; then
  "$demo" --local "$@"
elif [[ -t 1 || -p /dev/stdout ]]; then
  launch "${DLAF_TIME_LIMIT:-3600}" "$ranks" "$demo" "$@"
else
  # mpirun would not notice a full disk.
  launch "${DLAF_TIME_LIMIT:-3600}" "$ranks" "$demo" "$@" | cat
fi
