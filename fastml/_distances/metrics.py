"""Resolving a metric's name and parameters to its definition, in _kernels/distances/metric.pxd or _kernels/metrics."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from .._core.data.moments import column_moments
from .._core.parallel.blas import one_blas_thread
from .._core.validation.arrays import FLOAT64, Finite, Matrix, as_array, check_finite, to_floats
from .._core.validation.constraints import BOOL, Constraint, InvalidParameterError, check_parameters, is_real, real
from .._core.warn import warn
from .._kernels.distances.metric import Kind, Metric
from .._kernels.metrics.dense_metric import DenseKind, DenseMetric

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
BOOLEAN_METRICS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OTHER_METRICS = {  # the names that are not in _KINDS, each with its parameters
    **dict.fromkeys(("braycurtis", "canberra", "correlation", "haversine", *BOOLEAN_METRICS), frozenset[str]()),
    "mahalanobis": {"V", "VI"},
    "nan_euclidean": {"missing_values", "squared"},
    "precomputed": set(),
    "seuclidean": {"V"},
}
_PARAMETERS = {
    Kind.MINKOWSKI: {"p", "w"},
    Kind.EUCLIDEAN: {"squared", "w", "X_norm_squared", "Y_norm_squared"},
    Kind.COSINE: set(),
}
_NAMED_POWERS = {1: Kind.MANHATTAN, 2: Kind.EUCLIDEAN, math.inf: Kind.CHEBYSHEV}
_CONSTRAINTS = {"p": [real(0, math.inf, "(]")], "squared": [BOOL], "missing_values": [Constraint("a float", is_real)]}


class UserMetric(NamedTuple):
    """A user's own metric, which is called on every pair."""

    function: Any  # a function of two rows, or an object such as a `DistanceMetric` with a `pairwise` method
    parameters: Mapping[str, Any]


AnyMetric = Metric | DenseMetric | UserMetric | Literal["precomputed"]


def resolve_metric(metric: Any, parameters: Mapping[str, Any], n_features: int, owner: str) -> AnyMetric:
    """Check a metric and its parameters, and return its definition. `owner` names the caller in messages."""
    if callable(metric) or hasattr(metric, "pairwise"):
        return UserMetric(metric, parameters)
    if not isinstance(metric, str) or (metric not in _OTHER_METRICS and metric not in _KINDS):
        raise InvalidParameterError(
            f"The 'metric' parameter of {owner} must be one of {sorted([*_KINDS, *_OTHER_METRICS])} or a callable. "
            f"Got {metric!r} instead. Any other distance can be given as a function of two rows, which is compiled."
        )
    allowed = _OTHER_METRICS[metric] if metric in _OTHER_METRICS else _PARAMETERS.get(_KINDS[metric], {"w"})
    for name in sorted(parameters.keys() - allowed):
        raise TypeError(f"{owner} got an unexpected argument {name!r}. The {metric} metric takes {sorted(allowed)}.")
    if metric == "precomputed":
        return "precomputed"

    check_parameters(owner, _CONSTRAINTS, parameters)
    if metric == "seuclidean":
        variances = _required_array(parameters, "V", (n_features,), metric)
        if variances.min() < np.finfo(FLOAT64).tiny:
            raise ValueError(
                f"seuclidean needs variances above 0, but V has {variances.min()} at {variances.argmin()}."
            )
        return Metric(Kind.EUCLIDEAN, n_features, 2, 1 / variances)
    if metric in _OTHER_METRICS:
        return _dense_metric(metric, parameters, n_features)
    kind, p = _KINDS[metric], float(parameters.get("p", 2))
    if kind == Kind.MINKOWSKI:
        kind = _NAMED_POWERS.get(p, kind)
    if parameters.get("squared"):
        kind = Kind.SQEUCLIDEAN
    return Metric(kind, n_features, p, _feature_weights(parameters.get("w"), kind, n_features))


def _dense_metric(name: str, parameters: Mapping[str, Any], n_features: int) -> DenseMetric:
    if name == "haversine" and n_features != 2:
        raise ValueError(f"Haversine distance only valid in 2 dimensions, latitude and longitude. Got {n_features}.")
    if name == "mahalanobis":
        key = "V" if parameters.get("VI") is None and "V" in parameters else "VI"
        matrix = _required_array(parameters, key, (n_features, n_features), name)
        parameters = {"inverse_covariance": matrix if key == "VI" else _inverse_covariance(matrix)}
    return DenseMetric(DenseKind[name.upper()], n_features, **parameters)


def _required_array(parameters: Mapping[str, Any], name: str, shape: tuple[int, ...], metric: str) -> np.ndarray:
    if parameters.get(name) is None:
        raise ValueError(f"The {name!r} parameter is required for the {metric} metric between two sets of rows.")
    values = np.array(to_floats(as_array(parameters[name], name), name), FLOAT64, order="C")
    if values.shape != shape:
        raise ValueError(f"{name} must have shape {shape} for the {metric} metric, but has {values.shape}.")
    check_finite(values, name)
    return values


def _inverse_covariance(covariance: np.ndarray) -> np.ndarray:
    scales = np.sqrt(np.abs(covariance.diagonal()))  # so that a column's unit does not decide the rank
    with one_blas_thread:
        if not scales.all() or np.linalg.matrix_rank(covariance / scales / scales[:, None]) < len(scales):
            raise ValueError("The covariance is singular. Drop the columns that others determine, or pass VI.")
        return np.ascontiguousarray(np.linalg.inv(covariance))


def with_power(metric: Any, parameters: Mapping[str, Any] | None, p: float | None) -> dict[str, Any]:
    """Return an estimator's `metric_params`, with its own `p` if the metric takes one and they give none."""
    parameters = dict(parameters or {})
    if p is None or not (isinstance(metric, str) and metric in ("minkowski", "p")):
        return parameters
    if "p" in parameters:
        warn(
            "Parameter p is found in metric_params. The corresponding parameter from __init__ is ignored.",
            SyntaxWarning,
        )
    return {"p": p} | parameters


def with_estimates(metric: Any, parameters: Mapping[str, Any], X: Matrix) -> Mapping[str, Any]:
    """Return the parameters, with V estimated from X if the metric needs it and the user gave neither V nor VI."""
    if metric not in ("seuclidean", "mahalanobis") or any(parameters.get(name) is not None for name in ("V", "VI")):
        return parameters
    n_rows = X.shape[0]
    if n_rows < 2:
        raise ValueError(f"The {metric} metric cannot estimate V from one row. Pass V.")
    if metric == "seuclidean":
        return {**parameters, "V": np.square(column_moments(X).deviation) * (n_rows / (n_rows - 1))}
    rows = require_dense(X, metric)
    with one_blas_thread:
        return {**parameters, "V": np.atleast_2d(np.cov(rows, rowvar=False, dtype=FLOAT64))}


def require_dense(X: Matrix, metric: str) -> np.ndarray:
    """Return X, or raise an error if it is sparse."""
    if not isinstance(X, np.ndarray):
        raise InvalidParameterError(f"Metric {metric!r} not valid for sparse input. Use X.toarray().")
    return X


def finite_for(metric: Any, wanted: Finite = True) -> Finite:
    """Return the `finite` option of `check_matrix` for a metric. nan_euclidean always accepts NaN alone."""
    return "allow-nan" if metric == "nan_euclidean" else wanted


def _feature_weights(w: Any, kind: Kind, n_features: int) -> np.ndarray | None:
    if w is None:
        return None
    weights = to_floats(as_array(w, "w"), "w").astype(FLOAT64)
    if weights.shape != (n_features,):
        raise ValueError(f"w needs one weight for each of the {n_features} features, but has shape {weights.shape}.")
    check_finite(weights, "w")
    if weights.min() < 0 or not weights.any():
        raise ValueError("w cannot contain negative weights, and needs at least one above zero.")
    # As p grows, w^(1/p) tends to 1, so it only matters whether a weight is zero.
    return np.sign(weights) if kind == Kind.CHEBYSHEV else weights


def feature_scales(metric: Metric) -> np.ndarray:
    """Return factors for the features that have the same effect as the metric's weights."""
    return np.ones(metric.n_features) if metric.weights is None else metric.weights ** (1 / metric.p)


def term_nanoseconds(metric: Metric) -> float:
    """Return the approximate cost of one feature of one exact distance. It only sizes blocks."""
    return 0.1 if metric.p in (1, 2, 3) else 1 if metric.p == 0.5 or metric.p in range(17) else 20


def check_precomputed(distances: Matrix, n_rows: int) -> None:
    """Raise an error unless the distances are non-negative, with a column for each of `n_rows` fitted rows."""
    if distances.shape[1] != n_rows:
        raise ValueError(
            f"Precomputed metric requires shape (n_queries, n_indexed). Got {distances.shape} for {n_rows} indexed."
        )
    values = distances if isinstance(distances, np.ndarray) else distances.data
    if values.size and np.fmin.reduce(values, axis=None) < 0:
        raise ValueError("Negative values in data passed to precomputed distance matrix: it takes non-negative values.")
