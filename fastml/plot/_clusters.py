"""Plots of a clustering: its rows and centres, and its inertia against the number of clusters."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, check_matrix
from .._core.validation.fitting import check_fitted
from .._core.validation.tables import column_names
from ..base import clone
from ..metrics import silhouette_score
from ._axes import axes_or_new, literal_axis_labels, scatter_rows


def _missing_attribute_error(plot: str, model: Any, attribute: str) -> TypeError:
    """Return the error for a model that lacks an attribute, with advice on what to pass instead."""
    remedy = "Pass a KMeans."
    if hasattr(model, "steps"):
        remedy = "Pass its last step, model[-1], with X as the steps before it transform it."
    elif hasattr(model, "best_estimator_"):
        remedy = "Pass its best_estimator_."
    return TypeError(f"plot.{plot} needs a model with {attribute}, which a {type(model).__name__} lacks. {remedy}")


def clusters(model: Any, X: Any, *, columns: tuple[Any, Any] = (0, 1), ax: Any = None) -> Any:
    """Draw two columns of X, coloured by predicted cluster, and mark the centres with crosses.

    Colours come from the style's cycle, and repeat if there are more clusters than colours.

    Parameters
    ----------
    model : estimator
        A fitted clusterer with `predict` and `cluster_centers_`, such as `KMeans`.
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows to draw, with all the features that the model was fitted on.
    columns : tuple of two int or str, default=(0, 1)
        The columns for the horizontal and vertical axes, by position or by name.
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
    if not hasattr(model, "cluster_centers_"):
        if hasattr(model, "n_clusters"):
            check_fitted(model)
        raise _missing_attribute_error("clusters", model, "cluster_centers_")
    labels, matrix, table_names = model.predict(X), check_matrix(X), column_names(X)
    names = [f"x{i}" for i in range(matrix.shape[1])] if table_names is None else list(table_names)
    positions = [names.index(column) if column in names else column for column in columns]
    if len(positions) != 2 or not all(position in range(-len(names), len(names)) for position in positions):
        raise ValueError(f"columns must be two of the {len(names)} columns of X, by name or position. Got {columns!r}.")
    points = matrix[:, positions] if isinstance(matrix, np.ndarray) else matrix[:, positions].toarray()
    centres = as_array(model.cluster_centers_, "cluster_centers_")[:, positions]

    ax = axes_or_new(ax)
    from matplotlib import colors, rcParams

    palette = colors.to_rgba_array(rcParams["axes.prop_cycle"].by_key().get("color", ["C0"]))
    scatter_rows(ax, points, palette[labels % len(palette)], max_size=20)
    ax.scatter(*centres.T, marker="X", s=150 if len(centres) <= 30 else 30, c="black", edgecolors="white")
    literal_axis_labels(ax, names[positions[0]], names[positions[1]])
    return ax


def elbow(
    model: Any,
    X: Any,
    n_clusters: Iterable[int] = range(1, 11),
    *,
    silhouette: bool = False,
    sample_size: int | None = None,
    ax: Any = None,
) -> Any:
    """Fit a clone of the model for each number of clusters, and draw the inertia against that number.

    A good number of clusters is one at which the curve bends, or at which the silhouette peaks.

    Parameters
    ----------
    model : estimator
        A clusterer with an `n_clusters` parameter whose fit sets `inertia_`, such as `KMeans`. It need not be fitted
        and is not changed. The clones keep its other parameters.
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows to cluster.
    n_clusters : iterable of int, default=range(1, 11)
        The numbers of clusters to try.
    silhouette : bool, default=False
        Whether to draw the silhouette score too, in the model's metric, against a second axis on the right. It is left
        out where it is undefined: for one cluster, and for as many clusters as rows.
    sample_size : int, default=None
        How many rows each silhouette is computed on, sampled with the model's `random_state`. None uses all rows, in
        time that is quadratic in their number.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.cluster import KMeans
    >>> elbow(KMeans(), [[0], [2], [9]], [2, 3]).lines[0].get_ydata()
    array([2., 0.])
    """
    if not hasattr(model, "n_clusters"):
        raise _missing_attribute_error("elbow", model, "n_clusters")
    counts, inertias, silhouettes = list(n_clusters), [], []
    options: dict[str, Any] = {
        "metric": getattr(model, "metric", "euclidean"),
        "sample_size": sample_size,
        "random_state": getattr(model, "random_state", None),
    }
    for k in counts:
        fitted = clone(model).set_params(n_clusters=k).fit(X)
        if not hasattr(fitted, "inertia_"):
            raise _missing_attribute_error("elbow", model, "inertia_")
        inertias.append(fitted.inertia_)
        is_defined = silhouette and 1 < len(np.unique(fitted.labels_)) < len(fitted.labels_)
        silhouettes.append(silhouette_score(X, fitted.labels_, **options) if is_defined else np.nan)

    ax = axes_or_new(ax)
    lines = ax.plot(counts, inertias, marker="o", color="C0", label="inertia")
    ax.set(xlabel="number of clusters", ylabel="inertia")
    ax.xaxis.get_major_locator().set_params(integer=True)
    if silhouette:
        right = ax.twinx()
        lines += right.plot(counts, silhouettes, marker="s", linestyle="--", color="C1", label="silhouette")
        right.set_ylabel("silhouette")
        right.legend(handles=lines, loc="upper right")
    return ax
