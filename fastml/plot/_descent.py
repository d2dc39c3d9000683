"""How a gradient descent went."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.validation.fitting import check_fitted
from ._axes import LITERAL, axes_or_new, literal_legend

_GRID = 80  # points a side


def _named(models: Any, attribute: str, remedy: str) -> list[tuple[Any, Any]]:
    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        listed = models if isinstance(models, (list, tuple)) else [models]
        named = [(getattr(model, "optimizer", type(model).__name__), model) for model in listed]
    if not named:
        raise ValueError("There is no model to draw.")
    for _, model in named:
        check_fitted(model)
        if not hasattr(model, attribute):
            raise ValueError(f"This {type(model).__name__} has no {attribute}. {remedy}")
    return named


def loss_curve(models: Any, *, ax: Any = None) -> Any:
    """Draw the loss of each epoch, on a logarithmic scale if it spans more than a factor of 100.

    Parameters
    ----------
    models : a fitted SGDRegressor, SGDClassifier or Perceptron, a list of them, or a dict from labels to them
        A list is labelled by optimizer.
    ax : Axes, default=None

    Examples
    --------
    >>> from fastml.linear_model import SGDRegressor
    >>> loss_curve(SGDRegressor(max_iter=20, tol=None).fit([[0], [1]], [1, 3])).get_xlabel()
    'epoch'
    """
    named = _named(models, "loss_curve_", "Pass a model that is fitted by gradient descent, or a pipeline's last step.")
    ax = axes_or_new(ax)
    curves = [model.loss_curve_ for _, model in named]
    lines = [ax.plot(range(1, len(curve) + 1), curve, marker="." * (len(curve) <= 30))[0] for curve in curves]
    losses = np.concatenate(curves)
    ax.set(xlabel="epoch", ylabel="loss", yscale="log" if 0 < 100 * losses.min() < losses.max() else "linear")
    ax.xaxis.get_major_locator().set_params(integer=True)
    if len(named) > 1 or isinstance(models, Mapping):
        literal_legend(ax, lines, [label for label, _ in named], loc="upper right")
    return ax


def _path(model: Any) -> np.ndarray:
    """A row for each point, with the intercept last."""
    if model.intercept_path_.shape[1] > 1:
        raise ValueError("A model of more than two classes has a path for each class. Draw a model of two.")
    return np.hstack([model.coef_path_.reshape(len(model.coef_path_), -1), model.intercept_path_])


def descent_path(
    models: Any, X: Any, y: Any, *, parameters: tuple[Any, Any] | None = None, sample_weight: Any = None, ax: Any = None
) -> Any:
    """Draw the way that two parameters took, over the contours of the loss plus the penalty.

    Parameters
    ----------
    models : a model fitted with `record_path=True`, a list of them, or a dict from labels to them
        The contours are the first one's, with its other parameters where they ended.
    X, y : the data that they were fitted on
    parameters : two of "intercept" and the features' names or positions, default=None
        By default the first two features, or the intercept and the only one.
    sample_weight : array-like, default=None
    ax : Axes, default=None

    Examples
    --------
    >>> from fastml.linear_model import SGDRegressor
    >>> X, y = [[0], [1]], [1, 3]
    >>> descent_path(SGDRegressor(max_iter=20, tol=None, record_path=True).fit(X, y), X, y).get_ylabel()
    'slope'
    """
    named = _named(models, "coef_path_", "Fit a model that descends with record_path=True.")
    first, paths = named[0][1], [_path(model) for _, model in named]
    d = first.n_features_in_
    if any(path.shape[1] != d + 1 for path in paths):
        raise ValueError("The models must all be fitted on the same features.")
    names = [*getattr(first, "feature_names_in_", ["slope"] if d == 1 else [f"x{i}" for i in range(d)]), "intercept"]
    chosen = ((0, 1) if d > 1 else ("intercept", 0)) if parameters is None else parameters
    axes: list[Any] = [names.index(name) if name in names else name if name in range(d) else -1 for name in chosen]
    if len(set(axes)) != 2 or len(axes) != 2 or -1 in axes:
        raise ValueError(f"parameters must be two of 'intercept' and the {d} features. Got {parameters!r}.")

    points = np.concatenate(paths)[:, axes]
    margins = 0.15 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1 + abs(points[0]))
    grid = np.meshgrid(*np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, _GRID).T)
    heights = first._objective_over(X, y, sample_weight, dict(zip(axes, grid, strict=True)))

    ax = axes_or_new(ax)
    levels = np.unique(np.quantile(heights, np.linspace(0.07, 0.98, 12) ** 2))  # close together in the valley
    if np.ptp(heights) > 0:
        ax.contour(*grid, heights, levels, colors="0.75", linewidths=0.8)
    lines = []
    for path in paths:
        lines += ax.plot(*path[:, axes].T, marker="o", markevery=[-1])
    ax.scatter(*np.array([path[0, axes] for path in paths]).T, marker="s", c="black", zorder=3)
    ax.set_xlabel(names[axes[0]], **LITERAL)
    ax.set_ylabel(names[axes[1]], **LITERAL)
    if len(named) > 1 or isinstance(models, Mapping):
        literal_legend(ax, lines, [label for label, _ in named], loc="upper right")
    return ax
