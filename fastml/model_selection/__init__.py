"""Splitting rows, cross-validation, and searching for parameters."""

from .._core.compat.public import publish
from ._candidates import ParameterGrid, ParameterSampler
from ._check_cv import check_cv
from ._kfold import KFold, StratifiedKFold
from ._predict import cross_val_predict
from ._search import GridSearchCV, RandomizedSearchCV
from ._shuffle_split import ShuffleSplit, StratifiedShuffleSplit
from ._train_test_split import train_test_split
from ._validate import cross_val_score, cross_validate

__all__ = [
    "GridSearchCV",
    "KFold",
    "ParameterGrid",
    "ParameterSampler",
    "RandomizedSearchCV",
    "ShuffleSplit",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "check_cv",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "train_test_split",
]

publish(__name__)
