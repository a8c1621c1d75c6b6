"""k-means as a scikit-learn estimator."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ._clusterer import Clusterer
from ._group import together
from ._kmeans import bound_sizes, options_of
from ._libraries import Array
from ._options import one_of, round_limit, whole


class KMeans(Clusterer):
    """k-means with scikit-learn's interface, which returns the same bits on any device and any number of threads.

    It takes arrays of NumPy, PyTorch, CuPy and JAX, DataFrames, and SciPy's sparse rows. Dense arrays come back as the
    kind that went in.

    Parameters
    ----------
    n_clusters : int
    init : str, array of shape (n_clusters, n_features), or callable
        The first centres, or how to choose them: "search", "k-means++", "random", "sampled-kmeans++", "median-cut" or
        "first". "auto" chooses by the sizes of X and n_clusters. A callable takes X, n_clusters and random_state, and
        returns the centres.
    passes : int or None
        How often the search goes over X. More passes give a lower inertia. A number also makes "auto" search.
    n_init : int or "auto"
        How many starts to try. It keeps the least inertia. "auto" is 10 for "random" or a callable, and otherwise 1.
    max_iter : int
        The most rounds that one start gets.
    tol : float
        It also stops once the centres' squared moves add up to at most tol times the features' mean variance.
    verbose : int
        Above 0, it prints its progress.
    random_state : int, RandomState or None
    copy_x : bool
        Whether a callable `init` gets a copy of X. Nothing else can change X.
    algorithm : "lloyd" or "elkan"
        Has no effect: both name the same answer, and the engine chooses how to reach it.
    metric : "euclidean" or "cosine"
        With "cosine", the rows and the centres are scaled to unit length, and distances are between those.
    empty : "relocate" or "keep"
        Whether an empty cluster takes the point that is farthest from its own centre, or keeps its centre.
    size_min, size_max : int or None
        Every cluster of `labels_` gets at least and at most so many samples. `predict` still gives the nearest centre.
        They do not go with weights or a sparse X.
    group : an mpi4py communicator, a torch.distributed group, or None
        All its ranks fit together, each with its own rows, and take rank 0's seed. `labels_` are of its own rows.
    device : str
        "cpu", "cuda", a card such as "cuda:1", or "auto" for the one that is expected to finish first. An X that is on
        a GPU stays there.
    n_threads : int or None
        None follows OMP_NUM_THREADS and threadpoolctl, and otherwise takes every allowed core.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In float32 if X is in float32 or a narrower floating-point type, and otherwise in float64. Until you change
        them, the methods use the float64 centres that these were rounded from.
    labels_ : array of int32, of shape (n_samples,)
    inertia_ : float
        The weighted sum of the samples' squared distances from their centres.
    n_iter_ : int
    effective_metric_ : str
        The metric of the fit. The methods use it, whatever `set_params` does to `metric` afterwards.
    n_features_in_ : int
    feature_names_in_ : array of str
        Only if X has column names that are all strings.

    Examples
    --------
    >>> model = KMeans(2, init=[[0.0], [1.0]]).fit([[0.0], [1.0], [10.0], [11.0]])
    >>> model.predict([[2.0], [9.0]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: str | Array | Callable[..., Array] = "auto",
        passes: int | None = None,
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
        metric: Literal["euclidean", "cosine"] = "euclidean",
        empty: Literal["relocate", "keep"] = "relocate",
        size_min: int | None = None,
        size_max: int | None = None,
        group: Any = None,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.passes = passes
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.metric = metric
        self.empty = empty
        self.size_min = size_min
        self.size_max = size_max
        self.group = group
        self.device = device
        self.n_threads = n_threads

    def fit(self, X: Array, y: object = None, sample_weight: Array | None = None) -> "KMeans":
        """Clusters X, and returns the estimator. A fit that fails or is interrupted leaves it as it was."""
        with together(self.group) as group:
            k, max_iter = whole("n_clusters", self.n_clusters, 1), round_limit(self.max_iter, 1)
            options = options_of(k, max_iter, self.tol, self.metric, self.empty, self.passes)
            bound_sizes(options, self.size_min, self.size_max)
            one_of("algorithm", self.algorithm, {"lloyd": None, "elkan": None})
            self._fit(X, sample_weight, options, group)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that 0.2.0 pickled has fewer parameters."""
        super().__setstate__(vars(KMeans()) | state)
