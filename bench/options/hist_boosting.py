"""Boosting on histograms. It takes no sparse input."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..workload import Library
from .case import Case, estimator_cases
from .tables import Data, diamonds, table
from .tree import with_gaps

CLASSIFIER, REGRESSOR = "ensemble.HistGradientBoostingClassifier", "ensemble.HistGradientBoostingRegressor"
N_ROWS = 10_000
FIXED = {"max_iter": 10, "random_state": 0}
OPTIONS: list[dict[str, Any]] = [
    *({"loss": loss} for loss in ("absolute_error", "poisson", "gamma")),
    {"loss": "quantile", "quantile": 0.9},
    {"max_leaf_nodes": None},
    {"max_depth": 1},
    {"max_bins": 16},
    {"max_features": 0.3},
    {"interaction_cst": "pairwise"},
    {"interaction_cst": [[0, 1, 2], [2, 3]]},
    {"monotonic_cst": [1] + [0] * 20},
    {"early_stopping": True},
    {"early_stopping": True, "scoring": "r2"},
]


def with_categories(form: str, n_rows: int) -> Data:
    rows = diamonds()[:n_rows].drop(columns="price")
    return table(form, n_rows)._replace(X=rows.astype(dict.fromkeys(("cut", "color", "clarity"), "category")))


def cases(path: str, option_sets: list[dict[str, Any]], note: str = "", **settings: Any) -> list[Case]:
    settings = {"n_rows": N_ROWS, "fixed": FIXED, "forms": ("dense",), **settings}
    found = estimator_cases(path, option_sets, target="labels" if path == CLASSIFIER else "targets", **settings)
    return [case._replace(option=f"{note}, {case.option}") if note else case for case in found]


def fit_weighted(library: Library) -> Callable[[], Any]:
    X, _, targets = table("dense", N_ROWS)
    model = library.ensemble.HistGradientBoostingRegressor(**FIXED)
    return lambda: model.fit(X, targets, np.arange(len(X)) % 7 + 0.5).predict(X[:100])


def predict_stages(library: Library) -> Callable[[], Any]:
    X, _, targets = table("dense", N_ROWS)
    model = library.ensemble.HistGradientBoostingRegressor(**FIXED).fit(X, targets)
    return lambda: list(model.staged_predict(X))


CASES = [
    *cases(CLASSIFIER, [{}], methods=("fit", "predict", "predict_proba"), forms=("dense", "frame")),
    *cases(CLASSIFIER, [{"class_weight": "balanced"}]),
    *cases(REGRESSOR, [{}], methods=("fit", "predict"), forms=("dense", "frame")),
    *cases(REGRESSOR, OPTIONS),
    *cases(REGRESSOR, [{}], "200 rows", n_rows=200, methods=("fit", "predict")),
    *cases(REGRESSOR, [{}], "NaN", data=with_gaps, methods=("fit", "predict")),
    *cases(REGRESSOR, [{}], "categories", data=with_categories, methods=("fit", "predict"), forms=("frame",)),
    Case("HistGradientBoostingRegressor", "sample_weight, fit", "dense", fit_weighted),
    Case("HistGradientBoostingRegressor", "staged_predict", "dense", predict_stages),
]
