"""Calls at the edges of what the kernels are made for: very few rows, very wide ones, or very many results."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..public_data import fashion_images
from ..workload import Library
from .case import Case
from .tables import table


def images(n_rows: int) -> np.ndarray:
    return fashion_images("t10k")[:n_rows] / 255


def wide_kernel(library: Library) -> Callable[[], Any]:
    return functools.partial(library.metrics.pairwise.rbf_kernel, images(1000).astype(float), images(2000)[1000:])


def few_queries(n_queries: int, library: Library) -> Callable[[], Any]:
    X = images(1000)
    return functools.partial(library.cluster.KMeans(200, init=X[:200], max_iter=1).fit(X).predict, X[:n_queries])


def most_rows_match(library: Library) -> Callable[[], Any]:
    X = np.random.default_rng(0).random((50_000, 2))
    search = library.neighbors.NearestNeighbors(radius=0.6, n_jobs=-1).fit(X).radius_neighbors
    return lambda: sum(map(len, search(X[:50], return_distance=False)))


def one_row_of_a_mixture(library: Library) -> Callable[[], Any]:
    X = images(2000)[:, 200:500].astype(float)
    model = library.mixture.GaussianMixture(5, max_iter=2, reg_covar=0.01, random_state=0).fit(X)
    return functools.partial(model.predict_proba, X[:1])


def by_columns(library: Library) -> Callable[[], Any]:
    return functools.partial(library.preprocessing.MaxAbsScaler().fit_transform, table("sparse", 6000).X.tocsc())


def clustering(name: str, n_rows: int, n_features: int, **options: Any) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        X = library.datasets.make_blobs(n_rows, n_features, centers=options["n_clusters"], random_state=0)[0]
        return lambda: len(set(getattr(library.cluster, name)(**options).fit_predict(X)))

    shown = ", ".join(f"{key}={value!r}" for key, value in options.items() if key != "random_state")
    return Case(name, f"{shown}, fit of {n_rows:,} x {n_features}", "dense", prepare)


ON_NEIGHBOURS: dict[str, Any] = {"affinity": "nearest_neighbors", "random_state": 0}
CASES = [
    Case("rbf_kernel", "784 columns", "images", wide_kernel),
    *(
        Case("KMeans", f"n_clusters=200, predict of {n}", "images", functools.partial(few_queries, n))
        for n in (16, 200)
    ),
    Case("NearestNeighbors", "radius_neighbors that match most rows", "dense", most_rows_match),
    Case("GaussianMixture", "predict_proba of one row of 300 columns", "images", one_row_of_a_mixture),
    Case("MaxAbsScaler", "fit_transform", "CSC", by_columns),
    clustering("SpectralClustering", 1000, 8, n_clusters=5, **ON_NEIGHBOURS),
    clustering("SpectralClustering", 5000, 2, n_clusters=30, **ON_NEIGHBOURS),
    clustering("AgglomerativeClustering", 150, 4, n_clusters=3, linkage="single"),
]
