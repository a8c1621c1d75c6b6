"""`--standardize`, and saved centres at work on new data."""

import numpy as np
import pytest
from tables import fit, labels, npy, refusal, save


def csv(names, rows):
    return ",".join(names) + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.fixture
def people(kmbench):
    rng = np.random.default_rng(1)
    x = np.c_[rng.normal(5e4, 1e4, 300), rng.choice([20, 60], 300) + rng.normal(0, 1, 300), np.full(300, 0.1)]
    save(kmbench, "p.csv", csv(["income", "age", "same"], x.tolist()))
    return x


def test_it_is_a_fit_of_the_scaled_table_in_the_files_units(kmbench, people):
    assert '"income" holds 99%' in (said := fit(kmbench, "p.csv", "-k", 3)["said"]) and "--standardize" in said
    result = fit(kmbench, "p.csv", "-k", 3, "--standardize", "--labels", "labels.txt")
    assert result["said"] == "" and result["standardized"]
    save(kmbench, "z.npy", npy((people[:, :2] - people[:, :2].mean(0)) / people[:, :2].std(0)))
    scaled = fit(kmbench, "z.npy", "-k", 3, "--labels", "z.txt")
    assert scaled["said"] == "" and labels(kmbench) == labels(kmbench, "z.txt")
    assert result["inertia"] == pytest.approx(scaled["inertia"], rel=1e-12)
    means = [people[np.equal(labels(kmbench), j)].mean(0) for j in range(3)]
    np.testing.assert_allclose(result["centroids"], means, rtol=1e-12)


@pytest.mark.parametrize("saved", ["c.csv", "c.tsv", "c.txt", "c.npy"])
def test_saved_centres_bring_their_scaling(kmbench, people, saved):
    first = fit(kmbench, "p.csv", "-k", 4, "--standardize", "--centroids", saved, "--labels", "all.txt")
    young = people[:, 1] < 40  # whose own scaling is another
    save(kmbench, "new.csv", csv(["income", "age", "same"], people[young].tolist()))
    for flags in ([], ["--standardize"]):
        again = fit(kmbench, "new.csv", "--init", saved, "--max-iter", 0, "--labels", "labels.txt", *flags)
        assert again["centroids"] == first["centroids"] and again["standardized"]
        assert labels(kmbench) == np.array(labels(kmbench, "all.txt"))[young].tolist()
    path = kmbench.path / saved
    delimiter = "," if saved == "c.csv" else None
    loaded = np.load(path) if saved == "c.npy" else np.loadtxt(path, delimiter=delimiter, skiprows=1)
    assert loaded.tolist() == first["centroids"]


def test_saved_centres_choose_their_columns(kmbench, people):
    fit(kmbench, "p.csv", "-k", 4, "--standardize", "--exclude", "same", "--centroids", "c.csv", "--labels", "all.txt")
    save(kmbench, "new.csv", csv(["age", "shoe", "income"], [[age, "", income] for income, age, _ in people.tolist()]))
    assert fit(kmbench, "new.csv", "--init", "c.csv", "--max-iter", 0, "--labels", "labels.txt")["d"] == 2
    assert labels(kmbench) == labels(kmbench, "all.txt")
    for text in ("age,shoe\n1,2\n", "age,shoe,hat\n1,2,3\n"):
        save(kmbench, "new.csv", text)
        assert 'no column "income"' in kmbench("fit", "new.csv", "--init", "c.csv", "--max-iter", 0, status=2).stderr


@pytest.mark.parametrize("centres", ["id,x\n1,5\n2,7\n", "1,5\n2,7\n", npy([[1.0, 5], [2, 7]])], ids=repr)
def test_centres_that_were_saved_with_a_counter_still_apply(kmbench, centres):
    save(kmbench, "p.csv", "id,x\n1,5\n2,7\n")
    save(kmbench, "c", centres)
    result = fit(kmbench, "p.csv", "--init", "c", "--max-iter", 0)
    assert (result["columns"], result["inertia"]) == (["id", "x"], 0)


def test_a_centre_is_never_taken_for_a_header(kmbench):
    save(kmbench, "p.npy", npy([[2000.0, 2005], [1, 2]]))
    fit(kmbench, "p.npy", "-k", 2, "--init", "first", "--centroids", "c.csv")
    assert fit(kmbench, "p.npy", "--init", "c.csv")["counts"] == [1, 1]


def test_whole_weights_scale_as_repeated_rows_do(kmbench):
    save(kmbench, "weighted", "x,y,w\n0,100,3\n1,0,1\n9,700,2\n8,100,0\n")
    save(kmbench, "repeated", "x,y\n" + "0,100\n" * 3 + "1,0\n" + "9,700\n" * 2)
    options = ["-k", 2, "--init", "first", "--standardize"]
    weighted, repeated = fit(kmbench, "weighted", "--weights", "w", *options), fit(kmbench, "repeated", *options)
    assert weighted["inertia"] == pytest.approx(repeated["inertia"], rel=1e-12) and weighted["inertia"] > 0


def test_a_cluster_of_zeros_reads_as_zero(kmbench):
    save(kmbench, "p", "0\n" * 7 + "0.3\n" * 4)
    assert fit(kmbench, "p", "-k", 2, "--init", "first", "--standardize")["centroids"][0] == [0]


def test_what_cannot_be_standardised_is_refused(kmbench):
    assert "--integer-centroids" in refusal(kmbench, "1\n2\n", "--standardize", "--integer-centroids")
    assert "weight" in refusal(kmbench, "1,-1\n2,1\n", "--standardize", "--weights", 2)
    save(kmbench, "c", "1,2\n# kmbench --standardize means: 0 0\n# kmbench --standardize scales: 1 0\n")
    assert "positive scale" in refusal(kmbench, "1,2\n", "--init", "c")
