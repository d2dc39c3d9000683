"""Random forests, extremely randomised trees and isolation forests."""

from typing import Any

from .case import Case, estimator_cases
from .tables import Data, table
from .tree import ARRAYS, with_gaps, with_two_outputs

N_ROWS, N_POSTS = 3000, 400
FIXED = {"n_estimators": 10, "n_jobs": -1, "random_state": 0}


def rows(form: str, n_rows: int) -> Data:
    """Return fewer posts than diamonds, since scikit-learn is slow on them."""
    return table(form, min(n_rows, N_POSTS) if form == "sparse" else n_rows)


def forest_cases(name: str, option_sets: list[dict[str, Any]], note: str = "", **settings: Any) -> list[Case]:
    settings = {"n_rows": N_ROWS, "data": rows, "fixed": FIXED, "forms": ["dense"], **settings}
    target = "labels" if name.endswith("Classifier") else "targets"
    cases = estimator_cases(f"ensemble.{name}", option_sets, target=target, **settings)
    return [case._replace(option=f"{note}, {case.option}") if note else case for case in cases]


def root_impurity(model: Any, data: Data) -> float:
    """Return a figure that depends only on the rows that the first tree drew."""
    return float(model[0].tree_.impurity[0])


def isolation_cases(option_sets: list[dict[str, Any]], **settings: Any) -> list[Case]:
    def mean_score(model: Any, data: Data) -> float:
        return float(model.score_samples(data.X).mean())

    fixed = FIXED | {"n_estimators": 100}
    settings = {"n_rows": N_ROWS, "data": rows, "fixed": fixed, "forms": ["dense"], "figure": mean_score, **settings}
    return estimator_cases("ensemble.IsolationForest", option_sets, **settings)


EVERY_FORM: dict[str, Any] = {"forms": ["dense", "sparse", "frame"]}
CLASSIFIER, REGRESSOR = "RandomForestClassifier", "RandomForestRegressor"
CASES = [
    *forest_cases(CLASSIFIER, [{}], methods=["fit", "predict_proba"], figure=root_impurity, **EVERY_FORM),
    *forest_cases(REGRESSOR, [{}], methods=["fit", "predict"], **EVERY_FORM),
    *forest_cases("ExtraTreesClassifier", [{}], forms=ARRAYS),
    *forest_cases("ExtraTreesRegressor", [{}], forms=ARRAYS),
    # The trees differ between the libraries, and so do the numbers of the nodes.
    *(
        case._replace(figure=lambda answer: (answer[0] if isinstance(answer, tuple) else answer).shape[0])
        for case in forest_cases(CLASSIFIER, [{}], methods=["apply", "decision_path"], forms=ARRAYS)
    ),
    *forest_cases(
        CLASSIFIER,
        [
            *({"class_weight": preset} for preset in ("balanced", "balanced_subsample")),
            *({"criterion": "entropy"}, {"oob_score": True}, {"bootstrap": False}, {"max_samples": 0.1}),
            *({"max_depth": 4}, {"max_leaf_nodes": 100}, {"ccp_alpha": 0.001}),
        ],
        figure=root_impurity,
    ),
    *forest_cases(REGRESSOR, [{"criterion": "poisson"}, {"criterion": "absolute_error", "max_depth": 6}]),
    *forest_cases(REGRESSOR, [{"max_depth": 4}], methods=["predict"], forms=ARRAYS),
    *forest_cases(REGRESSOR, [{}], "NaN", data=with_gaps, methods=["fit", "predict"]),
    *forest_cases(
        REGRESSOR, [{}], "two outputs", data=with_two_outputs, methods=["fit", "predict"], figure=root_impurity
    ),
    *isolation_cases([{}], methods=["fit", "score_samples"], **EVERY_FORM),
    *isolation_cases([{"max_samples": 1.0}, {"max_features": 0.8}], methods=["fit", "score_samples"]),
    *isolation_cases([{"bootstrap": True}, {"contamination": 0.1}]),
]
