"""Reads the harness's results into a pandas DataFrame. `SCHEMA` is the path of the files' JSON schema."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ._harness import FOLDER, optional_module

if TYPE_CHECKING:
    import pandas

__all__ = ["COLUMNS", "SCHEMA", "load"]

SCHEMA = FOLDER / "results.schema.json"
# The columns that every frame has, in order, and their types.
COLUMNS: dict[str, Any] = {
    "impl": str,
    "n": "int64",
    "d": "int64",
    "k": "int64",
    "total": float,
    "speedup": float,
    "inertia": float,
    "inertia_ratio": float,
    "verdict": str,
    "status": str,
    "reason": str,
    "experiment": str,
    "problem": str,
    "case": str,
    "dataset": str,
    "type": str,
    "iterations": float,
    "held_out_loss": float,
    "imbalance": float,
    "largest_over_mean": float,
    "load": float,
    "solve": float,
    "fetch": float,
    "total_low": float,
    "total_high": float,
    "samples": "int64",
    "disturbed": str,
    "baseline": str,
    "ranks": "int64",
    "hardware": str,
    "cpu": str,
    "threads": "int64",
    "gpu": str,
    "profile": str,
    "label": str,
    "commit": str,
    "date": str,
    "file": str,
}
_CASE_COLUMNS = ("dataset", "n", "d", "k", "type")

_Record = dict[str, Any]


def load(folder: str | os.PathLike[str]) -> "pandas.DataFrame":
    """The results that `kmbench run` wrote, with one row for each implementation in each case.

    Parameters
    ----------
    folder : path
        A results folder, a folder of those, or one results file. In a folder, exports, other JSON and the `.previous`
        files of earlier runs are passed over.

    Returns
    -------
    DataFrame
        It always has the columns in `COLUMNS`. Times are medians in seconds, and NaN unless `status` is "ok". A case's
        other fields, a row's details and its counters follow as `case_NAME`, `details_NAME` and `counter_NAME`.
    """
    pandas = optional_module("pandas", "kmbench.results.load")
    path = Path(folder).expanduser()
    if not path.exists():
        raise FileNotFoundError(f"there is no {path}; name a folder that `kmbench run --out` wrote")
    files = _read([path]) if not path.is_dir() else _read([*path.glob("*.json")]) or _read([*path.glob("*/*.json")])
    if not files:
        raise ValueError(f"{path} holds no results; `kmbench run --out` writes some")
    records = [record for file in files for record in file]
    others = sorted({name for record in records for name in record} - COLUMNS.keys())
    frame = pandas.DataFrame(records, columns=[*COLUMNS, *others])
    return frame.astype(COLUMNS)


def _read(paths: list[Path]) -> list[list[_Record]]:
    """The records of each file that holds results."""
    files = []
    for path in sorted(paths):
        try:
            source = json.loads(path.read_bytes())
            if isinstance(source, dict) and {"rows", "experiment"} & source.keys():
                files.append([*_records(source, path)])
        except KeyError as error:
            raise ValueError(f"{path} cannot be read as results: the field {error} is missing") from error
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"{path} cannot be read as results: {error}") from error
    return files


def _records(source: Any, path: Path) -> Iterator[_Record]:
    if source["schema"] != 1:
        raise ValueError(f"its schema is {source['schema']}, and this release reads 1; update kmbench")
    run = {name: source.get(name) for name in ("experiment", "baseline", "profile", "label", "date")}
    run |= {name: source["machine"][name] for name in ("cpu", "threads", "gpu")}
    run |= {"problem": source.get("problem", "kmeans"), "commit": source["build"]["commit"], "file": str(path)}
    for row in source["rows"]:
        record = run | _case(row["case"]) | _outcome(row)
        yield record | {name: record.get(name) or "" for name, kind in COLUMNS.items() if kind is str}


def _case(fields: Any) -> _Record:
    record = {name if name in _CASE_COLUMNS else f"case_{name}": value for name, value in fields.items()}
    # A search for one neighbour has no k.
    sizes = {"n": int(fields["n"]), "d": int(fields["d"]), "k": int(fields.get("k") or 1)}
    return record | sizes | {"case": " ".join(f"{name}={value}" for name, value in fields.items())}


def _outcome(row: Any) -> _Record:
    record = {name: row.get(name) for name in ("reason", "verdict", "hardware")}
    record |= {"impl": row["impl"], "status": row["status"], "ranks": row.get("ranks", 0), "samples": 0}
    record |= {f"details_{name}": value for name, value in row.get("details", {}).items()}
    if row["status"] != "ok":
        return record
    total = row["seconds"]["total"]
    record |= {phase: float(row["seconds"][phase]["median"]) for phase in ("load", "solve", "fetch", "total")}
    record |= {"total_low": total["low"], "total_high": total["high"], "samples": len(total["samples"])}
    record |= {name: row.get(name) for name in ("iterations", "inertia", "inertia_ratio", "imbalance")}
    record |= {"largest_over_mean": row.get("largest_over_mean"), "held_out_loss": row.get("held_out", {}).get("loss")}
    record |= {"speedup": (row["speedup"] or {}).get("total"), "disturbed": "; ".join(row.get("disturbed", []))}
    return record | {f"counter_{name}": counter["median"] for name, counter in row.get("counters", {}).items()}
