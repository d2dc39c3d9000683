"""Random forests and extremely randomised trees."""

import copy
from typing import Any

from .packed import pack_estimators, sklearn_estimators
from .rule import Rule, refuse

_SAMPLING = ("_n_samples", "_n_samples_bootstrap", "_sample_weight")  # from which each tree's rows are drawn again


def _copy_sampling(source: Any, target: Any) -> None:
    vars(target).update({name: copy.copy(vars(source).get(name)) for name in _SAMPLING})


def _to_sklearn(source: Any, target: Any) -> None:
    if source.categories_ is not None:
        refuse(source, "categorical splits in a forest. Encode those columns instead of categorical_features")
    target.estimator_ = target.estimator
    target.estimators_ = sklearn_estimators(source, type(target.estimator).__name__)
    _copy_sampling(source, target)


def _from_sklearn(source: Any, target: Any) -> None:
    vars(target).pop("estimator_", None)
    pack_estimators(target)
    _copy_sampling(source, target)
    target.categories_ = None
    if hasattr(target, "keep_targets"):
        target._leaf_targets = None


RULES = dict.fromkeys(
    ("ExtraTreesClassifier", "ExtraTreesRegressor", "RandomForestClassifier", "RandomForestRegressor"),
    Rule(_to_sklearn, _from_sklearn, ("categories_",)),
)
