"""The pickles in tests/stored, which a release wrote, open whole."""

import pickle

import numpy as np
import pandas as pd
import pytest
from support import ROOT

X = np.loadtxt(ROOT / "tests/stored/points.csv", delimiter=",", skiprows=1, usecols=(1, 2, 3, 4), encoding="utf-8")


def stored(name):
    return pickle.loads((ROOT / f"tests/stored/0.2.0/{name}.pkl").read_bytes())


@pytest.mark.parametrize(
    ("name", "x", "labels", "inertia"),
    [
        ("kmeans", X.astype(np.float32), [0, 0, 0, 0, 1, 1], 1315.1293749171496),
        ("kmeans-cosine", pd.DataFrame(X, columns=list("abcd")), [0, 0, 0, 2, 1, 1], 0.0030167217038425042),
    ],
)
def test_a_fitted_model_predicts_as_it_did(name, x, labels, inertia):
    model = stored(name)
    for _ in range(2):
        assert model.predict(x).tolist() == model.labels_.tolist() == labels
        assert -model.score(x) == model.inertia_ == inertia
        assert (model.transform(x).min(axis=1) ** 2).sum() == pytest.approx(inertia)
        model.set_params(metric="euclidean" if model.metric == "cosine" else "cosine")


def test_an_unfitted_model_keeps_its_parameters():
    model = stored("kmeans-unfitted")
    assert (model.n_clusters, model.init, model.metric, model.random_state) == (2, "k-means++", "cosine", 0)
    assert not [name for name in vars(model) if name.endswith("_")]
    np.testing.assert_allclose(np.linalg.norm(model.fit(X).cluster_centers_, axis=1), [1, 1])


def test_an_index_finds_what_it_did():
    assert stored("neighbors").kneighbors()[1].tolist() == [[1, 2], [0, 2], [0, 1], [4, 5], [5, 3], [4, 3]]
