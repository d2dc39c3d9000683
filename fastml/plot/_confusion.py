"""A confusion matrix as a shaded grid."""

from typing import Any

import numpy as np

from .. import metrics
from ..metrics._labels import Predictions
from ._axes import LITERAL, axes_or_new

_MOST_WRITTEN_CLASSES = 25  # beyond this, figures would not fit their cells
_MOST_TICKS = 50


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
    """Draw how often each true class was predicted as each class.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, normalize
        As for `fastml.metrics.confusion_matrix`.
    display_labels : array-like, default=None
        What to call the classes.
    cmap : str or Colormap, default="Blues"
    ax : Axes, default=None

    Examples
    --------
    >>> confusion_matrix(["cat", "dog", "dog"], ["cat", "cat", "dog"]).get_xlabel()
    'Predicted'
    """
    matrix = metrics.confusion_matrix(y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize)
    classes = Predictions(y_true, y_pred, None).chosen(labels) if display_labels is None else display_labels
    names = [str(name) for name in classes]
    if len(names) != len(matrix):
        raise ValueError(f"display_labels has {len(names)} names for {len(matrix)} classes.")

    ax = axes_or_new(ax)
    image = ax.imshow(matrix, cmap=cmap, vmin=min(matrix.min(), 0), interpolation="nearest")
    if len(matrix) > _MOST_WRITTEN_CLASSES:
        ax.figure.colorbar(image, ax=ax)
    else:
        for (row, column), value in np.ndenumerate(matrix):
            is_dark = np.dot(image.to_rgba(value)[:3], (0.3, 0.59, 0.11)) < 0.5
            text = format(value, "d" if matrix.dtype.kind == "i" else ".2f" if normalize else ".4g")
            size = "x-small" if len(matrix) > 10 else None
            ax.text(column, row, text, ha="center", va="center", color="white" if is_dark else "black", fontsize=size)
    shown = slice(None, None, -(-len(names) // _MOST_TICKS))
    is_crowded = len(names[shown]) * max(map(len, names)) > 40
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(range(len(names))[shown], names[shown], **LITERAL, **slant)
    ax.set_yticks(range(len(names))[shown], names[shown], **LITERAL)
    ax.set(xlabel="Predicted", ylabel="True")
    ax.grid(False)
    return ax
