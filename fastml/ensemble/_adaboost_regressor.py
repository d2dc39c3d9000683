"""AdaBoost for numbers, by the algorithm AdaBoost.R2."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import check_same_length
from .._core.validation.constraints import is_integer, one_of
from .._core.validation.targets import as_one_column, check_targets
from .._kernels.exact_boosting.medians import weighted_medians
from ..base import RegressorMixin
from ..metrics import r2_score
from ..tree import DecisionTreeRegressor
from ._adaboost import Learner, Round, _AdaBoost
from ._predictor import Predictor, pack_tree

_VALUES_PER_BLOCK = 1 << 16


def _medians(predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted median of each row of predictions."""
    medians = np.empty(len(predictions))
    blocks = spans(len(predictions), _VALUES_PER_BLOCK // len(weights) + 1)
    map_blocks(lambda rows: weighted_medians(predictions[rows], weights, medians[rows]), blocks, label="Predicting")
    return medians


class AdaBoostRegressor(RegressorMixin, _AdaBoost):
    """Predict numbers by the weighted median of simple regressors, each fitted mostly to the rows that others missed.

    Each round fits a regressor to a bootstrap sample, drawn by the rows' weights. The rows that it predicts well then
    lose weight. The boosting ends early if a regressor is perfect, or its mean loss reaches 0.5.

    Choose it to strengthen a weak regressor of any kind, even one that takes no weights. For trees, gradient boosting
    usually predicts better, and is less swayed by outliers.

    Parameters
    ----------
    estimator : regressor, default=None
        The regressor of which a copy is fitted in each round. None is `DecisionTreeRegressor(max_depth=3)`.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1.0
        The factor of each regressor's vote, and of the change in the rows' weights. A lower one needs more rounds.
    loss : {"linear", "square", "exponential"}, default="linear"
        A row's loss, from its error e as a share of the largest: e, its square, or 1 - exp(-e).
    random_state : int or RandomState, default=None
        The seed for the bootstrap samples, from which each regressor also gets a `random_state` of its own, if it has
        that parameter.

    Attributes
    ----------
    estimator_ : estimator
        The unfitted estimator that was copied for each round.
    estimators_ : list of estimators
        The fitted estimators, in order. There are fewer than `n_estimators` if the boosting ended early.
    estimator_weights_ : ndarray of shape (n_estimators,)
        The weight of each estimator's vote, and 0 for the rounds that were not reached.
    estimator_errors_ : ndarray of shape (n_estimators,)
        Each estimator's weighted error on the training rows, and 1 for the rounds that were not reached.
    feature_importances_ : ndarray of shape (n_features,)
        The weighted mean of the estimators' importances, if they have any.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    AdaBoostClassifier : The same idea for classes.
    GradientBoostingRegressor : Boosting of trees by the gradient of a loss.

    Notes
    -----
    If `estimator` is fastml's `DecisionTreeRegressor`, the trees predict together. X is then sorted once for all rounds
    unless the tree sets `min_samples_split`, `min_samples_leaf` or `max_bins`. A seed gives scikit-learn's bootstrap
    samples. A search over `n_estimators` fits once for each fold. A fit on Dask is refused, and predictions for Dask
    input are lazy.

    References
    ----------
    .. [1] H. Drucker, "Improving Regressors using Boosting Techniques", International Conference on Machine Learning,
           1997.

    Examples
    --------
    >>> from fastml.ensemble import AdaBoostRegressor
    >>> model = AdaBoostRegressor(random_state=0).fit([[1], [2], [3], [7], [8], [9]], [10, 10, 10, 50, 50, 50])
    >>> model.predict([[0], [8]])
    array([10., 50.])
    """

    _constraints = {**_AdaBoost._constraints, "loss": [one_of("linear", "square", "exponential")]}
    _shared_parameters = ("n_estimators",)
    _tree_class = DecisionTreeRegressor
    _default_depth = 3
    _metric = staticmethod(r2_score)

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int = 50,
        learning_rate: float = 1.0,
        loss: str = "linear",
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.loss = loss
        self.random_state = random_state

    def _make_learner(self, X: Any, y: Any) -> Learner:
        targets, tree = as_one_column(check_targets(y)), self.estimator_
        check_same_length(X=X.shape[0], y=len(targets))
        repeats_are_weights = (
            type(tree) is self._tree_class
            and is_integer(tree.min_samples_leaf)
            and (tree.min_samples_split, tree.min_samples_leaf, tree.max_bins) == (2, 1, None)
        )
        return Learner(self.estimator_, X, targets, shares_ranks=repeats_are_weights)

    def _boost(self, learner: Learner, weights: np.ndarray, random: "np.random.RandomState") -> Round:
        estimator, predictions = learner.fit_resampled(weights, random)
        losses = np.where(weights > 0, np.abs(predictions - learner.y), 0.0)
        losses /= losses.max() or 1.0
        if self.loss != "linear":
            losses = losses**2 if self.loss == "square" else -np.expm1(-losses)
        error = float((weights * losses).sum())
        if error <= 0:
            return Round(estimator, 1.0, 0.0, None)
        if not error < 0.5:
            return Round(None if self.estimators_ else estimator, 0.0, 1.0, None)
        vote = self.learning_rate * math.log((1 - error) / error)
        return Round(estimator, vote, error, weights * np.exp(vote * (losses - 1)))

    def _tree_predictor(self, X: Any) -> Predictor | None:
        """Return a predictor with a column for each tree, or None if the estimators must predict for themselves."""
        return Predictor(map(pack_tree, trees), len(trees)) if (trees := self._trees_for(X)) else None

    def _all_predictions(self, X: Any, predictor: Predictor | None) -> np.ndarray:
        if predictor is not None:
            return predictor.predict(X)
        return np.array([np.ravel(estimator.predict(X)) for estimator in self.estimators_], np.float64).T

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the weighted median of the regressors' predictions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            For each row, the lowest prediction at which the regressors' weights reach half of their total.
        """
        rows, weights = self._query_rows(X), self._weights()
        if (predictor := self._tree_predictor(rows)) is None:
            return _medians(self._all_predictions(rows, None), weights)
        blocks = spans(rows.shape[0], _VALUES_PER_BLOCK // len(weights) + 1)
        parts = map_blocks(lambda block: _medians(predictor.predict(rows[block]), weights), blocks, label="Predicting")
        return np.concatenate(parts)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the weighted median of the predictions after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,)
            The predictions of the regressors so far.
        """
        rows, weights = self._query_rows(X), self._weights()
        predictions = self._all_predictions(rows, self._tree_predictor(rows))
        for count in range(1, len(weights) + 1):
            yield _medians(predictions[:, :count], weights[:count])
