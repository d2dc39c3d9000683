"""The inertia of a clustering against the number of clusters."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..base import clone
from ..metrics import silhouette_score
from ._axes import axes_or_new
from ._models import unsuitable_model_error, unwrap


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
        and is not changed. The clones keep its other parameters. It may be the last step of a pipeline, whose other
        steps are then fitted once, or the best estimator of a fitted search.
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
    transformers, model = unwrap(model)
    if not hasattr(model, "n_clusters"):
        raise unsuitable_model_error("elbow", model, "n_clusters", "Pass a KMeans.")
    for transformer in transformers:
        X = clone(transformer).fit_transform(X)
    counts, inertias, silhouettes = list(n_clusters), [], []
    options: dict[str, Any] = {
        "metric": getattr(model, "metric", "euclidean"),
        "sample_size": sample_size,
        "random_state": getattr(model, "random_state", None),
    }
    for k in counts:
        fitted = clone(model).set_params(n_clusters=k).fit(X)
        if not hasattr(fitted, "inertia_"):
            raise unsuitable_model_error("elbow", model, "inertia_", "Pass a KMeans.")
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
