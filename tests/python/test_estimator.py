"""kmbench.KMeans beside scikit-learn's."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from kmbench import KMeans
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils import estimator_checks
from support import DEVICES, blobs

# scikit-learn's own KMeans is excused these too.
EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a start drawn by weight is not that of repeated rows"
    for kind in ("dense", "sparse")
}


@estimator_checks.parametrize_with_checks([KMeans(), KMeans(2, n_init=2)], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_scikit_learns_checks_of_feature_names(check):
    getattr(estimator_checks, check)("KMeans", KMeans())


def test_it_has_scikit_learns_parameters_and_defaults():
    theirs = sklearn.cluster.KMeans().get_params() | {"init": "auto"}
    assert {name: KMeans().get_params()[name] for name in theirs} == theirs
    for name in ("fit", "fit_predict", "fit_transform", "predict", "transform", "score"):
        ours, wanted = (inspect.signature(getattr(c, name)).parameters for c in (KMeans, sklearn.cluster.KMeans))
        assert list(ours) == list(wanted)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"tol": 0.01}, {"max_iter": 3}])
@pytest.mark.parametrize("case", ["plain", "weights", "an empty cluster"])
@pytest.mark.parametrize("d", [1, 3, 40])
def test_from_the_same_start_it_agrees_with_scikit_learn(d, case, options, device):
    x, fresh = blobs(3000, d, spread=1), blobs(50, d, seed=1)
    start = x[:12].copy()
    start[5] += 100 * (case == "an empty cluster")
    weights = np.random.default_rng(3).random(3000) if case == "weights" else None
    ours = KMeans(12, init=start, device=device, **options).fit(x, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(12, init=start, **options).fit(x, sample_weight=weights)
    assert ours.n_iter_ == theirs.n_iter_ and ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-12)
    assert ours.labels_.dtype == theirs.labels_.dtype and np.array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(ours.transform(fresh), theirs.transform(fresh), atol=1e-7)
    assert np.array_equal(ours.predict(fresh), theirs.predict(fresh))
    assert ours.score(x, sample_weight=weights) == pytest.approx(theirs.score(x, sample_weight=weights), rel=1e-12)


def test_float32_centres_are_shown_rounded_and_used_whole():
    # The means are 2^24 + 1 and 2^24 + 7, which float32 rounds to 2^24 and 2^24 + 8.
    x = np.float32([[0], [2], [6], [8]]) + 2**24
    model = KMeans(2, init=x[[0, 3]]).fit(x)
    assert model.cluster_centers_.dtype == np.float32 and model.score(x) == -model.inertia_ == -4
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert model.predict(x).tolist() == [1, 1, 0, 0] and model.score(x) == -8


@pytest.mark.parametrize("offsets", [(0, 0), (1e9, 1e9), (-1e9, 1e9)])
def test_transform_does_not_cancel(offsets):
    x = np.concatenate([blobs(40_000, 4) + offset for offset in offsets])
    model = KMeans(8, random_state=0).fit(x)
    np.testing.assert_allclose(model.transform(x), cdist(x, model.cluster_centers_), rtol=1e-9)
    assert not model.transform(model.cluster_centers_).diagonal().any()


def test_cosine_works_on_unit_vectors():
    x = blobs()
    model = KMeans(4, metric="cosine", random_state=0).fit(x)
    scaled = x * np.geomspace(1e-200, 1e90, len(x))[:, None]
    np.testing.assert_allclose(model.transform(scaled), cdist(normalize(x), model.cluster_centers_))
    assert np.array_equal(model.predict(scaled), (x @ model.cluster_centers_.T).argmax(1))
    with pytest.raises(ValueError, match="all zeros"):
        model.transform(x * 0)


@pytest.mark.parametrize(("n_init", "calls"), [("auto", 10), (3, 3)])
def test_a_callable_gives_each_start_and_the_best_is_kept(n_init, calls):
    x, starts = np.uint8(blobs(k=9) * 5 + 100), []

    def draw(X, n_clusters, random_state):
        assert X.dtype == np.float64 and np.array_equal(X, x)
        starts.append(X[random_state.choice(len(X), n_clusters, replace=False)])
        return starts[-1]

    model = KMeans(9, init=draw, n_init=n_init, random_state=0).fit(x)
    inertias = [KMeans(9, init=start).fit(x).inertia_ for start in starts]
    assert len(starts) == calls and len(set(inertias)) > 1 and model.inertia_ == min(inertias)


def test_a_callable_cannot_change_the_callers_array():
    x = blobs()
    KMeans(3, init=lambda X, k, random_state: random_state.shuffle(X) or X[:k]).fit(x)
    assert np.array_equal(x, blobs())


def test_random_states_and_restarts():
    def inertia(random_state, n_init=1):
        return KMeans(30, init="random", n_init=n_init, random_state=random_state).fit(blobs()).inertia_

    assert inertia(4) == inertia(np.random.RandomState(4)) != inertia(5)
    assert inertia(None) != inertia(None)
    assert inertia(4, "auto") == inertia(4, 10) < inertia(4)
    assert len({inertia(state, 10) for state in range(5)}) == 5


def test_warnings():
    with pytest.warns(ConvergenceWarning, match="2 of the n_clusters=4 clusters"):
        assert KMeans(4).fit([[0], [0], [1], [1], [1]]).inertia_ == 0
    with pytest.warns(RuntimeWarning, match="runs once"):
        KMeans(2, init=[[0], [1]], n_init=5).fit([[0], [1]])


def test_a_pipeline_is_searched_cloned_and_pickled():
    x = pd.DataFrame(blobs(), columns=list("abcde"))
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0)).set_output(transform="pandas")
    best = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 4]}, n_jobs=2, error_score="raise").fit(x).best_estimator_
    assert best[-1].feature_names_in_.tolist() == list("abcde")
    assert best.transform(x).columns.tolist() == [f"kmeans{j}" for j in range(4)]
    assert np.array_equal(pickle.loads(pickle.dumps(best)).predict(x), clone(best).fit_predict(x))


def test_a_failed_fit_leaves_the_estimator_as_it_was():
    model, bad = KMeans(2), pd.DataFrame({"z": [1, 2, np.nan]})
    with pytest.raises(ValueError, match="row 2, column 0"):
        model.fit(bad)
    with pytest.raises(NotFittedError):
        model.predict(bad)
    before = pickle.dumps(model.fit(pd.DataFrame(blobs(), columns=list("abcde"))))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(bad)
    assert pickle.dumps(model) == before
    assert not hasattr(model.fit(blobs()), "feature_names_in_")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_clusters": 601}, "n_samples=600 is less than n_clusters=601"),
        ({"n_clusters": 2.5}, "n_clusters is 2.5"),
        ({"n_init": "many"}, "n_init, unless it is 'auto', is 'many'"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter is 0"),
        ({"algorithm": "full"}, "algorithm is 'full'"),
        ({"random_state": "seed"}, "cannot be used to seed"),
        ({"init": np.ones((8, 4))}, r"init has the shape \(8, 4\), and must have \(8, 5\)"),
        ({"init": lambda X, k, random_state: X}, "what init returned has the shape"),
    ],
)
def test_bad_parameters_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        KMeans(**options).fit(blobs())


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("device", DEVICES)
def test_every_edit_of_the_centres_takes_effect(device, dtype):
    x = blobs().astype(dtype)
    model = KMeans(4, random_state=0, device=device).fit(x)

    def assert_applies(centres):
        distances = np.linalg.norm(x[:, None].astype(float) - np.asarray(centres), axis=2)
        assert np.array_equal(model.predict(x), distances.argmin(1))
        assert np.allclose(model.transform(x), distances, rtol=1e-4)
        assert model.score(x) == pytest.approx(-(distances.min(1) ** 2).sum())

    score, original = model.score(x), model.cluster_centers_.copy()
    model.cluster_centers_[[0, 3]] = model.cluster_centers_[[3, 0]]
    assert_applies(original[[3, 1, 2, 0]])
    for centres in (original[::2], np.asfortranarray(original + 1), original[:3].tolist()):
        model.cluster_centers_ = centres
        assert_applies(centres)
    model.cluster_centers_ = original
    assert model.score(x) == score == -model.inertia_
    model.cluster_centers_[1, 1] = np.nan
    with pytest.raises(ValueError, match="row 1, column 1 of the start holds NaN"):
        model.predict(x)


@pytest.mark.parametrize("device", DEVICES)
def test_threads_may_share_a_fitted_model(device):
    x = blobs()
    model = KMeans(4, random_state=0, device=device).fit(x)
    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(lambda first: model.predict(x[first:]), range(100))]
    assert all(np.array_equal(labels, model.labels_[first:]) for first, labels in enumerate(found))


def test_set_params_does_not_change_a_fitted_model():
    x = blobs() + 3
    for fitted, other in (("euclidean", "cosine"), ("cosine", "euclidean")):
        model = KMeans(4, metric=fitted, random_state=0).fit(x)
        distances, score = model.transform(x), model.score(x)
        model = pickle.loads(pickle.dumps(model.set_params(metric=other, n_clusters=2, empty="keep")))
        assert np.array_equal(model.predict(x), model.labels_)
        assert np.array_equal(model.transform(x), distances) and model.score(x) == score
        assert model.fit(x).effective_metric_ == other


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("device", DEVICES)
class TestFewerDistinctRowsThanClusters:
    def test_it_stops(self, device):
        assert KMeans(3, random_state=0, device=device).fit([[0.1]] + [[0.7]] * 6).n_iter_ <= 3

    def test_a_point_on_its_centre_is_not_taken(self, device):
        x = [[0], [1], [1]]
        assert KMeans(3, init=x, device=device).fit(x).cluster_centers_.tolist() == x

    @pytest.mark.parametrize("metric", ["euclidean", "cosine"])
    @pytest.mark.parametrize("dtype", [np.float32, np.float64])
    @pytest.mark.parametrize("d", [1, 3, 70])
    def test_it_stops_with_any_options(self, d, dtype, metric, device):
        random = np.random.default_rng(d)
        rows = random.normal(size=(5, d)).astype(dtype)
        x = rows[random.integers(5, size=600)]
        for init, most in (("k-means++", 1), (random.normal(size=(40, d)), 6)):
            for weights in (None, random.random(600)):
                model = KMeans(40, init=init, tol=0, metric=metric, random_state=0, device=device)
                model.fit(x, sample_weight=weights)
                assert model.n_iter_ <= most and model.inertia_ < 1e-10


def test_unit_vectors_are_at_most_two_apart():
    x = np.random.default_rng(0).normal(size=(50, 7))
    assert KMeans(50, init=x, metric="cosine").fit(x).transform(-x).max() == 2
