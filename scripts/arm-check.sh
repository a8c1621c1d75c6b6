#!/usr/bin/env bash
# usage: arm-check.sh BUILD JOBS short|conformance [OPTION_OF_CHECK...]
# Cross-compiles for aarch64 in BUILD/arm, and compares its answers under qemu with those of the x86-64 build in BUILD.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "$0")")")
build=$(realpath "$1")
jobs=$2
form=$3
shift 3

arm=$build/arm
with_dot_product=neoverse-n1
without_dot_product=cortex-a72
qemu=(qemu-aarch64 -L "$arm/sysroot")

build_both() {
  "$root/scripts/arm-sysroot.sh" "$arm/sysroot"
  # Flags in the environment are meant for the host's compiler.
  env -u CXXFLAGS -u LDFLAGS cmake -S "$root" -B "$arm" --log-level=NOTICE --toolchain "$root/cmake/aarch64.cmake" \
    -DCMAKE_SYSROOT="$arm/sysroot" -DKMBENCH_WERROR=ON -DKMBENCH_CUDA=OFF -DKMBENCH_MPI=OFF -DKMBENCH_OPENGL=OFF
  for folder in "$arm" "$build"; do cmake --build "$folder" --parallel "$jobs" --target "$1"; done
}

short() {
  build_both print-bits
  "$build/print-bits" >"$arm/x86-64.txt"
  for cpu in $with_dot_product $without_dot_product; do
    "${qemu[@]}" -cpu "$cpu" -d in_asm -D "$arm/$cpu.log" "$arm/print-bits" >"$arm/$cpu.txt"
    diff -U0 "$arm/x86-64.txt" "$arm/$cpu.txt"
    echo "$cpu: all $(wc -l <"$arm/$cpu.txt") answers have the bits of x86-64"
  done
  # The log names each function that ran. On the other processor this one would have been an illegal instruction.
  if ! grep -q multiply_by_sdot "$arm/$with_dot_product.log"; then
    echo "$with_dot_product has the int8 dot product, but the engine did not use it." >&2
    exit 1
  fi
}

# The x86-64 program works out every start and answer, and tuned-cpu promises exactly those bits.
conformance() {
  build_both kmbench
  local workers=()
  for cpu in $with_dot_product $without_dot_product; do
    workers+=(--require "$cpu" --external "$cpu=${qemu[*]@Q} -cpu $cpu ${arm@Q}/kmbench worker tuned-cpu")
  done
  "$build/kmbench" check "${workers[@]}" --timeout 1800 --out "$arm" "$@"
}

"$form" "$@"
