"""Splitting rows, cross-validation, and searching for parameters."""

from .._core.compat.public import publish
from .._core.splitters import KFold, StratifiedKFold, check_cv
from ._candidates import ParameterGrid, ParameterSampler
from ._curves import learning_curve, validation_curve
from ._groups import GroupKFold, GroupShuffleSplit, StratifiedGroupKFold
from ._leave_one_out import LeaveOneOut
from ._predict import cross_val_predict
from ._repeated import RepeatedKFold, RepeatedStratifiedKFold
from ._search import GridSearchCV, RandomizedSearchCV
from ._shuffle_split import ShuffleSplit, StratifiedShuffleSplit
from ._time_series import TimeSeriesSplit
from ._train_test_split import train_test_split
from ._validate import cross_val_score, cross_validate

__all__ = [
    "GridSearchCV",
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneOut",
    "ParameterGrid",
    "ParameterSampler",
    "RandomizedSearchCV",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
    "check_cv",
    "cross_val_predict",
    "cross_val_score",
    "cross_validate",
    "learning_curve",
    "train_test_split",
    "validation_curve",
]

publish(__name__)
