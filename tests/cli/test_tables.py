"""Tables as people save them."""

import gzip
import io
import json
import random

import numpy as np
import pytest
from conftest import SANITIZED
from tables import npy, read, refusal, short

ROWS = [[1.5, -2], [30, 4.25]]


@pytest.mark.parametrize(
    ("content", "names", "notice"),
    [
        ("1.5,-2\n30,4.25", [], ""),
        ("\ufeffx,y\r\n1.5,-2\r\n30,4.25\r\n", ["x", "y"], ""),
        ("x,y\r1.5,-2\r30,4.25\r", ["x", "y"], ""),
        ('"a, b","say ""y"""\n"1.5", "-2"\n+3e1 ,425E-2\n', ["a, b", 'say "y"'], ""),
        ("body mass\ty\n1.5\t-2\n30\t4.25\n", ["body mass", "y"], ""),
        ("  1.5   -2 # first\n 0.3D+02\t4.25  \n", [], ""),
        ("1.5\t-2\n30 4.25\n", [], ""),
        ("# x y\n1.5 -2\n\n% note\n30 4.25\n", ["x", "y"], ""),
        ("x,y\n1.5,-2,\n,,\n\n30,4.25,\n", ["x", "y"], ""),
        ("x;y\n1,5;-2\n30;4,25\n", ["x", "y"], ""),
        ("1,5\t-2\n30\t4,25\n", [], ""),
        ("1,5 -2\n30 4,25\n", [], ""),
        ('"1,5",-2\n30,"4,25"\n', [], ""),
        ("Survey, 2024\n\nx,y\n1.5,-2\n30,4.25\n", ["x", "y"], "title"),
        ("Run 5\nx y\n1.5 -2\n30 4.25\n", ["x", "y"], "title"),
        ("Survey;;\nx;y;\n1,5;-2;\n30;4,25;\n", ["x", "y"], "title"),
        ('x,place,y\n1.5,Room 101 east,-2\n30,"two\nlines; 3",4.25\n', ["x", "y"], '"place"'),
        ("#N/A,1.5,-2\n#N/A,30,4.25\n", [], "left out column 1"),
        (",x,y\n0,1.5,-2\n1,30,4.25\n", ["x", "y"], "index"),
        (",0,1\n0,1.5,-2\n1,30,4.25\n", ["0", "1"], "index"),
        ('"x" "y"\n"1" 1.5 -2\n"2" 30 4.25\n', ["x", "y"], "index"),
        ("größe;€\n1,5;-2\n30;4,25\n".encode("cp1252"), ["gr\ufffd\ufffde", "\ufffd"], ""),
        ("x,y\n°C,µm\n1.5,-2\n30,4.25\n".encode("cp1252"), ["x", "y"], "units"),
        ("größe\t😀\n1.5\t−2\n30\t4.25\n".encode("utf-16"), ["größe", "😀"], ""),
        (gzip.compress(b"1.5,-2\n") + gzip.compress(b"30,4.25\n"), [], ""),
        (gzip.compress(npy(ROWS)), [], ""),
    ],
    ids=short,
)
def test_a_table_reads_the_same_however_it_was_saved(kmbench, content, names, notice):
    rows, columns, said = read(kmbench, content)
    assert (rows, columns) == (ROWS, names)
    assert notice in said if notice else said == "", said


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_mark_names_the_encoding(kmbench, encoding):
    name = "температура “à” €"
    assert read(kmbench, f"\ufeffx;{name}\n1,5;-2\n30;4,25\n".encode(encoding)) == (ROWS, ["x", name], "")


def test_a_name_that_is_not_utf8_cannot_be_asked_for(kmbench):
    assert "not in UTF-8" in refusal(kmbench, "größe;x\n1;2\n".encode("cp1252"), "--columns", "größe")


def test_long_utf16_keeps_every_character(kmbench):
    names = ["😀" * 9000, "😀" * 9000 + "y"]
    assert read(kmbench, (",".join(names) + "\n1.5,-2\n30,4.25\n").encode("utf-16"))[:2] == (ROWS, names)


def test_half_an_emoji_spoils_only_its_name(kmbench):
    content = "x\ud83d,y\n1.5,-2\n30,4.25\n".encode("utf-16", "surrogatepass")
    assert read(kmbench, content)[:2] == (ROWS, ["x\ufffd", "y"])


@pytest.mark.parametrize("header", ["", "order # total\n"])
def test_a_comment_may_follow_the_number_of_a_single_column(kmbench, header):
    rows, columns, said = read(kmbench, header + "1.5 # first\n+3e1  # last one\n")
    assert (rows, columns, said) == ([[1.5], [30]], header.splitlines(), "")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("1,2,3\n4,NaN,6\n7,8,9\n", ["t.csv:2", "column 2", "NaN"]),
        ("1 2\n-inf 3\n", ["t.csv:2", "column 1"]),
        ("x,mass\n\n# note\n1,2\n3,n/a\n", ["t.csv:5", '"mass"', '"n/a"', "--columns"]),
        ("x,mass\n1,\n3,4\n", ["t.csv:2", '"mass"', "empty"]),
        ("1,oops\n3,4\n", ["t.csv:1", "column 2", "--header"]),
        ("NA,NA\n3,4\n", ["t.csv:1", "column 1"]),
        ("1,2\n#N/A,4\n", ["t.csv:2", "#N/A"]),
        ("a,1\n#ff0000,2\n", ["t.csv:2", "comment or a row"]),
        ("#ff0000,2\na,1\n", ["t.csv:1", "comment or a row"]),
        ("1,2\nx,y\n3,4\n", ["t.csv:2"]),
        ("1,2,3\n4,5\n", ["t.csv:2", "column 3"]),
        ("1,2\n3,4\n4,5,6\n", ["t.csv:3", "3 cells"]),
        ("x,y\n1,5,2,5\n", ["t.csv:1", "2 cells"]),
        ("1,2\n3,1e101\n", ["t.csv:2", "1e100"]),
        ("1,2\n3,1e999\n", ["t.csv:2", "1e100"]),
        ('1,a\n2,"b\n3,c\n', ["t.csv:2", "quote"]),
        ("1,5;2\n3,;4\n", ["t.csv:2", '"3,"']),
        ("1,5;2\n-,5;4\n", ["t.csv:2", '"-,5"']),
        ("1.234;2,5\n", ["decimal mark"]),
        ("1,234\t5\n12,000\t6\n", ["thousands"]),
        ("−1,234\t5\n12,000\t6\n", ["thousands"]),
        ("mass\n1,5\n2,25\n", ["--decimal", "--delimiter"]),
        ("", ["empty"]),
        ("#N/A # none\n", ["only comments"]),
        ("x,y\n", ["no rows"]),
        ("1," * 70000, ["limit of 65536 columns"]),
        (b"PK\x03\x04....", ["xlsx"]),
        (bytes(range(256)), ["not text"]),
        (b"A\0" + random.Random(1).randbytes(999), ["not text"]),
        ("1,2\n".encode("utf-16-le"), ["not text", "UTF-16 with no byte-order mark"]),
        ("1,2\n3,4\n".encode("utf-16")[:-1], ["ends inside a character"]),
        (gzip.compress(b"1,2\n" * 99)[:-9], ["gzip"]),
        (npy([[1, 2, 3], [4, np.nan, 6]]), ["row 2, column 2"]),
        (npy(np.zeros((9, 2)))[:-1], ["cut short"]),
        (npy(np.zeros((9, 2))).replace(b"(9, 2), }" + b" " * 11, b"(999999999999, 2), }"), ["cut short"]),
    ],
    ids=short,
)
def test_a_fault_is_named(kmbench, content, words):
    message = refusal(kmbench, content)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("mark", ".,")
def test_hard_numbers_are_rounded_correctly(kmbench, mark):
    halfway = "1.00000000000000011102230246251565404236316680908203125"
    cells = [halfway, halfway + "1", "9007199254740993", "2.5e-324", "1.0e-999", "1.2345678901234567D+02"]
    # The first row shows the decimal mark, and the second is read knowing it.
    text = "".join(";".join([*cells, last]).replace(".", mark) + "\n" for last in ["0", "1"])
    values = [float(cell.replace("D", "e")) for cell in cells]
    assert read(kmbench, text)[0] == [[*values, 0], [*values, 1]]


def test_whole_numbers_keep_their_bits(kmbench):
    cells = ["-0", "-7", "9007199254740993", "9223372036854775808"]
    read(kmbench, ",".join(cells) + "\n", "-k", 1, "--centroids", "out.npy")
    assert np.load(kmbench.path / "out.npy").tobytes() == np.array([float(cell) for cell in cells]).tobytes()


def test_options_settle_what_is_ambiguous(kmbench):
    assert read(kmbench, "mass\n1,5\n2,25\n", "--decimal", ",")[:2] == ([[1.5], [2.25]], ["mass"])
    assert read(kmbench, "mass\n1,5\n2,25\n", "--delimiter", ",")[0] == [[1, 5], [2, 25]]
    years = "2019,2020\n1.5,-2\n30,4.25\n"
    assert "--header" in refusal(kmbench, years)
    assert read(kmbench, years, "--header", "yes")[:2] == (ROWS, ["2019", "2020"])


def test_columns_are_chosen_by_name_or_number(kmbench):
    text = "y,note,x,x2\n-2,n/a,1.5,0\n4.25,7,30,1\n"
    assert read(kmbench, text, "--columns", "x,1")[:2] == (ROWS, ["x", "y"])
    assert read(kmbench, text, "--columns", "3-4")[0] == [[1.5, 0], [30, 1]]
    assert read(kmbench, npy([[-2, np.nan, 1.5], [4.25, 0, 30]]), "--columns", "3,1")[0] == ROWS
    assert '"x2"' in refusal(kmbench, text, "--columns", "z")
    assert "1 to 4" in refusal(kmbench, text, "--columns", "0")


def test_standard_input(kmbench):
    (kmbench.path / "in").write_bytes(gzip.compress(b"1\n2\n"))
    with (kmbench.path / "in").open() as file:
        assert json.loads(kmbench("fit", "-", "-k", 1, "--json", stdin=file).stdout)["centroids"] == [[1.5]]


@pytest.mark.parametrize("kind", ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"])
def test_an_npy_file_of_any_type_layout_and_version_is_read(kmbench, kind):
    # The negative value becomes a large one in an unsigned type.
    table = np.array([[0, 1, 100], [-7, 3, 0]]).astype(kind)
    for ends, order, version in [("<", "C", 1), ("<", "F", 2), (">", "C", 3), (">", "F", 1)]:
        file = io.BytesIO()
        np.lib.format.write_array(file, table.astype(table.dtype.newbyteorder(ends), order), (version, 0))
        assert read(kmbench, file.getvalue(), name="t.npy")[0] == table.astype(float).tolist()
    assert read(kmbench, npy(table[:, 0]), name="t.npy")[0] == table[:, :1].astype(float).tolist()


@pytest.mark.parametrize(
    ("array", "word"),
    [
        (np.array(1.0), "dimensions"),
        (np.ones((2, 2, 3), np.uint8), "dimensions"),
        (np.ones((0, 3)), "empty"),
        (np.ones((2, 3), complex), "complex"),
        (np.ones(2, [("x", "f4"), ("y", "f4")]), "records"),
    ],
)
def test_an_npy_file_that_is_no_table_is_refused_by_name(kmbench, array, word):
    assert word in refusal(kmbench, npy(array), name="t.npy")


def random_table(rng):
    """A table, and its text in a random dialect."""
    delimiter, mark = rng.choice(
        [(",", "."), (", ", "."), (";", ","), (";", "."), ("\t", "."), ("  ", "."), ("|", ".")]
    )
    d = rng.randint(2, 6)
    forms = [
        lambda x: f"{x:.0f}",
        lambda x: f"{x:.3f}",
        lambda x: f"{x:.15f}",
        lambda x: f"{x:.18e}",
        repr,
        lambda x: f"{x * 1e-320:g}",
    ]
    cells = [
        [f"{i}.5"] + [rng.choice(forms)(rng.gauss(0, 10 ** rng.randint(-3, 9))) for _ in range(d - 1)]
        for i in range(rng.randint(1, 300))
    ]
    quote = rng.choice(["{}", '"{}"'])
    lines = [["id", *(f"c{c}" for c in range(d))]] * rng.randint(0, 1)
    lines += [["name", *(quote.format(cell.replace(".", mark)) for cell in row)] for row in cells]
    text = [delimiter.join(line) for line in lines]
    for extra in rng.choices(["", "# a note, 1; 2"], k=3):
        text.insert(rng.randint(0, len(text)), extra)
    content = rng.choice(["\n", "\r\n", "\r"]).join(text).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
    return [[float(cell) for cell in row] for row in cells], content


def test_random_tables_come_back_bit_for_bit(kmbench):
    for seed in range(10 if SANITIZED else 30):
        rows, content = random_table(random.Random(seed))
        assert read(kmbench, content, "-k", len(rows))[0] == rows, f"seed {seed}"


def test_damaged_files_are_read_or_refused(kmbench):
    rng = random.Random(1)
    seeds = [
        random_table(rng)[1][:200],
        b'a;"b"\n1,5;2\n',
        npy(np.eye(3, dtype=">i2")),
        b"P2 2 1 9 1 2",
        b"P6 1 1 999\n\0a\0b\0c",
    ]
    statuses = set()
    for _ in range(25 if SANITIZED else 50):
        content = bytearray(rng.choice(seeds))
        for at in rng.choices(range(min(len(content), 70)), k=2):
            content[at : at + rng.randint(0, 2)] = rng.choice([b'"', b",", b"\n", b"9" * 12, b"-", b"\xff", b"1", b""])
        (kmbench.path / "damaged").write_bytes(content)
        process = kmbench.start("fit", "damaged", "-k", 1)
        message = process.communicate(timeout=60)[1]
        assert process.returncode == 0 or (process.returncode == 2 and message.startswith("kmbench: ")), content
        statuses.add(process.returncode)
    assert statuses == {0, 2}
