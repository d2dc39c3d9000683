"""The options of `KMeans` and `kmeans_plusplus`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from ..workload import Library
from .case import Case, estimator_cases, written
from .tables import FORMS, Data, table

N_ROWS = {"dense": 10_000, "frame": 10_000, "sparse": 1500}


def rows(form: str, n_rows: int) -> Data:
    return table(form, min(n_rows, N_ROWS[form]))


@functools.cache
def dated_rows(form: str, n_rows: int) -> Data:
    """Return the diamonds as a sparse matrix, with a made-up date such as 20240115 beside them."""
    data = table("dense", n_rows)
    dates = 20_240_101 + np.random.default_rng(0).integers(0, 28, n_rows)
    return data._replace(X=sparse.csr_matrix(np.column_stack([data.X, dates])))


def inertia(model: Any, data: Data) -> float:
    return float(model.inertia_)


def fits(option_sets: list[dict[str, Any]], n_rows: int = 10_000, **options: Any) -> list[Case]:
    options.setdefault("data", rows)
    fixed = {"random_state": 0}
    return estimator_cases("cluster.KMeans", option_sets, n_rows=n_rows, fixed=fixed, figure=inertia, **options)


def query_case(method: str, form: str, k: int, n_queries: int) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        X = rows(form, 1500).X
        model = library.cluster.KMeans(k, init="random", n_init=1, max_iter=1, random_state=0).fit(X)
        return functools.partial(getattr(model, method), X[:n_queries])

    return Case("KMeans", f"n_clusters={k}, {method} of {n_queries}", form, prepare)


def seeding_case(form: str, **options: Any) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        return functools.partial(library.cluster.kmeans_plusplus, rows(form, 10_000).X, random_state=0, **options)

    return Case("kmeans_plusplus", written(options), form, prepare)


CASES = [
    *fits([{}, {"algorithm": "elkan"}, {"init": "random"}, {"n_init": 3}, {"n_clusters": 2}]),
    *fits([{"n_clusters": 100}, {"n_clusters": 100, "algorithm": "elkan"}], forms=FORMS[:2]),
    *(case._replace(option=f"{case.option} of 150") for case in fits([{}, {"init": "random"}], 150)),
    *(
        case._replace(option=f"{case.option} beside a date")
        for case in fits([{"n_clusters": 20}], forms=["sparse"], data=dated_rows)
    ),
    *fits([{}], methods=("predict", "transform", "score")),
    *(
        query_case(method, form, 200, n_queries)
        for form in FORMS[:2]
        for method in ("predict", "transform")
        for n_queries in (1, 100)
    ),
    *(seeding_case(form, n_clusters=k) for form in FORMS[:2] for k in (2, 50)),
    *(seeding_case(form, n_clusters=50, n_local_trials=1) for form in FORMS[:2]),
]
