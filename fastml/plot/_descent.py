"""Plots of a gradient descent: its loss by epoch or by round of boosting, and the path of its parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._core.validation.fitting import check_fitted
from ._axes import axes_or_new, grid_around, literal_axis_labels, literal_legend

_GRID_SIZE = 80  # points along each axis


def _labelled_models(models: Any, attribute: str, remedy: str, or_else: str = "") -> list[tuple[Any, Any]]:
    """Return a legend label with each model, after checking that all are fitted and have either attribute."""
    if isinstance(models, Mapping):
        labelled = list(models.items())
    else:
        listed = models if isinstance(models, (list, tuple)) else [models]
        labelled = [(getattr(model, "optimizer", type(model).__name__), model) for model in listed]
    if not labelled:
        raise ValueError("There is no model to draw.")
    for _, model in labelled:
        check_fitted(model)
        if not (hasattr(model, attribute) or hasattr(model, or_else)):
            raise ValueError(f"This {type(model).__name__} has no {attribute}. {remedy}")
    return labelled


def loss_curve(models: Any, *, ax: Any = None) -> Any:
    """Draw the loss of each epoch of gradient descent or each round of boosting, for one model or several.

    A booster's loss on its validation or out-of-bag rows is dashed. AdaBoost shows the weighted error of each round.
    The scale is logarithmic if all the losses are positive and span more than a factor of 100.

    Parameters
    ----------
    models : estimator, list of estimators, or dict
        Fitted models that have `loss_curve_`, such as `SGDRegressor`, `SGDClassifier` and `Perceptron`, or the boosters
        of `fastml.ensemble`. A dict maps legend labels to models. Those in a list are labelled by their optimizer, or
        else by their class.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.linear_model import SGDRegressor
    >>> loss_curve(SGDRegressor(max_iter=20, tol=None).fit([[0], [1]], [1, 3])).get_xlabel()
    'epoch'
    """
    remedy = "Pass a booster or a model that is fitted by gradient descent, or a pipeline's last step."
    labelled = _labelled_models(models, "loss_curve_", remedy, or_else="_loss_curves")
    curves = [_curves_of(model) for _, model in labelled]
    ax, names_models = axes_or_new(ax), len(labelled) > 1 or isinstance(models, Mapping)
    lines, labels = [], []
    for (label, _), own in zip(labelled, curves, strict=True):
        style: dict[str, Any] = {}
        for name, (steps, losses) in own.items():
            lines += ax.plot(steps, losses, marker="." * (len(losses) <= 30), **style)
            labels.append(", ".join([str(label)] * names_models + [name] * bool(name)))
            style = {"color": lines[-1].get_color(), "linestyle": "--"}
    losses = np.concatenate([line.get_ydata() for line in lines])
    units = sorted({"epoch" if hasattr(model, "loss_curve_") else "round" for _, model in labelled})
    is_wide = 0 < 100 * np.nanmin(losses) < np.nanmax(losses)
    ax.set(xlabel=" or ".join(units), ylabel="loss", yscale="log" if is_wide else "linear")
    ax.xaxis.get_major_locator().set_params(integer=True)
    if names_models or any(labels):
        literal_legend(ax, lines, labels, loc="upper right")
    return ax


def _curves_of(model: Any) -> dict[str, tuple[Any, Any]]:
    """Return the steps and the losses of each of a model's curves, by its name."""
    if hasattr(model, "loss_curve_"):
        return {"": (range(1, len(model.loss_curve_) + 1), model.loss_curve_)}
    if not (curves := model._loss_curves()):
        raise ValueError(f"This {type(model).__name__} has no record of its losses, since scikit-learn fitted it.")
    return curves


def _parameter_path(model: Any) -> np.ndarray:
    """Return the recorded parameters, with a row for each point of the path and the intercept in the last column."""
    if model.intercept_path_.shape[1] > 1:
        raise ValueError("A model of more than two classes has a path for each class. Draw a model of two.")
    return np.hstack([model.coef_path_.reshape(len(model.coef_path_), -1), model.intercept_path_])


def _parameter_columns(parameters: tuple[Any, Any] | None, names: list[str]) -> list[int]:
    """Return the columns of a path that hold the two chosen parameters. `names` has one for each column."""
    n_features = len(names) - 1
    chosen: tuple[Any, ...] = ((0, 1) if n_features > 1 else ("intercept", 0)) if parameters is None else parameters
    columns = [names.index(name) if name in names else name if name in range(n_features) else -1 for name in chosen]
    if len(set(columns)) != 2 or len(columns) != 2 or -1 in columns:
        raise ValueError(f"parameters must be two of 'intercept' and the {n_features} features. Got {parameters!r}.")
    return columns


def descent_path(
    models: Any, X: Any, y: Any, *, parameters: tuple[Any, Any] | None = None, sample_weight: Any = None, ax: Any = None
) -> Any:
    """Draw the path of two parameters during gradient descent, over the contours of the loss plus the penalty.

    A square marks the start of each path, and a dot its end. The contours belong to the first model, with all its
    other parameters held at their final values.

    Parameters
    ----------
    models : estimator, list of estimators, or dict
        Regressors or two-class classifiers, fitted on the same features with `record_path=True`. A dict maps legend
        labels to models. Those in a list are labelled by their optimizer, or else by their class.
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The rows that the models were fitted on.
    y : array-like of shape (n_samples,)
        The targets that the models were fitted on.
    parameters : tuple of two int or str, default=None
        The parameters for the horizontal and vertical axes. Each is "intercept", or a feature's position or name for
        its coefficient. None takes the first two features, or the intercept and the only feature.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights that the models were fitted with. None weights all rows equally.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.linear_model import SGDRegressor
    >>> X, y = [[0], [1]], [1, 3]
    >>> descent_path(SGDRegressor(max_iter=20, tol=None, record_path=True).fit(X, y), X, y).get_ylabel()
    'slope'
    """
    labelled = _labelled_models(models, "coef_path_", "Fit a model that descends with record_path=True.")
    first, paths = labelled[0][1], [_parameter_path(model) for _, model in labelled]
    n_features = first.n_features_in_
    if any(path.shape[1] != n_features + 1 for path in paths):
        raise ValueError("The models must all be fitted on the same features.")
    default_names = ["slope"] if n_features == 1 else [f"x{i}" for i in range(n_features)]
    names = [*getattr(first, "feature_names_in_", default_names), "intercept"]
    columns = _parameter_columns(parameters, names)

    points = np.concatenate(paths)[:, columns]
    grid = np.meshgrid(*grid_around(points, 0.15, _GRID_SIZE))
    objective = first._objective_over(X, y, sample_weight, dict(zip(columns, grid, strict=True)))

    ax = axes_or_new(ax)
    levels = np.unique(np.quantile(objective, np.linspace(0.07, 0.98, 12) ** 2))  # denser near the minimum
    if np.ptp(objective) > 0:
        ax.contour(*grid, objective, levels, colors="0.75", linewidths=0.8)
    lines = []
    for path in paths:
        lines += ax.plot(*path[:, columns].T, marker="o", markevery=[-1])
    ax.scatter(*np.array([path[0, columns] for path in paths]).T, marker="s", c="black", zorder=3)
    literal_axis_labels(ax, names[columns[0]], names[columns[1]])
    if len(labelled) > 1 or isinstance(models, Mapping):
        literal_legend(ax, lines, [label for label, _ in labelled], loc="upper right")
    return ax
