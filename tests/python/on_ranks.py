"""What each rank of test_groups.py runs: `on_ranks.py TRANSPORT DEVICE`."""

import itertools
import os
import pickle
import signal
import sys

import kmbench
import numpy as np
import pytest
import scipy.sparse
import sklearn.base
from support import blobs

TRANSPORT, DEVICE = sys.argv[1:]
if TRANSPORT == "mpi4py":
    from mpi4py import MPI

    GROUP = MPI.COMM_WORLD
    RANK, SIZE = GROUP.rank, GROUP.size
else:
    import torch.distributed

    torch.distributed.init_process_group(TRANSPORT)
    GROUP = torch.distributed.group.WORLD
    RANK, SIZE = GROUP.rank(), GROUP.size()
IS_LAST = RANK == SIZE - 1


def own_rows(n, shares):
    ends = np.cumsum([0, *shares[-SIZE:]])
    return slice(*(n * ends[RANK : RANK + 2] // ends[-1]))


def placed(x):
    if DEVICE == "cpu":
        return x
    return pytest.importorskip("torch").from_numpy(x).cuda()


def equal(found, expected):
    np.testing.assert_array_equal(found.cpu() if hasattr(found, "cpu") else found, expected)


def fits_have_the_bits_of_one_process():
    wide, narrow = blobs(2500, 40, k=9).astype("f4"), blobs(3000, 3, k=7)
    weights = np.arange(3000) % 4 / 3
    jobs = [
        (wide, 40, {"max_iter": 6}),
        (wide, 5, {"metric": "cosine", "weights": weights[:2500], "restarts": 2, "tol": 1e-3}),
        (narrow, 7, {"init": "k-means++"}),
        (narrow, 300, {"max_iter": 3}),
        (narrow, 4, {"init": narrow[[0, 0, 0, 1]], "empty": "relocate"}),
        (narrow[:, :1].copy(), 6, {"weights": weights}),
        (abs(narrow * 9).astype("u1"), 5, {"init": "random", "integer_centroids": True}),
        (np.ones((4, 2)), 3, {"init": "first"}),
    ]
    for (x, k, options), shares in itertools.product(jobs, [(5, 1, 3), (0, 2, 1), (1, 0, 1)]):
        rows = own_rows(len(x), shares)
        alone = kmbench.kmeans(x, k, **options, return_distances=True, device="cpu")
        own = options | ({"weights": options["weights"][rows]} if "weights" in options else {})
        found = kmbench.kmeans(placed(x[rows]), k, **own, return_distances=True, group=GROUP)
        for name in ("centroids", "counts", "inertia", "iterations", "converged", "notices"):
            equal(getattr(found, name), getattr(alone, name))
        equal(found.labels, alone.labels[rows])
        equal(found.distances, alone.distances[rows])


def estimators_take_the_first_ranks_seed():
    x = blobs(2000, 12, k=6)
    rows = own_rows(len(x), (3, 0, 2))
    for kind in (kmbench.KMeans, kmbench.MiniBatchKMeans):
        alone = kind(33, random_state=0, device="cpu").fit(x)
        model = sklearn.base.clone(kind(33, random_state=RANK, group=GROUP)).fit(placed(x[rows]))
        equal(model.cluster_centers_, alone.cluster_centers_)
        equal(model.labels_, alone.labels_[rows])
        assert pickle.loads(pickle.dumps(model)).group is None and model.group is GROUP
    # Int8 is too coarse for the second stream.
    for stream in (x, np.repeat([[0.0], [1e9]], 1000, 0)[np.argsort(x[:, 0])] + x):
        alone, model = (kmbench.MiniBatchKMeans(8, random_state=0, group=group) for group in (None, GROUP))
        for batch, shares in zip(np.split(stream, 4), [(1, 2, 3), (0, 1, 1), (4, 0, 1), (1, 1, 1)], strict=True):
            alone.partial_fit(batch)
            model.partial_fit(placed(batch[own_rows(len(batch), shares)]))
            equal(model.cluster_centers_, alone.cluster_centers_)
            assert model.inertia_ == alone.inertia_


def a_fault_on_one_rank_is_an_error_on_all():
    x = blobs(100, 3)

    def refused(words, bad=x, k=4, **options):
        with pytest.raises((ValueError, TypeError), match=words):
            kmbench.kmeans(bad, k, **options, group=GROUP) if IS_LAST else kmbench.kmeans(x, 4, group=GROUP)

    refused(f"row {100 * SIZE - 1}, column 0", np.concatenate([x[1:], [[np.nan, 0, 0]]]))
    refused("must have .n, d.", x[0])
    refused("must hold real numbers", x.astype(complex))
    refused("sparse rows must all be in one process", scipy.sparse.csr_array(x))
    refused("bounds on size need all the rows", size_max=500)
    if SIZE > 1:
        refused("disagree on k: 4 and 5", k=5)
        refused("disagree on the number of columns: 3 and 2", x[:, :2])
        refused("disagree on tol", tol=0.1)
        refused("disagree on the start", init=x[:4])
        refused("disagree on the type", x.astype("f4"))
    with pytest.raises(ValueError, match="no rank has any rows"):
        kmbench.kmeans(x[:0], 4, group=GROUP)
    with pytest.raises(ValueError, match="n_clusters is 0"):
        kmbench.KMeans(0 if IS_LAST else 2, group=GROUP).fit(x)


def a_batch_that_fails_late_leaves_the_stream_as_it_was():
    first, second = map(placed, np.split(blobs(600, 12, k=6)[own_rows(600, (1, 1, 1))], 2))
    model, spared = (kmbench.MiniBatchKMeans(8, random_state=0, group=GROUP).partial_fit(first) for _ in range(2))
    take = kmbench.MiniBatchKMeans._take

    def take_and_fail(*arguments):
        take(*arguments)
        raise MemoryError("no room")

    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(MemoryError if IS_LAST else RuntimeError, match="no room"),
    ):
        patch.setattr(kmbench.MiniBatchKMeans, "_take", take_and_fail if IS_LAST else take)
        model.partial_fit(second)
    assert model.partial_fit(second).inertia_ == spared.partial_fit(second).inertia_


def ctrl_c_on_one_rank_stops_all():
    x = placed(np.random.default_rng(RANK).random((300, 2)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
    for delay in (0.2, 0.23, 0.26):
        signal.setitimer(signal.ITIMER_REAL, delay if IS_LAST else 0)
        with pytest.raises(KeyboardInterrupt if IS_LAST else RuntimeError):
            kmbench.kmeans(x, 9, restarts=10**9, group=GROUP)


def traffic_falls_as_fewer_points_move():
    from kmbench._group import Group

    sent, add = [], Group.add
    Group.add = lambda self, address, count, on_device: sent.append(count) or add(self, address, count, on_device)
    x = blobs(6000, 16, k=100, spread=1)
    found = kmbench.kmeans(placed(x[own_rows(len(x), (1, 1, 1))]), 200, init=x[:200], group=GROUP)
    Group.add = add
    marks = [at for at, count in enumerate(sent) if count == 100]
    assert len(marks) == found.iterations > 5
    assert sent[marks[-2] + 2] < sent[marks[0] + 2] / 10


a_fault_on_one_rank_is_an_error_on_all()
a_batch_that_fails_late_leaves_the_stream_as_it_was()
ctrl_c_on_one_rank_stops_all()
fits_have_the_bits_of_one_process()
estimators_take_the_first_ranks_seed()
traffic_falls_as_fewer_points_move()
print("passed", flush=True)
if TRANSPORT != "mpi4py":
    torch.distributed.destroy_process_group()
