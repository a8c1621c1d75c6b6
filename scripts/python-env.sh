#!/usr/bin/env bash
# usage: python-env.sh BUILD    Makes BUILD/python-venv, which builds and tests the Python package. It needs a network once.
set -euo pipefail
here=$(dirname "$0")
venv=$1/python-venv
wanted=$here/../tests/python/requirements.txt

cmp -s "$wanted" "$venv/installed.txt" && exit 0
"$here/setup.sh" peers
"$("$here/find-python.sh" numpy pytest)" -m venv "$venv"
"$venv/bin/python" -m pip install --quiet --disable-pip-version-check --retries 2 -r "$wanted"
cp "$wanted" "$venv/installed.txt"
