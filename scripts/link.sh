#!/usr/bin/env bash
# Runs a command with the ranks of its Open MPI on a slow link, such as `scripts/link.sh 1gbit mpirun ...`.
# The link is the loopback device of a network namespace of its own, and both directions share the rate.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

(($# > 1)) || fail "usage: $0 RATE COMMAND..."
require iproute2
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=tcp,self OMPI_MCA_btl_tcp_if_include=lo
# Every user is root in there.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# shellcheck disable=SC2016
isolated bash -ec 'ip link set lo up
  tc qdisc add dev lo root tbf rate "$0" burst 256kb latency 50ms
  exec "$@"' "$@"
