"""A confusion matrix as a heat map."""

from typing import Any

import numpy as np

from .. import metrics
from ..metrics._labels import Predictions
from ._axes import LITERAL, axes_or_new

_MAX_ANNOTATED_CLASSES = 25  # with more, the numbers would not fit their cells
_MAX_TICKS = 50


def confusion_matrix(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    display_labels: Any = None,
    sample_weight: Any = None,
    normalize: str | None = None,
    cmap: Any = "Blues",
    ax: Any = None,
) -> Any:
    """Draw how often each true class was predicted as each class, as a heat map.

    Rows are true classes and columns are predicted ones. Up to 25 classes, each cell shows its value. With more, a
    colour bar is drawn instead.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true class of each row.
    y_pred : array-like of shape (n_samples,)
        The predicted class of each row.
    labels : array-like of shape (n_classes,), default=None
        The classes to show, in order. None shows every class in `y_true` or `y_pred`, sorted.
    display_labels : array-like of shape (n_classes,), default=None
        The name to write for each class. None writes the classes themselves.
    sample_weight : array-like of shape (n_samples,), default=None
        How much each row counts. None counts each once.
    normalize : {"true", "pred", "all"}, default=None
        Show fractions that sum to 1 in each row ("true"), in each column ("pred") or over all cells ("all"). None
        shows counts.
    cmap : str or matplotlib.colors.Colormap, default="Blues"
        The colour map of the cells.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"]).get_xlabel()
    'Predicted'
    """
    matrix = metrics.confusion_matrix(y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize)
    classes = Predictions(y_true, y_pred, None).select_classes(labels) if display_labels is None else display_labels
    names = [str(name) for name in classes]
    if len(names) != len(matrix):
        raise ValueError(f"display_labels has {len(names)} names for {len(matrix)} classes.")

    ax = axes_or_new(ax)
    image = ax.imshow(matrix, cmap=cmap, vmin=min(matrix.min(), 0), interpolation="nearest")
    if len(matrix) > _MAX_ANNOTATED_CLASSES:
        ax.figure.colorbar(image, ax=ax)
    else:
        _annotate_cells(ax, image, matrix, is_normalized=bool(normalize))
    _label_classes(ax, names)
    ax.set(xlabel="Predicted", ylabel="True")
    ax.grid(False)
    return ax


def _annotate_cells(ax: Any, image: Any, matrix: np.ndarray, is_normalized: bool) -> None:
    """Write each value in its cell, in white or black according to the cell's luminance."""
    number_format = "d" if matrix.dtype.kind == "i" else ".2f" if is_normalized else ".4g"
    size = "x-small" if len(matrix) > 10 else None
    for (row, column), value in np.ndenumerate(matrix):
        colour = "white" if np.dot(image.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.5 else "black"
        ax.text(column, row, format(value, number_format), ha="center", va="center", color=colour, fontsize=size)


def _label_classes(ax: Any, names: list[str]) -> None:
    """Put the classes' names on both axes. Many names are thinned out, and long ones are slanted."""
    shown = slice(None, None, -(-len(names) // _MAX_TICKS))
    is_crowded = len(names[shown]) * max(map(len, names)) > 40
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(names))[shown], names[shown], **LITERAL, **slant)
    ax.set_yticks(range(len(names))[shown], names[shown], **LITERAL)
