"""What the tests of the readers share."""

import io
import json

import numpy as np


def save(kmbench, name, content):
    (kmbench.path / name).write_bytes(content.encode() if isinstance(content, str) else content)


def read(kmbench, content, *options, name="t.csv"):
    """The table's distinct rows, its names and the notices: the start `first` with no rounds is the table itself."""
    save(kmbench, name, content)
    done = kmbench(
        "fit", name, "--init", "first", "--max-iter", 0, "--json", *options, *([] if "-k" in options else ["-k", 2])
    )
    fit = json.loads(done.stdout)
    assert fit["n"] == fit["k"]
    return fit["centroids"], fit["columns"], done.stderr


def refusal(kmbench, content, *options, name="t.csv"):
    save(kmbench, name, content)
    done = kmbench("fit", name, "-k", 1, *options, status=2)
    assert done.stdout == ""
    return done.stderr


def write(kmbench, **files):
    for name, text in files.items():
        (kmbench.path / name).write_text(text.replace(" ", "\n"))


def fit(kmbench, *args, **options):
    done = kmbench("fit", *args, "--json", **options)
    return json.loads(done.stdout) | {"said": done.stderr}


def labels(kmbench, name="labels.txt"):
    return [int(line) for line in (kmbench.path / name).read_text().split()]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def short(value):
    return ascii(value)[:24]
