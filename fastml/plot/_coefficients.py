"""The coefficients of the Lasso or the elastic net against the strength of the penalty."""

from typing import Any

import numpy as np

from .._core.validation.constraints import constrained, integer
from ..linear_model import ElasticNet
from ._axes import axes_or_new, distinct_colours, literal_legend
from ._models import check_fitted_if_estimator, unsuitable_model_error, unwrap

_N_ALPHAS = 100
_SHARED_PARAMETERS = ("fit_intercept", "max_iter", "tol", "positive", "penalty_factor")


@constrained(max_named=[integer(0)])
def coefficient_path(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, max_named: int = 10, ax: Any = None
) -> Any:
    """Draw each coefficient of a Lasso or an elastic net against alpha, from the strongest penalty to the weakest.

    A column whose line leaves 0 early explains the most. A dashed line marks the model's own alpha.

    Parameters
    ----------
    model : estimator
        A fitted `Lasso`, `ElasticNet`, `LassoCV` or `ElasticNetCV` from either library. It may be the last step of a
        pipeline, or the best estimator of a search. The path has its other parameters and, after cross-validation, its
        alphas. Otherwise the path runs down to a tenth of its alpha.
    X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their targets.
    sample_weight : array-like of shape (n_samples,), default=None
        Their weights.
    max_named : int, default=10
        How many columns get a colour and a name. They are the first to leave 0, and the others are grey.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.datasets import load_diabetes
    >>> from fastml.linear_model import LassoCV
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> ax = coefficient_path(LassoCV().fit(X, y), X, y, max_named=2)
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['bmi', 's5', 'alpha = 0.00375']
    """
    from matplotlib.collections import LineCollection

    check_fitted_if_estimator(model)
    transformers, model = unwrap(model)
    if not hasattr(model, "dual_gap_"):
        raise unsuitable_model_error("coefficient_path", model, "dual_gap_", "Pass a Lasso or an ElasticNet.")
    if np.ndim(model.coef_) > 1:
        raise ValueError("plot.coefficient_path needs a model of one target.")
    for transformer in transformers:
        X = transformer.transform(X)
    alpha = model.alpha_ if hasattr(model, "alpha_") else model.alpha
    alphas, columns, coefficients = _path(model, alpha, X, y, sample_weight)

    is_active = coefficients != 0
    order = np.lexsort([-abs(coefficients[is_active.argmax(axis=0), range(len(columns))]), is_active.argmax(axis=0)])
    named, others = np.split(order[is_active.any(axis=0)[order]], [max_named])
    ax, names = axes_or_new(ax), _column_names(transformers, model)
    curves = [np.column_stack([alphas, coefficients[:, position]]) for position in others]
    ax.set(xscale="log", xlabel="alpha", ylabel="coefficient")
    ax.add_collection(LineCollection(curves, colors="0.75", linewidths=0.6, rasterized=len(curves) > 1000))
    colours = distinct_colours(len(named))
    lines = [ax.plot(alphas, coefficients[:, at], color=own)[0] for at, own in zip(named, colours, strict=True)]
    labels = [f"x{column}" if names is None else names[column] for column in columns[named]]
    if alpha > 0:
        lines.append(ax.axvline(alpha, color="black", linestyle="--", linewidth=1))
        labels.append(f"alpha = {alpha:.3g}")
    ax.autoscale_view()
    ax.xaxis.set_inverted(True)
    literal_legend(ax, lines, labels, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _path(model: Any, alpha: float, X: Any, y: Any, sample_weight: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the positive alphas, some columns, and those columns' coefficients with a row for each alpha."""
    l1_ratio = model.l1_ratio_ if hasattr(model, "l1_ratio_") else getattr(model, "l1_ratio", 1.0)
    tracer = ElasticNet(**{name: value for name, value in model.get_params().items() if name in _SHARED_PARAMETERS})
    if hasattr(model, "alphas_"):
        alphas = next(grid for grid in np.atleast_2d(model.alphas_) if alpha in grid)
    else:  # no alpha makes ridge coefficients 0, so the path of a small ratio starts where that of 0.01 would
        (top,), _, _ = tracer._compute_path(X, y, sample_weight, max(l1_ratio, 0.01), 1)
        alphas = np.geomspace(top, min(alpha or top / 100, top) / 10, _N_ALPHAS)
    alphas, path, _ = tracer._compute_path(X, y, sample_weight, l1_ratio, alphas[alphas > 0])
    return alphas, path.columns, path.coefficients[:, 0]


def _column_names(transformers: list[Any], model: Any) -> Any:
    """Return the names of the columns that the model sees, or None if they have none."""
    if hasattr(model, "feature_names_in_") or not all(hasattr(step, "get_feature_names_out") for step in transformers):
        return getattr(model, "feature_names_in_", None)
    names = None
    for transformer in transformers:
        names = transformer.get_feature_names_out(names)
    return names
