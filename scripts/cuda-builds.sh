#!/usr/bin/env bash
# usage: cuda-builds.sh BUILD JOBS VERSION...    Builds everything, tests included and with warnings as errors, with each
# of conda-forge's CUDA Toolkits, in BUILD/cuda-VERSION. It needs micromamba, mamba or conda, and no GPU or root.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "$0")")")
build=$(realpath -m "$1")
jobs=$2
shift 2

conda=$(type -P micromamba mamba conda | head -n 1) || true
if [[ -z $conda ]]; then
  echo "This needs micromamba, mamba or conda on the PATH; Miniforge has the last two." >&2
  exit 2
fi
mapfile -t packages < <(sed -n 's/^  - \([^#]*[^# ]\).*/\1/p' "$root/environment.yml")

for version in "$@"; do
  folder=$build/cuda-$version
  if [[ ! -x $folder/toolkit/bin/nvcc ]]; then
    "$conda" create --yes --prefix "$folder/toolkit" --override-channels --channel conda-forge \
      "${packages[@]}" "cuda-version=$version" cuda-nvcc cuda-cudart-static cuda-cccl
  fi
  inside=(env -u CUDA_HOME -u CUDA_PATH -u CUDACXX -u LIBRARY_PATH "$conda" run --prefix "$folder/toolkit")
  "${inside[@]}" cmake -S "$root" -B "$folder" --log-level=NOTICE -DCMAKE_CUDA_COMPILER="$folder/toolkit/bin/nvcc" \
    -DKMBENCH_REQUIRE_CUDA=ON -DKMBENCH_WERROR=ON
  "${inside[@]}" cmake --build "$folder" --parallel "$jobs"
  "$folder/kmbench" --version >/dev/null  # which checks every registration
  echo "CUDA $version builds: $folder/kmbench"
done
