#!/bin/sh
# usage: kmbench-peer NAME    The worker for a peer written in Python. It sits beside kmbench.
here=$(dirname "$(readlink -f "$0")")

skip() {
  while read -r _; do printf '{"status": "skipped", "reason": "%s"}\n' "$1"; done
  exit
}

adapters=$here/peers
[ -e "$adapters/serve_peer.py" ] || adapters=$here/../share/kmbench/peers
[ -e "$adapters/serve_peer.py" ] || skip "the adapters are in neither peers nor ../share/kmbench/peers, from kmbench-peer"

python=$here/peers-venv/bin/python
[ -x "$python" ] || python=python3
# The Python package's command names its own Python.
python=${KMBENCH_PYTHON:-${KMBENCH_PACKAGE_PYTHON:-$python}}
if [ ! -x "$(command -v "$python")" ]; then
  [ -z "${KMBENCH_PYTHON:-}" ] || skip "KMBENCH_PYTHON names no program"
  skip "there is no python3: install it, then run \`make peers\`"
fi
exec "$python" -B "$adapters/serve_peer.py" "$@"
