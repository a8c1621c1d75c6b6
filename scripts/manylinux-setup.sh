#!/usr/bin/env bash
# Installs what a wheel with CUDA and the harness needs, in the manylinux_2_28 image. wheels.yml runs it.
set -euo pipefail

dnf config-manager --add-repo https://developer.download.nvidia.com/compute/cuda/repos/rhel8/x86_64/cuda-rhel8.repo
dnf install -y epel-release
# Some licences are among the documentation, the Toolkit's too.
dnf install -y --setopt=tsflags= cuda-nvcc-12-8 cuda-cudart-devel-12-8 cuda-cccl-12-8 cuda-nvtx-12-8 \
  cuda-documentation-12-8 libcurl-devel libicu-devel libjpeg-turbo-devel liblzf-devel libpng-devel libtiff-devel \
  openssl-devel xxhash-devel zlib-devel

# usage: install_from_source NAME REPOSITORY TAG CMAKE_OPTION...    For those that the image's packages lack, or have too
# old. CMake finds the package NAME in /opt/NAME, and wheel_licences.py its licence.
install_from_source() {
  local folder
  folder=$(mktemp -d)
  git clone --quiet --depth 1 --branch "$3" "https://github.com/$2" "$folder"
  cmake -S "$folder" -B "$folder/build" -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 \
    -DCMAKE_INSTALL_PREFIX="/opt/$1" "${@:4}"
  cmake --build "$folder/build" --parallel --target install
  cp "$folder"/LICENSE* "/opt/$1"
}
install_from_source benchmark google/benchmark v1.7.1 -DBENCHMARK_ENABLE_TESTING=OFF -DBENCHMARK_ENABLE_WERROR=OFF
install_from_source CLI11 CLIUtils/CLI11 v2.1.2 -DCLI11_BUILD_TESTS=OFF -DCLI11_BUILD_EXAMPLES=OFF -DCLI11_BUILD_DOCS=OFF
install_from_source FastFloat fastfloat/fast_float v3.9.0
install_from_source nlohmann_json nlohmann/json v3.11.2 -DJSON_BuildTests=OFF
