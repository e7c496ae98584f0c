# shellcheck shell=bash
# What cmd/run, tests/run and .ci/run share. They set `root` and source this. All chatter goes to standard error.

# install_missing GROUP...: installs the packages of these groups of cmd/packages that are not there yet.
install_missing() {
  local group wanted=() missing=() package as_root=()
  for group; do
    read -r -a wanted <<<"${wanted[*]} $(sed -n "s/^$group://p" "${root:?}/cmd/packages" | tr '\n' ' ')"
  done
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. You need the equivalents of: ${wanted[*]}" >&2
    return
  fi
  for package in "${wanted[@]}"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 2
    fi
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 </dev/null || echo "Going on with the package lists as they are." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=120 "${missing[@]}" >&2 </dev/null
}

# build_in FOLDER TARGET [CMAKE OPTION...]: the lock lets both ends of a pipeline start at once on a fresh clone.
build_in() {
  local folder=$1 target=$2
  shift 2
  mkdir -p "$folder"
  (
    flock 9
    if (($#)) || [[ ! -f $folder/CMakeCache.txt || ! -f $folder/build.ninja ]]; then
      cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING "$@" || exit
    fi
    # ccache then reads the compiler's list of headers, and does not run the preprocessor a second time.
    CCACHE_DEPEND=1 ninja -C "$folder" -j "$(nproc)" "$target"
  ) 9>"$folder/.lock" >&2 </dev/null
}

# build TARGET [CMAKE OPTION...]
build() { build_in "$root/build" "$@"; }

# build_sanitized TARGET [CMAKE OPTION...]
build_sanitized() {
  CXX=clang++ build_in "$root/build/sanitize" "$@" -DLUDUS_PROF_TESTS=ON -DLUDUS_PROF_SANITIZE=ON
}
