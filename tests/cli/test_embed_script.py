"""scripts/embed.py, as far as it goes without a model."""

import subprocess
import sys

import numpy as np
from conftest import ROOT

sys.path.insert(0, str(ROOT / "scripts"))
import embed

LINES = [f"this is the line with number {'x' * i}" for i in range(1, 300)]


def test_the_text_is_distinct_lines_in_an_order_of_their_own(tmp_path):
    (tmp_path / "a.py").write_text("\n".join([*LINES, "too few words here", f"   {LINES[0]}"]))
    (tmp_path / "reversed.log").write_text("\n".join(reversed(LINES)))
    (tmp_path / "other.bin").write_text("a folder's other files are not read at all")
    lines = embed.sentences([tmp_path], 1000)
    assert sorted(lines) == LINES != lines
    assert embed.sentences([tmp_path / "reversed.log"], 10) == lines[:10]


def test_each_row_is_its_lines_though_batches_go_by_length(tmp_path):
    class Lengths:
        width = 1

        def __call__(self, lines):
            return [[len(line)] for line in lines]

    embed.write_table(tmp_path / "out.npy", LINES[::-1], Lengths(), batch=2)
    assert np.load(tmp_path / "out.npy").tolist() == Lengths()(LINES[::-1])


def test_it_replaces_no_file(tmp_path):
    (out := tmp_path / "out.npy").write_text("hours of work")
    done = subprocess.run([sys.executable, embed.__file__, out], capture_output=True, text=True, check=False)
    assert done.returncode == 1 and "exists" in done.stderr and out.read_text() == "hours of work"
