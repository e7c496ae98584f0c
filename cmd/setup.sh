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

# build TARGET [CMAKE OPTION...]: the lock lets both ends of a pipeline start at once on a fresh clone.
build() {
  local target=$1
  shift
  mkdir -p "$root/build"
  (
    flock 9
    if (($#)) || [[ ! -f $root/build/CMakeCache.txt || ! -f $root/build/build.ninja ]]; then
      cmake -S "$root" -B "$root/build" -G Ninja --log-level=WARNING "$@" || exit
    fi
    ninja -C "$root/build" -j "$(nproc)" "$target"
  ) 9>"$root/build/.lock" >&2 </dev/null
}
