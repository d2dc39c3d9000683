"""The regression tree."""

from functools import partial
from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.constraints import one_of
from .._kernels.tree.targets import Criterion
from ..base import RegressorMixin
from ._base import _DecisionTree
from ._targets import Census, Reader, read_numbers


class DecisionTreeRegressor(RegressorMixin, _DecisionTree):
    """Splits the rows again and again, each time where the error falls most.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
        A leaf predicts its median under "absolute_error", and otherwise its mean. "friedman_mse" is an old name for
        "squared_error".
    splitter, max_depth, min_samples_split, min_samples_leaf, min_weight_fraction_leaf, max_features, random_state, \
max_leaf_nodes, min_impurity_decrease, ccp_alpha, monotonic_cst, categorical_features, max_bins
        As for `DecisionTreeClassifier`.

    Attributes
    ----------
    tree_, categories_, feature_importances_, max_features_, n_outputs_, n_features_in_, feature_names_in_
        As for `DecisionTreeClassifier`.

    Examples
    --------
    >>> DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 50, 60]).predict([[0], [7]])
    array([11., 55.])
    """

    _criteria = {
        "squared_error": Criterion.SQUARED_ERROR,
        "friedman_mse": Criterion.SQUARED_ERROR,
        "absolute_error": Criterion.ABSOLUTE_ERROR,
        "poisson": Criterion.POISSON,
    }
    _constraints = {**_DecisionTree._constraints, "criterion": [one_of(*_criteria)]}
    _shared_parameters = ("max_depth", "min_samples_split", "ccp_alpha")

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        max_bins: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.max_bins = max_bins

    def _reader(self) -> Reader:
        return partial(read_numbers, self.criterion == "poisson")

    def _learn_targets(self, census: Census) -> tuple[np.ndarray, list[np.ndarray]]:
        if self.criterion == "poisson" and not any(counts[1] for _, counts in census):
            raise ValueError("Sum of y is not positive which is necessary for Poisson regression.")
        return np.ones(len(census), np.int64), []

    @row_by_row
    def predict(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The value of each row's leaf."""
        leaves = self.apply(X)
        return self.tree_.value[leaves, 0 if self.n_outputs_ == 1 else slice(None), 0]
