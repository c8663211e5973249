# What the examples' scripts share. Source it from Bash.
# shellcheck shell=bash

project=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

note() { printf '%s\n' "$*" >&2; }

die() {
  note "error: $*"
  exit 1
}

# logged FILE COMMAND...: keeps the output in FILE, and shows its end on failure.
logged() {
  local log=$1
  shift
  "$@" >>"$log" 2>&1 && return
  tail -n 30 "$log" >&2
  die "$1 failed; its output is in $log"
}

# install_packages NAME...: installs those that are missing.
install_packages() {
  local name missing=() as_root=()
  for name; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  note "Installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get -qq update >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq install --no-install-recommends "${missing[@]}" >&2
}

# Prints the folder that holds bin/mvx-clang: $MVX_BUILD_DIR, or else build/.
toolchain_folder() { realpath -m "${MVX_BUILD_DIR:-$project/build}"; }

# Brings build/ up to date. A folder named by $MVX_BUILD_DIR is taken as it is.
prepare_toolchain() {
  [[ ${MVX_BUILD_DIR:-} ]] || "$project/scripts/setup" >&2
  [[ -x $(toolchain_folder)/bin/mvx-clang ]] ||
    die "there is no bin/mvx-clang in $(toolchain_folder)"
}

# Prints the Debian mirror that this system's own packages come from.
debian_mirror() {
  local codename
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016 # apt expands these.
  apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    "Release: $codename" 'Component: main' | sed -n 1p
}

# fetch_source PACKAGE SUITE UPSTREAM_VERSION FOLDER: unpacks the upstream
# release in a Debian source package, without Debian's patches. apt checks it
# against the archive's signature, and the system's own lists stay as they are.
fetch_source() (
  local package=$1 suite=$2 version=$3 folder=$4 mirror work
  [[ -d $folder ]] && return
  install_packages debian-archive-keyring
  mirror=$(debian_mirror)
  [[ $mirror ]] || die "apt is not configured with a Debian mirror"

  note "Fetching $package $version from Debian $suite"
  work=$(mktemp -d "$folder.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  mkdir -p lists/partial cache tree
  # Run by root, apt downloads as a user of its own.
  ((EUID != 0)) || chown _apt .
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
    "$mirror $suite main" >sources.list
  local apt=(apt-get -o "Dir::Etc::SourceList=$work/sources.list"
    -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$work/lists"
    -o "Dir::Cache=$work/cache")
  logged "$folder.log" "${apt[@]}" update --error-on=any
  logged "$folder.log" "${apt[@]}" source --download-only --only-source "$package"

  local archives=("${package}_$version".orig.tar.{gz,xz,bz2}) archive
  for archive in "${archives[@]}"; do
    [[ -f $archive ]] || continue
    tar -xf "$archive" -C tree --strip-components=1 --no-same-owner
    mv tree "$folder"
    return
  done
  die "Debian $suite no longer has $package $version"
)

# begin_build ARGUMENT...: reads a build script's DIR [plain|mvx].
begin_build() {
  [[ $# == 1 || ($# == 2 && $2 =~ ^(plain|mvx)$) ]] || die "usage: $0 DIR [plain|mvx]"
  dir=$(realpath -m "$1")
  only=${2:-}
  [[ $only == plain ]] || prepare_toolchain
  mkdir -p "$dir"
}

# build_flavour FLAVOUR NAME...: does nothing if no input has changed.
build_flavour() {
  local flavour=$1 name toolchain='' inputs=("$0") stamp
  shift
  local out=$dir/$flavour lists=${MVX_LIST_DIR:-$project/annotations}
  if [[ $flavour == mvx ]]; then
    toolchain=$(toolchain_folder)
    mapfile -t -O 1 inputs < <(find "$toolchain"/{lib,libexec}/mvx -type f | sort)
    for name; do inputs+=("$lists/$name.list"); done
  fi
  stamp=$(echo "$out $toolchain" && cat "${inputs[@]}" | cksum)
  [[ $(cat "$out/stamp" 2>/dev/null) == "$stamp" ]] && return

  note "Building $out"
  rm -rf "$out"
  mkdir -p "$out"
  local -x CC=clang-19 CXX=clang++-19
  for name; do
    if [[ $flavour == mvx ]]; then
      CC="$toolchain/bin/mvx-clang -fmvx-list=$lists/$name.list"
      CXX="$toolchain/bin/mvx-clang++ -fmvx-list=$lists/$name.list"
    fi
    (cd "$out" && "build_$name")
  done
  echo "$stamp" >"$out/stamp"
}

# build_flavours NAME...: runs each function build_NAME in DIR/plain and DIR/mvx,
# which it knows as $out. Only CC and CXX differ: they name NAME.list in
# $MVX_LIST_DIR, or else in annotations/.
build_flavours() {
  local flavour
  for flavour in ${only:-plain mvx}; do build_flavour "$flavour" "$@"; done
}

# step COMMAND...: one command of a build_NAME.
step() { logged "$out/build.log" "$@"; }

job_count() { echo "${JOBS:-$(nproc)}"; }

# run_harness MODULE DIR ARGUMENT...: brings the calling example's builds up to
# date, then becomes its harness/MODULE.py, which may import examples/harness/.
run_harness() {
  local example module=$1
  example=$(dirname "$0")
  shift
  install_packages python3
  "$example/build" "$1"
  MVX_BUILD_DIR=$(toolchain_folder) JOBS=$(job_count) PYTHONPATH=$project \
    exec python3 "$example/harness/$module.py" "$@"
}
