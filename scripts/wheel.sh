#!/usr/bin/env bash
# usage: wheel.sh BUILD PYTHON    Makes a wheel that can be published, in BUILD/wheel/dist, and tests it in a new
# environment outside the checkout. It needs a CUDA Toolkit, the harness's libraries and a network, and no GPU.
set -euo pipefail
root=$(dirname "$(dirname "$(realpath "$0")")")
work=$(realpath -m "$1")/wheel
python=$2
# Machine code from Turing to Blackwell, and PTX for the cards that follow.
export CUDAARCHS=${CUDAARCHS:-75-real;80-real;90;100-real;120-real}
export PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH

"$python" -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet --constraint "$root/tests/python/requirements.txt" \
  auditwheel nanobind ninja patchelf scikit-build-core wheel
rm -rf "$work"/{built,repaired,unpacked,dist}
mkdir "$work/dist"
(
  PATH=$work/tools/bin:$PATH
  # MPI and OpenGL work only with the libraries of the machine that runs them.
  CMAKE_GENERATOR=Ninja pip wheel --verbose --no-deps --no-build-isolation --wheel-dir "$work/built" "$root" \
    -C build-dir="$work/cmake" -C cmake.define.KMBENCH_REQUIRE_CUDA=ON \
    -C cmake.define.KMBENCH_MPI=OFF -C cmake.define.KMBENCH_OPENGL=OFF
  auditwheel repair --wheel-dir "$work/repaired" "$work"/built/*.whl
  wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
  python "$root/scripts/wheel_licences.py" "$work/cmake" "$work"/unpacked/*
  wheel pack --dest-dir "$work/dist" "$work"/unpacked/*
)

wheel=$(echo "$work"/dist/*.whl)
away=$(mktemp -d)
trap 'rm -rf "$away"' EXIT
"$python" -m venv "$away/venv"
cd "$away"
venv/bin/pip install --quiet "${wheel}[harness,sklearn]" pillow pytest
export KMBENCH_OFFLINE=1 KMBENCH_CACHE_DIR=$away/cache
# test_install.py builds a wheel of its own. A wheel that lacks the harness fails the others.
venv/bin/python -B -m pytest "$root/tests/wheel" "$root/tests/python" --ignore "$root/tests/python/test_install.py"
echo "It passed its tests: $wheel"
