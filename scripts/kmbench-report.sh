#!/bin/sh
# usage: kmbench-report ARGUMENT...    What `kmbench report` runs, and after --history `kmbench history`. It sits
# beside kmbench.
here=$(dirname "$(readlink -f "$0")")
fail() {
  echo "kmbench: $1" >&2
  exit 2
}

scripts=$here/../share/kmbench/scripts
[ ! -e "$here/scripts/report/__main__.py" ] || scripts=$here/scripts
[ -e "$scripts/report/__main__.py" ] || fail "the report's code is not in $scripts; install kmbench again"
# The Python package's command names its own Python.
python=${KMBENCH_PACKAGE_PYTHON:-$("$scripts/find-python.sh" matplotlib)}
command -v "$python" >/dev/null || fail "the report needs python3, and matplotlib for its figures"
module=__main__
if [ "${1:-}" = --history ]; then
  module=history
  shift
fi
# Not `-m`, which would prefer anything named report in the current folder.
exec "$python" -B -c "import sys; sys.path[0] = sys.argv.pop(1); from report.$module import main; sys.exit(main())" \
  "$scripts" "$@"
