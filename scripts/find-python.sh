#!/usr/bin/env bash
# usage: find-python.sh MODULE...    Prints the first Python that has the modules. Debian's packages install for
# /usr/bin/python3, which pyenv or a virtual environment often hides.
for python in python3 /usr/bin/python3; do
  if "$python" -c 'import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))' "$@" 2>/dev/null; then
    command -v "$python"
    exit
  fi
done
echo python3
