#!/usr/bin/env bash
# usage: install.sh BUILD [VENV]    Installs the peers into a virtual environment, where BUILD/kmbench-peer finds it.
# The GPU's peers take gigabytes, so they come only where the driver can run them. GPU=1 or GPU=0 decides instead.
set -euo pipefail
here=$(dirname "$0")
link=$1/peers-venv
venv=${2:-$link}

least_driver=580  # for the CUDA 13 builds in requirements-gpu.txt
driver=$(nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null) || driver=
driver=${driver%%$'\n'*}
if [[ ${GPU:-} != 0 && $driver =~ ^([0-9]+) ]] && ((BASH_REMATCH[1] < least_driver)); then
  echo "The NVIDIA driver is $driver, and the GPU's peers need $least_driver or later. Update it, or name in" \
    "KMBENCH_PYTHON a Python that has PyTorch and CuPy for your driver." >&2
elif [[ -z ${GPU:-} && $driver ]]; then
  GPU=1
fi
lists=(-r "$here/requirements-cpu.txt")
case ${GPU:-0} in
  1) lists+=(-r "$here/requirements-gpu.txt") ;;
  0) echo "Leaving out the GPU's peers; \`make peers GPU=1\` adds them." >&2 ;;
  *) echo "GPU must be 0 or 1, not \"$GPU\"." >&2; exit 2 ;;
esac

elsewhere=$([[ $(realpath -m "$venv") == "$(realpath -m "$link")" ]] || echo yes)
if [[ $elsewhere && -e $link && ! -L $link ]]; then
  echo "$link holds an environment already; remove it to use $venv." >&2
  exit 2
fi
if [[ ! -x $venv/bin/pip ]]; then
  python3 -c 'import sys; sys.exit(sys.version_info < (3, 11) and "The pinned peers need python3 to be 3.11 or later.")'
  python3 -m venv "$venv"
fi
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check "${lists[@]}"
if [[ $elsewhere ]]; then
  mkdir -p "$1"
  ln -sfn "$(realpath "$venv")" "$link"
fi
echo "The peers are in $venv. \`kmbench list\` shows which can run here."
