"""Exact gradient boosting for classes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import Matrix
from .._core.validation.constraints import NONE, implementing, one_of
from .._core.validation.targets import check_label_column, encode_labels
from ..base import ClassifierMixin
from ..dummy import DummyClassifier
from ._gradient_boosting import _GradientBoosting
from ._losses import Binomial, Exponential, Multinomial, log_loss

_EPSILON = float(np.finfo(np.float64).eps)


class GradientBoostingClassifier(ClassifierMixin, _GradientBoosting):
    """Classify with a sum of small regression trees, each fitted to the errors of those before it.

    Each stage fits a tree to the negative gradient of the loss, or one for each of three or more classes, and takes a
    Newton step in each leaf. Every threshold of every feature is considered.

    Choose it for tables of numbers with up to some tens of thousands of rows, or where the splits must be exact. On
    larger tables, or with missing values or categories, choose `HistGradientBoostingClassifier`.

    Parameters
    ----------
    loss : {"log_loss", "exponential"}, default="log_loss"
        The loss to minimise. "log_loss" is that of logistic regression. "exponential" is AdaBoost's, and needs two
        classes.
    learning_rate : float, default=0.1
        The factor by which each tree is shrunk. A lower one needs more stages, and usually predicts better.
    n_estimators : int, default=100
        The number of stages, or the most if `n_iter_no_change` is given.
    subsample : float, default=1.0
        The share of the rows, drawn anew without replacement, that each stage is fitted to. Below 1 it lowers the
        variance, and gives out-of-bag scores.
    criterion : {"deprecated", "squared_error", "friedman_mse"}, default="deprecated"
        Accepted for compatibility with scikit-learn, and without effect. Trees are split by squared error.
    min_samples_split : int or float, default=2
        The fewest rows that a node needs in order to be split. A float is a fraction of the training rows, rounded up.
    min_samples_leaf : int or float, default=1
        The fewest rows that a split may leave on either side. A float is a fraction of the training rows, rounded up.
    min_weight_fraction_leaf : float, default=0.0
        The smallest fraction of the total weight, from 0 to 0.5, that a split may leave on either side.
    max_depth : int or None, default=3
        The largest number of splits between a tree's root and a leaf, and so of features that can interact. None sets
        no limit.
    min_impurity_decrease : float, default=0.0
        The least by which a split must lower its tree's mean squared error on the gradient.
    init : estimator or "zero", default=None
        The model that the trees start from. An estimator needs `predict_proba`, and a copy of it is fitted to the
        positions of the classes. "zero" starts from equal probabilities, and None from the classes' shares.
    random_state : int or RandomState, default=None
        The seed for the subsamples, the drawn features, the rows held out for early stopping, and the choice among
        equally good splits.
    max_features : int, float or {"sqrt", "log2"}, default=None
        How many features are drawn at random and searched at each node. A float is a fraction of the features, "sqrt"
        and "log2" are those functions of their number, and None is all of them.
    verbose : int, default=0
        At 1, the loss is printed after the first stages and then ever less often. Above 1, after each.
    max_leaf_nodes : int, default=None
        The largest number of leaves in a tree. If it is given, the next split is always the best of any leaf.
    warm_start : bool, default=False
        Whether `fit` keeps the fitted stages, and adds more up to `n_estimators`.
    validation_fraction : float, default=0.1
        The share of the rows that early stopping holds out, in proportion from each class.
    n_iter_no_change : int, default=None
        If given, the fit stops at the first stage whose held-out loss is not below any of this many before it by more
        than `tol`.
    tol : float, default=1e-4
        The improvement that early stopping requires.
    ccp_alpha : float, default=0.0
        The cost of a leaf in the cost-complexity pruning of each tree. 0 prunes nothing.

    Attributes
    ----------
    estimators_ : ndarray of DecisionTreeRegressor of shape (n_estimators_, n_trees_per_iteration_)
        The trees, whose leaves hold their steps before shrinking. They are built when first read.
    n_estimators_ : int
        The number of stages that were fitted.
    init_ : estimator or "zero"
        The fitted copy of `init`.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the decrease in squared error over all splits.
    oob_scores_ : ndarray of shape (n_estimators_,)
        The loss after each stage on the rows that its subsample left out. It exists only if `subsample < 1`, as do the
        next two.
    oob_improvement_ : ndarray of shape (n_estimators_,)
        The fall in that loss from the stage before, or from the start.
    oob_score_ : float
        The last of `oob_scores_`.
    max_features_ : int
        The number of features that `max_features` stands for.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.
    train_score_ : ndarray of shape (n_estimators_,)
        The mean loss after each stage on the rows that it was fitted to. The log loss of two classes is doubled.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_classes_ : int
        The number of classes.
    n_trees_per_iteration_ : int
        The number of trees in a stage: 1 for two classes, and otherwise one for each class.

    See Also
    --------
    HistGradientBoostingClassifier : Boosting on binned features, for large tables.
    GradientBoostingRegressor : The same method for numbers.
    RandomForestClassifier : An average of deep trees, which needs less tuning.

    Notes
    -----
    Each column is sorted once for all trees. Histograms rule out the thresholds that cannot be the best, and the rest
    are tried row by row, so every split is exact. A stage typically costs O(n_samples * n_features * max_depth). A seed
    gives the same model on any number of threads. A search over `n_estimators` fits once for each fold.

    scikit-learn rounds X to float32, whereas float64 input keeps its precision here. A seed gives its subsamples and
    held-out rows, but draws other features and may break a tie differently.

    A fit on a memory-mapped file holds the sorted columns in memory, and prediction reads the file in blocks. A fit on
    Dask is refused, and predictions for Dask input are lazy.

    References
    ----------
    .. [1] J. Friedman, "Greedy Function Approximation: A Gradient Boosting Machine", The Annals of Statistics 29, 2001.
    .. [2] J. Friedman, "Stochastic Gradient Boosting", Computational Statistics and Data Analysis 38, 2002.

    Examples
    --------
    >>> from fastml.ensemble import GradientBoostingClassifier
    >>> model = GradientBoostingClassifier(n_estimators=20).fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> model.predict([[0], [7]]).tolist()
    ['low', 'high']
    >>> model.predict_proba([[7]]).round(2)
    array([[0.93, 0.07]])
    """

    _constraints = {
        **_GradientBoosting._constraints,
        "loss": [one_of("log_loss", "exponential")],
        "init": [one_of("zero"), NONE, implementing("fit", "predict_proba")],
    }
    _shared_parameters = ("n_estimators",)

    classes_: np.ndarray

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        learning_rate: float = 0.1,
        n_estimators: int = 100,
        subsample: float = 1.0,
        criterion: str = "deprecated",
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_depth: int | None = 3,
        min_impurity_decrease: float = 0.0,
        init: Any = None,
        random_state: Any = None,
        max_features: float | str | None = None,
        verbose: int = 0,
        max_leaf_nodes: int | None = None,
        warm_start: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int | None = None,
        tol: float = 1e-4,
        ccp_alpha: float = 0.0,
    ) -> None:
        self.loss = loss
        self.learning_rate = learning_rate
        self.n_estimators = n_estimators
        self.subsample = subsample
        self.criterion = criterion
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_depth = max_depth
        self.min_impurity_decrease = min_impurity_decrease
        self.init = init
        self.random_state = random_state
        self.max_features = max_features
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.ccp_alpha = ccp_alpha

    def _encode_targets(self, y: Any, weights: np.ndarray | None, n_rows: int, is_warm: bool) -> np.ndarray:
        classes, codes = encode_labels(check_label_column(y, n_rows))
        if (n_weighted := np.count_nonzero(np.bincount(codes, weights))) < 2:
            raise ValueError(
                f"y contains {n_weighted} class after sample_weight trimmed classes with zero weights, while a minimum "
                "of 2 classes are required."
            )
        if self.loss == "exponential" and len(classes) > 2:
            raise ValueError(
                f"loss='exponential' is only suitable for a binary classification, and y has {len(classes)} classes. "
                "Use loss='log_loss'."
            )
        if is_warm and classes.tolist() != self.classes_.tolist():
            raise ValueError(f"A warm start needs the classes {self.classes_.tolist()}, but y has {classes.tolist()}.")
        self.classes_, self.n_classes_ = classes, len(classes)
        return codes.astype(np.float64)

    def _make_loss(self) -> Binomial | Multinomial:
        return Exponential() if self._fitted_loss == "exponential" else log_loss(len(self.classes_))

    def _default_init(self) -> DummyClassifier:
        return DummyClassifier(strategy="prior")

    def _predict_init(self, X: Matrix) -> np.ndarray:
        is_constant = type(self.init_) is DummyClassifier and self.init_.strategy != "stratified"
        shares = np.asarray(self.init_.predict_proba(X[:1] if is_constant else X), np.float64)
        self._require_consistent("init_", shares.shape[1:] == self.classes_.shape)
        return self._make_loss().link(shares.clip(_EPSILON, 1 - _EPSILON).T[-self.n_trees_per_iteration_ :]).T

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return y

    def _check_training_part(self, y: np.ndarray) -> None:
        if len(np.unique(y)) < self.n_classes_:
            raise ValueError(
                "The training data after the early stopping split is missing some classes. Lower validation_fraction."
            )

    def _labels(self, raw: np.ndarray) -> np.ndarray:
        self._require_consistent("classes_", len(self.classes_) == max(raw.shape[1], 2))
        return self.classes_.take(raw[:, 0] >= 0 if raw.shape[1] == 1 else raw.argmax(axis=1))

    def _probabilities(self, raw: np.ndarray) -> np.ndarray:
        return self._make_loss().probabilities(raw.T)

    @row_by_row
    def decision_function(self, X: Any) -> np.ndarray:
        """Return the start plus the shrunk sum of the trees.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            For two classes, the log-odds of the second, or half of them with the exponential loss. For more, the scores
            whose softmax is the probabilities.
        """
        raw = self._raw_predictions(self._query_matrix(X, compact=True))
        return raw[:, 0] if raw.shape[1] == 1 else raw

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the likeliest class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predicted labels. A tie goes to the second of two classes, and to the first of more.
        """
        return self._labels(self._raw_predictions(self._query_matrix(X, compact=True)))

    @row_by_row
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        return self._probabilities(self._raw_predictions(self._query_matrix(X, compact=True)))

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
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the start plus the shrunk sum of the trees after each stage.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples, n_trees_per_iteration_)
            The values of `decision_function` so far, as a column for two classes.
        """
        yield from self._staged_raw_predictions(X)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the likeliest class after each stage.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,)
            The labels that the stages so far predict.
        """
        for raw in self._staged_raw_predictions(X):
            yield self._labels(raw)

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the probability of each class after each stage.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples, n_classes)
            The probabilities that the stages so far predict, in the order of `classes_`.
        """
        for raw in self._staged_raw_predictions(X):
            yield self._probabilities(raw)

    @row_by_row
    def apply(self, X: Any) -> np.ndarray:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_, n_trees_per_iteration_)
            The node numbers of the leaves, as floats.
        """
        leaves = self._leaves(X)
        return leaves.reshape(len(leaves), -1, self.n_trees_per_iteration_)
