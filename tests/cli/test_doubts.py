"""Comments, totals, formatted numbers and other names: each is certain, or refused with the flag that decides."""

import json
import re

import pytest
from tables import fit, labels, read, refusal, save, short

SALES = "north,10,3\nsouth,20,5\neast,30,4\n"


def mean(kmbench, text, *flags):
    save(kmbench, "t.csv", text)
    found = fit(kmbench, "t.csv", "-k", 1, *flags)
    return found["n"], found["centroids"][0]


def test_a_label_may_start_with_a_comment_mark(kmbench):
    text = "indicator,y2019,y2020\nliteracy,91,92\n% urban,55,56\n# of schools,30,34\nenrolment,80,82\n"
    assert re.search("t.csv:3: .*--comments yes.*--comments no", refusal(kmbench, text))
    assert mean(kmbench, text, "--comments", "no") == (4, [64, 66])
    assert mean(kmbench, text, "--comments", "yes") == (2, [85.5, 87])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"name,a,b\n% first,1,2\n# a note\n{SALES}", 2),
        (f"// odd,1,\n{SALES}", 1),
        (f"{SALES}# last,1,oops\n", 4),
        ("a 1 2\n#b 3 4\n", 2),
        ("1,2\n%,4\n", 2),
        (f"{SALES}% rural,NA,NA\n", 4),
    ],
    ids=short,
)
def test_such_a_row_is_found_anywhere(kmbench, text, line):
    assert f"t.csv:{line}: this is either a comment or a row" in refusal(kmbench, text)


def test_every_row_may_start_so(kmbench):
    text = "colour,count\n#ff0000,2\n#00ff00,4\n"
    assert "line 2 is not a comment, say --comments no" in refusal(kmbench, text)
    assert mean(kmbench, text, "--comments", "no") == (2, [3])


@pytest.mark.parametrize(
    "text",
    [
        f"# Exported 5 May, 2024\n# by us,,\nname,a,b\n# checked, twice, by 2 of us\n{SALES}% end\n",
        f"# size,3,2\nname,a,b\n{SALES}",
        "10,3\n#15,8\n20,5\n# 16,9\n30,4\n",
        "north 10 3\n# seed 42\nsouth 20 5\neast 30 4\n",
        "# 3\n10 3\n20 5\n30 4\n",
    ],
    ids=short,
)
def test_a_true_comment_is_passed_over(kmbench, text):
    assert mean(kmbench, text) == (3, [20, 4])


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (f"{SALES}Total,60,12\n", 5),
        (f"{SALES}TOTAL,20,100\n", 5),
        (f"{SALES}合計,60,12\n", 5),
        (f"{SALES},60.04,12\n", 5),
        (f"World,60,12\n{SALES}", 2),
        (SALES.replace("east", "Sum,30,8\neast"), 4),
    ],
    ids=short,
)
def test_a_total_is_refused_with_flags_that_work(kmbench, rows, line):
    text = "region,sales,staff\n" + rows
    assert re.search(f"t.csv:{line}: .*--totals yes or --skip-lines {line} .*--totals no", refusal(kmbench, text))
    assert mean(kmbench, text, "--skip-lines", line) == (3, [20, 4])
    assert mean(kmbench, text, "--totals", "no")[0] == 4
    assert mean(kmbench, text, "--totals", "yes", "--labels", "labels.txt") == (3, [20, 4])
    assert labels(kmbench) == [-1 if row == line else 0 for row in range(2, 6)]


def test_totals_among_missing_values_and_means(kmbench):
    text = "name,x,y\na,1,5\nTotal,1,5\nb,,7\nc,3,9\nTotal,3,16\nSource: us,,\n"
    assert "--skip-lines 3,6" in refusal(kmbench, text, "--drop-missing")
    assert mean(kmbench, text, "--drop-missing", "--totals", "yes", "--labels", "labels.txt") == (2, [2, 7])
    assert labels(kmbench) == [0, -1, -1, 0, -1, -1]
    assert "t.csv:7:" in refusal(kmbench, "4,9\n1,7\n5,8\n2,7\n6,9\n3,8\n21,8\n")
    assert "the last is 7" in refusal(kmbench, text, "--skip-lines", "2,9")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("N,x,1,2\nN,Total,1,2\nS,x,2,2\nS,Total,2,2\n", "2,4"),
        ("x,1\nN Total,1\ny,2\nS Total,2\nGrand Total,3\n", "2,4,5"),
        ("A,1,2\nB,3,5\nAll,4,7\n", "3"),
        ("A,10,2.5,0.1\nB,30,1.5,0.3\nC,20,3.5,0.2\nD,5,1,0.4\nAll,65,2.1,0.25\n", "5"),
        ("A,10,-2\nB,-3,5\nC,4,-7\nD,1,1\nSumme,12,-3\n", "5"),
    ],
    ids=short,
)
def test_other_kinds_of_total(kmbench, text, lines):
    assert f"--skip-lines {lines} " in refusal(kmbench, text)


@pytest.mark.parametrize(
    "text",
    ["".join(f"{2**i}\n" for i in range(12)), "a,1,1\nb,2,2\nc,3,3\n", "1\n2\n3\n6\n", "a,5\nb,-7\nc,4\nd,2\n"],
    ids=short,
)
def test_a_small_coincidence_is_no_total(kmbench, text):
    assert mean(kmbench, text)[0] == text.count("\n")


def test_formatted_numbers_are_not_left_out_as_text(kmbench):
    text = 'item,price,share,units\na,"$1,200.50",12%,3\nb,$800.00,8%,5\nc,"$2,000.50",40%,4\n'
    assert re.search('t.csv:2: .*"price".*"share".*--exclude 2,3', refusal(kmbench, text))
    assert mean(kmbench, text, "--exclude", "2,3") == mean(kmbench, text, "--columns", "units") == (3, [4])


def with_column(first, last):
    return f'x,other\n1,"{first}"\n2,\n3,"{last}"\n'


@pytest.mark.parametrize(
    "form",
    [
        *["{}.234,5", "{} 234", "{},34,567", "{}'234.5", "€{}", "{} €", "R$ {}", "CHF {}.50", "USD {}00", "${}M"],
        *["({}.92)", "{}.92-", "<0.{}", "{} kg", "{}kg", "{}.5M", "{}K", "{}GB", "{} sq ft", "{} ± 1", "{}°C"],
    ],
    ids=ascii,
)
def test_every_way_of_formatting_one(kmbench, form):
    text = with_column(form.format(1), form.format(2))
    for encoding in ("utf-8", "cp1252"):
        assert "formatted numbers" in refusal(kmbench, text.encode(encoding))


@pytest.mark.parametrize(
    "cells",
    [
        *[
            "A1;A2",
            "Room 101;Room 102",
            "样本1;样本2",
            "LOT 12;LOT 13",
            "1st;2nd",
            "1st;1st",
            "12A;12B",
            "#7;#8",
            "[1,];[2,]",
        ],
        *[
            "2024-01-05;2024-01-06",
            "05.01.2024;06.01.2024",
            "1/5/24;1/6/24",
            "12:30;13:30",
            "2024Q2;2024Q3",
            "1 Jan;1 Feb",
        ],
        *[
            "1.jpg;2.jpg",
            "01 Alabama;02 Alaska",
            "2.1 Crops;2.2 Cattle",
            "555 123 4567;555 123 4568",
            "(0,100];(100,200]",
        ],
    ],
    ids=ascii,
)
def test_labels_with_digits_are_text(kmbench, cells):
    assert mean(kmbench, with_column(*cells.split(";"))) == (3, [2])


def test_a_label_that_ends_in_a_digit_is_not_the_start_of_a_decimal(kmbench):
    rows = "Store 1,25\nStore 2,41\n"
    assert mean(kmbench, "store,sales\n" + rows) == mean(kmbench, rows, "--delimiter", ",") == (2, [33])
    assert re.search("t.csv:2: .*--delimiter , or --decimal ,", refusal(kmbench, rows))
    assert mean(kmbench, rows, "--decimal", ",") == (2, [pytest.approx(1.83)])


@pytest.fixture(params=["queries", "centres"])
def match(kmbench, request):
    """Returns the distance from the other file's row to the points' only one, or the refusal."""

    def matched(other, *flags, status=0):
        save(kmbench, "p.csv", "body_height,größe\n170,60\n")
        save(kmbench, "o.csv", other)
        command = ["nearest", "--queries"] if request.param == "queries" else ["fit", "--max-iter", 0, "--init"]
        done = kmbench(*command, "o.csv", "p.csv", "--json", *flags, status=status)
        if status:
            return done.stderr
        found = json.loads(done.stdout)
        return found["distance"]["min"] if request.param == "queries" else found["inertia"] ** 0.5

    return matched


def test_columns_are_matched_by_name(match):
    for names in ("größe,body_height", "GRÖSSE,Body Height", "gro\u0308ße,BodyHeight"):
        assert match(f"{names}\n63,174\n") == 5
    assert match("174,63\n") == 5


def test_other_names_are_refused_unless_the_columns_are_chosen(match):
    other = "weight,length\n174,63\n"
    assert re.search('"weight", "length".*"body_height", "größe".*--columns', match(other, status=2))
    assert match(other, "--columns", "1-2") == 5
    assert '"weight"' in match("weight,body_height\n63,174\n", "--columns", "1-2", status=2)
    assert "not in UTF-8" in match("body_height,größe\n174,63\n".encode("cp1252"), status=2)


def test_the_queries_have_flags_of_their_own(kmbench):
    save(kmbench, "p.csv", "x,y\n0,0\n")
    for text, flags in [
        ("0,1\n5,5\n6,5\n9,1\n", ["--query-header", "no"]),
        ("name,a,b\nq,0,1\n", ["--query-columns", "a,b"]),
        ("x,y\n0,1\nSource: us\n", ["--query-skip-lines", 3]),
    ]:
        save(kmbench, "q.csv", text)
        assert flags[0] in kmbench("nearest", "p.csv", "--queries", "q.csv", status=2).stderr
        assert "least 1," in kmbench("nearest", "p.csv", "--queries", "q.csv", *flags).stdout


def test_the_json_has_the_notices(kmbench):
    save(kmbench, "t.csv", "A title\n\nname,x\na,1\nb,\nc,1\n")
    for command in (["fit", "-k", 2, "--labels", "l.txt"], ["nearest", "--out", "n.csv"]):
        done = kmbench(*command, "t.csv", "--drop-missing", "--json")
        notices = json.loads(done.stdout)["notices"]
        assert len(notices) >= 3 and [f"kmbench: {notice}" for notice in notices] == done.stderr.splitlines()
    assert read(kmbench, "1\n2\n")[2] == "" and fit(kmbench, "t.csv", "-k", 1)["notices"] == []
