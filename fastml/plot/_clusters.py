"""A scatter plot of a clustering."""

from typing import Any

import numpy as np

from .._core.data.indexing import take_columns
from .._core.validation.arrays import check_matrix
from .._core.validation.categories import as_2d_array
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import as_table, column_names
from ._axes import axes_or_new, distinct_colours, literal_axis_labels, marker_size, scatter_rows
from ._models import check_fitted_if_estimator, unsuitable_model_error, unwrap

_CENTRE_ATTRIBUTES = ("cluster_centers_", "means_", "centroids_", "medoids_")
_MAX_NUMBERED = 30  # more numbers would hide the rows


def clusters(model: Any, X: Any, *, columns: tuple[Any, Any] = (0, 1), ax: Any = None) -> Any:
    """Draw two columns of X, coloured by cluster.

    Each cluster has its own colour, and the 30 largest show their number. Centres, if the model has any, are black
    crosses. Noise, whose label is negative, is drawn as small grey crosses behind the clusters.

    Parameters
    ----------
    model : estimator
        A fitted clusterer or mixture from any library, or a pipeline or search that ends in one. Its `predict` labels
        the rows, and failing that its `labels_`. A pipeline's centres are drawn if `inverse_transform` can bring them
        back to the columns of X.
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows to draw, with all the features that the model was fitted on. If the model has no `predict`, or was
        fitted on a precomputed matrix, they must be the training rows in their order, in any coordinates.
    columns : tuple of two int or str, default=(0, 1)
        The columns for the horizontal and vertical axes, by position or by name. Only they need be numeric.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.cluster import KMeans
    >>> X = [[0, 0], [1, 0], [8, 9]]
    >>> clusters(KMeans(2).fit(X), X).get_xlabel()
    'x0'
    """
    transformers, clusterer = unwrap(model)
    labels = _labels(model, clusterer, X)
    rows = X if as_table(X) is not None else check_matrix(X) if is_sparse(X) else as_2d_array(X)
    positions, names = _find_columns(rows, columns)
    points = _two_columns(rows, positions)
    if labels.shape != (len(points),):
        raise ValueError(
            f"X has {len(points):,} rows, but this {type(clusterer).__name__} has {labels.size:,} labels. Pass the "
            "rows that it was fitted on."
        )
    centres = _centres(transformers, clusterer, rows.shape[1])
    centres = None if centres is None else _two_columns(centres, positions)

    ax = axes_or_new(ax)
    size, is_noise = marker_size(len(points), 20), labels < 0
    if is_noise.any():
        noise = scatter_rows(ax, points[is_noise], "0.55", size, marker="x", linewidths=size**0.5 / 7, label="noise")
        ax.legend(handles=[noise], loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0, frameon=False)
        ax.get_legend().legend_handles[0].set(sizes=[20], linewidth=0.7)
    if not is_noise.all():
        points, labels = points[~is_noise], labels[~is_noise]
        scatter_rows(ax, points, distinct_colours(labels.max() + 1)[labels], size)
        _number_clusters(ax, points, labels, centres)
    if centres is not None:
        ax.scatter(*centres.T, marker="X", s=100 if len(centres) <= 30 else 30, c="black", edgecolors="white")
    literal_axis_labels(ax, *names)
    return ax


def _labels(model: Any, clusterer: Any, X: Any) -> np.ndarray:
    """Return the cluster of each row."""
    check_fitted_if_estimator(clusterer)
    given = (str(getattr(clusterer, name, None)) for name in ("metric", "affinity"))
    if hasattr(model, "predict") and not any(name.startswith("precomputed") for name in given):
        labels = np.asarray(model.predict(X))
    else:
        labels = np.asarray(getattr(clusterer, "labels_", None))
    if labels.dtype.kind not in "iu" or hasattr(clusterer, "classes_"):
        remedy = "Pass a clusterer or a mixture. plot.decision_boundary draws a classifier."
        raise unsuitable_model_error("clusters", clusterer, "cluster numbers from predict or in labels_", remedy)
    return labels.astype(np.int64)


def _find_columns(X: Any, columns: tuple[Any, Any]) -> tuple[list[int], list[str]]:
    """Return the positions and the names of the two columns."""
    table_names = column_names(X)
    names = [f"x{i}" for i in range(X.shape[1])] if table_names is None else list(table_names)
    given = [names.index(column) if column in names else column for column in columns]
    if len(given) != 2 or not all(position in range(-len(names), len(names)) for position in given):
        raise ValueError(f"columns must be two of the {len(names)} columns of X, by name or position. Got {columns!r}.")
    positions = [int(position) % len(names) for position in given]
    return positions, [names[position] for position in positions]


def _two_columns(X: Any, positions: list[int]) -> np.ndarray:
    """Return the columns as floats. A table cannot hold one twice, so each is taken alone."""
    columns = [check_matrix(take_columns(X, [position]), finite="allow-nan") for position in positions]
    return np.hstack([column if isinstance(column, np.ndarray) else column.toarray() for column in columns])


def _centres(transformers: list[Any], clusterer: Any, n_features: int) -> Any:
    """Return the clusterer's centres in the columns of X, or None if it has none or they cannot be brought there."""
    centres = next((getattr(clusterer, name) for name in _CENTRE_ATTRIBUTES if hasattr(clusterer, name)), None)
    if centres is None or not all(hasattr(transformer, "inverse_transform") for transformer in transformers):
        return None
    centres = centres if is_sparse(centres) else np.asarray(centres)
    if centres.shape[0] == 0:
        return None
    try:
        for transformer in reversed(transformers):
            centres = transformer.inverse_transform(centres)
    except ValueError:  # an imputer without indicators, or an encoder given a mean of its codes
        return None
    return centres if np.shape(centres)[1:] == (n_features,) else None


def _number_clusters(ax: Any, points: np.ndarray, labels: np.ndarray, centres: np.ndarray | None) -> None:
    """Write the number of each of the largest clusters beside its centre, or else beside a row in its midst."""
    from matplotlib.patheffects import withStroke

    is_drawn = ~np.isnan(points).any(axis=1)
    points, labels = points[is_drawn], labels[is_drawn]
    sizes = np.bincount(labels)
    n_clusters = int(np.count_nonzero(sizes))
    for label in np.sort(np.argsort(-sizes, kind="stable")[: min(n_clusters, _MAX_NUMBERED)]):
        ax.annotate(
            str(label),
            _middle_row(points[labels == label]) if centres is None or label >= len(centres) else centres[label],
            (5, 3),
            textcoords="offset points",
            color="black",
            fontsize="medium" if n_clusters <= 20 else "x-small",
            fontweight="bold",
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
        )


def _middle_row(points: np.ndarray) -> np.ndarray:
    """Return the row nearest the median, which itself may lie outside the cluster, as in a ring."""
    ranges = np.ptp(points, axis=0)
    offsets = (points - np.median(points, axis=0)) / np.where(ranges > 0, ranges, 1)
    return points[np.square(offsets).sum(axis=1).argmin()]
