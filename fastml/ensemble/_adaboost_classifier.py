"""AdaBoost for classes, by the algorithm SAMME."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.compat.routing import named_arguments
from .._core.data.row_by_row import row_by_row
from .._core.validation.targets import check_label_column, encode_labels
from ..base import ClassifierMixin
from ..metrics import accuracy_score
from ..tree import DecisionTreeClassifier
from ._adaboost import Learner, Round, _AdaBoost
from ._losses import Binomial, Multinomial
from ._predictor import Predictor, pack_tree


class AdaBoostClassifier(ClassifierMixin, _AdaBoost):
    """Classify by a weighted vote of simple classifiers, each fitted with more weight on the rows that others missed.

    After each round, the rows that its classifier got wrong gain weight, and the classifier gets a vote that rises with
    its weighted accuracy. The boosting ends early if a classifier is perfect, or no better than chance.

    Choose it to strengthen a weak classifier of any kind. For trees, gradient boosting usually predicts better, above
    all where some labels are wrong, and gives more useful probabilities.

    Parameters
    ----------
    estimator : classifier, default=None
        The classifier of which a copy is fitted in each round. Its `fit` must take `sample_weight`. None is
        `DecisionTreeClassifier(max_depth=1)`.
    n_estimators : int, default=50
        The most rounds.
    learning_rate : float, default=1.0
        The factor of each classifier's vote, and so of the change in the rows' weights. A lower one needs more rounds.
    random_state : int or RandomState, default=None
        The seed from which each classifier gets a `random_state` of its own, if it has that parameter.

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
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_classes_ : int
        The number of classes.

    See Also
    --------
    AdaBoostRegressor : The same idea for numbers.
    GradientBoostingClassifier : Boosting of trees by the gradient of a loss.

    Notes
    -----
    If `estimator` is fastml's `DecisionTreeClassifier`, X is sorted once for all rounds, and the trees predict
    together. They are those that separate fits would give. A search over `n_estimators` fits once for each fold. A fit
    on Dask is refused, and predictions for Dask input are lazy.

    References
    ----------
    .. [1] Y. Freund and R. Schapire, "A Decision-Theoretic Generalization of On-Line Learning and an Application to
           Boosting", Journal of Computer and System Sciences 55, 1997.
    .. [2] J. Zhu, H. Zou, S. Rosset and T. Hastie, "Multi-class AdaBoost", Statistics and Its Interface 2, 2009.

    Examples
    --------
    No single threshold parts these classes, but a vote of three does.

    >>> from fastml.ensemble import AdaBoostClassifier
    >>> X, y = [[1], [2], [3], [4], [5], [6]], [0, 0, 1, 1, 0, 0]
    >>> [*AdaBoostClassifier(n_estimators=3).fit(X, y).staged_score(X, y)][-1]
    1.0
    """

    _shared_parameters = ("n_estimators",)
    _tree_class = DecisionTreeClassifier
    _default_depth = 1
    _metric = staticmethod(accuracy_score)

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 50, learning_rate: float = 1.0, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _make_learner(self, X: Any, y: Any) -> Learner:
        if "sample_weight" not in named_arguments(self.estimator_.fit):
            raise ValueError(f"{type(self.estimator_).__name__} doesn't support sample_weight, which AdaBoost needs.")
        labels = check_label_column(y, X.shape[0])
        self.classes_ = encode_labels(labels)[0]
        self.n_classes_ = len(self.classes_)
        return Learner(self.estimator_, X, labels, shares_ranks=type(self.estimator_) is self._tree_class)

    def _boost(self, learner: Learner, weights: np.ndarray, random: "np.random.RandomState") -> Round:
        estimator, is_wrong = learner.fit_weighted(weights, random)
        error = float((weights * is_wrong).sum() / weights.sum())
        if error <= 0:
            return Round(estimator, 1.0, 0.0, None)
        if error >= 1 - 1 / self.n_classes_:
            if not self.estimators_:
                raise ValueError("The first classifier is no better or worse than random, so it cannot be boosted.")
            return Round(None, 0.0, 1.0, None)
        vote = self.learning_rate * (math.log((1 - error) / error) + math.log(self.n_classes_ - 1))
        with np.errstate(over="ignore", invalid="ignore"):
            return Round(estimator, vote, error, weights * np.array([1, np.exp(vote)]).take(is_wrong))

    def _votes(self, is_chosen: np.ndarray, weight: float) -> np.ndarray:
        """Return a classifier's votes, from which classes it chose. They sum to 0, and two classes need one column."""
        if self.n_classes_ == 2:
            return np.where(is_chosen[:, 1:], 2 * weight, -2 * weight)
        return (
            np.where(is_chosen, weight, -1 / (self.n_classes_ - 1) * weight) if self.n_classes_ > 1 else 0.0 * is_chosen
        )

    def _running_votes(self, X: Any, is_staged: bool) -> Iterator[tuple[np.ndarray, float]]:
        """Yield the sum of the votes and the sum of their weights, after each round or at least after the last."""
        X, weights = self._query_rows(X), self._weights().tolist()
        self._require_consistent("classes_", len(self.classes_) == self.n_classes_)
        sums, totals = np.zeros((X.shape[0], 1 if self.n_classes_ == 2 else self.n_classes_)), np.cumsum(weights)
        trees, codes = self._trees_for(X), np.arange(self.n_classes_)
        if trees and all(np.array_equal(estimator.classes_, self.classes_) for estimator in self.estimators_):
            predictor = Predictor(
                pack_tree(tree, self._votes(tree.value[:, 0].argmax(axis=1)[:, None] == codes, weight))
                for tree, weight in zip(trees, weights, strict=True)
            )
            step = 1 if is_staged else len(trees)
            for stop in range(step, len(trees) + 1, step):
                predictor.add(X, sums, stop - step, stop)
                yield sums, totals[stop - 1]
            return
        for estimator, weight, total in zip(self.estimators_, weights, totals, strict=True):
            sums += self._votes(np.asarray(estimator.predict(X))[:, None] == self.classes_, weight)
            yield sums, total

    def _decisions(self, sums: np.ndarray, total: float) -> np.ndarray:
        return (sums[:, 0] if self.n_classes_ == 2 else sums) / total

    def _labels(self, decisions: np.ndarray) -> np.ndarray:
        return self.classes_.take(decisions > 0 if decisions.ndim == 1 else decisions.argmax(axis=1))

    def _probabilities(self, decisions: np.ndarray) -> np.ndarray:
        if decisions.ndim == 1:
            return Binomial().probabilities(decisions[None])
        return Multinomial(self.n_classes_).probabilities(decisions.T / max(self.n_classes_ - 1, 1))

    @row_by_row
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the weighted mean of the classifiers' votes.

        A classifier gives 1 to the class that it predicts, and -1 / (n_classes - 1) to each other one.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The mean vote for each class in the order of `classes_`, or for two classes the second's less the first's.
        """
        *_, last = self._running_votes(X, is_staged=False)
        return self._decisions(*last)

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the class with the most votes, by weight.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels. A tie goes to the class that comes first in `classes_`.
        """
        return self._labels(self.decision_function(X))

    @row_by_row
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities, as the softmax of the mean votes divided by `n_classes_ - 1`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`. They rank the rows, but stay far from 0 and 1.
        """
        return self._probabilities(self.decision_function(X))

    @row_by_row
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Predict the natural logarithms of the class probabilities.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms, in the order of `classes_`.
        """
        return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the weighted mean of the votes after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The values of `decision_function` for the classifiers so far.
        """
        for sums, total in self._running_votes(X, is_staged=True):
            yield self._decisions(sums, total)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the class with the most votes after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,)
            The labels that the classifiers so far predict.
        """
        yield from map(self._labels, self.staged_decision_function(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the class probabilities after each round.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
            The probabilities that the classifiers so far predict, in the order of `classes_`.
        """
        yield from map(self._probabilities, self.staged_decision_function(X))
