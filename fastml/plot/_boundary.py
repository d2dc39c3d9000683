"""Where a classifier of two columns changes its answer."""

from typing import Any

import numpy as np

from .._core.validation.arrays import check_matrix, check_same_length
from .._core.validation.tables import as_table, column_names
from .._core.validation.targets import as_one_column, check_comparable, check_labels, encode_labels
from ._axes import LITERAL, axes_or_new, literal_legend

_GRID = 400  # points a side


def _like(X: Any, points: np.ndarray) -> Any:
    """In X's kind of table, since a pipeline may pick its columns by name."""
    if (table := as_table(X)) is None or column_names(X) is None:
        return points
    import narwhals

    return narwhals.from_numpy(points, table.columns, backend=table.implementation).to_native()


def decision_boundary(model: Any, X: Any, y: Any = None, *, ax: Any = None) -> Any:
    """Colour the plane by the predicted class, and draw the rows on it.

    Parameters
    ----------
    model : fitted classifier or pipeline, from any library
    X : array or table of shape (n_samples, 2)
    y : array-like, default=None
        The rows' true classes. Without it they are coloured as predicted.
    ax : Axes, default=None

    Examples
    --------
    >>> from fastml.linear_model import Perceptron
    >>> ax = decision_boundary(Perceptron.from_weights([1, 1], -1.5), [[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1']
    """
    points = check_matrix(X, sparse=False)
    if points.shape[1] != 2:
        raise ValueError(f"A decision boundary is drawn for two columns, but X has {points.shape[1]}.")
    labels = as_one_column(check_labels(model.predict(X) if y is None else y))
    check_same_length(X=len(points), y=len(labels))
    margins = 0.2 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1 + abs(points[0]))
    sides = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, _GRID).T
    predicted = check_labels(model.predict(_like(X, np.column_stack([side.ravel() for side in np.meshgrid(*sides)]))))
    check_comparable(labels, predicted)
    classes, codes = encode_labels(np.concatenate([labels, predicted]))

    ax = axes_or_new(ax)
    from matplotlib import colormaps, colors, patches, rcParams

    palette = colors.to_rgba_array([f"C{code}" for code in range(len(classes))])
    if len(classes) > len(rcParams["axes.prop_cycle"]):  # which would repeat
        palette = colormaps["turbo"](np.linspace(0, 1, len(classes)))
    regions = palette[codes[len(labels) :]].reshape(_GRID, _GRID, 4)
    ax.imshow(regions, extent=sides[:, [0, -1]].ravel(), origin="lower", aspect="auto", alpha=0.25)
    size = float(np.clip(20_000 / len(points), 1, 60))
    ax.scatter(*points.T, c=palette[codes[: len(labels)]], s=size, linewidths=0, rasterized=len(points) > 10_000)
    names = column_names(X)
    ax.set_xlabel("x0" if names is None else names[0], **LITERAL)
    ax.set_ylabel("x1" if names is None else names[1], **LITERAL)
    literal_legend(
        ax, [patches.Patch(color=colour) for colour in palette], classes, loc="upper left", bbox_to_anchor=(1, 1)
    )
    return ax
