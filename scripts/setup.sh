#!/usr/bin/env bash
# usage: setup.sh GROUP...    Installs the Debian or Ubuntu packages that are missing for the groups below.
# It asks before it uses sudo, unless KMBENCH_ASSUME_YES is set. If nothing gets installed the caller goes on, since
# the libraries may have come from elsewhere. It fails, having installed nothing, if the system's libraries are too old.
set -euo pipefail

llvm=19
if [[ " $* " == *" lint "* ]] && apt-cache show clang-tidy-22 &>/dev/null; then llvm=22; fi # see tidy.py

declare -A packages=(
  [build]="g++ make cmake pkg-config libbenchmark-dev libcli11-dev libcurl4-openssl-dev libfmt-dev libhwy-dev
           libjpeg-dev libpng-dev libtiff-dev libnanoflann-dev libssl-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev
           liblz4-dev libopenmpi-dev openmpi-bin libegl-dev libopengl-dev libgl-dev libegl-mesa0 libgl1-mesa-dri
           libfast-float-dev libicu-dev liblzf-dev"
  [test]="libgtest-dev python3-jsonschema python3-numpy python3-pil python3-pytest"
  [report]="python3-matplotlib"
  [perf]="python3 valgrind"
  [arm]="g++-aarch64-linux-gnu qemu-user"
  [ccache]="ccache"
  [peers]="python3-venv python3-dev"
  [browser]="chromium"
  [latex]="texlive-latex-base texlive-latex-recommended"
  [torch]="python3-torch"
  [lint]="clang-format-19 clang-tidy-$llvm libomp-$llvm-dev python3-venv shellcheck git"
)

# An environment made from environment.yml holds everything.
if [[ -e ${CONDA_PREFIX:-/none}/include/hwy ]]; then exit 0; fi
if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu. If the build lacks a library, use environment.yml (see README.md)." >&2
  exit 0
fi

# The package, pkg-config's name for it, and the least version.
floors=("libbenchmark-dev benchmark 1.7" "libhwy-dev libhwy 1.0")

refuse_old_libraries() {
  [[ " $* " == *" build "* ]] || return 0
  # CMake has found newer ones already, or is being told where they are.
  [[ ! -e ${BUILD:-build}/cmake_install.cmake && -z ${CMAKE_PREFIX_PATH:-} ]] || return 0
  [[ ! ${CMAKE_FLAGS:-} =~ PREFIX_PATH|_DIR=|_ROOT=|PROGRAMS=OFF ]] || return 0
  local floor package module least offered old=
  for floor in "${floors[@]}"; do
    read -r package module least <<<"$floor"
    if pkg-config --atleast-version="$least" "$module" 2>/dev/null; then continue; fi
    offered=$(LC_ALL=C apt-cache policy "$package" 2>/dev/null | sed -n 's/^ *Candidate: \([0-9].*\)/\1/p') || true
    if [[ $offered ]] && dpkg --compare-versions "$offered" lt "$least"; then
      echo "This system's $package is ${offered%%-*}, and kmbench needs $least or later." >&2
      old=yes
    fi
  done
  [[ $old ]] || return 0
  echo "Nothing was installed. conda has all that is needed, without root:" >&2
  echo "  conda env create -f environment.yml && conda activate kmbench" >&2
  exit 1
}
refuse_old_libraries "$@"

missing=()
for group in "$@"; do
  for package in ${packages[$group]}; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
done
if ((${#missing[@]} == 0)); then exit 0; fi

go_on() {
  echo "$1 Install them with: apt-get install ${missing[*]}" >&2
  echo "Without root, use environment.yml (see README.md). Going on with what is here." >&2
  exit 0
}

echo "Missing packages: ${missing[*]}" >&2
as_root=()
if ((EUID != 0)); then
  command -v sudo >/dev/null || go_on "There is no sudo."
  answer=${KMBENCH_ASSUME_YES:+y}
  if [[ -z $answer && -t 0 ]]; then read -r -p "Install them with sudo apt-get? [y/N] " answer || true; fi
  [[ $answer == [yY]* ]] || go_on "Nothing was installed."
  as_root=(sudo)
fi
apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=1 -o Acquire::http::Timeout=15)
"${apt[@]}" update || true
refuse_old_libraries "$@"  # a new system has had no package lists until now
"${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null || go_on "apt-get failed."
