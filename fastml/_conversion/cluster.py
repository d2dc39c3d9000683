"""Clusterers."""

from typing import Any

import numpy as np

from .counterparts import SKLEARN, member_of
from .rule import Rule, refuse


def _kmeans_to_sklearn(source: Any, target: Any) -> None:
    if getattr(source, "_spherical", source.metric == "cosine"):
        refuse(source, "metric='cosine' for K-Means")
    if hasattr(target, "labels_"):
        target.labels_ = np.asarray(target.labels_)  # lazy after a fit on Dask
    target._n_features_out = len(source.cluster_centers_)
    target._n_threads = member_of(SKLEARN, "utils._openmp_helpers", "_openmp_effective_n_threads")()


def _kmeans_from_sklearn(source: Any, target: Any) -> None:
    target._spherical = False


RULES = {"DBSCAN": Rule(), "KMeans": Rule(_kmeans_to_sklearn, _kmeans_from_sklearn)}
