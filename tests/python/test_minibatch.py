"""kmbench.MiniBatchKMeans beside scikit-learn's."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.cluster
from kmbench import MiniBatchKMeans
from sklearn.utils import estimator_checks
from support import DEVICES, blobs

EXCUSED = {
    f"check_sample_weight_equivalence_on_{kind}_data": "a start drawn by weight is not that of repeated rows"
    for kind in ("dense", "sparse")
}


def fed(model, x, size=500, **options):
    for first in range(0, len(x), size):
        assert model.partial_fit(x[first : first + size], **options) is model
    return model


@estimator_checks.parametrize_with_checks([MiniBatchKMeans(3)], expected_failed_checks=lambda _: EXCUSED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_has_scikit_learns_parameters_and_defaults():
    theirs = sklearn.cluster.MiniBatchKMeans().get_params() | {"init": "auto"}
    assert {name: MiniBatchKMeans().get_params()[name] for name in theirs} == theirs


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("d", [2, 24])
def test_a_stream_ends_below_scikit_learns(d, device):
    x = blobs(30_000, d, 200, spread=1.5)
    ours = fed(MiniBatchKMeans(50, random_state=0, device=device), x)
    assert ours.score(x) > fed(sklearn.cluster.MiniBatchKMeans(50, random_state=0), x).score(x)
    np.testing.assert_array_equal(ours.labels_, ours.predict(x[-500:]))
    assert (ours.inertia_, ours.n_steps_) == (-ours.score(x[-500:]), 60)
    alone = fed(MiniBatchKMeans(50, random_state=0, device="cpu", n_threads=1, compute_labels=False), x)
    np.testing.assert_array_equal(alone.cluster_centers_, ours.cluster_centers_)
    assert not hasattr(alone, "labels_")


def test_a_sorted_stream_keeps_the_clusters_that_came_first():
    random = np.random.default_rng(0)
    centres = random.normal(size=(10, 8)) * 10
    x = np.repeat(centres, 3000, 0) + random.normal(size=(30_000, 8))
    assert fed(MiniBatchKMeans(40, random_state=0), x).score(x) > -8.5 * len(x)


def test_a_cluster_that_comes_late_gets_a_centre_unless_moves_are_off():
    x = blobs(20_000, 8, 4)
    x[10_000::50] += 100
    x[10_001::50] += 200
    scores = [fed(MiniBatchKMeans(12, random_state=0, reassignment_ratio=r), x).score(x[10_000:]) for r in (0.01, 0)]
    assert scores[0] > -10 * 10_000 > scores[1]


@pytest.mark.parametrize("device", DEVICES)
def test_rows_that_int8_cannot_tell_apart_are_averaged_exactly(device):
    centres = np.array([[0.0, 0], [0, 10], [1e9, 0], [1e9, 10]])
    x = centres[np.arange(8000) % 4] + np.random.default_rng(0).normal(size=(8000, 2))
    model = fed(MiniBatchKMeans(4, init=centres + 2, device=device), x, sample_weight=0.25)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=0.2, rtol=0)


def test_weights_count_across_batches():
    model = MiniBatchKMeans(2, init=[[0.0], [100.0]])
    for values, weight in (([-1.0, 1, 99, 101], 1000), ([9.0, 11, 109, 111], 1)):
        model.partial_fit(np.array(values)[:, None], sample_weight=weight)
    np.testing.assert_allclose(model.cluster_centers_[:, 0], [0, 100], atol=0.5)


def test_cosine_centres_have_unit_length():
    for compute_labels in (True, False):
        model = fed(MiniBatchKMeans(6, metric="cosine", compute_labels=compute_labels), blobs(2000, 9))
        np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)


@pytest.mark.parametrize("weights", [None, 3.0, [2.0] * 5000])
def test_a_stream_goes_on_from_a_fit(weights):
    x = blobs(5000, 6, 5, spread=9)
    model = MiniBatchKMeans(5, random_state=0).fit(x, sample_weight=weights)
    before = model.cluster_centers_
    model.partial_fit(x[:10] + 1)
    assert 0 < np.abs(model.cluster_centers_ - before).max() < 0.1


@pytest.mark.parametrize("before", ["a fit", "a slight weight"])
def test_single_rows_move_no_needed_centre_after(before):
    x = blobs(4000, 16, 32, spread=5)
    model = MiniBatchKMeans(32, random_state=0)
    model.fit(x) if before == "a fit" else fed(model, x).partial_fit(x[:1], sample_weight=1e-20)
    score = model.score(x)
    assert fed(model, x[:30], 1).score(x) == pytest.approx(score, rel=0.01)


def test_a_centre_that_gets_no_rows_keeps_its_bits():
    model = MiniBatchKMeans(3, init=[[0.0, 0], [5, 5], [1e9 + 12.3, 0]], reassignment_ratio=0)
    assert model.partial_fit(blobs(50, 2) * 1e7).cluster_centers_[2, 0] == 1e9 + 12.3


def test_a_pickle_and_a_copy_go_on_as_the_original_does():
    x = blobs(6000, 10, 30).astype(np.float32)
    model = fed(MiniBatchKMeans(20), x[:3000])
    others = pickle.loads(pickle.dumps(model)), copy.copy(model)
    fed(model, x[3000:])
    for other in others:
        np.testing.assert_array_equal(fed(other, x[3000:]).cluster_centers_, model.cluster_centers_)
    assert model.cluster_centers_.dtype == np.float32


def test_edited_centres_are_gone_on_from():
    x = blobs(2000, 5, 2, spread=9).astype(np.float32)
    model = fed(MiniBatchKMeans(2, random_state=0), x)
    labels = model.predict(x)
    model.cluster_centers_[:] = model.cluster_centers_[::-1].copy()
    np.testing.assert_array_equal(model.partial_fit(x[:100]).predict(x), 1 - labels)


def test_a_bad_batch_is_named_and_leaves_the_model_as_it_was():
    x = pd.DataFrame(blobs(100, 3), columns=list("abc"))
    with pytest.raises(ValueError, match="n_samples=2 is less than n_clusters=4"):
        MiniBatchKMeans(4).partial_fit(x[:2])
    model = MiniBatchKMeans(4).partial_fit(x)
    before = pickle.dumps(model)
    for batch, weights, cause in ((x[["a", "b"]], None, "feature"), (x.where(x > 0), None, "NaN"), (x, -1, "weight")):
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(batch, sample_weight=weights)
    assert pickle.dumps(model) == before
    assert model.partial_fit(x[:1]).labels_.shape == (1,)
