"""Whole numbers with an exponent."""

import pytest

PLAN = ["run", "cliffs", "--impl", "serial", "--dry-run"]


@pytest.mark.parametrize(
    ("text", "n"), [("1e6", 10**6), ("2.5E+5", 250_000), ("1.000001e6", 1_000_001), ("070000", 70_000)]
)
def test_an_option_takes_an_exponent(kmbench, text, n):
    assert f"n={n}" in kmbench.would_run("covtype" if n < 500_000 else "gate", "--impl", "serial", "--n", text)


@pytest.mark.parametrize(
    "text", ["1.5", "1.2345e3", "1e-1", "1e", "e6", "1e10", "1e99", "1e1e1", "1.0.0", "0e0", "inf", "."]
)
def test_what_is_not_whole_or_too_large_is_refused(kmbench, text):
    assert f'"{text}" is not a whole number from 1 to 2147483647' in kmbench(*PLAN, "--n", text, status=2).stderr


def test_a_large_seed_is_not_rounded(kmbench):
    (kmbench.path / "t.csv").write_text("".join(f"{i}\n" for i in range(1000)))
    fit = ["fit", "t.csv", "-k", "1e1", "--init", "random", "--max-iter", "0e0", "--seed"]
    plain, written, next_one = (
        kmbench(*fit, seed).stdout for seed in ("100000000000000001", "1.00000000000000001e17", "1e17")
    )
    assert plain == written != next_one


def test_an_experiment_takes_an_exponent(kmbench):
    kmbench.experiment(cases=[{"n": 1e3}], runs=1e1)
    kmbench("run", "mine.json", "--impl", "tuned-cpu")
    [row] = kmbench.rows("tuned-cpu")
    assert (row["case"]["n"], len(row["seconds"]["total"]["samples"])) == (1000, 10)
    assert "must be a whole number" in kmbench(*kmbench.experiment(runs=1.5), status=2).stderr
