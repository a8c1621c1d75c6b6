"""What the estimators share of scikit-learn."""

from typing import Any

import numpy as np

from ._input import Points, is_sparse, points_of, refuse_sparse_or_masked
from ._libraries import NUMPY, library_of

try:
    from scipy import sparse
    from sklearn import base, exceptions, neighbors
    from sklearn.utils import validation
    from sklearn.utils.validation import validate_data
except ImportError as error:
    raise ImportError("This estimator needs scikit-learn 1.6 or later: pip install -U scikit-learn") from error

__all__ = ["base", "exceptions", "names_in", "neighbors", "new_samples_of", "samples_of", "sparse", "validation"]


def samples_of(X: Any, *, copy: bool = False, shard: bool = False) -> Points:
    if is_sparse(X):
        checked = X if X.ndim == 2 and 0 not in X.shape else validation.check_array(X, accept_sparse=True)
        return points_of(checked, "X", batches=False, sparse=True)
    refuse_sparse_or_masked(X, "X")
    if isinstance(X, np.ndarray):
        usual = X.ndim == 2 and X.size > 0 and X.dtype.kind in "biufV"
    else:
        usual = library_of(X) is not NUMPY or hasattr(X, "__dlpack__")
    # The rest get scikit-learn's conversions and messages. The engine checks the values.
    checked = (
        X if usual else validation.check_array(X, ensure_all_finite=False, ensure_min_samples=1 - shard, input_name="X")
    )
    return points_of(checked, "X", batches=False, copy=copy, shard=shard)


def names_in(X: Any) -> dict[str, Any]:
    """The attributes that a fit takes from X's column names."""
    seen = base.BaseEstimator()
    if hasattr(X, "columns") or hasattr(X, "column_names"):
        validate_data(seen, X, skip_check_array=True)
    return dict(vars(seen))


def new_samples_of(estimator: Any, X: Any, *, shard: bool = False) -> Points:
    """Checked against the features of the fit."""
    points = samples_of(X, shard=shard)
    # scikit-learn's check takes longer than a small call does, and an array with no names can differ only in its width.
    width = getattr(estimator, "n_features_in_", points.array.shape[1])
    if points.array is X and points.array.shape[1] == width and not hasattr(estimator, "feature_names_in_"):
        return points
    validate_data(estimator, X if hasattr(X, "shape") else points.array, reset=False, skip_check_array=True)
    return points
