#!/usr/bin/env bash
# usage: keep-ptxas-report.sh COMMAND...    Runs a CUDA compilation, keeps what ptxas says of each kernel in
# OBJECT.ptxas for `make perf-check`, and passes any other message on.
set -u
report=
previous=
for argument in "$@"; do
  if [[ $previous == -o ]]; then report=$argument.ptxas; fi
  previous=$argument
done
if [[ -z $report ]]; then exec "$@"; fi

"$@" 2>"$report"
status=$?
grep -Ev '^ptxas info|bytes stack frame' "$report" >&2
exit "$status"
