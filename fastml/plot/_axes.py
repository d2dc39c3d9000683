"""What the plots share: axes, labels, legends, scatters and grids."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..tree._pyplot import LITERAL, import_pyplot


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure if it is None."""
    return import_pyplot().subplots(layout="constrained")[1] if ax is None else ax


def literal_legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    # The labels go in afterwards, since older matplotlib drops those that start with an underscore.
    """Add a legend whose title and labels are drawn literally."""
    legend = ax.legend(handles, [" "] * len(handles), **options)
    legend.get_title().set(**LITERAL)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **LITERAL)


def literal_axis_labels(ax: Any, x_label: Any, y_label: Any) -> None:
    """Label both axes with text that is drawn literally."""
    ax.set_xlabel(x_label, **LITERAL)
    ax.set_ylabel(y_label, **LITERAL)


def scatter_rows(ax: Any, points: np.ndarray, colours: np.ndarray, max_size: float) -> None:
    """Draw rows of two columns. Markers shrink as the rows grow many, and are rasterised to keep vector files small."""
    size = float(np.clip(20_000 / len(points), 1, max_size))
    ax.scatter(*points.T, c=colours, s=size, linewidths=0, rasterized=len(points) > 10_000)


def grid_around(points: np.ndarray, margin: float, size: int) -> np.ndarray:
    """Return `size` evenly spaced coordinates for each column, over its range plus a relative margin at each end."""
    ranges = np.ptp(points, axis=0)
    margins = margin * np.where(ranges > 0, ranges, 1 + abs(points[0]))
    return np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, size).T
