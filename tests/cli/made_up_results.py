"""Results files with invented times, in the shapes that experiments take."""

import json
import zlib

GPU = ("cuda", "glsl", "torch", "flash", "cupy", "mpi")
HOSTILE = "=1+1</td></style><img src=x id=planted onerror=alert(1)>\"'&$\\frac{$ %_|[a](b)\n\0" + "W" * 200


def phase(seconds):
    samples = [seconds * factor for factor in (0.9, 0.98, 1, 1, 1.05, 1.2)]
    return {"median": seconds, "low": samples[0], "high": samples[-1], "mean": sum(samples) / 6, "samples": samples}


def row(case, impl, total=None, **changes):
    on_gpu = any(word in impl for word in GPU)
    if total is None:
        speed = (1 + zlib.crc32(impl.encode()) % 9) * (20 if on_gpu else 1) * (30 if "tuned" in impl else 1)
        total = 2e-5 + 1e-8 * case["n"] * case["d"] * case.get("k", 9) / speed / changes.get("ranks", 1) ** 0.5
    shares = {"load": 0.3, "solve": 0.6, "fetch": 0.1} if on_gpu else {"load": 0, "solve": 1, "fetch": 0}
    made = {
        "case": case,
        "impl": impl,
        "status": "ok",
        "reason": None,
        "verdict": "exact",
        "iterations": 10 if "k" in case else None,
        "seconds": {name: phase(total * share) for name, share in (shares | {"total": 1}).items()},
        "speedup": None,
        "hardware": "gpu" if on_gpu else "cpu",
    }
    if "k" in case:
        made["seconds_per_round"] = {"total": total / 10, "solve": total * shares["solve"] / 10}
    return made | changes


def finding(text, impl, case, published, measured, verdict, **changes):
    made = {"text": text, "impl": impl, "case": case, "measure": "speedup", "reduce": "each", "phase": "total"}
    return made | {"published": published, "measured": measured, "verdict": verdict} | changes


def results(name, rows, gpu="Test GPU", **changes):
    """The first row's implementation is the baseline."""
    baseline = rows[0]["impl"]
    bases = {json.dumps(one["case"]): one for one in rows if one["impl"] == baseline and one["status"] == "ok"}
    for one in rows:
        if one["status"] == "ok" and (base := bases.get(json.dumps(one["case"]))):
            ratios = {key: base["seconds"][key]["median"] / one["seconds"][key]["median"] for key in ("total", "solve")}
            one["speedup"] = {"baseline": baseline} | ratios
    return {
        "schema": 1,
        "experiment": name,
        "title": "Invented times",
        "problem": "kmeans" if "k" in rows[0]["case"] else "nearest",
        "profile": "full",
        "baseline": baseline,
        "date": "2000-01-01T00:00:00Z",
        "machine": {"cpu": "Test CPU", "threads": 4, "gpu": gpu, "driver": ""},
        "build": {"commit": "abc", "compiler": "cc", "flags": "-O3"},
        "rows": rows,
        "claims": [],
    } | changes


def case(n, k=8, d=2, dataset="blobs", **more):
    return {"dataset": dataset, "n": n, "d": d} | ({"k": k, "clusters": k} if k else {}) | more


def two_sweeps():
    """Per round, over n and over k, with OpenGL in software and a launch time."""
    cases = [case(n) for n in (1000, 10000, 100000)] + [case(100000, k) for k in (2, 4, 32)]
    rows = []
    for one in cases:
        seconds = one["n"] * one["k"] * 1e-6
        rows += [row(one, "serial", seconds), row(one, "glsl", 2 * seconds, hardware="software", device="llvmpipe")]
        rows += [row(one, "cuda-texture", seconds / 5), row(one, "tuned-cuda", seconds / 100)]
        rows[-2]["seconds"]["launch"] = phase(1e-5)
    per_round = {"measure": "speedup_per_round", "published_high": 12}
    claims = [
        finding("Textures win", "cuda-texture", one, 4, measured, verdict, rule="at least 4", **per_round)
        for one, measured, verdict in zip(
            cases, (2, 5, 7), ("not reproduced", "reproduced", "reproduced"), strict=False
        )
    ]
    context = [finding("Calls", "cuda-texture", one, 4, 900, None, phase="launch", **per_round) for one in cases[:3]]
    targets = [finding("Tuned is quick", "tuned-cuda", cases[2], None, 0.008, "met", measure="seconds")]
    return results("sweeps", rows, paper="A. Author", claims=claims, context=context, targets=targets)


def ranks():
    rows = []
    for one in (case(n, 10, 1) for n in (20_000_000, 100_000_000, 400_000_000)):
        rows += [row(one, impl) for impl in ("serial-onepass", "cuda-tiles", "tuned-cpu", "tuned-cuda")]
        details = {"hosts": 1, "gpus": 1, "bytes_sent": one["n"]}
        rows += [row(one, impl, ranks=r, details=details) for impl in ("mpi-agents", "tuned-mpi") for r in (1, 4, 6, 8)]
    rows[0]["published"] = {"one_node": 14862.64, "gpus_8": 781.26}
    return results("ranks", rows)


def nearest():
    cases = [case(n, None, 3, "uniform") for n in (100, 700, 1000, 1500, 3000)]
    names = ("serial", "threads", "cuda-tiled", "scipy", "tuned-cpu")
    return results("near", [row(one, impl, details={"checked": "all"}) for one in cases for impl in names])


def unrelated(count=2):
    rows = []
    for one in (case(1000 * 3**i, 4 + i, 2 + i) for i in range(count)):
        rows += [row(one, impl) for impl in ("sklearn", "sklearn-intelex", "faiss", "opencv", "flash-kmeans")]
        rows += [row(one, "torch", verdict="drifted"), row(one, "tuned-cuda", details={"read_seconds": 1e-6})]
        rows += [row(one, "cheat", 1.23e-9, status="failed", verdict="wrong", reason="its labels are all zero")]
    return results("unrelated", rows)


def hostile():
    one = case(100, dataset=HOSTILE)
    rows = [row(one, HOSTILE, details={HOSTILE: HOSTILE}, device=HOSTILE), row(one, "_mine")]
    rows += [row(one, "other", status="failed", reason=HOSTILE)]
    claims = [finding(HOSTILE, HOSTILE, one, 2, 3, "reproduced", over=HOSTILE, rule=HOSTILE)]
    claims[0]["why"] = HOSTILE
    table = {"title": HOSTILE, "columns": [HOSTILE], "rows": [[HOSTILE]], "text": [[HOSTILE]], "note": HOSTILE}
    texts = {"tables": [table], "title": HOSTILE, "paper": HOSTILE, "paper_hardware": HOSTILE, "notices": [HOSTILE]}
    return results("../" + HOSTILE, rows, gpu=HOSTILE, claims=claims, **texts)


def write(folder, *files):
    folder.mkdir(parents=True)
    for i, one in enumerate(files):
        (folder / f"{i}.json").write_text(json.dumps(one))
    return folder
