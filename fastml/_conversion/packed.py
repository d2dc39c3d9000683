"""Ensembles whose trees fastml keeps packed, and scikit-learn as a list of estimators."""

import copy
from typing import Any

from ..ensemble._estimators import without_tree
from ..ensemble._packed_trees import PackedTrees, compact_tree
from .counterparts import FASTML, SKLEARN, library_of, member_of
from .parameters import constructor_arguments
from .tree import convert_tree

_TREE_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "n_outputs_", "max_features_", "classes_", "n_classes_")


def _convert_member(source: Any, target_class: type) -> Any:
    target = target_class(**copy.deepcopy(constructor_arguments(source, target_class)))
    vars(target).update(copy.deepcopy({name: vars(source)[name] for name in _TREE_ATTRIBUTES if name in vars(source)}))
    target.tree_ = convert_tree(source.tree_)
    return target


def sklearn_estimators(source: Any, class_name: str) -> list[Any]:
    """Return a packed ensemble's trees as scikit-learn's estimators of this class. They are unpacked one at a time."""
    return [_convert_member(tree, member_of(SKLEARN, "tree", class_name)) for tree in source._build_estimators()]


def pack_estimators(target: Any) -> None:
    """Pack the list that the conversion has copied to `estimators_`, in which an `ExtraTree…` is still theirs."""
    trees, members = [], []
    for estimator in vars(target).pop("estimators_"):
        if library_of(type(estimator)) == SKLEARN:
            estimator = _convert_member(
                estimator, member_of(FASTML, "tree", type(estimator).__name__.replace("Extra", "Decision"))
            )
            estimator.categories_ = None
        trees.append(compact_tree(estimator.tree_))
        members.append(without_tree(estimator))
    target._store_trees(PackedTrees(trees), members)
