"""Every strategy in an implementation's table must be reached by one of the gate's cases."""

import json
from typing import Any

from project import ROOT, Build, GateError, output_of

GATE_CASES = sorted((ROOT / "bench/compare/gate").glob("*.json"))


def require_all_reached(build: Build, name: str, runs: list[dict[str, Any]], impl: str) -> None:
    """`impl` is what the runs call this build's implementation `name`."""
    described = output_of(build.program, "worker", name, stdin='{"op": "describe", "problem": "kmeans"}\n')
    reached = {row.get("details", {}).get("strategy") for run in runs for row in run["rows"] if row["impl"] == impl}
    if missed := [strategy for strategy in json.loads(described)["strategies"] if strategy not in reached]:
        raise GateError(
            f"no case reaches these strategies of {name}: {', '.join(missed)}."
            ' Add one to bench/compare/gate/kmeans.json, with "strategy" if it must be forced'
        )
