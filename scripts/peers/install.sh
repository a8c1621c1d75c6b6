#!/usr/bin/env bash
# usage: install.sh BUILD [VENV]    Installs the peers into a virtual environment, where BUILD/kmbench-peer finds it.
# The GPU's peers take gigabytes, so they come only where nvidia-smi works. GPU=1 or GPU=0 decides instead.
set -euo pipefail
here=$(dirname "$0")
link=$1/peers-venv
venv=${2:-$link}

if [[ -z ${GPU:-} ]] && nvidia-smi >/dev/null 2>&1; then GPU=1; fi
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
