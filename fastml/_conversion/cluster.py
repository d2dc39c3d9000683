"""Clusterers."""

import copy
from typing import Any

import numpy as np

from .._core.validation.constraints import is_integer
from .counterparts import SKLEARN, member_of
from .rule import Rule, refuse


def _kmeans_to_sklearn(source: Any, target: Any) -> None:
    if source._is_spherical():
        refuse(source, "metric='cosine' for K-Means")
    if hasattr(target, "labels_"):
        target.labels_ = np.asarray(target.labels_)  # lazy after a fit on Dask
    target._n_features_out = len(source.cluster_centers_)
    target._n_threads = member_of(SKLEARN, "utils._openmp_helpers", "_openmp_effective_n_threads")()


def _kmeans_from_sklearn(source: Any, target: Any) -> None:
    target._spherical = False


def _copy_running_means(source: Any, target: Any, counts_type: np.dtype) -> None:
    """Copy what `partial_fit` goes on from. Centres that were set without a fit have none of it."""
    if hasattr(source, "_counts"):
        target._counts = source._counts.astype(counts_type)
        target._batch_size, target._n_since_last_reassign = source._batch_size, source._n_since_last_reassign
    if getattr(source, "_random_state", None) is not None and is_integer(source.random_state):
        target._random_state = copy.deepcopy(source._random_state)


def _minibatch_to_sklearn(source: Any, target: Any) -> None:
    _kmeans_to_sklearn(source, target)
    _copy_running_means(source, target, np.asarray(source.cluster_centers_).dtype)


def _minibatch_from_sklearn(source: Any, target: Any) -> None:
    target._random_state = None
    _copy_running_means(source, target, np.dtype(np.float64))


RULES = {
    "DBSCAN": Rule(),
    "KMeans": Rule(_kmeans_to_sklearn, _kmeans_from_sklearn),
    "MiniBatchKMeans": Rule(_minibatch_to_sklearn, _minibatch_from_sklearn),
    "SpectralClustering": Rule(),
}
