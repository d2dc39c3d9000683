"""Decision trees and their exports."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..workload import Library
from .case import Case, estimator_cases, written
from .tables import FORMS, Data, table

CLASSIFIER, REGRESSOR = "tree.DecisionTreeClassifier", "tree.DecisionTreeRegressor"
N_ROWS, N_POSTS = 10_000, 800
SEEDED = {"random_state": 0}
SHARED: list[dict[str, Any]] = [
    {"splitter": "random"},
    {"max_features": "sqrt"},
    {"max_features": 1},
    {"max_depth": 3},
    {"max_leaf_nodes": 500},
    {"ccp_alpha": 0.001},
]


def rows(form: str, n_rows: int) -> Data:
    """Return fewer posts than diamonds, since scikit-learn is slow on them."""
    return table(form, min(n_rows, N_POSTS) if form == "sparse" else n_rows)


def with_gaps(form: str, n_rows: int) -> Data:
    data = rows(form, n_rows)
    return data._replace(X=data.X + np.where(np.random.default_rng(0).random(data.X.shape) < 0.1, np.nan, 0))


def with_two_outputs(form: str, n_rows: int) -> Data:
    X, labels, targets = rows(form, n_rows)
    return Data(X, np.c_[labels, targets > np.median(targets)], np.c_[targets, labels])


def tree_cases(path: str, option_sets: list[dict[str, Any]], note: str = "", **settings: Any) -> list[Case]:
    settings = {"n_rows": N_ROWS, "data": rows, "fixed": SEEDED, **settings}
    cases = estimator_cases(path, option_sets, target="labels" if path == CLASSIFIER else "targets", **settings)
    return [case._replace(option=f"{note}, {case.option}") if note else case for case in cases]


def fit_weighted(path: str, form: str, library: Library) -> Callable[[], Any]:
    X, labels, targets = rows(form, N_ROWS)
    model, weights = getattr(library.tree, path.split(".")[1])(**SEEDED), np.arange(len(labels)) % 7 + 0.5
    return lambda: model.fit(X, labels if path == CLASSIFIER else targets, weights)


def fit_monotonic(form: str, library: Library) -> Callable[[], Any]:
    X, _, targets = rows(form, N_ROWS)
    model = library.tree.DecisionTreeRegressor(monotonic_cst=np.eye(1, X.shape[1], dtype=int)[0], **SEEDED)
    return lambda: model.fit(X, targets)


def pruning_path(library: Library) -> Callable[[], Any]:
    X, labels, _ = rows("dense", N_ROWS)
    return lambda: library.tree.DecisionTreeClassifier(**SEEDED).cost_complexity_pruning_path(X, labels)


def export(name: str, n_leaves: int, options: dict[str, Any], library: Library) -> Callable[[], Any]:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    X, labels, _ = rows("dense", N_ROWS)
    model = library.tree.DecisionTreeClassifier(max_leaf_nodes=n_leaves, **SEEDED).fit(X, labels)
    axes = {"ax": FigureCanvasAgg(Figure()).figure.subplots()} if name == "plot_tree" else {}
    return functools.partial(getattr(library.tree, name), model, **options, **axes)


def root_impurity(model: Any) -> float:
    return float(model.tree_.impurity[0])


def count_nodes(answer: Any) -> int:
    """Return the number of lines of a text, or of boxes in a plot."""
    return answer.count("\n") if isinstance(answer, str) else len(answer)


def export_case(name: str, n_leaves: int, **options: Any) -> Case:
    option = ", ".join(filter(None, [f"{n_leaves:,} leaves", written(options)]))
    return Case(name, option, "tree", functools.partial(export, name, n_leaves, options), count_nodes)


ARRAYS = FORMS[:2]  # a frame differs from an array only in how it is read, which the defaults time
TWO_OUTPUTS: dict[str, Any] = {
    "data": with_two_outputs,
    "forms": ARRAYS,
    "figure": lambda model, _: root_impurity(model),
}
CASES = [
    *tree_cases(CLASSIFIER, [{}], methods=["fit", "predict", "predict_proba"]),
    # Ties fall differently in the two libraries, and so do the numbers of the nodes.
    *(
        case._replace(figure=lambda answer: answer.shape[0])
        for case in tree_cases(CLASSIFIER, [{}], methods=["apply", "decision_path"])
    ),
    *tree_cases(CLASSIFIER, [{"criterion": "entropy"}, {"class_weight": "balanced"}, *SHARED], forms=ARRAYS),
    *tree_cases(REGRESSOR, [{}], methods=["fit", "predict"]),
    *tree_cases(REGRESSOR, [{"criterion": "poisson"}, *SHARED], forms=ARRAYS),
    *tree_cases(REGRESSOR, [{"criterion": "absolute_error", "max_depth": 8}], forms=["dense"]),
    *tree_cases(REGRESSOR, [{"criterion": "absolute_error", "max_depth": 8}], forms=["sparse"], n_rows=200),
    *(
        case
        for path in (CLASSIFIER, REGRESSOR)
        for case in [
            *tree_cases(path, [{}], "NaN", data=with_gaps, forms=["dense", "frame"], methods=["fit", "predict"]),
            *tree_cases(path, [{}], "two outputs", methods=["fit", "predict"], **TWO_OUTPUTS),
        ]
    ),
    *(
        Case(path.split(".")[1], "sample_weight, fit", form, functools.partial(fit_weighted, path, form), root_impurity)
        for path in (CLASSIFIER, REGRESSOR)
        for form in ARRAYS
    ),
    *(
        Case("DecisionTreeRegressor", "monotonic_cst, fit", form, functools.partial(fit_monotonic, form), root_impurity)
        for form in ARRAYS
    ),
    Case(
        "DecisionTreeClassifier",
        "cost_complexity_pruning_path",
        "dense",
        pruning_path,
        lambda path: path.impurities[-1],
    ),
    export_case("export_text", 1000),
    export_case("export_text", 1000, max_depth=100, show_weights=True),
    export_case("export_text", 1000, max_depth=2),
    export_case("export_graphviz", 1000),
    export_case("export_graphviz", 1000, filled=True, proportion=True),
    export_case("export_graphviz", 1000, max_depth=2),
    export_case("plot_tree", 16),
]
