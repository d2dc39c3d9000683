"""The options of `neighbors`. The named metrics have an area of their own."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..workload import Library
from .case import Case, estimator_cases, mean_size, written
from .tables import FORMS, Data, diamonds, table

N_ROWS = {"dense": 5000, "frame": 5000, "sparse": 1500, "narrow": 10_000}
RADII = {"dense": (0.1, 1.5), "frame": (0.1, 1.5), "sparse": (1.2, 1.41), "narrow": (0.03, 0.5)}  # few, and many
N_QUERIES = 500


@functools.cache
def rows(form: str, _: int = 0) -> Data:
    """Return the sweep's table, or as "narrow" the diamonds' three dimensions in millimetres, which suit a tree."""
    if form != "narrow":
        return table(form, N_ROWS[form])
    return table("dense", N_ROWS[form])._replace(X=diamonds()[["x", "y", "z"]].to_numpy()[: N_ROWS[form]].copy())


def mean_count(answer: Any) -> float:
    return float(np.mean([len(found) for found in (answer[1] if isinstance(answer, tuple) else answer)]))


def search_case(
    method: str, form: str, options: dict[str, Any], arguments: dict[str, Any], n_queries: int = N_QUERIES
) -> Case:
    """Return the case of a search for the last rows among the others. It includes `fit`, unless there is one query."""

    def prepare(library: Library) -> Callable[[], Any]:
        X, model = rows(form).X, library.neighbors.NearestNeighbors(n_jobs=-1, **options)
        if n_queries == 1:
            return functools.partial(getattr(model.set_params(n_jobs=None).fit(X[:-1]), method), X[-1:], **arguments)
        return lambda: getattr(model.fit(X[:-n_queries]), method)(X[-n_queries:], **arguments)

    name = ", ".join(filter(None, [written(options | arguments), method, "one row" * (n_queries == 1)]))
    return Case("NearestNeighbors", name, form, prepare, mean_count if method == "radius_neighbors" else mean_size)


def precomputed_case(method: str, form: str) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        X = rows("dense").X[:1500]
        if form == "dense":
            distances = Library("fastml").metrics.pairwise_distances(X)
        else:
            distances = Library("fastml").neighbors.kneighbors_graph(X, 50, mode="distance", include_self=True)
        model = library.neighbors.NearestNeighbors(metric="precomputed", radius=1.1, n_jobs=-1)
        return lambda: getattr(model.fit(distances), method)(distances)

    figure = mean_count if method == "radius_neighbors" else mean_size
    return Case("NearestNeighbors", f"metric='precomputed', {method}", form, prepare, figure)


def graph_case(function: str, form: str, size: float, mode: str) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        return functools.partial(getattr(library.neighbors, function), rows(form).X[:1500], size, mode=mode, n_jobs=-1)

    return Case(function, f"{size}, mode={mode!r}", form, prepare)


def decaying(distances: np.ndarray) -> np.ndarray:
    return np.exp(-distances)


def few_rows(form: str, n_rows: int) -> Data:
    return table(form, min(n_rows, N_ROWS[form] // 2))


SEARCHED = ("dense", "sparse", "narrow")
RADIUS_ARGUMENTS: list[dict[str, Any]] = [{"return_distance": False}, {}, {"sort_results": True}]
WEIGHTS: list[dict[str, Any]] = [{"weights": weights} for weights in ("uniform", "distance", decaying)]
CASES = [
    *(
        search_case("kneighbors", form, {"algorithm": algorithm}, {"n_neighbors": k})
        for form in ("dense", "narrow")
        for algorithm in ("auto", "brute", "kd_tree", "ball_tree")
        for k in (1, 500)
    ),
    *(search_case("kneighbors", form, {}, {"n_neighbors": k}) for form in ("sparse", "frame") for k in (1, 500)),
    *(search_case(method, form, {}, {}, 1) for method in ("kneighbors", "radius_neighbors") for form in FORMS),
    *(
        search_case("radius_neighbors", form, {"radius": radius}, arguments)
        for form in SEARCHED
        for radius, choices in zip(RADII[form], (RADIUS_ARGUMENTS[1:2], RADIUS_ARGUMENTS), strict=True)
        for arguments in choices
    ),
    *(
        search_case("radius_neighbors", form, {"algorithm": algorithm, "radius": RADII[form][1]}, RADIUS_ARGUMENTS[0])
        for form, algorithm in [("dense", "kd_tree"), ("dense", "ball_tree"), ("narrow", "brute")]
    ),
    *(precomputed_case(method, form) for method in ("kneighbors", "radius_neighbors") for form in FORMS[:2]),
    *(
        graph_case(function, form, size, mode)
        for form in FORMS
        for function, size in [("kneighbors_graph", 10), ("radius_neighbors_graph", RADII[form][1])]
        for mode in ("connectivity", "distance")
    ),
    *(
        case
        for name, target, methods in [
            ("KNeighborsClassifier", "labels", ("predict", "predict_proba")),
            ("KNeighborsRegressor", "targets", ("predict",)),
        ]
        for option_sets, timed, forms in [(WEIGHTS[:1], ("fit", *methods), FORMS), (WEIGHTS[1:], methods, FORMS[:1])]
        for case in estimator_cases(
            f"neighbors.{name}",
            option_sets,
            n_rows=2500,
            methods=timed,
            forms=forms,
            target=target,
            fixed={"n_jobs": -1},
            data=few_rows,
        )
    ),
]
