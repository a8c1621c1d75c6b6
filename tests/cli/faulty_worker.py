"""A worker written from docs/protocol.md alone, with one fault chosen by its argument.

With "none" it follows the contract to the bit, and so checks `reference` from outside. Breakdowns strike only when
n is 2000.
"""

import fcntl
import json
import math
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

FAULT, *CLAIMS = sys.argv[1].split("+")  # such as "early+float16": a fault, then a precision, a promise or "slow"
PROBE_START = [0, 48, 106]  # a fault that is "sly" knows the probe, and spares it
KEPT = {}


def assign(points, centres):
    distances = np.zeros((len(points), len(centres)))
    for column in range(points.shape[1]):
        distances += (points[:, column, None] - centres[None, :, column]) ** 2
    return distances.argmin(axis=1)


def cluster(points, centres, limit, integer):
    sample = points[::4] if FAULT == "subsample" else points
    if FAULT == "own-start":
        centres[:] = points[-len(centres) :]
    rounds = {"nothing": 0, "early": min(limit, 3), "one-short": limit - 1}
    if centres[:, 0].tolist() != PROBE_START:
        rounds |= {"sly-nothing": 0, "sly-early": min(limit, 3), "sly-one-short": limit - 1}
    for done in range(rounds.get(FAULT, limit)):
        labels = assign(sample, centres)
        old = centres.copy()
        for j in np.unique(labels):
            own = sample[labels == j]
            centres[j] = [math.fsum(column) / len(own) for column in own.T]
            if integer:
                centres[j] = np.trunc(centres[j])
        if FAULT == "rounded":
            centres[:] = centres.astype(np.float32)
        if "float16" in CLAIMS:
            centres[:] = centres.astype(np.float16)
        if (centres == old).all():
            return done + 1
    return limit


def break_down():
    if FAULT == "crash":
        print("last words of device memory, out of memory", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    if FAULT == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    if FAULT == "garbage":
        print("{not json", flush=True)
    if FAULT == "deep":
        print('{"status": "ok", "details": ' + "[" * 60000 + "]" * 60000 + "}", flush=True)
    if FAULT == "hang" and not Path("mended").exists():
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        child = subprocess.Popen(["sleep", "300"], process_group=0)
        Path("hanging").touch()
        child.wait()


def answer(points, request):
    key = {"cache-shape": points.shape, "cache-bytes": points.tobytes()}.get(FAULT), request["max_iter"]
    if key[0] is None or key not in KEPT:
        time.sleep(0.03 if "slow" in CLAIMS else 0)
        centres = np.load(request["files"]["start"])
        iterations = cluster(points, centres, request["max_iter"], request["integer_centroids"])
        KEPT[key] = centres, assign(points, centres), iterations
    return KEPT[key]


def run(request):
    files = request["files"]
    if request["n"] == 2000:
        break_down()
    points = np.load(files["points"]).astype(np.float64)
    probed = np.load(files["start"])[:, 0].tolist() == PROBE_START
    if FAULT == "keep" and not probed:
        shutil.copy(files["points"], "points.npy")
    if "float16" in CLAIMS:
        points = points.astype(np.float16).astype(np.float64)
    seconds = []
    for left in reversed(range(request["runs"])):
        start = time.perf_counter()
        if FAULT != "last-run-only" or left == 0:
            centres, labels, iterations = answer(points, request)
        seconds.append({"instant": 0, "nanosecond": 1e-9, "hour": 3600}.get(FAULT, time.perf_counter() - start))
    if FAULT == "nan":
        centres[0, 0] = np.nan
    if FAULT == "label":
        labels[-1] = request["k"]
    if FAULT == "sly-label" and not probed and request["max_iter"] % 2 == 0:
        labels[7] = (labels[7] + 1) % request["k"]
    if FAULT != "silent":
        np.save(files["centres"], centres)
        np.save(files["labels"], labels)
    return {"seconds": {"solve": seconds}, "iterations": iterations}


def take_card(request):
    """As a GPU with room for one process, until it ends, and for no job of 2000 points."""
    try:
        fcntl.lockf(os.open("card", os.O_CREAT | os.O_WRONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return request["n"] != 2000


for line in sys.stdin:
    request = json.loads(line)
    reply = {"status": "ok" if request["problem"] == "kmeans" else "skipped", "reason": "only k-means"}
    if FAULT == "rounded":
        reply["promise"] = sys.argv[2] if len(sys.argv) > 2 else "close"
    for claim in CLAIMS:
        if FAULT != "unconfessed" and claim != "slow":
            reply["precision" if claim == "float16" else "promise"] = claim
    if request["op"] == "offer" and FAULT == "greedy":
        reply["host_bytes"] = 2**50
    if FAULT == "card":
        reply["hardware"] = "gpu"
    if request["op"] == "run" and FAULT == "card" and not take_card(request):
        reply = {"status": "failed", "reason": "allocating: out of memory"}
    elif request["op"] == "run":
        print("a library's chatter")
        reply |= run(request)
    print(json.dumps(reply), flush=True)
