"""Every named metric: searches, against scikit-learn's quickest `algorithm`, and the pairwise functions."""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..public_data import data_file
from ..workload import Library
from .case import Case, mean_size, written
from .tables import diamonds, table

_SEARCH_ROWS, _SEARCH_QUERIES = 12_000, 300
_MATRIX_ROWS = 1000
_BOOLEAN = ["dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
_NUMERIC = [
    *("euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "seuclidean", "cosine", "hamming"),
    *("braycurtis", "canberra", "correlation", "mahalanobis", "nan_euclidean"),
]
_SPARSE = ["euclidean", "manhattan", "cosine"]  # all that scikit-learn takes


@functools.cache
def _rows(metric: str, form: str, n_rows: int) -> Any:
    """Return rows that suit a metric. "narrow" is four measures of diamonds, on which a tree does well."""
    if metric == "haversine":
        X = np.radians(pd.read_csv(data_file("housing.csv.gz"))[["latitude", "longitude"]][:n_rows])
        return X if form == "frame" else np.ascontiguousarray(X)
    if form == "narrow":
        X = np.ascontiguousarray(diamonds()[["carat", "depth", "table", "x"]][:n_rows])
    else:
        X = table(form, n_rows).X
    if metric == "nan_euclidean":
        return X * np.where(np.random.default_rng(0).random(X.shape) < 0.05 * (np.arange(X.shape[1]) > 0), np.nan, 1)
    return X.mean(axis=0) < X if metric in _BOOLEAN else X


def _parameters(metric: str, X: Any) -> dict[str, Any]:
    if metric == "minkowski":
        return {"p": 3, "w": np.linspace(1, 2, X.shape[1])}
    if metric == "seuclidean":
        return {"V": np.asarray(X).var(axis=0)}
    if metric == "mahalanobis":  # the indicators make the covariance singular
        return {"VI": np.linalg.inv(np.cov(X, rowvar=False) + 1e-6 * np.eye(X.shape[1]))}
    return {}


def _seconds(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _search(metric: str, form: str, by_radius: bool, library: Library) -> Callable[[], Any]:
    """Return a call that fits and searches: with fastml's default, or with scikit-learn's quickest algorithm."""
    X, neighbors = _rows(metric, form, _SEARCH_ROWS), library.neighbors
    make = functools.partial(
        neighbors.NearestNeighbors, metric=metric, metric_params=_parameters(metric, X) or None, n_jobs=-1
    )
    queries = X[:: X.shape[0] // _SEARCH_QUERIES]
    radius = 1.001 * np.median(make().fit(X).kneighbors(queries[:9], 20)[0][:, -1]) + 1e-6 if by_radius else None

    def search(algorithm: str) -> np.ndarray:
        model = make(algorithm=algorithm).fit(X)
        return np.concatenate(model.radius_neighbors(queries, radius)[0]) if radius else model.kneighbors(queries)[0]

    if not neighbors.__name__.startswith("sklearn") or form == "sparse":
        return functools.partial(search, "auto")
    algorithms = [name for name, metrics in neighbors.VALID_METRICS.items() if metric in metrics]
    if metric == "minkowski":
        algorithms.remove("kd_tree")  # it refuses weights
    calls = [functools.partial(search, name) for name in algorithms]
    return min(calls, key=_seconds) if len(calls) > 1 else calls[0]


def _search_case(metric: str, form: str, by_radius: bool = False) -> Case:
    option = f"metric={metric!r}, fit and {'radius_neighbors' if by_radius else 'kneighbors'}"
    return Case("NearestNeighbors", option, form, functools.partial(_search, metric, form, by_radius))


def _pairwise_case(name: str, form: str, rows_of: str = "euclidean", has_y: bool = False, **options: Any) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        metric = options.get("metric", rows_of)
        X, function = _rows(metric, form, _MATRIX_ROWS * (1 + has_y)), getattr(library.metrics.pairwise, name)
        arguments = (X[:_MATRIX_ROWS], X[_MATRIX_ROWS:]) if has_y else (X,)
        call = functools.partial(function, *arguments, **options, **_parameters(metric, X))
        return (lambda: np.vstack(list(call()))) if name.endswith("chunked") else call

    return Case(
        name, written(options), form, prepare, lambda found: mean_size(found[1] if name.endswith("_min") else found)
    )


CASES = [
    *(_search_case(metric, "dense") for metric in [*_NUMERIC, "haversine", *_BOOLEAN]),
    *(_search_case(metric, "narrow") for metric in [*_NUMERIC, "jaccard"]),
    *(_search_case(metric, "sparse") for metric in _SPARSE),
    *(_search_case(metric, "frame") for metric in ["haversine", "correlation", "jaccard"]),
    *(_search_case(metric, "dense", True) for metric in ["haversine", "canberra", "correlation", "jaccard"]),
    *(_search_case(metric, "narrow", True) for metric in ["braycurtis", "mahalanobis"]),
    *(_pairwise_case("pairwise_distances", "dense", metric=m) for m in [*_NUMERIC, "haversine", *_BOOLEAN]),
    *(_pairwise_case("pairwise_distances", form, metric=m) for m in _SPARSE for form in ["sparse", "frame"]),
    *(
        _pairwise_case(name, form, has_y="argmin" in name)
        for name in [
            *("euclidean_distances", "manhattan_distances", "cosine_distances", "cosine_similarity"),
            *("pairwise_distances_chunked", "pairwise_distances_argmin", "pairwise_distances_argmin_min"),
        ]
        for form in ["dense", "sparse", "frame"]
    ),
    *(_pairwise_case("pairwise_distances_argmin_min", "dense", has_y=True, metric=m) for m in ["cosine", "haversine"]),
    _pairwise_case("cosine_similarity", "sparse", dense_output=False),
    _pairwise_case("linear_kernel", "sparse", dense_output=False),
    *(
        _pairwise_case(f"{name}_kernel", form)
        for name in ["linear", "polynomial", "sigmoid", "rbf", "laplacian"]
        for form in ["dense", "sparse"]
    ),
    _pairwise_case("pairwise_kernels", "dense", metric="chi2"),
    *(
        _pairwise_case(f"{metric}_distances", form, metric)
        for metric in ["haversine", "nan_euclidean"]
        for form in ["dense", "frame"]
    ),
]
