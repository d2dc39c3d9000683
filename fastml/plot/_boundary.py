"""The decision regions of a classifier of two features."""

from typing import Any

import numpy as np

from .._core.validation.arrays import check_matrix, check_same_length
from .._core.validation.tables import as_table, column_names
from .._core.validation.targets import as_one_column, check_comparable, check_labels, encode_labels
from ._axes import (
    axes_or_new,
    distinct_colours,
    grid_around,
    literal_axis_labels,
    literal_legend,
    marker_size,
    scatter_rows,
)

_GRID_SIZE = 400  # points along each axis


def _in_container_of(X: Any, points: np.ndarray) -> Any:
    """Return the points in the same kind of table as X, if any, since a pipeline may pick its columns by name."""
    if (table := as_table(X)) is None or column_names(X) is None:
        return points
    import narwhals

    return narwhals.from_numpy(points, table.columns, backend=table.implementation).to_native()


def decision_boundary(model: Any, X: Any, y: Any = None, *, ax: Any = None) -> Any:
    """Colour the plane by the class that a model predicts, and draw the rows of X on top.

    The model is evaluated on a grid of 400 by 400 points that reaches a fifth beyond the range of X on every side.

    Parameters
    ----------
    model : estimator
        A classifier or pipeline from any library, fitted on two features.
    X : {array-like, table} of shape (n_samples, 2)
        The rows to draw. A table's column names label the axes.
    y : array-like of shape (n_samples,), default=None
        The true class of each row, which sets its colour. None colours the rows by their predicted class.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.linear_model import Perceptron
    >>> ax = decision_boundary(Perceptron.from_weights([1, 1], -1.5), [[0, 0], [0, 1], [1, 0], [1, 1]])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['0', '1']
    """
    points = check_matrix(X, sparse=False)
    assert isinstance(points, np.ndarray)
    if points.shape[1] != 2:
        raise ValueError(f"A decision boundary is drawn for two columns, but X has {points.shape[1]}.")
    labels = as_one_column(check_labels(model.predict(X) if y is None else y))
    check_same_length(X=len(points), y=len(labels))
    coordinates = grid_around(points, 0.2, _GRID_SIZE)
    grid = np.column_stack([values.ravel() for values in np.meshgrid(*coordinates)])
    predicted = check_labels(model.predict(_in_container_of(X, grid)))
    check_comparable(labels, predicted)
    classes, codes = encode_labels(np.concatenate([labels, predicted]))

    ax = axes_or_new(ax)
    from matplotlib.patches import Patch

    palette = distinct_colours(len(classes))
    regions = palette[codes[len(labels) :]].reshape(_GRID_SIZE, _GRID_SIZE, 4)
    ax.imshow(regions, extent=coordinates[:, [0, -1]].ravel(), origin="lower", aspect="auto", alpha=0.25)
    scatter_rows(ax, points, palette[codes[: len(labels)]], marker_size(len(points), 60))
    names = column_names(X)
    literal_axis_labels(ax, *(("x0", "x1") if names is None else names))
    literal_legend(ax, [Patch(color=colour) for colour in palette], classes, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
