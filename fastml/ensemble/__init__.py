"""Ensembles of decision trees."""

from .._core.compat.public import publish
from ._extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._packed_trees import PackedTrees as PackedTrees  # pickles look for it here
from ._random_forest import RandomForestClassifier, RandomForestRegressor

__all__ = [
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

publish(__name__)
