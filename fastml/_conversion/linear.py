"""Linear models. Only gradient descent and the ridge classifiers have private state."""

from typing import Any

import numpy as np

from .counterparts import SKLEARN, member_of
from .rule import Rule


def _sgd_to_sklearn(source: Any, target: Any) -> None:
    if not getattr(source, "average", False):
        return
    state = source._state
    averages = state["sums"] / state["n_averaged"].clip(1)[:, None]
    for name, models in (("standard", state["iterate"]), ("average", averages)):
        coefficients = models[:, :-1].astype(source.coef_.dtype)
        setattr(target, f"_{name}_coef", coefficients[0] if len(models) == 1 else coefficients)
        setattr(target, f"_{name}_intercept", models[:, -1].astype(source.coef_.dtype))


def _sgd_from_sklearn(source: Any, target: Any) -> None:
    n_models, n_steps = len(source.intercept_), getattr(source, "t_", 1.0) - 1
    target.loss_curve_, target._state = [], {"n_steps": np.full(n_models, n_steps)}
    if hasattr(source, "_average_coef"):
        iterate, average = (
            np.column_stack([np.atleast_2d(getattr(source, f"_{name}_coef")), getattr(source, f"_{name}_intercept")])
            for name in ("standard", "average")
        )
        count = max(n_steps + 1 - source.average, 0)
        target._state |= {
            "iterate": iterate.astype(np.float64),
            "sums": count * average.astype(np.float64),
            "n_averaged": np.full(n_models, float(count)),
        }


def _signs_to_sklearn(source: Any, target: Any) -> None:
    examples = np.eye(len(source.classes_), dtype=np.int64) if source._is_multilabel else source.classes_
    binarizer = member_of(SKLEARN, "preprocessing", "LabelBinarizer")(pos_label=1, neg_label=-1)
    target._label_binarizer = binarizer.fit(examples)


def _signs_from_sklearn(source: Any, target: Any) -> None:
    target._is_multilabel = source._label_binarizer.y_type_.startswith("multilabel")


_SGD = Rule(_sgd_to_sklearn, _sgd_from_sklearn, ("loss_curve_", "coef_path_", "intercept_path_"))
RULES = {
    "LinearRegression": Rule(own_attributes=("coef_std_errors_", "intercept_std_error_")),
    "LogisticRegression": Rule(),
    **dict.fromkeys(("Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV"), Rule()),
    **dict.fromkeys(("RidgeClassifier", "RidgeClassifierCV"), Rule(_signs_to_sklearn, _signs_from_sklearn)),
    **dict.fromkeys(("Perceptron", "SGDClassifier", "SGDRegressor"), _SGD),
}
