"""Splitters, cross-validation, searches and pipelines. Their estimators are cheap, so that their own work shows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from ..workload import Library
from .case import Case, mean_size, written
from .tables import FORMS, Data, table

N_ROWS = 4000
N_SPLIT_ROWS = 50_000


def case(subject: str, option: str, form: str, job: Callable[[Library, Data], Any], n_rows: int = N_ROWS) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        call = functools.partial(job, library, table(form, n_rows))
        if "n_jobs" in option:
            call()  # joblib's workers start, and import the library, only once
        return call

    return Case(subject, option, form, prepare)


def splitter(name: str, options: dict[str, Any], library: Library, data: Data) -> list[int]:
    groups = np.arange(len(data.labels)) ** 2 % 499 if "Group" in name else None
    splits = getattr(library.model_selection, name)(**options).split(data.X, data.labels, groups)
    return [test[:100].sum() for _, test in splits]


def split_once(options: dict[str, Any], library: Library, data: Data) -> Any:
    stratify = data.labels if options.get("stratify") else None
    given = options | {"stratify": stratify, "random_state": 0}
    return library.model_selection.train_test_split(data.X, data.targets, **given)[-1]


def validate(options: dict[str, Any], library: Library, data: Data) -> Any:
    results = library.model_selection.cross_validate(library.naive_bayes.ComplementNB(), data.X, data.labels, **options)
    return [scores for name, scores in sorted(results.items()) if name.startswith("test_")]


def predict(options: dict[str, Any], library: Library, data: Data) -> Any:
    return library.model_selection.cross_val_predict(library.naive_bayes.ComplementNB(), data.X, data.labels, **options)


def scaled(library: Library, last: Any) -> Any:
    return library.pipeline.Pipeline([("scale", library.preprocessing.StandardScaler(with_mean=False)), ("last", last)])


# An estimator and its grid, for each way in which candidates share work.
GRIDS: dict[str, Callable[[Library], tuple[Any, dict[str, list[Any]]]]] = {
    "nothing shared": lambda library: (library.naive_bayes.ComplementNB(), {"alpha": [0.1, 1, 10]}),
    "shared transformer": lambda library: (
        scaled(library, library.naive_bayes.ComplementNB()),
        {"last__alpha": [1, 9]},
    ),
    "shared neighbours": lambda library: (library.neighbors.KNeighborsRegressor(), {"n_neighbors": [5, 15, 25]}),
    "shared tree": lambda library: (library.tree.DecisionTreeClassifier(random_state=0), {"max_depth": [2, 3, 4]}),
    "shared Gram matrix": lambda library: (library.linear_model.Ridge(), {"alpha": [0.1, 1, 10]}),
}


def grid_search(sharing: str, options: dict[str, Any], library: Library, data: Data) -> Any:
    search = library.model_selection.GridSearchCV(*GRIDS[sharing](library), cv=3, **options)
    return [search.fit(data.X, data.labels).best_score_]


def validation_curve(sharing: str, library: Library, data: Data) -> Any:
    model, grid = GRIDS[sharing](library)
    [(name, values)] = grid.items()
    return library.model_selection.validation_curve(
        model, data.X, data.labels, param_name=name, param_range=values, cv=3
    )[1]


def learning_curve(options: dict[str, Any], library: Library, data: Data) -> Any:
    model = library.naive_bayes.ComplementNB()
    return library.model_selection.learning_curve(model, data.X, data.labels, cv=3, **options)[2]


def random_search(values: Any, library: Library, data: Data) -> Any:
    model = library.naive_bayes.ComplementNB()
    search = library.model_selection.RandomizedSearchCV(model, {"alpha": values}, n_iter=3, cv=3, random_state=0)
    return [search.fit(data.X, data.labels).best_score_]


def pipeline_case(method: str, n_rows: int, form: str) -> Case:
    def prepare(library: Library) -> Callable[[], Any]:
        X, labels, _ = table(form, N_ROWS)
        model, rows = scaled(library, library.naive_bayes.ComplementNB()).fit(X, labels), X[:n_rows]
        return (lambda: model.fit(X, labels)) if method == "fit" else lambda: getattr(model, method)(rows)

    figure = (lambda model: mean_size(model[-1].feature_log_prob_)) if method == "fit" else mean_size
    return Case("Pipeline", method + " of one row" * (n_rows == 1), form, prepare, figure)


SHUFFLED = {"shuffle": True, "random_state": 0}
SPLITTERS: list[tuple[str, dict[str, Any]]] = [
    *((name, options) for name in ("KFold", "StratifiedKFold") for options in ({}, SHUFFLED, {"n_splits": 100})),
    *((name, {"random_state": 0}) for name in ("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit")),
    *((name, options) for name in ("GroupKFold", "StratifiedGroupKFold") for options in ({}, SHUFFLED)),
    *((name, {"n_repeats": 3, "random_state": 0}) for name in ("RepeatedKFold", "RepeatedStratifiedKFold")),
    ("TimeSeriesSplit", {}),
]
VALIDATIONS: list[dict[str, Any]] = [
    {},
    {"scoring": ["accuracy", "f1_macro", "roc_auc_ovr"]},
    {"return_train_score": True, "return_indices": True},
    {"n_jobs": 2},
]

CASES = [
    *(
        case(name, written(options), "dense", functools.partial(splitter, name, options), N_SPLIT_ROWS)
        for name, options in SPLITTERS
    ),
    case("LeaveOneOut", written({}), "dense", functools.partial(splitter, "LeaveOneOut", {}), N_ROWS // 2),
    *(
        case("learning_curve", written(options), form, functools.partial(learning_curve, options), N_ROWS // 2)
        for options in ({}, {"exploit_incremental_learning": True})
        for form in FORMS
    ),
    *(
        case("validation_curve", sharing, "dense", functools.partial(validation_curve, sharing), N_ROWS // 2)
        for sharing in GRIDS
    ),
    *(
        case("train_test_split", written(options), form, functools.partial(split_once, options), N_SPLIT_ROWS)
        for options in ({}, {"shuffle": False}, {"stratify": True})
        for form in FORMS
    ),
    *(
        case("cross_validate", written(options), form, functools.partial(validate, options))
        for options in VALIDATIONS
        for form in FORMS
    ),
    *(
        case("cross_val_predict", written(options), form, functools.partial(predict, options))
        for options in ({}, {"method": "predict_proba"})
        for form in FORMS
    ),
    *(
        case("GridSearchCV", sharing, form, functools.partial(grid_search, sharing, {}), N_ROWS // 2)
        for sharing in GRIDS
        for form in FORMS
    ),
    *(
        case("GridSearchCV", f"{sharing}, n_jobs=2", "dense", functools.partial(grid_search, sharing, {"n_jobs": 2}))
        for sharing in ("nothing shared", "shared transformer", "shared tree")
    ),
    *(
        case("RandomizedSearchCV", option, "dense", functools.partial(random_search, values))
        for option, values in [("a list", np.geomspace(0.01, 10, 50)), ("a distribution", stats.loguniform(0.01, 10))]
    ),
    *(
        pipeline_case(method, n_rows, form)
        for method, n_rows in [("fit", N_ROWS), ("predict_proba", N_ROWS), ("predict", 1)]
        for form in FORMS
    ),
]
