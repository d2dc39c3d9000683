"""Exact gradient boosting and AdaBoost."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..workload import Library
from .case import Case, estimator_cases, written
from .tables import FORMS, Data, table

CLASSIFIER, REGRESSOR = "ensemble.GradientBoostingClassifier", "ensemble.GradientBoostingRegressor"
N_ROWS, N_POSTS, N_ROUNDS = 4000, 400, 8
FIXED = {"random_state": 0, "n_estimators": N_ROUNDS}
OPTIONS: list[dict[str, Any]] = [
    {"loss": "absolute_error"},
    {"loss": "huber"},
    {"subsample": 0.5},
    {"max_features": "sqrt"},
    {"max_depth": 10},
    {"max_depth": None, "max_leaf_nodes": 30},
    {"ccp_alpha": 0.001},
    {"n_iter_no_change": 5},
]


def rows(form: str, n_rows: int) -> Data:
    """Return fewer posts than diamonds, since scikit-learn is slow on them."""
    return table(form, min(n_rows, N_POSTS) if form == "sparse" else n_rows)


def two_classes(form: str, n_rows: int) -> Data:
    data = rows(form, n_rows)
    return data._replace(labels=data.labels >= 2)


def cases(path: str, option_sets: list[dict[str, Any]], **settings: Any) -> list[Case]:
    settings = {"n_rows": N_ROWS, "data": rows, "fixed": FIXED, **settings}
    return estimator_cases(path, option_sets, target="labels" if "Classifier" in path else "targets", **settings)


def fit_weighted(library: Library) -> Callable[[], Any]:
    X, _, targets = rows("dense", N_ROWS)
    model, weights = library.ensemble.GradientBoostingRegressor(**FIXED), np.arange(len(targets)) % 7 + 0.5
    return lambda: model.fit(X, targets, weights).predict(X[:100])


def fit_boosted(path: str, options: dict[str, Any], library: Library) -> Callable[[], Any]:
    X, labels, targets = rows("dense", N_ROWS)
    module, name = path.split(".")
    kind, y = ("Regressor", targets) if "Reg" in name else ("Classifier", labels)
    estimator = getattr(getattr(library, module), name)(**options)
    model = getattr(library.ensemble, f"AdaBoost{kind}")(estimator, **FIXED)
    return lambda: np.array([model.fit(X, y).score(X, y)])


def predict_by_stage(name: str, library: Library) -> Callable[[], Any]:
    X, _, targets = rows("dense", N_ROWS)
    model = getattr(library.ensemble, name)(**FIXED).fit(X, targets)
    return lambda: list(model.staged_predict(X))[-1]


BOOSTED: list[tuple[str, dict[str, Any]]] = [
    ("tree.DecisionTreeClassifier", {"max_depth": 3, "criterion": "entropy"}),
    ("tree.DecisionTreeClassifier", {"max_depth": 8}),
    ("tree.DecisionTreeRegressor", {"max_depth": 4, "min_samples_leaf": 5}),
    ("linear_model.LinearRegression", {}),
]
CASES = [
    *cases(CLASSIFIER, [{}], methods=("fit", "predict_proba")),
    *cases(CLASSIFIER, [{"loss": "exponential"}], data=two_classes, forms=("dense",)),
    *cases(REGRESSOR, [{}], methods=("fit", "predict", "apply"), forms=FORMS),
    *cases(REGRESSOR, OPTIONS, forms=("dense", "sparse")),
    Case("GradientBoostingRegressor", "weights, fit", "dense", fit_weighted),
    *cases("ensemble.AdaBoostClassifier", [{}], methods=("fit", "predict_proba")),
    *cases("ensemble.AdaBoostRegressor", [{}], methods=("fit", "predict")),
    *(
        Case(
            "AdaBoostRegressor" if "Reg" in path else "AdaBoostClassifier",
            f"{path.split('.')[1]}({written(options)}), fit",
            "dense",
            functools.partial(fit_boosted, path, options),
        )
        for path, options in BOOSTED
    ),
    *(
        Case(name, "staged_predict", "dense", functools.partial(predict_by_stage, name))
        for name in ("GradientBoostingRegressor", "AdaBoostRegressor")
    ),
]
