"""Random forests, extremely randomised trees and isolation forests."""

import copy
from typing import Any

from ..ensemble._isolation_trees import average_path_length
from .packed import pack_estimators, sklearn_estimators
from .rule import Rule, refuse

_SAMPLING = ("_n_samples", "_n_samples_bootstrap", "_sample_weight")  # from which each tree's rows are drawn again
_BAGGING = ("_n_samples", "_sample_weight", "_seeds")  # likewise, in an isolation forest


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


def _isolation_to_sklearn(source: Any, target: Any) -> None:
    vars(target).update({name: copy.copy(vars(source)[name]) for name in _BAGGING})
    target.estimator_ = target._get_estimator().set_params(max_depth=source.estimator_.max_depth)
    target.estimators_ = sklearn_estimators(source, "ExtraTreeRegressor")
    target._max_samples, target._max_features = source.max_samples_, source._n_tree_features
    trees = [estimator.tree_ for estimator in target.estimators_]
    target._average_path_length_per_tree = tuple(average_path_length(tree.n_node_samples) for tree in trees)
    target._decision_path_lengths = tuple(tree.compute_node_depths() for tree in trees)


def _isolation_from_sklearn(source: Any, target: Any) -> None:
    vars(target).update({name: copy.copy(vars(source)[name]) for name in _BAGGING})
    vars(target).pop("estimator_", None)
    pack_estimators(target)
    target._restore()


RULES = {
    **dict.fromkeys(
        ("ExtraTreesClassifier", "ExtraTreesRegressor", "RandomForestClassifier", "RandomForestRegressor"),
        Rule(_to_sklearn, _from_sklearn, ("categories_",)),
    ),
    "IsolationForest": Rule(_isolation_to_sklearn, _isolation_from_sklearn),
}
