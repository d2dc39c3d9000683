"""A confusion matrix as a heat map."""

from typing import Any

import numpy as np

from .. import metrics
from ..metrics._labels import Predictions
from ._axes import LITERAL, axes_or_new, fit_font_size

_MAX_ANNOTATED_CLASSES = 25  # with more, the numbers would not fit their cells
_MAX_TICKS = 50
_DIGIT_EMS = 0.64  # the width of a digit in matplotlib's default font, which is wider than most
_PADDING_EMS = 0.7
_TICK_EMS = 1.6  # room for two digits side by side, or for a line of text
_COMFORTABLE_POINTS = 8  # a new figure grows until text of this size fits
_MIN_POINTS = 4.5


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

    Rows are true classes and columns are predicted ones. Up to 25 classes, each cell shows its value, and a new figure
    is made large enough for that. With more classes, or on axes too small for legible numbers, a colour bar is drawn
    instead.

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

    number_format = "d" if matrix.dtype.kind == "i" else ".2f" if normalize else ".4g"
    is_few = len(matrix) <= _MAX_ANNOTATED_CLASSES
    numbers = [format(value, number_format) for value in matrix.flat] if is_few else []
    cell_ems = _DIGIT_EMS * max(map(len, numbers), default=0) + _PADDING_EMS

    is_own_figure, ax = ax is None, axes_or_new(ax)
    image = ax.imshow(matrix, cmap=cmap, vmin=min(matrix.min(), 0), interpolation="nearest")
    shown = slice(None, None, -(-len(names) // _MAX_TICKS))
    _label_classes(ax, range(len(names))[shown], names[shown])
    ax.set(xlabel="Predicted", ylabel="True")
    ax.grid(False)
    if is_own_figure:
        side = _COMFORTABLE_POINTS / 72 * max(len(matrix) * cell_ems * is_few, len(names[shown]) * _TICK_EMS)
        margin = 1 + _COMFORTABLE_POINTS / 72 * _DIGIT_EMS * min(max(map(len, names)), 40)
        ax.figure.set_size_inches(np.maximum(ax.figure.get_size_inches(), side + margin))
    _fit_text(ax, image, numbers, cell_ems)
    return ax


def _label_classes(ax: Any, positions: range, names: list[str]) -> None:
    """Put the classes' names on both axes. Long ones are slanted, or upright if they are also many."""
    longest = max(map(len, names))
    is_crowded = longest > 2 and len(names) * longest > 40
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(names) <= 12 else {"rotation": 90}
    ax.set_xticks(positions, names, **LITERAL, **(slant if is_crowded else {}))
    ax.set_yticks(positions, names, **LITERAL)


def _fit_text(ax: Any, image: Any, numbers: list[str], cell_ems: float) -> None:
    """Size the names and the numbers to their cells. Where numbers would be too small to read, draw a colour bar."""
    matrix, ticks = image.get_array(), ax.get_yticklabels()
    if (engine := ax.figure.get_layout_engine()) is not None:
        engine.execute(ax.figure)
    ax.apply_aspect()
    size = fit_font_size(ax.bbox.width / len(matrix), ax, "medium", cell_ems)
    ax.tick_params(labelsize=fit_font_size(ax.bbox.height / len(ticks), ax, ticks[0].get_fontsize(), _TICK_EMS))
    if not numbers or size < _MIN_POINTS:
        ax.figure.colorbar(image, ax=ax)
        return
    is_dark = image.to_rgba(matrix)[..., :3] @ (0.3, 0.59, 0.11) < 0.5  # by luminance
    for (row, column), number in zip(np.ndindex(matrix.shape), numbers, strict=True):
        colour = "white" if is_dark[row, column] else "black"
        ax.text(column, row, number, ha="center", va="center", color=colour, fontsize=size, in_layout=False)
