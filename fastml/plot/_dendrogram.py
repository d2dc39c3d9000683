"""The dendrogram of a hierarchical clustering.

As in SciPy, nodes below n are the rows, and merge i makes node n + i.
"""

from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, NONE, constrained, integer
from ._axes import LITERAL, axes_or_new, distinct_colours, fit_font_size
from ._models import check_fitted_if_estimator, unsuitable_model_error, unwrap

_MIXED = -1  # the cluster of a node whose rows are in several
_MAX_LABELLED_LEAVES = 200


@constrained(max_leaves=[integer(2), NONE], labels=[ARRAY, NONE])
def dendrogram(model: Any, *, max_leaves: int | None = 30, labels: Any = None, ax: Any = None) -> Any:
    """Draw the merges of a hierarchical clustering as a tree, each at the height of its distance.

    The model's clusters have the colours that `clusters` gives them, and a dashed line shows where it cut the tree. A
    good cut crosses long vertical lines.

    Parameters
    ----------
    model : estimator
        A fitted model with `children_` and `distances_`, such as `AgglomerativeClustering(compute_distances=True)`, or
        a pipeline or search that ends in one.
    max_leaves : int or None, default=30
        The most leaves to draw. With more rows, only the last merges are drawn, and a leaf that stands for several rows
        shows their number in parentheses. None draws every row.
    labels : array-like of shape (n_samples,), default=None
        A name for each row, written under its leaf. None writes its position. Beyond 200 leaves none is written.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from types import SimpleNamespace
    >>> model = SimpleNamespace(children_=[[0, 2], [1, 3]], distances_=[1.0, 8.0])
    >>> [text.get_text() for text in dendrogram(model, labels=["cat", "oak", "dog"]).get_xticklabels()]
    ['oak', 'cat', 'dog']
    """
    model = unwrap(model)[1]
    children, distances = _merges(model)
    n_rows = len(children) + 1
    names = range(n_rows) if labels is None else list(labels)
    if len(names) != n_rows:
        raise ValueError(f"labels has {len(names):,} names for {n_rows:,} rows.")
    row_clusters = np.asarray(getattr(model, "labels_", np.full(n_rows, _MIXED)))
    sizes, node_clusters = _sizes_and_clusters(children, row_clusters)
    first_merge = max(n_rows - (max_leaves or n_rows), 0)
    leaves = _leaves_in_order(children, n_rows + first_merge)

    ax = axes_or_new(ax)
    from matplotlib import collections, rcParams

    palette = [*distinct_colours(row_clusters.max() + 1), rcParams["axes.edgecolor"]]  # the last is for `_MIXED`
    tops = {leaf: (float(column), 0.0) for column, leaf in enumerate(leaves)}
    lines, colours = [], []
    for merge in range(first_merge, n_rows - 1):
        middle, height = sum(tops[child][0] for child in children[merge]) / 2, distances[merge]
        tops[n_rows + merge] = middle, height
        for child in children[merge]:
            lines.append([tops[child], (tops[child][0], height), (middle, height)])
            colours.append(palette[node_clusters[child]])
    ax.add_collection(collections.LineCollection(lines, colors=colours))
    if (cut := _cut_height(model, distances, node_clusters[n_rows:])) is not None:
        ax.axhline(cut, color="0.55", linestyle="--", linewidth=1)
    ax.autoscale_view()
    ax.set(xlim=(-0.5, len(leaves) - 0.5), ylim=(0, None), xticks=[], ylabel="distance")
    ax.set_xlabel("row, or (number of rows)" if first_merge else "row")
    if len(leaves) <= _MAX_LABELLED_LEAVES:
        texts = [str(names[leaf]) if leaf < n_rows else f"({sizes[leaf]:,})" for leaf in leaves]
        size = fit_font_size(ax.bbox.width / len(leaves), ax, rcParams["xtick.labelsize"])
        is_crowded = len(leaves) * max(map(len, texts)) > 40
        ax.set_xticks(range(len(leaves)), texts, rotation=90 * is_crowded, fontsize=size, **LITERAL)
    return ax


def _merges(model: Any) -> tuple[list[list[int]], np.ndarray]:
    """Return the two nodes that each merge joins, and its distance."""
    if not (hasattr(model, "children_") and hasattr(model, "distances_")):
        check_fitted_if_estimator(model)
        remedy = "Fit an AgglomerativeClustering with compute_distances=True."
        needed = "distances_" if hasattr(model, "children_") else "children_ and distances_"
        raise unsuitable_model_error("dendrogram", model, needed, remedy)
    children, distances = np.asarray(model.children_), np.asarray(model.distances_, float)
    n_rows = len(model.labels_) if hasattr(model, "labels_") else len(children) + 1
    if len(children) != n_rows - 1:
        raise ValueError(
            f"This {type(model).__name__} has {len(children):,} of the {n_rows - 1:,} merges of its rows. Fit it with "
            "compute_full_tree=True."
        )
    if not (
        children.shape == (*distances.shape, 2)
        and np.array_equal(np.sort(children, axis=None), np.arange(children.size))
        and (children.max(axis=1) < n_rows + np.arange(len(children))).all()
    ):
        raise ValueError("children_ must merge each node once, after it is made, and distances_ must be as long.")
    return children.astype(np.int64).tolist(), distances


def _sizes_and_clusters(children: list[list[int]], row_clusters: np.ndarray) -> tuple[list[int], list[int]]:
    """Return each node's number of rows, and the cluster that they are all in."""
    sizes, clusters = [1] * len(row_clusters), np.maximum(row_clusters, _MIXED).tolist()
    for left, right in children:
        sizes.append(sizes[left] + sizes[right])
        clusters.append(clusters[left] if clusters[left] == clusters[right] else _MIXED)
    return sizes, clusters


def _leaves_in_order(children: list[list[int]], first_drawn: int) -> list[int]:
    """Return the nodes below `first_drawn` that hang from the drawn ones, from left to right, without recursion."""
    n_rows, leaves, stack = len(children) + 1, [], [2 * len(children)]
    while stack:
        if (node := stack.pop()) < first_drawn:
            leaves.append(node)
        else:
            stack += reversed(children[node - n_rows])
    return leaves


def _cut_height(model: Any, distances: np.ndarray, merge_clusters: list[int]) -> float | None:
    """Return a height that parts the merges within clusters from those between them, if there is one."""
    if (threshold := getattr(model, "distance_threshold", None)) is not None:
        return float(threshold)
    is_between = np.equal(merge_clusters, _MIXED)
    if not (hasattr(model, "labels_") and is_between.any()):
        return None
    below, above = distances[~is_between].max(initial=0), distances[is_between].min()
    return float(below + above) / 2 if below <= above else None
