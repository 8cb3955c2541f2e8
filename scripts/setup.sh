# shellcheck shell=bash
# Sourced by the other scripts: installs what is missing, and defines `launch`.

root=$(cd -P "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
manifest=$root/Cargo.toml

fail() {
  echo "error: $*" >&2
  exit 2
}

# Whether what a Debian package provides is here, from that package or from anywhere else.
provided() {
  case $1 in
    build-essential) command -v cc ;;
    pkg-config) command -v pkg-config ;;
    libopenmpi-dev) [[ -n ${MPI_PKG_CONFIG:-}${CRAY_MPICH_DIR:-} ]] || "${MPICC:-mpicc}" -E -include mpi.h -x c /dev/null ;;
    openmpi-bin) command -v "${MPIRUN:-mpirun}" ;;
    libopenblas-dev) [[ -n ${DLAF_BLAS:-} ]] || pkg-config --exists openblas ;;
    libclang-dev) [[ -n ${LIBCLANG_PATH:-} ]] || find /usr/lib* -maxdepth 3 -name libclang.so | grep . ;;
    libhdf5-dev) [[ -n ${HDF5_DIR:-} ]] || pkg-config --exists hdf5 ;;
    libscalapack-openmpi-dev) pkg-config --exists scalapack-openmpi ;;
    libelpa-dev) pkg-config --list-all | grep '^elpa' ;;
    scalapack-mpi-test) [[ -f /usr/share/scalapack/SEP.dat ]] ;;
    cp2k) command -v cp2k.psmp ;;
    libsimgrid-dev) pkg-config --exists simgrid ;;
    iproute2) PATH=$PATH:/usr/sbin:/sbin command -v tc ;;
    python3-venv) python3 -c 'import ensurepip' ;;
    *) command -v "$1" ;;
  esac >/dev/null 2>&1
}

# Installs the packages named, on Debian or Ubuntu. Elsewhere it lists those that are missing.
require() {
  local package missing=() sudo=()
  for package in "$@"; do
    provided "$package" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || fail "install your system's equivalents of: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "have root run: apt-get install ${missing[*]}"
    sudo=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y "${missing[@]}" >&2
}

require_build_tools() {
  command -v cargo >/dev/null || fail "Rust is missing; see https://rustup.rs"
  require build-essential pkg-config libopenmpi-dev openmpi-bin libopenblas-dev libclang-dev
}

# Builds with `cargo ARGUMENTS`, and prints the path of the one program that this makes.
build() {
  cargo "$@" --locked --manifest-path "$manifest" --message-format json-render-diagnostics |
    sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' | tail -n 1
}

# Prints the folder of the miniapps, which it builds unless DLAF_MINIAPPS names one.
miniapps() {
  [[ -z ${DLAF_MINIAPPS:-} ]] || { echo "$DLAF_MINIAPPS" && return; }
  local program
  program=$(build build --release --bins) && dirname "$program"
}

# fetch NAME ARGUMENTS...: installs a peer from conda-forge, and fails if there is no way to.
fetch() {
  [[ -d $root/target/$1/lib ]] && return
  command -v micromamba >/dev/null || { echo "note: $1 is left out, since there is no micromamba" >&2 && return 1; }
  micromamba create -y -q -p "$root/target/$1" -c conda-forge "${@:2}" >&2
}

# Debian's ELPA has only generic kernels. conda-forge's runs on whichever BLAS and ScaLAPACK are loaded.
fetch_elpa() {
  fetch elpa --no-deps 'elpa=2026.02.*=mpi_openmpi*' &&
    ln -sf "$(cc -print-file-name=libscalapack-openmpi.so)" "$root/target/elpa/lib/libscalapack.so"
}

# python_with CODE REQUIREMENT...: prints a Python that can run the code, the user's own or one under target/.
python_with() {
  local python own=$root/target/python/bin/python
  for python in python3 "$own"; do
    "$python" -c "$1" 2>/dev/null && echo "$python" && return
  done
  require python3 python3-venv
  mkdir -p "$root/target"
  # Two of these may run at once.
  (flock 9 && python3 -m venv "$root/target/python" && "$own" -m pip install -q "${@:2}") >&2 9>"$root/target/python.lock" &&
    echo "$own"
}

# Runs a command as the root of namespaces of its own, with no network. Whatever it starts ends with it.
isolated() {
  local as_root=()
  ((EUID == 0)) || as_root=(--map-root-user)
  PATH=$PATH:/usr/sbin:/sbin unshare "${as_root[@]}" --net --uts --mount --pid --fork --kill-child --mount-proc "$@"
}

# launch SECONDS RANKS PROGRAM...: runs it on this machine, with a time limit.
launch() {
  local seconds=$1 ranks=$2
  shift 2
  # Only Open MPI reads these. It needs them for more ranks than cores, without ssh, and as root.
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
  command -v ssh >/dev/null || export OMPI_MCA_plm=isolated
  ((EUID != 0)) || export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  timeout --verbose --foreground --kill-after 10 "$seconds" "${MPIRUN:-mpirun}" --bind-to none -n "$ranks" "$@"
}
