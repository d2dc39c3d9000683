"""From a metric's name and parameters to its definition, which is in _kernels/metric.pxd."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.constraints import BOOL, InvalidParameterError, check_parameters, real
from .._core.inputs import FLOAT64, Matrix, as_array, check_finite, to_floats
from .._kernels.metric import Kind, Metric

_KINDS = {
    "euclidean": Kind.EUCLIDEAN,
    "l2": Kind.EUCLIDEAN,
    "sqeuclidean": Kind.SQEUCLIDEAN,
    "manhattan": Kind.MANHATTAN,
    "cityblock": Kind.MANHATTAN,
    "l1": Kind.MANHATTAN,
    "chebyshev": Kind.CHEBYSHEV,
    "infinity": Kind.CHEBYSHEV,
    "minkowski": Kind.MINKOWSKI,
    "p": Kind.MINKOWSKI,
    "hamming": Kind.HAMMING,
    "cosine": Kind.COSINE,
}
_PARAMETERS = {
    Kind.MINKOWSKI: {"p", "w"},
    Kind.EUCLIDEAN: {"squared", "w", "X_norm_squared", "Y_norm_squared"},
    Kind.COSINE: set(),
}
_NAMED_POWERS = {1: Kind.MANHATTAN, 2: Kind.EUCLIDEAN, math.inf: Kind.CHEBYSHEV}
_CONSTRAINTS = {"p": [real(0, math.inf, "(]")], "squared": [BOOL]}


class UserMetric(NamedTuple):
    function: Callable[..., float]
    parameters: Mapping[str, Any]


AnyMetric = Metric | UserMetric | Literal["precomputed"]


def resolve_metric(metric: Any, parameters: Mapping[str, Any], n_features: int, owner: str) -> AnyMetric:
    if callable(metric):
        return UserMetric(metric, parameters)
    if not isinstance(metric, str) or (metric != "precomputed" and metric not in _KINDS):
        raise InvalidParameterError(
            f"The 'metric' parameter of {owner} must be one of {[*_KINDS, 'precomputed']} or a callable. "
            f"Got {metric!r} instead. Any other distance can be given as a function of two rows, which is compiled."
        )
    allowed = set() if metric == "precomputed" else _PARAMETERS.get(_KINDS[metric], {"w"})
    for name in sorted(parameters.keys() - allowed):
        raise TypeError(f"{owner} got an unexpected argument {name!r}. The {metric} metric takes {sorted(allowed)}.")
    if metric == "precomputed":
        return "precomputed"

    check_parameters(owner, _CONSTRAINTS, parameters)
    kind, p = _KINDS[metric], float(parameters.get("p", 2))
    if kind == Kind.MINKOWSKI:
        kind = _NAMED_POWERS.get(p, kind)
    if parameters.get("squared"):
        kind = Kind.SQEUCLIDEAN
    return Metric(kind, n_features, p, _feature_weights(parameters.get("w"), kind, n_features))


def _feature_weights(w: Any, kind: Kind, n_features: int) -> np.ndarray | None:
    if w is None:
        return None
    weights = to_floats(as_array(w, "w"), "w").astype(FLOAT64)
    if weights.shape != (n_features,):
        raise ValueError(f"w needs one weight for each of the {n_features} features, but has shape {weights.shape}.")
    check_finite(weights, "w")
    if weights.min() < 0 or not weights.any():
        raise ValueError("w cannot contain negative weights, and needs at least one above zero.")
    # As p grows, w^(1/p) tends to 1: all that is left of a weight is whether it is zero.
    return np.sign(weights) if kind == Kind.CHEBYSHEV else weights


def feature_scales(metric: Metric) -> np.ndarray:
    """Factors on the features that have the effect of the metric's weights."""
    return np.ones(metric.n_features) if metric.weights is None else metric.weights ** (1 / metric.p)


def term_nanoseconds(metric: Metric) -> float:
    """Roughly what one feature of one pair costs, exactly computed. It only sizes blocks."""
    return 0.1 if metric.p in (1, 2, 3) else 1 if metric.p == 0.5 or metric.p in range(17) else 20


def check_precomputed(distances: Matrix, n_rows: int) -> None:
    if distances.shape[1] != n_rows:
        raise ValueError(
            f"Precomputed metric requires shape (n_queries, n_indexed). Got {distances.shape} for {n_rows} indexed."
        )
    values = distances if isinstance(distances, np.ndarray) else distances.data
    if values.size and np.fmin.reduce(values, axis=None) < 0:
        raise ValueError("Negative values in data passed to X, which must hold distances with metric='precomputed'.")
