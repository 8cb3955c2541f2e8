#!/usr/bin/env bash
# The one command of the GPU bundle: tests and times dlaf on this node, and prints a short table.
# It runs in the unpacked archive that gpu-bundle.sh makes, not in the repository.
# shellcheck disable=SC2317 # The steps' commands are called by name.
set -uo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/setup.sh
source "$here/setup.sh"

usage="usage: $0 [--logs FOLDER] [--order N] [--seconds N] [STEP...]
  --logs     where each step's output and summary.txt go (default dlaf-logs)
  --order    of the GPU benchmark (default 20480); no other timed matrix is larger
  --seconds  the time for all steps together (default 450)
  STEP       only the steps whose names start so: conformance miniapp algorithms stress hard
             benchmark cpu sweep
The exit status is 1 if a step failed, else 2 if there was no GPU. A missed target is no failure."
logs=dlaf-logs order=20480 seconds=450 wanted=()
while (($#)); do
  case $1 in
    -h | --help) echo "$usage" && exit 0 ;;
    --logs | --order | --seconds)
      [[ $1 == --logs && -n ${2:-} || ${2:-} =~ ^[1-9][0-9]*$ ]] || fail "bad value for $1"$'\n'"$usage"
      declare "${1#--}=$2"
      shift
      ;;
    -*) fail "unknown option $1"$'\n'"$usage" ;;
    *) wanted+=("$1") ;;
  esac
  shift
done

# Each step's name, share of the time, and command. Time that one leaves goes to those after it.
all_steps=(
  "conformance 30 tests dlaf_gpu conformance::*"
  "miniapp-cholesky-1 10 miniapp cholesky 1"
  "miniapp-gen-to-std-1 10 miniapp gen_to_std 1"
  "miniapp-band-1 10 miniapp reduction_to_band 1"
  "miniapp-cholesky-4 10 miniapp cholesky 4"
  "miniapp-gen-to-std-4 10 miniapp gen_to_std 4"
  "miniapp-band-4 10 miniapp reduction_to_band 4"
  "miniapp-eigensolver-1 10 miniapp gen_eigensolver 1"
  "miniapp-eigensolver-4 15 miniapp gen_eigensolver 4"
  "benchmark 120 benchmark --pairs 2"
  "algorithms-1 20 tests suite algorithms::*::on_a_device_on_1x1*"
  "stress-1 15 tests suite *stress::random_programs_across_devices_on_one*"
  "general-1 20 tests suite general::*::on_a_device_on_1x1*"
  "hard-cases-4 25 tests suite hard_cases::a_panel_column_* hard_cases::a_short_last_* hard_cases::band_reduction_*"
  "stress-4 30 tests suite *stress::random_programs_across_devices_on_four*"
  "cpu-scaling 50 scaling"
  # Ranks that share a GPU take turns on it, which makes this step the hardest to foresee.
  "algorithms-4 50 tests suite algorithms::*::on_a_device_on_2x2*"
  "sweep 30 benchmark cholesky gen-to-std band --pairs 1 --blocks 4096,2048,1024"
)

# The commands. Each runs in a shell of its own, with `limit` seconds. What it prints goes to the
# log, and what it writes to descriptor 3 into the table.

# tests PROGRAM PATTERN...
tests() {
  local program=$here/tests/$1 pattern name names=() found
  for pattern in "${@:2}"; do
    found=${#names[@]}
    while read -r name; do
      # shellcheck disable=SC2053 # It is a pattern.
      [[ $name != $pattern ]] || names+=("$name")
    done < <("$program" --list | sed -n 's/: test$//p')
    ((${#names[@]} > found)) || { echo "no test matches $pattern" >&3 && return 1; }
  done
  DLAF_TEST_TIME_LIMIT=$limit "$program" --exact "${names[@]}" --test-threads 1 --nocapture &&
    echo "${#names[@]} run" >&3
}

# miniapp ROUTINE RANKS
miniapp() {
  local size=$((order < 4096 ? order : 4096))
  launch "$limit" "$2" "$here/bin/miniapp_$1" --backend gpu --matrix-size "$size" --check-result last |
    tee "$TMPDIR/output" || return
  grep -q ' GPU$' "$TMPDIR/output" && sed -n 's/: PASSED$//p' "$TMPDIR/output" | grep . >&3
}

benchmark() {
  "$here/bin/gpu_benchmark" --order "$order" "$@" | while IFS= read -r line; do
    echo "$line" && echo "$line" >&3
  done
}

scaling() {
  local cores threads counts=() routine size rate row
  cores=$(env -u OMP_NUM_THREADS -u OMP_THREAD_LIMIT nproc)
  for ((threads = 1; threads < cores; threads *= 2)); do counts+=("$threads"); done
  size=$((order < 6144 ? order : 6144))
  echo "order $size, GFLOP/s (speed-up) on$(sed -n '/^model name/{s/.*://p;q}' /proc/cpuinfo)" >&3
  printf '%7s %16s %16s %16s\n' threads cholesky gen-to-std band >&3
  local -A alone
  for threads in "${counts[@]}" "$cores"; do
    printf -v row %7s "$threads"
    for routine in cholesky gen_to_std reduction_to_band; do
      "$here/bin/miniapp_$routine" --local --threads "$threads" --matrix-size "$size" \
        --nwarmups 0 --nruns $((threads > 2 ? 2 : 1)) | tee "$TMPDIR/output" || return
      rate=$(sed -n 's/.* \([0-9]*\)\.[0-9]*GFlop.*/\1/p' "$TMPDIR/output" | sort -n | tail -n 1)
      : "${alone[$routine]:=$((rate > 0 ? rate : 1))}"
      local tenths=$((10 * rate / ${alone[$routine]}))
      row+=$(printf ' %16s' "$rate ($((tenths / 10)).$((tenths % 10)))")
    done
    echo "$row" >&3
  done
}

probe() {
  "$here/bin/miniapp_cholesky" --local --backend gpu --matrix-size 64 --check-result last
}

# Runs a command, and ends it and all that it has started shortly after `limit` seconds. The limits
# inside it come first, because they report more.
limited() {
  timeout --kill-after 1 $((limit + 2)) bash -o pipefail -c '"$@"' bash "$@" </dev/null &
  wait $!
}

# Where NVIDIA's libraries may be that the loader does not know of: the toolkit, then the wheels.
cuda_folders() {
  local folder
  printf '%s\n' /usr/local/nvidia/lib64 "${CUDA_HOME:-/usr/local/cuda}/lib64"
  timeout 5 python3 -c 'import sys; print(*sys.path, sep="\n")' 2>/dev/null | while read -r folder; do
    printf '%s\n' "$folder"/nvidia/{cu13,cublas,cusolver,cusparse,cuda_nvrtc,nvjitlink}/lib
  done
}

steps=() shares=0
for prefix in "${wanted[@]}"; do
  [[ $(printf '\n%s' "${all_steps[@]%% *}") == *$'\n'"$prefix"* ]] || fail "no step starts with $prefix"
done
for step in "${all_steps[@]}"; do
  for prefix in "${wanted[@]:-}"; do
    [[ $step == "$prefix"* ]] || continue
    read -r _ share _ <<<"$step"
    steps+=("$step") shares=$((shares + share))
    break
  done
done

mkdir -p "$logs" && : >"$logs/summary.txt" || exit 2
# Short, because Open MPI keeps its sockets there.
TMPDIR=$(mktemp -d /tmp/dlaf.XXXXXX) || exit 2
trap 'rm -rf "$TMPDIR"' EXIT
trap 'kill $! 2>/dev/null; wait; exit 130' INT TERM

LD_LIBRARY_PATH=$here/lib:$here/mpi/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
while read -r folder; do
  [[ ! -d $folder ]] || LD_LIBRARY_PATH+=:$folder
done < <(cuda_folders)
# The node may have no network, and needs only its loopback interface.
export MPIRUN=$here/mpi/bin/mpirun OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm
# Open MPI does not start without a home folder.
export HOME=${HOME:-$TMPDIR}
export LD_LIBRARY_PATH TMPDIR DLAF_TEST_DEVICE=cuda here order limit
export -f launch tests miniapp benchmark scaling probe
unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE

say() {
  echo "$*" | tee -a "$logs/summary.txt"
}

say "dlaf $(<"$here/VERSION")"
limit=20 status=0 no_gpu=''
{
  echo "LD_LIBRARY_PATH=$LD_LIBRARY_PATH"
  timeout 5 nvidia-smi -L
  limited probe
} &>"$logs/probe.log"
# After any other failure of the probe the steps are tried, and fail for themselves.
if (($? == 2)); then
  no_gpu=$(sed -n 's/^error: //p' "$logs/probe.log")
  say "No GPU can be used: $no_gpu"
fi

left=$((seconds - SECONDS)) deadline=$SECONDS
for step in "${steps[@]}"; do
  read -ra words <<<"$step"
  name=${words[0]} start=$SECONDS deadline=$((deadline + left * words[1] / shares))
  if [[ -n $no_gpu && $name != cpu* ]]; then
    say "$(printf '%-21s not run' "$name")"
    status=$((status == 1 ? 1 : 2))
    continue
  fi
  limit=$((deadline - start > 4 ? deadline - start - 3 : 1))
  limited "${words[@]:2}" &>"$logs/$name.log" 3>"$TMPDIR/figures"
  code=$? verdict=PASSED figures=$(<"$TMPDIR/figures")
  if ((code != 0)); then
    status=1 verdict=FAILED
    ((SECONDS - start < limit)) && reason="status $code" || reason="out of time"
    figures="$reason; see $logs/$name.log${figures:+$'\n'$figures}"
  fi
  say "$(printf '%-21s %s %4ss  %s' "$name" $verdict $((SECONDS - start)) "${figures//$'\n'/$'\n'    }")"
done
say "$SECONDS s in all; the logs are in $logs"
exit "$status"
