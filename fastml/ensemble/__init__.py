"""Ensembles of decision trees."""

from .._core.compat.public import publish
from ._adaboost_classifier import AdaBoostClassifier
from ._adaboost_regressor import AdaBoostRegressor
from ._extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from ._gradient_boosting_classifier import GradientBoostingClassifier
from ._gradient_boosting_regressor import GradientBoostingRegressor
from ._hist_boosting import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from ._isolation_forest import IsolationForest
from ._packed_trees import PackedTrees as PackedTrees  # pickles look for it here
from ._random_forest import RandomForestClassifier, RandomForestRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "IsolationForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

publish(__name__)
