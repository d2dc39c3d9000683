"""What a forest does with numeric targets: their mean, and their quantiles."""

from typing import Any

import numpy as np

from .._core.compat.state import State
from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import as_array, to_floats
from .._core.validation.constraints import BOOL, constrained, real
from ..base import RegressorMixin
from ..metrics import r2_score
from ..tree import DecisionTreeRegressor
from ..tree._training import TrainingSet
from ._forest import _Forest, forest_constraints
from ._packed_trees import CompactTree
from ._quantiles import LeafTargets


class _ForestRegressor(RegressorMixin, _Forest):
    """A forest of regression trees, whose predictions it averages."""

    _tree_class = DecisionTreeRegressor
    _oob_attribute = "oob_prediction_"
    _constraints = {**forest_constraints(DecisionTreeRegressor), "keep_targets": [BOOL]}

    keep_targets: bool
    _leaf_targets: dict[str, np.ndarray] | None  # the fields of `LeafTargets`, for `_trees`

    def _record_targets(self, template: Any, training: TrainingSet) -> TrainingSet:
        if self.keep_targets and self.n_outputs_ > 1:
            raise ValueError(f"keep_targets needs one output, and y has {self.n_outputs_}. Fit a forest for each.")
        return training

    def _extra_bytes(self, tree: CompactTree) -> int:
        return super()._extra_bytes(tree) + (4 * (self._n_samples + tree.packed.n_nodes) if self.keep_targets else 0)

    def _record_out_of_bag(self, means: np.ndarray, training: TrainingSet) -> None:
        self.oob_prediction_ = means[:, 0] if self.n_outputs_ == 1 else means
        self.oob_score_ = (self.oob_score if callable(self.oob_score) else r2_score)(training.y, self.oob_prediction_)

    def _finish_fit(self, training: TrainingSet) -> None:
        self._leaf_targets = None
        if self.keep_targets:
            found = LeafTargets.collect(self._trees, training.X, training.y[:, 0], training.weights, self.n_jobs)
            self._leaf_targets = found._asdict()

    def _has_edited_trees(self) -> bool:
        now, then = self._packed_trees().trees, self._trees.trees
        return now is not then and [tree.packed for tree in now] != [tree.packed for tree in then]

    def __getstate__(self) -> State:
        is_outdated = vars(self).get("_leaf_targets") is not None and self._has_edited_trees()
        return super().__getstate__() | ({"_leaf_targets": None} if is_outdated else {})

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the mean over the trees of the value of each row's leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predictions.
        """
        means = self._mean_values(X)
        return means[:, 0] if self.n_outputs_ == 1 else means

    @row_by_row
    def predict_quantiles(self, X: Any, quantiles: Any) -> np.ndarray:
        """Predict quantiles of each row's target, as a quantile regression forest. It needs `keep_targets`.

        Each tree shares an equal weight among the training rows in the row's leaf, in proportion to their
        `sample_weight`. A quantile is the least of their targets at which the weight reaches that share.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.
        quantiles : float or array-like of shape (n_quantiles,)
            The shares, from 0 to 1. The median is 0.5.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_quantiles)
            The quantiles, with a column for each unless `quantiles` is a single number.
        """
        matrix = self._check_rows(X)
        if self._leaf_targets is None or self._has_edited_trees():
            raise ValueError(
                "Quantiles need the targets in each leaf. Fit the forest with keep_targets=True, and do not edit "
                "estimators_ afterwards."
            )
        shares = to_floats(as_array(quantiles, "quantiles"), "quantiles").astype(np.float64)
        if shares.ndim > 1 or not shares.size or not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"quantiles must be a number from 0 to 1, or a list of them. Got {quantiles!r}.")
        found = LeafTargets(**self._leaf_targets).quantiles(self._trees, matrix, shares.ravel(), self.n_jobs)
        return found if shares.ndim else found[:, 0]

    @constrained(coverage=[real(0.0, 1.0, "(]")])
    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """Predict a range in which each row's target should lie. It needs `keep_targets`.

        The ends are two of `predict_quantiles`, with equal shares beyond them. The coverage is an estimate and no
        guarantee, so check it on held-out rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.
        coverage : float, default=0.9
            The probability that a target lies in its range, above 0 and up to 1.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and the upper end of each range.
        """
        return self.predict_quantiles(X, [(1 - coverage) / 2, (1 + coverage) / 2])
