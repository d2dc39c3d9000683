"""What the displays share: styles, and the lines, legend and axes of a curve."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._core.pyplot import LITERAL, import_pyplot

Style = dict[str, Any]

_IS_LITERAL = "_fastml_is_literal"  # marks a line whose label is the user's text, for later legends on its axes too
_OVERLAID: Style = {"alpha": 0.5, "linestyle": "--", "color": "blue"}
CHANCE: Style = {"color": "k", "linestyle": "--"}


def axes_or_new(ax: Any) -> Any:
    """Return `ax`, or the axes of a new figure. It has no layout engine, which would refuse the user's adjustments."""
    return import_pyplot().subplots()[1] if ax is None else ax


def merge_styles(defaults: Style, given: Mapping[str, Any] | None, artist: type) -> Style:
    """Return the defaults overridden by the user's options, which may use matplotlib's aliases such as `lw`."""
    from matplotlib.cbook import normalize_kwargs

    try:
        return defaults | normalize_kwargs(dict(given or {}), artist)
    except TypeError as error:  # two aliases of one option, which scikit-learn names without quotes
        raise TypeError(str(error).replace("'", "")) from None


def draw_line(ax: Any, x: Any, y: Any, defaults: Style, given: Mapping[str, Any] | None) -> Any:
    """Draw a line and return it. A label among the user's matplotlib options is left for matplotlib to interpret."""
    from matplotlib.lines import Line2D

    (line,) = ax.plot(x, y, **merge_styles(defaults, given, Line2D))
    setattr(line, _IS_LITERAL, bool(defaults.get("label")) and "label" not in (given or {}))
    return line


def as_lists(owner: str, required: dict[str, Any], optional: dict[str, Any], name: Any) -> list[Any]:
    """Return each attribute and then the names as a list with an entry for each curve, or as None."""
    given = {f"self.{key}": value for key, value in (required | optional).items() if value is not None}
    lengths = {key: len(value) if isinstance(value, list) else 1 for key, value in given.items()}
    has_many_names = isinstance(name, list) and len(name) != 1
    if has_many_names:
        lengths["'name' (or self.name)"] = len(name)
    if len(set(lengths.values())) > 1:
        *others, last = lengths
        raise ValueError(
            f"{', '.join(others)} and {last} from `{owner}` initialization{' (or `plot`)' * has_many_names}, should "
            f"all be lists of the same length. Got: {', '.join(f'{key}: {n}' for key, n in lengths.items())}"
        )
    values = [*required.values(), *optional.values(), name]
    return [value if value is None or isinstance(value, list) else [value] for value in values]


def legend_label(name: Any, metric: str, values: Sequence[Any] | None) -> str | None:
    """Return a label such as "name (AUC = 0.91)". Several values are given by their mean and standard deviation."""
    if not values or values[0] is None:
        return None if name is None else str(name)
    summary = f"{metric} = {np.mean(values):0.2f}" + (f" +/- {np.std(values):0.2f}" if len(values) > 1 else "")
    return summary if name is None else f"{name} ({summary})"


def draw_curves(
    ax: Any, points: list[tuple[Any, Any]], names: Any, metric: str, values: Any, defaults: Style, styles: Any
) -> list[Any]:
    """Draw the curves and return their lines. Each has a label if `styles` is a list, and otherwise they share one."""
    count, names = len(points), names or [None]
    if isinstance(styles, list):
        if len(styles) != count:
            raise ValueError(f"`curve_kwargs` must be None, a dictionary or a list of length {count}. Got: {styles}.")
        names = names * count if len(names) == 1 else names
        labels = [legend_label(name, metric, values and [values[i]]) for i, name in enumerate(names)]
    elif len(names) > 1:
        raise ValueError(
            "To avoid labeling individual curves that have the same appearance, `curve_kwargs` should be a list of "
            f"{count} dictionaries. Alternatively, set `name` to `None` or a single string."
        )
    else:
        labels, styles = [legend_label(names[0], metric, values)] + [None] * (count - 1), [styles] * count
    defaults = defaults | _OVERLAID if count > 1 else defaults
    return [
        draw_line(ax, x, y, defaults | {"label": label}, style)
        for (x, y), label, style in zip(points, labels, styles, strict=True)
    ]


def finish_axes(ax: Any, titles: tuple[str, str], pos_label: Any, legend_place: str, despine: bool) -> None:
    """Make the axes the unit square, name them, and add a legend if anything has a label."""
    suffix = "" if pos_label is None else f" (Positive label: {pos_label})"
    ax.set_xlabel(titles[0] + suffix, **LITERAL)
    ax.set_ylabel(titles[1] + suffix, **LITERAL)
    ax.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), aspect="equal")
    if despine:
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["bottom", "left"]].set_bounds(0, 1)

    # matplotlib leaves out a label that starts with an underscore, so those go in afterwards.
    literal = [line for line in ax.lines if getattr(line, _IS_LITERAL, False)]
    handles = ax.get_legend_handles_labels()[0]
    handles += [line for line in literal if line not in handles]
    if handles:
        legend = ax.legend(handles, [" "] * len(handles), loc=legend_place)
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set(text=handle.get_label(), **(LITERAL if handle in literal else {}))


def one_or_all(items: list[Any]) -> Any:
    return items[0] if len(items) == 1 else items
