"""What the plots share: axes, labels, legends, colours, scatters and grids."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.pyplot import LITERAL, import_pyplot


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure if it is None."""
    return import_pyplot().subplots(layout="constrained")[1] if ax is None else ax


def literal_legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    """Add a legend whose title and labels are drawn literally."""
    # The labels go in afterwards, since older matplotlib drops those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), **options)
    legend.get_title().set(**LITERAL)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **LITERAL)


def literal_axis_labels(ax: Any, x_label: Any, y_label: Any) -> None:
    """Label both axes with text that is drawn literally."""
    ax.set_xlabel(x_label, **LITERAL)
    ax.set_ylabel(y_label, **LITERAL)


def fit_font_size(pixels: float, ax: Any, largest: float | str, ems: float = 1.15) -> float:
    """Return the font size, up to `largest`, at which `ems` fit in so many pixels. The default is a line's height."""
    from matplotlib.font_manager import FontProperties

    return float(min(pixels * 72 / ax.figure.dpi / ems, FontProperties(size=largest).get_size_in_points()))


def distinct_colours(count: int) -> np.ndarray:
    """Return so many RGBA colours, from the style's cycle unless that would repeat one."""
    from matplotlib import colormaps, colors, rcParams

    cycle = rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return colors.to_rgba_array(cycle[:count])
    if count <= 20:
        return colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])  # the dark shades, then the light ones
    # Steps of the golden ratio keep the hues of any run of numbers apart.
    steps = np.arange(count)
    shades = np.array([(0.9, 0.9), (0.5, 0.95), (0.9, 0.6)])[steps % 3]
    return colors.to_rgba_array(colors.hsv_to_rgb(np.column_stack([steps * (5**0.5 - 1) / 2 % 1, shades])))


def marker_size(n_rows: int, max_size: float) -> float:
    """Return the area of a row's marker, which shrinks as the rows grow many."""
    return float(np.clip(20_000 / n_rows, 1, max_size))


def scatter_rows(ax: Any, points: np.ndarray, colours: Any, size: float, **style: Any) -> Any:
    """Draw rows of two columns, and return their collection. Many are rasterised, to keep vector files small."""
    return ax.scatter(*points.T, c=colours, s=size, rasterized=len(points) > 10_000, **{"linewidths": 0, **style})


def grid_around(points: np.ndarray, margin: float, size: int) -> np.ndarray:
    """Return `size` evenly spaced coordinates for each column, over its range plus a relative margin at each end."""
    ranges = np.ptp(points, axis=0)
    margins = margin * np.where(ranges > 0, ranges, 1 + abs(points[0]))
    return np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, size).T
