#!/usr/bin/env bash
# Makes four hosts from network namespaces on a bridge, and runs the miniapps' checks and the stress test
# across them over TCP. Each host has its own name, kernel and number of threads. It needs Open MPI.
#
#   scripts/hosts.sh [short] [options of cargo test]
#   scripts/hosts.sh stress TEST                        one test of the suite alone, for scripts/soak.sh
#
# The bridge is in a namespace of its own too. So nothing else can be reached, and all is gone at the end.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname "$(realpath "$0")")/setup.sh"

if [[ ${1:-} != --inside ]]; then
  form=long
  [[ ${1:-} != short ]] || { form=short && shift; }
  [[ ${1:-} != stress ]] || { form=$2 && shift 2; }
  require_build_tools
  require iproute2
  if ! refusal=$(isolated bash -ec 'mount -t tmpfs none /run; ip netns add one
      ip link add bridge0 type bridge; ip link add near type veth peer name far netns one' 2>&1); then
    echo "skipped the test on several hosts, since namespaces are not allowed here: $refusal"
    exit 0
  fi
  [[ $form == *::* ]] || build test --no-run --workspace --test programs "$@" >/dev/null
  suite=$(build test --no-run --workspace --test suite "$@")
  isolated "$0" --inside "$form" "$suite"
  exit
fi

form=$2 suite=$3
mount -t tmpfs none /run
hostname head
ip link set lo up
ip link add bridge0 type bridge
ip address add 10.0.0.254/24 dev bridge0
ip link set bridge0 up
printf '127.0.0.1 localhost\n10.0.0.254 head\n' >/run/hosts
for k in 1 2 3 4; do
  ip netns add host$k
  ip link add port$k type veth peer name eth0 netns host$k
  ip link set port$k master bridge0 up
  ip -n host$k address add 10.0.0.$k/24 dev eth0
  ip -n host$k link set eth0 up
  ip -n host$k link set lo up
  echo "10.0.0.$k host$k" >>/run/hosts
done
mount --bind /run/hosts /etc/hosts

# What mpirun calls in the place of ssh.
cat >/run/agent <<'END'
#!/usr/bin/env bash
kernels=(auto "$(grep -qw avx2 /proc/cpuinfo && echo avx2 || echo auto)" portable blas)
export HOST_THREADS=${1#host} DLAF_KERNEL=${kernels[${1#host} - 1]}
exec ip netns exec "$1" unshare --uts sh -c "hostname $1; ${*:2}"
END
cat >/run/mpirun <<END
#!/bin/sh
exec "${MPIRUN:-mpirun}" --host host1,host2,host3,host4 --map-by node --mca plm rsh --mca plm_rsh_agent /run/agent \\
  --mca plm_rsh_no_tree_spawn 1 --mca pml ob1 --mca btl tcp,self "\$@"
END
chmod +x /run/agent /run/mpirun
export MPIRUN=/run/mpirun

# shellcheck disable=SC2016
places=$(launch 60 4 sh -c 'echo "$(hostname): kernel $DLAF_KERNEL, threads $HOST_THREADS"' | sort)
echo "$places"
[[ $(cut -d: -f1 <<<"$places" | xargs) == "host1 host2 host3 host4" ]] || fail "the ranks are not on four hosts"

# check RANKS MINIAPP OPTIONS...
check() {
  local printed
  # shellcheck disable=SC2016
  printed=$(launch 300 "$1" sh -c 'exec "$@" --threads "$HOST_THREADS"' - "$(dirname "$suite")/../miniapp_$2" \
    --matrix-size 700 --block-size 72 --nwarmups 0 --check-result all "${@:3}") || fail "$*: $printed"
  [[ $printed == *PASSED* ]] || fail "$* has passed no check: $printed"
  echo "$2 on $1 ranks${3:+, ${*:3}}: passed"
}

if [[ $form == *::* ]]; then
  "$suite" --nocapture "$form"
elif [[ $form == short ]]; then
  check 4 gen_eigensolver
  check 6 reduction_to_band --type z --grid-rows 3
  DLAF_STRESS_CALLS=60 "$suite" --nocapture guarantees::stress::random_programs_on_four_ranks
else
  for program in "$(dirname "$suite")"/../miniapp_*; do
    [[ -x $program ]] || continue
    check 4 "${program##*/miniapp_}"
    check 6 "${program##*/miniapp_}" --type c --grid-rows 3 --uplo U
  done
  DLAF_STRESS_CALLS=${DLAF_STRESS_CALLS:-1000} "$suite" --nocapture --test-threads 1 guarantees::stress::random_programs_on
fi
