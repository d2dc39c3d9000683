"""Exact gradient boosting and AdaBoost, with their defaults, fitted on nine tenths of the rows."""

from typing import Any

import numpy as np

from ..public_data import coded_adult, coded_diamonds
from ..workload import Library, Workload
from .forest import Data, fitting
from .tree import classes, first_rows


def boosting(name: str, work: str, rows: Data, kind: str) -> Workload:
    """Return a workload with a forest's split of the rows and its check of the score."""

    def fit(library: Library, X: np.ndarray, y: np.ndarray, *held_out: np.ndarray) -> Any:
        return getattr(library.ensemble, kind)(random_state=0).fit(X, y)

    forest = fitting(name, work, rows, n_trees=1)
    return Workload(name, f"`{kind}()`, {work}", forest.data, fit, forest.check)


def adult(share: float) -> tuple[Any, ...]:
    return first_rows(*coded_adult(), share)


def diamonds(share: float) -> tuple[Any, ...]:
    return first_rows(*coded_diamonds(), share)


WORKLOADS = [
    boosting("boost_exact", "20,000 x 30, 2 classes", classes(20_000, 2), "GradientBoostingClassifier"),
    boosting("boost_exact_small", "1,000 x 30, 2 classes", classes(1000, 2), "GradientBoostingClassifier"),
    boosting("boost_exact_adult", "Adult", adult, "GradientBoostingClassifier"),
    boosting("boost_exact_diamonds", "the price of diamonds", diamonds, "GradientBoostingRegressor"),
    boosting("adaboost", "20,000 x 30, 2 classes", classes(20_000, 2), "AdaBoostClassifier"),
    boosting("adaboost_adult", "Adult", adult, "AdaBoostClassifier"),
    boosting("adaboost_diamonds", "the price of diamonds", diamonds, "AdaBoostRegressor"),
]
