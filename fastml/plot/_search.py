"""The scores of a parameter search, against one parameter."""

from typing import Any

import numpy as np

from .._core.validation.constraints import is_real
from .._core.validation.fitting import check_fitted
from ._axes import LITERAL, axes_or_new, literal_axis_labels, literal_legend

_MAX_LINES = 8


def grid_search(search: Any, parameter: str | None = None, *, score: str | None = None, ax: Any = None) -> Any:
    """Draw a fitted search's mean test score against one parameter, and mark the best with a star.

    There is a line for each setting of the other parameters, or for the best eight settings if there are more. A single
    line gets a band of one standard deviation over the splits.

    Parameters
    ----------
    search : estimator
        A fitted `GridSearchCV` or `RandomizedSearchCV`.
    parameter : str, default=None
        The parameter for the horizontal axis. None takes the one with the most distinct values.
    score : str, default=None
        Which scorer to draw, if the search has several. None takes the one that `refit` names, or else the first.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.model_selection import GridSearchCV
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 30)}).fit(*load_iris(return_X_y=True))
    >>> grid_search(search).get_xlabel()
    'n_neighbors'
    """
    check_fitted(search)
    results, candidates = search.cv_results_, search.cv_results_["params"]
    names = [key.removeprefix("param_") for key in results if key.startswith("param_")]
    scores = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    n_values = {name: len({repr(candidate[name]) for candidate in candidates if name in candidate}) for name in names}
    parameter = _check_choice("parameter", parameter or max(names, key=n_values.__getitem__, default=None), names)
    score = _check_choice("score", score or (search.refit if search.refit in scores else scores[0]), scores)
    means, deviations = results[f"mean_test_{score}"], results[f"std_test_{score}"]

    x_of, categories = _x_coordinates(candidates, parameter)
    others = sorted(name for name in names if name != parameter and n_values[name] > 1)
    lines = _group_into_lines(candidates, x_of, others)
    comparable = np.where(np.isnan(means), -np.inf, means)  # a failed candidate ranks last
    shown = sorted(lines, key=lambda label: -comparable[lines[label]].max())[:_MAX_LINES]

    ax, handles = axes_or_new(ax), []
    for label in shown:
        x, y, spread = [x_of[index] for index in lines[label]], means[lines[label]], deviations[lines[label]]
        handles += ax.plot(x, y, marker="o", markersize=4)
        if len(lines) == 1:
            ax.fill_between(x, y - spread, y + spread, color=handles[0].get_color(), alpha=0.2, linewidth=0)
    best = max(x_of, key=comparable.__getitem__)
    ax.plot(x_of[best], means[best], marker="*", markersize=14, color=ax.xaxis.label.get_color())
    if len(lines) > 1:
        title = f"best {len(shown)} of {len(lines)}" if len(shown) < len(lines) else None
        literal_legend(ax, handles, shown, title=title, fontsize="small")
    _format_x_axis(ax, list(x_of.values()), categories)
    literal_axis_labels(ax, parameter, f"mean test {score}")
    return ax


def _check_choice(kind: str, name: Any, known: list[str]) -> str:
    if name not in known:
        raise ValueError(f"The search has no {kind} {name!r}. It has {known}.")
    return name


def _x_coordinates(candidates: list[dict[str, Any]], parameter: str) -> tuple[dict[int, float], list[str] | None]:
    """Return the x coordinate of each candidate that sets the parameter, by its index, and the names of categories.

    If every value is a finite number, it is its own coordinate and there are no categories.
    """
    values = {index: candidate[parameter] for index, candidate in enumerate(candidates) if parameter in candidate}
    if all(is_real(value) and not isinstance(value, bool) and np.isfinite(value) for value in values.values()):
        return values, None
    categories = list(dict.fromkeys(map(str, values.values())))
    return {index: categories.index(str(value)) for index, value in values.items()}, categories


def _group_into_lines(
    candidates: list[dict[str, Any]], x_of: dict[int, float], others: list[str]
) -> dict[str, list[int]]:
    """Return the indices of the candidates that agree on the other parameters, from left to right, by legend label."""
    lines: dict[str, list[int]] = {}
    for index in sorted(x_of, key=x_of.__getitem__):
        label = ", ".join(f"{name}={candidates[index][name]}" for name in others if name in candidates[index])
        lines.setdefault(label, []).append(index)
    return lines


def _format_x_axis(ax: Any, x: list[float], categories: list[str] | None) -> None:
    """Name the categories, or else use a logarithmic scale or whole-number ticks where the values suit them."""
    if categories is not None:
        ax.set_xticks(range(len(categories)), categories, **LITERAL)
    elif 0 < 100 * min(x) < max(x) and np.median(x) < max(x) / 5:
        ax.set_xscale("log")
    elif all(value == int(value) for value in x):
        ax.xaxis.get_major_locator().set_params(integer=True)
