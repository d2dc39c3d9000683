"""Clusters and their centres, and how the fit improves with their number."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.validation.arrays import as_array, check_matrix
from .._core.validation.fitting import check_fitted
from .._core.validation.tables import column_names
from ..base import clone
from ..metrics import silhouette_score
from ._axes import LITERAL, axes_or_new


def _unsuitable(plot: str, model: Any, attribute: str) -> TypeError:
    remedy = "Pass a KMeans."
    if hasattr(model, "steps"):
        remedy = "Pass its last step, model[-1], with X as the steps before it transform it."
    elif hasattr(model, "best_estimator_"):
        remedy = "Pass its best_estimator_."
    return TypeError(f"plot.{plot} needs a model with {attribute}, which a {type(model).__name__} lacks. {remedy}")


def clusters(model: Any, X: Any, *, columns: tuple[Any, Any] = (0, 1), ax: Any = None) -> Any:
    """Draw two columns of X, coloured by cluster, and the centres.

    Parameters
    ----------
    model : fitted KMeans
    X : array, table or sparse matrix of shape (n_samples, n_features)
    columns : two positions or names, default=(0, 1)
    ax : Axes, default=None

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
        raise _unsuitable("clusters", model, "cluster_centers_")
    labels, matrix, known = model.predict(X), check_matrix(X), column_names(X)
    names = [f"x{i}" for i in range(matrix.shape[1])] if known is None else list(known)
    positions = [names.index(column) if column in names else column for column in columns]
    if len(positions) != 2 or not all(position in range(-len(names), len(names)) for position in positions):
        raise ValueError(f"columns must be two of the {len(names)} columns of X, by name or position. Got {columns!r}.")
    points = matrix[:, positions] if isinstance(matrix, np.ndarray) else matrix[:, positions].toarray()
    centres = as_array(model.cluster_centers_, "cluster_centers_")[:, positions]

    ax = axes_or_new(ax)
    from matplotlib import colors, rcParams

    palette = colors.to_rgba_array(rcParams["axes.prop_cycle"].by_key().get("color", ["C0"]))
    size = float(np.clip(20_000 / len(points), 1, 20))
    ax.scatter(*points.T, c=palette[labels % len(palette)], s=size, linewidths=0, rasterized=len(points) > 10_000)
    ax.scatter(*centres.T, marker="X", s=150 if len(centres) <= 30 else 30, c="black", edgecolors="white")
    ax.set_xlabel(names[positions[0]], **LITERAL)
    ax.set_ylabel(names[positions[1]], **LITERAL)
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
    """Fit a clone of the model for each number of clusters, and draw its inertia.

    Parameters
    ----------
    model : KMeans
        Its other parameters are kept.
    X : array, table or sparse matrix of shape (n_samples, n_features)
    n_clusters : iterable of int, default=range(1, 11)
    silhouette : bool, default=False
        Whether to draw the silhouette too, on a second axis.
    sample_size : int, default=None
        Rows for each silhouette, drawn by the model's `random_state`. None means all.
    ax : Axes, default=None

    Examples
    --------
    >>> from fastml.cluster import KMeans
    >>> elbow(KMeans(), [[0], [2], [9]], [2, 3]).lines[0].get_ydata()
    array([2., 0.])
    """
    if not hasattr(model, "n_clusters"):
        raise _unsuitable("elbow", model, "n_clusters")
    counts, inertias, silhouettes = list(n_clusters), [], []
    options: dict[str, Any] = {
        "metric": getattr(model, "metric", "euclidean"),
        "sample_size": sample_size,
        "random_state": getattr(model, "random_state", None),
    }
    for k in counts:
        fitted = clone(model).set_params(n_clusters=k).fit(X)
        if not hasattr(fitted, "inertia_"):
            raise _unsuitable("elbow", model, "inertia_")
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
