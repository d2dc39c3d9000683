"""Hierarchical clusterers. scikit-learn's HDBSCAN has every row in its dendrogram, and ours only the finite ones."""

from typing import Any

import numpy as np

from .._core.validation.arrays import check_matrix
from .._distances import nearest
from .._distances.metrics import with_estimates
from ..cluster._hierarchy._condensed import NOISE, flat_clusters
from ..cluster._hierarchy._dendrogram import Dendrogram
from .counterparts import SKLEARN, member_of
from .rule import Rule


def _node_numbers(labels: np.ndarray) -> np.ndarray:
    """Return scikit-learn's number for each of our nodes: the finite rows, and then their merges."""
    finite = np.flatnonzero(labels >= NOISE)
    return np.concatenate([finite, len(labels) + np.arange(len(finite) - 1)])


def _hdbscan_to_sklearn(source: Any, target: Any) -> None:
    labels, nodes = source.labels_, _node_numbers(source.labels_)
    left_out = np.flatnonzero(labels < NOISE)  # these join the root one by one, infinitely far away
    pairs = np.vstack([nodes[source._children], np.column_stack([left_out, nodes[-1] + np.arange(len(left_out))])])
    sizes = [1] * len(labels)
    for left, right in pairs.tolist():
        sizes.append(sizes[left] + sizes[right])
    tree = np.zeros(len(pairs), member_of(SKLEARN, "cluster._hdbscan._tree", "HIERARCHY_dtype"))
    tree["left_node"], tree["right_node"], tree["cluster_size"] = *pairs.T, sizes[len(labels) :]
    tree["value"] = np.append(source._heights, np.full(len(left_out), np.inf))
    target._single_linkage_tree_, target._min_samples = tree, source._min_samples
    target._metric_params = dict(source.metric_params or {})
    if source._fit_X is not None:
        target._raw_data = source._fit_X[np.maximum(np.cumsum(labels >= NOISE) - 1, 0)]
        if len(left_out) and isinstance(target._raw_data, np.ndarray):
            target._raw_data[left_out] = np.where(np.isnan(source.probabilities_[left_out, None]), np.nan, np.inf)


def _hdbscan_from_sklearn(source: Any, target: Any) -> None:
    is_finite, nodes = source.labels_ >= NOISE, _node_numbers(source.labels_)
    tree = source._single_linkage_tree_[: len(nodes) // 2]
    target._children = np.searchsorted(nodes, np.column_stack([tree["left_node"], tree["right_node"]]))
    target._heights, target._fit_labels = tree["value"].copy(), source.labels_[is_finite].astype(np.intp)
    target._min_samples, target._alpha = int(source._min_samples), float(source.alpha)
    if not hasattr(source, "_raw_data"):  # precomputed distances are not kept, so there can be no `predict`
        return
    rows = target._fit_X = check_matrix(source._raw_data[is_finite])
    target._metric = source.metric
    target._metric_params = dict(with_estimates(source.metric, dict(source.metric_params or {}), rows))
    target._restore()
    target._core_distances = nearest(target._index, rows, target._min_samples, source.n_jobs)[0][:, -1]
    # Each of their clusters reaches as far as the one of ours that holds its most certain row.
    labels, _, max_heights = flat_clusters(Dendrogram(target._children, target._heights), target._selection())
    order = np.argsort(-source.probabilities_[is_finite], kind="stable")
    clusters, firsts = np.unique(target._fit_labels[order], return_index=True)
    target._max_heights = np.append(max_heights, 0)[labels[order[firsts[clusters != NOISE]]]]


RULES = {"AgglomerativeClustering": Rule(), "HDBSCAN": Rule(_hdbscan_to_sklearn, _hdbscan_from_sklearn)}
