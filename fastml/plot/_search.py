"""A search's score against one parameter."""

from typing import Any

import numpy as np

from .._core.validation.constraints import is_real
from .._core.validation.fitting import check_fitted
from ._axes import LITERAL, axes_or_new, literal_legend

_MOST_LINES = 8


def grid_search(search: Any, parameter: str | None = None, *, score: str | None = None, ax: Any = None) -> Any:
    """Draw a fitted search's mean test score against one parameter, and mark the best.

    There is a line for each setting of the other parameters, or for the best eight. A lone line gets a band of one
    standard deviation over the splits.

    Parameters
    ----------
    search : fitted GridSearchCV or RandomizedSearchCV
    parameter : str, default=None
        None means the one with the most values.
    score : str, default=None
        One of several scorers. None means the one that `refit` names, or the first.
    ax : Axes, default=None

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
    results, settings = search.cv_results_, search.cv_results_["params"]
    names = [key.removeprefix("param_") for key in results if key.startswith("param_")]
    scores = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    n_values = {name: len({repr(own[name]) for own in settings if name in own}) for name in names}
    parameter = _chosen("parameter", parameter or max(names, key=n_values.__getitem__, default=None), names)
    score = _chosen("score", score or (search.refit if search.refit in scores else scores[0]), scores)
    means, deviations = results[f"mean_test_{score}"], results[f"std_test_{score}"]

    values = {position: own[parameter] for position, own in enumerate(settings) if parameter in own}
    is_numeric = all(is_real(value) and not isinstance(value, bool) and np.isfinite(value) for value in values.values())
    ticks = list(dict.fromkeys(map(str, values.values())))
    places = {position: value if is_numeric else ticks.index(str(value)) for position, value in values.items()}
    lines: dict[str, list[int]] = {}
    for position in sorted(places, key=places.__getitem__):
        others = [(name, value) for name, value in sorted(settings[position].items()) if name != parameter]
        lines.setdefault(", ".join(f"{name}={value}" for name, value in others if n_values[name] > 1), []).append(
            position
        )
    merits = np.where(np.isnan(means), -np.inf, means)
    shown = sorted(lines, key=lambda label: -merits[lines[label]].max())[:_MOST_LINES]

    ax, handles = axes_or_new(ax), []
    for label in shown:
        x, y, spread = [places[position] for position in lines[label]], means[lines[label]], deviations[lines[label]]
        handles += ax.plot(x, y, marker="o", markersize=4)
        if len(lines) == 1:
            ax.fill_between(x, y - spread, y + spread, color=handles[0].get_color(), alpha=0.2, linewidth=0)
    best = max(places, key=merits.__getitem__)
    ax.plot(places[best], means[best], marker="*", markersize=14, color=ax.xaxis.label.get_color())
    if len(lines) > 1:
        title = f"best {len(shown)} of {len(lines)}" if len(shown) < len(lines) else None
        literal_legend(ax, handles, shown, title=title, fontsize="small")
    if not is_numeric:
        ax.set_xticks(range(len(ticks)), ticks, **LITERAL)
    elif (
        0 < 100 * min(places.values()) < max(places.values())
        and np.median(list(places.values())) < max(places.values()) / 5
    ):
        ax.set_xscale("log")
    elif all(place == int(place) for place in places.values()):
        ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set_xlabel(parameter, **LITERAL)
    ax.set_ylabel(f"mean test {score}", **LITERAL)
    return ax


def _chosen(what: str, name: Any, known: list[str]) -> str:
    if name not in known:
        raise ValueError(f"The search has no {what} {name!r}. It has {known}.")
    return name
