"""The splitters that estimators use inside a fit. `model_selection` makes them public, and has all the others."""

from .base import Split
from .kfold import KFold, StratifiedKFold
from .resolve import check_cv

__all__ = ["KFold", "Split", "StratifiedKFold", "check_cv"]
