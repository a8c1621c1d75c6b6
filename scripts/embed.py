#!/usr/bin/env python3
"""Makes a table of real sentence embeddings, for `kmbench run --embeddings`. It needs torch and transformers.

Each row is one line of text: the mean of the model's vectors for its tokens, scaled to unit length. The rows are in a
random order, so that the first n of them, and the ones that a run holds out, are fair samples of the text.
"""

import argparse
import os
import random
import re
import sys
import sysconfig
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

WORD = re.compile(r"[^\W\d_]{2,}")
FEWEST_WORDS = 6
TEXT_SUFFIXES = (".py", ".pyi", ".md", ".rst", ".txt", ".h")
BATCHES_SORTED_TOGETHER = 64  # lines of like length share a batch, so that little of it is padding


class InputError(Exception):
    pass


def text_files(sources: Sequence[Path]) -> Iterator[Path]:
    for source in sources:
        if source.is_dir():
            yield from (path for path in source.rglob("*") if path.suffix in TEXT_SUFFIXES and path.is_file())
        else:
            yield source


def lines_of(path: Path) -> set[str]:
    with path.open(encoding="utf-8", errors="replace") as file:
        return {" ".join(line.split()) for line in file if len(WORD.findall(line)) >= FEWEST_WORDS}


def sentences(sources: Sequence[Path], most: int) -> list[str]:
    """The distinct lines of enough words, shuffled. Their order depends only on the text."""
    found: set[str] = set()
    with ProcessPoolExecutor() as pool:
        found.update(*pool.map(lines_of, text_files(sources), chunksize=64))
    if not found:
        raise InputError(f"no line of {', '.join(map(str, sources))} has {FEWEST_WORDS} words or more")
    lines = sorted(found)
    random.Random(1).shuffle(lines)
    return lines[:most]


class Encoder:
    def __init__(self, model: str, device: str | None, layers: int, tokens: int) -> None:
        import torch
        import transformers

        self.layers, self.tokens = layers, tokens
        device = device or ("cuda" if torch.cuda.is_available() else "cpu")
        try:
            self.model = transformers.AutoModel.from_pretrained(model, trust_remote_code=False).to(device)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(model, trust_remote_code=False)
        except (AssertionError, RuntimeError, ValueError) as error:  # PyTorch without CUDA raises the first
            raise InputError(f"cannot load {model} on the device {device}: {error}") from error
        self.model.requires_grad_(False).eval()
        if layers > self.model.config.num_hidden_layers:
            raise InputError(f"--layers is {layers}, and {model} has {self.model.config.num_hidden_layers}")
        self.width = layers * self.model.config.hidden_size

    def __call__(self, lines: list[str]) -> Any:
        import torch

        device = self.model.device
        batch = self.tokenizer(lines, padding=True, truncation=True, max_length=self.tokens, return_tensors="pt")
        with torch.autocast(device.type, torch.float16, enabled=device.type == "cuda"):
            states = self.model(**batch.to(device), output_hidden_states=True).hidden_states
        last_first = torch.stack(states[::-1][: self.layers], dim=1).float()
        sums = torch.einsum("nltc,nt->nlc", last_first, batch["attention_mask"].float())
        return torch.nn.functional.normalize(sums, dim=2).flatten(1).cpu().numpy()


def write_table(path: Path, lines: list[str], encode: Encoder, batch: int) -> None:
    table = np.lib.format.open_memmap(path, "w+", np.float32, (len(lines), encode.width))  # type: ignore[no-untyped-call]
    stretch = BATCHES_SORTED_TOGETHER * batch
    for first in range(0, len(lines), stretch):
        rows = sorted(range(first, min(first + stretch, len(lines))), key=lambda row: len(lines[row]))
        for at in range(0, len(rows), batch):
            table[rows[at : at + batch]] = encode([lines[row] for row in rows[at : at + batch]])
        print(f"{first + len(rows):,} of {len(lines):,} rows", file=sys.stderr)
    table.flush()


def count(text: str) -> int:
    number = float(text)
    if number < 1 or not number.is_integer():
        raise argparse.ArgumentTypeError(f"{text} is not a whole number of 1 or more")
    return int(number)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("out", type=Path, help="a new .npy file")
    add(
        "--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a name on the hub, or a folder (%(default)s)"
    )
    add("--text", type=Path, nargs="+", help="files and folders (this Python's own library and packages)")
    add("--rows", type=count, default=1 << 20, help="the most rows (%(default)s)")
    add("--layers", type=count, default=1, help="puts so many layers side by side, the last first (%(default)s)")
    add("--tokens", type=count, default=64, help="a longer line is cut short (%(default)s)")
    add("--batch", type=count, default=256, help="lines at a time (%(default)s)")
    add("--device", help="as PyTorch names it (cuda if there is a GPU, or else cpu)")
    return parser.parse_args()


def embed(options: argparse.Namespace) -> None:
    out = options.out
    if os.path.lexists(out):
        raise InputError(f"{out} exists; remove it, or choose another name")
    if not out.parent.is_dir():
        raise InputError(f"there is no folder {out.parent}")
    installed = list(dict.fromkeys(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")))
    lines = sentences(options.text or installed, options.rows)
    if len(lines) < options.rows:
        print(f"The text has only {len(lines):,} distinct lines; --text takes more.", file=sys.stderr)
    encode = Encoder(options.model, options.device, options.layers, options.tokens)
    # An interrupted run must not leave a table whose last rows are zeros.
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        write_table(Path(folder, out.name), lines, encode, options.batch)
        Path(folder, out.name).rename(out)
    print(f"{out}: {len(lines):,} rows of {encode.width:,} columns")


if __name__ == "__main__":
    try:
        embed(arguments())
    except ModuleNotFoundError as error:
        sys.exit(f"embed.py: {error}; run `pip install torch transformers`")
    except (InputError, OSError) as error:
        sys.exit(f"embed.py: {error}")
