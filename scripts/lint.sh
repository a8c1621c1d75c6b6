#!/usr/bin/env bash
# usage: lint.sh BUILD    Formatting and static checks of every file, with a configured build folder.
set -euo pipefail
build=$1
files() { git ls-files --cached --others --exclude-standard "$@"; }

tools=$build/lint-venv
if [[ ! -x $tools/bin/mypy ]]; then
  /usr/bin/python3 -m venv --system-site-packages "$tools"
  "$tools/bin/pip" install --quiet ruff==0.14.0 mypy==1.18.2
fi

files '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs clang-format-19 --dry-run --Werror
# nvcc 12.0 silently drops the designators that follow a skipped member. A registration names every member.
if files '*.cu' | xargs g++ -MM -MG -x c++ -std=c++20 -I. -Iinclude | grep -oE '\b(impls|library|include|examples)/\S+' |
  sort -u | xargs grep -Pzl ',\s*\.(?!(source|summary|device|precision|promise|needs|make)\b)\w+ *[={]'; then
  echo "nvcc compiles these files, so a braced list in them may have only one designator." >&2
  exit 1
fi
files '*.sh' .ci/run | xargs shellcheck
"$tools/bin/ruff" format --check --quiet
"$tools/bin/ruff" check --quiet
"$tools/bin/mypy"
PYTHONPATH=scripts "$tools/bin/python" -m report.readme --check
"$tools/bin/python" scripts/tidy.py "$build"
