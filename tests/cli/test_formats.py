"""Files that declare their own columns, files that are refused by name, and files past the limits."""

import gzip
import io
import json
import random
import re
import resource
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from conftest import SANITIZED
from tables import fit, labels, read, refusal, save, short

XYZ = np.array([[1.5, -2, 3], [30, 4.25, 10]], np.float32)


def vecs(x):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in x)


def safetensors(padding=0, **tensors):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, (kind, array) in tensors.items():
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": [len(body), len(body) + array.nbytes]}
        body += array.tobytes()
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8 + padding)
    return struct.pack("<Q", len(text)) + text + body


def records(x, kind="f4", order="<"):
    """Points with a byte before their coordinates and two numbers after them."""
    rows = np.zeros(len(x), [("tag", "u1"), *((axis, order + kind) for axis in "xyz"), ("pair", order + "i2", 2)])
    rows["x"], rows["y"], rows["z"] = x.T
    rows["tag"], rows["pair"] = 10, [-7, 8]
    return rows


def as_lines(rows):
    return "".join(" ".join(map(str, np.hstack(row.tolist()).tolist())) + "\n" for row in rows).encode()


def ply(x, form="ascii", kind="f4", end="\n"):
    order = ">" if form == "binary_big_endian" else "<"
    rows, name = records(x, kind, order), {"f4": "float", "f8": "float64"}[kind]
    header = f"ply\nformat {form} 1.0\ncomment made by hand\nelement face 1\nproperty list uchar int corners\n"
    header += f"element vertex {len(x)}\nproperty uchar tag\n" + "".join(f"property {name} {axis}\n" for axis in "xyz")
    header += "property short pair_0\nproperty short pair_1\nelement edge 1\nproperty uchar a\nend_header\n"
    if form == "ascii":
        return (header.encode() + b"3 0 1 0\n" + as_lines(rows) + b"1\n").replace(b"\n", end.encode())
    return header.replace("\n", end).encode() + struct.pack(order + "B10i", 10, *range(10)) + rows.tobytes() + b"\1"


def pcd(x, form="ascii", kind="f4"):
    rows, size = records(x, kind), kind[1]
    header = f"# .PCD v0.7\nVERSION 0.7\nFIELDS tag x y z pair\nSIZE 1 {size} {size} {size} 2\nTYPE U F F F I\n"
    header += f"COUNT 1 1 1 1 2\nWIDTH {len(x)}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(x)}\nDATA {form}\n"
    if form != "binary_compressed":
        return header.encode() + (as_lines(rows) if form == "ascii" else rows.tobytes() + bytes(100))
    plain = b"".join(rows[name].tobytes() for name in rows.dtype.names)
    literals = (plain[at : at + 32] for at in range(0, len(plain), 32))
    packed = b"".join(bytes([len(part) - 1]) + part for part in literals)
    return header.encode() + struct.pack("<II", len(packed), len(plain)) + packed


def pts(x):
    lines = [" ".join(map(repr, row)) + " -900 1 2 3\n" for row in x.tolist()]
    return ("1\n" + lines[0] + f"{len(x) - 1}\n" + "".join(lines[1:])).encode()


def arff(x):
    header = "% a note\n@RELATION 'a b'\n\n@attribute x REAL\n@Attribute 'class' {1, 2}\n@attribute y numeric\n"
    header += '@attribute note string\n@attribute\t"z"\tinteger [0,9]\n@data\n'
    return (header + "".join(f"{a!r}, 1,{b!r},'it\\'s 5%, {{so}}',{c!r} % more\n" for a, b, c in x.tolist())).encode()


CLOUDS = {
    "text.ply": ply,
    "crlf.ply": lambda x: ply(x, end="\r\n"),
    "little.ply": lambda x: ply(x, "binary_little_endian"),
    "cr.ply": lambda x: ply(x, "binary_little_endian", end="\r"),
    "big.ply": lambda x: ply(x, "binary_big_endian", "f8"),
    "text.pcd": pcd,
    "binary.pcd": lambda x: pcd(x, "binary", "f8"),
    "packed.pcd": lambda x: pcd(x, "binary_compressed"),
}
WRITERS = CLOUDS | {
    "t.pts": pts,
    "t.arff": arff,
    "t.fvecs": vecs,
    "t.fvecs.gz": lambda x: gzip.compress(vecs(x)),
    "t.safetensors": lambda x: safetensors(bias=("F32", x[0]), table=("F32", x)),
    "unaligned": lambda x: safetensors(padding=3, table=("F64", x.astype(float))),
}


@pytest.mark.parametrize("name", WRITERS)
def test_random_points_come_back_bit_for_bit(kmbench, name):
    rng = np.random.default_rng(1)
    x = (rng.normal(size=(40, 3)) * 10.0 ** rng.integers(-9, 9, (40, 3))).astype(np.float32)
    assert read(kmbench, WRITERS[name](x), "-k", 40, name=name)[0] == x.tolist()

    x[[0, 7], [2, 0]] = np.nan
    assert "--drop-missing" in refusal(kmbench, WRITERS[name](x), name=name)
    rows = read(kmbench, WRITERS[name](x), "-k", 38, "--drop-missing", "--labels", "labels.txt", name=name)[0]
    assert rows == np.delete(x, [0, 7], 0).tolist()
    assert labels(kmbench) == [-1, *range(6), -1, *range(6, 38)]


@pytest.mark.parametrize("name", CLOUDS)
def test_a_clouds_other_fields_can_be_chosen(kmbench, name):
    _, names, said = read(kmbench, CLOUDS[name](XYZ), name="cloud")
    assert names == ["x", "y", "z"] and '"tag"' in said
    assert read(kmbench, CLOUDS[name](XYZ), "--columns", "z,tag,6,pair_0")[0] == [[3, 10, 8, -7], [10, 10, 8, -7]]


@pytest.mark.parametrize("padding", ["", " 0"])
def test_a_text_pcd_may_leave_its_padding_out(kmbench, padding):
    text = f"FIELDS x y z _\nPOINTS 2\nDATA ascii\n1.5 -2 3{padding}\n30 4.25 10{padding}\n"
    assert read(kmbench, text)[0] == XYZ.tolist()


def test_other_types_of_vector(kmbench):
    x = np.array([[1, 200], [3, 4]])
    assert read(kmbench, vecs(x.astype(np.uint8)), name="t.bvecs")[0] == x.tolist()
    assert read(kmbench, vecs(-x.astype(np.int32)), name="t.ivecs")[0] == (-x).tolist()
    truncated = (x.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    content = safetensors(a=("BF16", truncated), b=("F16", x.astype(np.float16)), c=("I64", x))
    for name in "abc":
        assert read(kmbench, content, "--tensor", name) == (x.tolist(), [], "")
    assert re.search(r'"a" \(2 by 2\).*--tensor', refusal(kmbench, content))
    assert 'no tensor "d"' in refusal(kmbench, content, "--tensor", "d")


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory passes any limit")
def test_a_tensor_is_mapped_and_not_copied(kmbench):
    n = 1 << 18
    text = json.dumps({"t": {"dtype": "F32", "shape": [n, 256], "data_offsets": [0, n << 10]}}).encode().ljust(120)
    with (kmbench.path / "t").open("wb") as file:
        file.write(struct.pack("<Q", 120) + text)
        file.truncate(128 + (n << 10))
    options = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_DATA, (200 << 20, 200 << 20))}
    assert (
        f"{n} points"
        in kmbench("fit", "t", "-k", 1, "--init", "first", "--impl", "tuned-cpu", "--threads", 1, **options).stdout
    )


def test_sparse_and_weighted_arff(kmbench):
    header = "@relation r\n@attribute id numeric\n@attribute x real\n@attribute c {4,5}\n@attribute y real\n@data\n"
    text = header + "{0 1, 3 2.5}, {3}\n{0 2,1 7, 2 5}\n3 8 4 9\n"
    rows, names, said = read(kmbench, text, "-k", 3)
    assert (rows, names) == ([[0, 2.5], [7, 0], [8, 9]], ["x", "y"]) and "weights" in said
    assert read(kmbench, text, "-k", 3, "--columns", "id,c")[0] == [[1, 4], [2, 5], [3, 4]]
    assert fit(kmbench, "t.csv", "-k", 1)["centroids"] == [[3, 16.5 / 5]]
    assert fit(kmbench, "t.csv", "-k", 1, "--weights", "c")["centroids"] == [[67 / 13, 46 / 13]]


def test_an_arff_class_may_have_blanks_in_it(kmbench):
    header = "@relation shapes\n@attribute x real\n@attribute y real\n@attribute class {Class 1, Class 2}\n@data\n"
    for rows in ("1,2,Class 1\n3,6,Class 2 % last\n", "{0 1, 1 2}\n{0 3, 1 6, 2 Class 2}\n"):
        assert read(kmbench, header + rows)[0] == [[1, 2], [3, 6]]


def test_a_sparse_arff_file_that_is_too_large_is_refused_before_its_rows_are_read(kmbench):
    header = "@relation r\n" + "".join(f"@attribute a{c} real\n" for c in range(65536)) + "@data\n"
    message = refusal(kmbench, header + "{0 oops}\n" + "{}\n" * 4_000_000)
    assert "4000001 rows of 65536 columns" in message and "of memory" in message


ARFF = "@relation r\n@attribute x real\n@attribute y real\n@data\n"
HUGE = b"99999999999"


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t", ply(XYZ).replace(b"vertex 2", b"vertex " + HUGE), "cells"),
        ("t", ply(XYZ).replace(b"vertex 2", b"vertex 1"), "more lines"),
        ("t", ply(XYZ, "binary_big_endian").replace(b"vertex 2", b"vertex " + HUGE), "cut short"),
        ("t", ply(XYZ, "binary_big_endian").replace(b"face 1", b"face " + HUGE), "cut short"),
        ("t", ply(XYZ).replace(b"uchar tag", b"list uchar int tag"), "list"),
        ("t", ply(XYZ).replace(b"uchar tag", b"real tag"), '"real"'),
        ("t", ply(XYZ)[:60], "PLY header"),
        ("t", pcd(XYZ).replace(b"H 2", b"H 3").replace(b"S 2", b"S 3"), "cut short"),
        ("t", pcd(XYZ).replace(b"H 2", b"H 1").replace(b"S 2", b"S 1"), "more than"),
        ("t", pcd(XYZ, "binary").replace(b"H 2", b"H 1").replace(b"S 2", b"S 1"), "more than"),
        ("t", pcd(XYZ, "binary").replace(b"H 2", b"H 999999").replace(b"S 2", b"S 999999"), "cut short"),
        ("t", pcd(XYZ).replace(b"POINTS 2", b"POINTS 3"), "WIDTH"),
        ("t", pcd(XYZ).replace(b"1 1 2", b"1 1 " + HUGE), "limit"),
        ("t", pcd(XYZ, "binary_compressed")[:-3], "cut short"),
        ("t", pcd(XYZ, "binary_compressed").replace(b"\x1f\n\n", b"\xff\n\n"), "damaged"),
        ("t.pts", "3\n1 2 3\n4 5 6\n", "promises 3 points, but 2"),
        ("t.fvecs", vecs(XYZ)[:-1], "cut short"),
        ("t.fvecs", vecs([XYZ[0], XYZ[1, :2]]), "vector 2"),
        ("t.fvecs", b"\xff" * 8, "claims -1"),
        ("t", safetensors(t=("F32", XYZ))[:-1], "cut short"),
        ("t", safetensors(t=("F64", XYZ)), "data_offsets"),
        ("t", safetensors(t=("F32", XYZ[None])), "3 dimensions"),
        ("t", safetensors(t=("F8_E4M3", XYZ)), "F8_E4M3"),
        ("t", struct.pack("<Q", 200005) + b'{"a":' + b"[" * 200000, "damaged"),
        ("t", ARFF + "1,?\n", "t:5: column 2"),
        ("t", ARFF + "1\n", "1 cells"),
        ("t", ARFF + "{5 1}\n", '"5"'),
        ("t", ARFF + "1,'2\n", "quote"),
        ("t", ARFF + "1,2,{-1}\n", "weight"),
        ("t", ARFF.replace("y real", "y relational"), "relational"),
        ("t", ARFF.replace("real", "{a,b}") + "a,b\n", "none of its columns"),
        ("t", b"PAR1\x15\0", "pandas.read_parquet('t')"),
        ("t", b"\x89HDF\r\n\x1a\n", "h5py.File('t')"),
        ("t", "[[1, 2, 3],\n [4, 5, 6]]", "JSON"),
    ],
    ids=short,
)
def test_a_fault_is_named(kmbench, name, content, words):
    assert words in refusal(kmbench, content, name=name)


def npz(**arrays):
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "what"),
    [(npz(points=XYZ), ".npz"), ("o cube\nv 1.5 -2 3\nv 30 4.25 10\nvn 0 0 1\nf 1 2 1\n", "OBJ")],
    ids=short,
)
def test_the_line_of_python_in_a_refusal_works(kmbench, content, what):
    message = refusal(kmbench, content, name="it's \\ {mine}")
    assert what in message
    subprocess.run([sys.executable, "-c", message.split("in Python: ")[1]], cwd=kmbench.path, check=True)
    assert fit(kmbench, "points.npy", "-k", 2, "--init", "first")["centroids"] == XYZ.tolist()


@pytest.mark.parametrize(
    ("byte", "words"), [(b"1", "limit of 16 MiB"), (b"\n", "limit of 16 MiB"), (b"\0", "not text")]
)
def test_an_endless_line_is_refused_before_its_end(kmbench, byte, words):
    line = byte * (17 << 20)
    assert words in refusal(kmbench, line)
    # With no end to the stream, a reader that went on would complain of that.
    packer = zlib.compressobj(1, wbits=31)
    assert words in refusal(kmbench, packer.compress(line) + packer.flush(zlib.Z_SYNC_FLUSH))
    with kmbench.start("fit", "-", "-k", 1, stdin=subprocess.PIPE, text=False) as process:
        process.stdin.write(line[: (16 << 20) + 1])
        process.stdin.flush()
        assert process.wait(60) == 2 and words.encode() in process.stderr.read()


def test_a_long_file_of_short_lines_is_read(kmbench):
    save(kmbench, "t.gz", gzip.compress((b"1," + b" " * 1021 + b"2\n") * 40000, 1))
    assert fit(kmbench, "t.gz", "-k", 1)["n"] == 40000


def test_damaged_files_are_read_or_refused(kmbench):
    rng = random.Random(1)
    statuses = set()
    for _ in range(30 if SANITIZED else 150):
        name = rng.choice(list(WRITERS))
        content = bytearray(WRITERS[name](XYZ))
        at = rng.randrange(len(content))
        content[at : at + rng.randint(0, 2)] = rng.choice([b"'", b" ", b"\n", b"9" * 12, b"-", b"\xff", b"0", b""])
        save(kmbench, name, content)
        process = kmbench.start("fit", name, "-k", 1, errors="replace")
        message = process.communicate(timeout=60)[1]
        assert process.returncode == 0 or (process.returncode == 2 and message.startswith("kmbench: ")), content
        statuses.add(process.returncode)
    assert statuses == {0, 2}
