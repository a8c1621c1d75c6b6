"""Which rows and columns of a table are its data."""

import random
import re

import numpy as np
import pytest
from conftest import SANITIZED
from tables import fit, labels, npy, read, refusal, save, short

ROWS = [[82, 1.8], [55, 1.6]]
BODY = "Bob,82,1.8\nCy,55,1.6\n"
NAMES = ["mass", "height"]


@pytest.mark.parametrize("first", ["Anna,,", "Anna,NA,NA", "Anna,,1.7", "Anna,-,?", ",,1.7", "Anna", "Anna,inf,nan"])
@pytest.mark.parametrize("flags", [[], ["--header", "yes"]])
def test_a_first_row_with_gaps_is_a_row(kmbench, first, flags):
    text = f"name,mass,height\n{first}\n{BODY}"
    message = refusal(kmbench, text, *flags)
    assert "t.csv:2" in message and "--drop-missing" in message
    rows, names, said = read(kmbench, text, *flags, "--drop-missing", "--labels", "labels.txt")
    assert (rows, names, labels(kmbench)) == (ROWS, NAMES, [-1, 0, 1])
    assert "dropped 1 row of 3" in said


def test_nor_is_it_a_header_where_there_is_none(kmbench):
    assert "t.csv:1" in refusal(kmbench, f"Anna,,\n{BODY}")
    assert read(kmbench, f"Anna,,\n{BODY}", "--drop-missing")[:2] == (ROWS, [])
    for cells in ("unknown,unknown", "$5,12%"):
        assert re.search("t.csv:1: .*--header yes.*--header no", refusal(kmbench, f"Anna,{cells}\n{BODY}"))
        assert read(kmbench, f"Anna,{cells}\n{BODY}", "--header", "yes")[:2] == (ROWS, cells.split(","))
    for names in ("443nm,490nm", "%,$"):
        assert read(kmbench, f"name,{names}\n{BODY}")[:2] == (ROWS, names.split(","))


@pytest.mark.parametrize("between", ["", "\n"])
@pytest.mark.parametrize("words", ["Anna,absent,withdrawn", "Anna,A,C", "Anna,absent,", "Anna,---,---", ",ill,ill"])
def test_a_row_of_words_does_not_become_the_header(kmbench, words, between):
    text = f"name,mass,height\n{words}\n{BODY}".replace("\n", "\n" + between)
    line = 2 + len(between)
    assert f"t.csv:{line}:" in refusal(kmbench, text)
    assert read(kmbench, text, "--skip-lines", line)[:2] == (ROWS, NAMES)


@pytest.mark.parametrize(
    ("head", "line"),
    [
        ("Survey,of,spring\nname,mass,height\n", 2),
        ("Site,North,East\nRate,100,Hz\nname,mass,height\n", 3),
        ("name,term1,term2\nAl,absent,ill\nname,mass,height\n", 2),
    ],
    ids=short,
)
def test_either_of_two_lines_that_name_every_column_may_be_the_header(kmbench, head, line):
    assert re.search(f"t.csv:{line}: .*--skip-lines 1.* if it is the header", refusal(kmbench, head + BODY))
    assert read(kmbench, head + BODY, "--skip-lines", f"1-{head.count(chr(10)) - 1}")[:2] == (ROWS, NAMES)


def test_a_skipped_line_does_not_make_a_title_of_the_header(kmbench):
    assert "t.csv:3:" in refusal(kmbench, f"name,a,b\nAl,absent,ill\nBo,ill,absent\n{BODY}", "--skip-lines", 2)


def test_a_header_of_several_lines_with_numbers_is_refused(kmbench):
    text = "network,1,1,2\nnode,1,1,1\nhemi,lh,rh,lh\n,,,\n0,5.5,9.1,3.2\n1,5.4,4.3,1.9\n2,-5.0,6.3,-1.6\n"
    assert re.search("t.csv:1: .*--skip-lines 1-2", refusal(kmbench, text))


def test_a_header_is_found_over_few_numbers(kmbench):
    assert read(kmbench, ",x,y\n0,,\n1,,\n2,,\n3,82,1.8\n4,55,1.6\n", "--drop-missing")[:2] == (ROWS, ["x", "y"])
    rows, names, said = read(kmbench, "x,y,note\n82,1.8\n55,1.6\n1,2,c\n", "-k", 3)
    assert (rows, names) == ([*ROWS, [1, 2]], ["x", "y"]) and "t.csv:2: this row lacks" in said
    assert read(kmbench, "mass\nkg\n82\n55\n")[1] == read(kmbench, "A title\n\nmass\n82\n55\n")[1] == ["mass"]
    assert read(kmbench, "sep=,\nmass\n82\n55\n")[1] == ["mass"]
    for corner in ('""', "rownames"):
        assert "no column holds numbers" in refusal(kmbench, f'{corner},"a"\n"1","u"\n"2","v"\n', "--drop-missing")


@pytest.mark.parametrize(
    ("head", "notice"),
    [
        ("name,mass,height\n,kg,m\n", "units"),
        ("name,mass,height\n-,[kg],\n", "units"),
        ("name,mass,height\ntext,kg,m\n,float,float\n", "2 lines of units"),
        ("name,mass,height\n----,----,----\n", "units"),
        ("Survey,,\n\nname,mass,height\n,kg,m\n", "title"),
        ("who,size,size\nname,mass,height\n", "title"),
        ("Details,Values,\nname,mass,height\n", "title"),
        ("name,mass,height\n,stones,cubits\n", "units"),
        ("name,mass,height\nunit,°C,m/s\n", "units"),
        ("Survey,of,spring\n\nname,mass,height\n", "title"),
        ("Site,North\nRate,100,Hz\nname,mass,height\n", "2 lines of title"),
    ],
    ids=short,
)
def test_titles_and_units_are_left_out_with_a_word(kmbench, head, notice):
    rows, names, said = read(kmbench, head + BODY)
    assert (rows, names) == (ROWS, NAMES) and notice in said


@pytest.mark.parametrize(
    "text",
    [
        f"name,mass,height\nAnna,unknown,unknown\n{BODY}",
        f'name,mass,height\nAnna,"1,200.5",<2\n{BODY}',
        "mass,height\n82 kg,1.8 m\n82,1.8\n55,1.6\n",
        f"Survey,,\n{BODY}",
        f"Run 5,2\n{BODY}",
        f"one,two\n{BODY}",
        f"name,mass,height\n{BODY}Source: a survey\n",
        "mass,height\n82,1.8\n55,1.6\nTotal,3.4\n",
        "3\n82 1.8\n55 1.6\n",
    ],
    ids=short,
)
def test_the_lines_that_a_message_says_to_skip_are_the_right_ones(kmbench, text):
    lines = re.search(r"--skip-lines ([\d-]+)", refusal(kmbench, text))[1]
    assert read(kmbench, text, "--skip-lines", lines)[0] == ROWS


@pytest.mark.parametrize("names", ["2000,2005,2010", "2020,2019,2015", "0,1,2", "400.5,401,401.5", "10,20,30"])
@pytest.mark.parametrize("title", ["", "Output\n", "Output,,,\n"])
def test_numbers_that_may_be_names_are_refused_with_flags_that_work(kmbench, names, title):
    rows = [[1.5, 0.25, 3], [1.25, 0.5, 2.5], [1.75, 0.75, 2.25], [1, 0.5, 2.75]]
    text = f"{title}place,{names}\n" + "".join(f"P,{a},{b},{c}\n" for a, b, c in rows)
    yes, no = re.search(r"say (.*), or (.*)", refusal(kmbench, text)).groups()
    assert read(kmbench, text, *yes.split(), "-k", 4)[:2] == (rows, names.split(","))
    assert read(kmbench, text, *no.split(), "-k", 5)[0][1:] == rows


@pytest.mark.parametrize(
    "text",
    [
        "1,2,3\n4,5,6\n7,8,9\n10,11,12\n",
        "0,1\n2,3\n4,5\n6,7\n",
        "1,2\n1.5,1.8\n1.2,2.1\n8.5,8.1\n",
        "1990,1995\n1980,2001\n1975,1999\n1985,1986\n",
        "0,0\n1.5,2\n3,4.5\n5.5,6\n",
    ],
)
def test_ordinary_first_rows_are_data(kmbench, text):
    assert read(kmbench, text, "-k", 4)[1:] == ([], "")


@pytest.mark.parametrize(
    "text",
    [
        "Sample,450,550\nA,0.1,0.2\nB,0.3,0.1\n",
        "name,2023\na,1.5\nb,2.5\nc,4.5\n",
        ",1,2\na,1,4\nb,2,1\n",
        '"","10","20"\n1,11,25\n2,9,27\n',
    ],
)
def test_other_signs_of_numbers_as_names(kmbench, text):
    assert "--header yes" in refusal(kmbench, text)


@pytest.mark.parametrize(
    "text",
    [
        "0\n1.5\n2.5\n3.5\n",
        "subject,1,2,3,4\na,2,2,5,1\nb,1,3,3,4\nc,5,1,2,4\n",
        "7731,1204\n1.5,2\n3,4.5\n5.5,6\n",
        "leaf,443,490,560,665\nA1,0.12,0.18,0.31,0.09\nA2,0.14,0.20,0.35,0.11\nB1,0.10,0.16,0.27,0.07\n",
    ],
    ids=short,
)
def test_a_first_row_that_is_unlike_the_others_is_refused(kmbench, text):
    assert "t.csv:1: these numbers may be the columns' names" in refusal(kmbench, text)
    assert [fit(kmbench, "t.csv", "-k", 1, "--header", answer)["n"] for answer in ("yes", "no")] == [3, 4]


def test_so_are_numbers_that_may_be_the_headers_second_line(kmbench):
    text = "place,gdp,debt\n,2000,2005\nA,1,2\n"
    assert re.search("t.csv:2: .*--skip-lines 2.*--header yes", refusal(kmbench, text))
    assert read(kmbench, text, "--header", "yes")[0] == [[2000, 2005], [1, 2]]


@pytest.mark.parametrize("count", ["2", "2 2"])
def test_a_count_above_the_rows_is_left_out(kmbench, count):
    rows, _, said = read(kmbench, f"{count}\nBob 82 1.8\nCy 55 1.6\n", name="t.txt")
    assert rows == ROWS and "count" in said


@pytest.mark.parametrize("name", ["id", "Index", "rownames", "Unnamed: 0", "CustomerID", "row_id", "Sample no.", "#"])
def test_a_counter_is_left_out(kmbench, name):
    text = f"{name},mass,height\n7,82,1.8\n8,55,1.6\n"
    rows, names, said = read(kmbench, text)
    assert (rows, names) == (ROWS, NAMES) and "counts the rows" in said and "--columns" in said
    assert read(kmbench, text, "--columns", "1-3")[0] == [[7, *ROWS[0]], [8, *ROWS[1]]]


def test_only_a_counter_is_left_out(kmbench):
    assert read(kmbench, ",Unnamed: 0,id,x\n0,0,1,5\n1,1,2,7\n")[:2] == ([[5], [7]], ["x"])
    assert read(kmbench, "id,x\n1,5\n2,\n3,7\n", "--drop-missing")[:2] == ([[5], [7]], ["x"])
    assert read(kmbench, "id,x,w\n1,5,1\n2,7,1\n", "--weights", "w")[:2] == ([[5], [7]], ["x"])
    for name in ("x", "year", "acid"):
        assert read(kmbench, f"{name},y\n1,5\n2,7\n") == ([[1, 5], [2, 7]], [name, "y"], "")
    assert read(kmbench, "id\n1\n2\n")[0] == [[1], [2]]
    assert read(kmbench, "index,y\n1.5,5\n2.5,7\n")[1] == ["index", "y"]
    assert read(kmbench, "age,paid\n30,1\n40,2\n35,3\n50,4\n", "-k", 4)[1] == ["age", "paid"]
    assert read(kmbench, "NO,NO2\n5,1\n5,2\n")[1] == ["NO", "NO2"]
    assert read(kmbench, "y,number\n1.5,5\n2.5,6\n")[1] == ["y", "number"]


@pytest.mark.parametrize("name", ["id", "CUSTOMERID", "Row", ""])
def test_a_counter_is_left_out_wherever_it_is(kmbench, name):
    text = f"x,{name},y\n" + "".join(f"{i * i},{i + 1},{9 - i}\n" for i in range(13))
    assert read(kmbench, text, "-k", 13)[:2] == ([[i * i, 9 - i] for i in range(13)], ["x", "y"])


@pytest.mark.parametrize("text", ["id,y\n1,5\n3,7\n", "y,user_id\n5,3\n7,3\n"])
def test_other_whole_numbers_under_such_a_name_are_refused(kmbench, text):
    name = re.search(r'the column "(\w+)" .*--exclude.*--columns', refusal(kmbench, text))[1]
    assert read(kmbench, text, "--exclude", name) == ([[5], [7]], ["y"], "")
    assert len(read(kmbench, text, "--columns", "1-2")[1]) == 2


def test_columns_are_excluded_whatever_they_hold(kmbench):
    text = "mass,ticket,age,height\n82,A/5,,1.8\n55,113,30,1.6\n"
    assert "--exclude" in refusal(kmbench, text)
    assert read(kmbench, text, "--exclude", "ticket,3") == (ROWS, NAMES, "")
    assert read(kmbench, text, "--columns", "1-4", "--exclude", "2-3")[0] == ROWS
    assert read(kmbench, npy([[82, np.nan, 1.8], [55, 0, 1.6]]), "--exclude", 2)[0] == ROWS
    assert '"ticket"' in refusal(kmbench, text, "--exclude", "fare")
    assert "leaves no column" in refusal(kmbench, "x,y\n1,2\n", "--exclude", "x,y")


def test_empty_rows_keep_their_place_among_the_labels(kmbench):
    text = "x,y\n,\n82,1.8\n\n,\n55,1.6\n,\n"
    assert "-1" in read(kmbench, text, "--labels", "labels.txt")[2]
    assert labels(kmbench) == [-1, 0, -1, 1]
    read(kmbench, text, "--labels", "labels.txt", "--drop-missing")
    assert labels(kmbench) == [-1, 0, -1, 1, -1]
    read(kmbench, 'x\n82\n""\n55\n', "--labels", "labels.txt")
    assert labels(kmbench) == [0, -1, 1]


def test_a_blank_line_in_one_column_is_a_missing_value(kmbench):
    text = "age\n30\n\n32\n70\n71\n\n"
    assert re.search("t.csv:3: .*--drop-missing", refusal(kmbench, text))
    assert read(kmbench, text, "--drop-missing", "--labels", "labels.txt", "-k", 4)[0] == [[30], [32], [70], [71]]
    assert labels(kmbench) == [0, -1, 1, 2, 3]
    read(kmbench, text, "--skip-lines", "3-4", "--labels", "labels.txt", "-k", 3)
    assert labels(kmbench) == [0, 1, 2]
    assert read(kmbench, "age\r\r\n30\r\r\n32\r\r\n") == ([[30], [32]], ["age"], "")
    assert "t.csv:2:" in refusal(kmbench, "age\n\n30\n32\n")
    assert read(kmbench, "\n# ages\n\n30\n32\n") == ([[30], [32]], ["ages"], "")


@pytest.mark.parametrize("mark", [":", "*", "…", "†", "(-)", "??"])
def test_a_cell_with_no_digit_and_no_letter_is_missing(kmbench, mark):
    text = f"geo\ty2020\ty2021\nAA\t1.5\t2.5\nBB\t{mark}\t3.0\nCC\t2.5\t3.5\n"
    assert re.search("t.csv:3: .*--drop-missing", refusal(kmbench, text))
    assert read(kmbench, text, "--drop-missing")[0] == [[1.5, 2.5], [2.5, 3.5]]
    assert "mend the row" in refusal(kmbench, text.replace(mark, "無"), "--drop-missing")


def test_names_stay_text_in_the_json(kmbench):
    assert read(kmbench, '"5"" \\ disk","a\tb"\n82,1.8\n55,1.6\n')[1] == ['5" \\ disk', "a\tb"]


def test_dropped_rows_line_up_everywhere(kmbench):
    x = np.array([[np.nan, 0], [0, 0], [10, 0], [1, np.inf], [11, 0], [2, 0]], np.float32)
    save(kmbench, "x.npy", npy(x))
    save(kmbench, "w.txt", "9\n1\n1\nNA\n3\n1\n")
    save(kmbench, "p.csv", "0,0\n1,2\n")
    for command in (
        ["fit", "-k", 2],
        ["fit", "-k", 2, "--standardize"],
        ["nearest"],
        ["nearest", "p.csv", "--queries"],
    ):
        assert "--drop-missing" in kmbench(*command, "x.npy", status=2).stderr
    result = fit(
        kmbench, "x.npy", "-k", 2, "--init", "first", "--drop-missing", "--weights", "w.txt", "--labels", "l.npy"
    )
    assert (result["n"], result["dropped"], result["centroids"]) == (4, 2, [[1, 0], [10.75, 0]])
    assert np.load(kmbench.path / "l.npy").tolist() == [-1, 0, 1, -1, 1, 0]
    kmbench("nearest", "x.npy", "--drop-missing", "--out", "n.npy")
    kmbench("nearest", "x.npy", "--drop-missing", "--out", "n.csv")
    expected = [[-1, np.nan], [5, 2], [4, 1], [-1, np.nan], [2, 1], [1, 2]]
    np.testing.assert_array_equal(np.load(kmbench.path / "n.npy"), expected)
    np.testing.assert_array_equal(np.loadtxt(kmbench.path / "n.csv", delimiter=",", skiprows=1), expected)


def test_a_later_fault_is_named_by_its_row_in_the_file(kmbench):
    assert "row 3" in refusal(kmbench, "x,w\n,3\n1,2\n2,-1\n", "--drop-missing", "--weights", "w")
    assert "row 4" in refusal(kmbench, "x,y\n,3\n1,2\n,1\n0,0\n,1\n", "--drop-missing", "--metric", "cosine")


def test_only_missing_values_are_dropped(kmbench):
    assert "12 kg" in refusal(kmbench, "x,y\n1,2\n12 kg,3\n", "--drop-missing")
    assert '("y") lacks 2' in refusal(kmbench, "x,y\n1,\n2,\n,3\n", "--drop-missing")
    assert read(kmbench, "name,x,note\nNA,1,\n,2,fine\n", "--drop-missing")[0] == [[1], [2]]


def ordinary_table(rng):
    """Its values with NaN for a gap, its names, and its text with any of the things that people put around them."""
    n, d = rng.randint(4, 12), rng.randint(2, 4)
    values = np.array([[round(rng.uniform(-50, 50), 2) + 0.001 for _ in range(d)] for _ in range(n)])
    for row in rng.sample(range(n), rng.randint(0, 2)):
        values[row, rng.sample(range(d), rng.randint(1, d))] = np.nan
    gap, delimiter = rng.choice(["", "NA", "nan", "?", "-"]), rng.choice(",;\t|")
    names = ["mass", "height", "age", "span"][:d] if rng.random() < 0.7 else []
    lead = rng.choice(["name", "id", "", None] if names else ["name", None])
    rows = [[gap if np.isnan(x) else repr(float(x)) for x in row] for row in values]
    head = [names, *[["kg", "m", "a", "cm"][:d]] * rng.randint(0, 1)] if names else []
    if lead is not None:
        rows = [[f"P{i}" if lead == "name" else str(i + 1), *row] for i, row in enumerate(rows)]
        head = [[lead if i == 0 else "", *row] for i, row in enumerate(head)]
    if names and rng.random() < 0.3:
        head = [["A survey", *[""] * rng.choice([0, len(rows[0]) - 1])], *[[]] * rng.randint(0, 1), *head]
    return values, names, "".join(delimiter.join(row) + "\n" for row in head + rows)


def test_ordinary_tables_give_the_clean_ones_answer(kmbench):
    for seed in range(25 if SANITIZED else 150):
        values, names, text = ordinary_table(random.Random(seed))
        whole = ~np.isnan(values).any(axis=1)
        found = read(kmbench, text, "--drop-missing", "--labels", "labels.txt", "-k", whole.sum())
        assert found[:2] == (values[whole].tolist(), names), text
        assert labels(kmbench) == np.where(whole, whole.cumsum() - 1, -1).tolist(), text
