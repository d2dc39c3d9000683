"""Exact gradient boosting, and AdaBoost, whose fitted attributes are all public."""

import copy
from typing import Any

from ..ensemble._packed_trees import PackedTrees
from .packed import pack_estimators, sklearn_estimators
from .rule import Rule


def _to_sklearn(source: Any, target: Any) -> None:
    target.estimators_ = source._arrange(sklearn_estimators(source, "DecisionTreeRegressor"))
    target._loss = copy.copy(target).set_params(loss=source._fitted_loss)._get_loss(sample_weight=None)
    target._rng = copy.deepcopy(source._random)


def _from_sklearn(source: Any, target: Any) -> None:
    vars(target)["estimators_"] = vars(target)["estimators_"].ravel()
    pack_estimators(target)
    target._trees = PackedTrees(target._trees.trees, source.n_trees_per_iteration_)
    target._fitted_loss = _LOSS_NAMES[type(source._loss).__name__]
    target._random = copy.deepcopy(source._rng)


_LOSS_NAMES = {
    "HalfSquaredError": "squared_error",
    "AbsoluteError": "absolute_error",
    "HuberLoss": "huber",
    "PinballLoss": "quantile",
    "HalfBinomialLoss": "log_loss",
    "HalfMultinomialLoss": "log_loss",
    "ExponentialLoss": "exponential",
}
RULES = {
    **dict.fromkeys(("AdaBoostClassifier", "AdaBoostRegressor"), Rule()),
    **dict.fromkeys(("GradientBoostingClassifier", "GradientBoostingRegressor"), Rule(_to_sklearn, _from_sklearn)),
}
