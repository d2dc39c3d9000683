"""Exact gradient boosting for numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import Matrix, check_same_length
from .._core.validation.constraints import NONE, implementing, one_of, real
from .._core.validation.targets import as_one_column, check_targets
from ..base import RegressorMixin
from ..dummy import DummyRegressor
from ._gradient_boosting import _GradientBoosting
from ._losses import AbsoluteError, Huber, Loss, Pinball, SquaredError


class GradientBoostingRegressor(RegressorMixin, _GradientBoosting):
    """Predict numbers with a sum of small regression trees, each fitted to the errors of those before it.

    Each stage fits a tree to the negative gradient of the loss, and gives each leaf the constant that lowers the loss
    of its rows. Every threshold of every feature is considered.

    Choose it for tables of numbers with up to some tens of thousands of rows, for the Huber loss, or where the splits
    must be exact. On larger tables, or with missing values or categories, choose `HistGradientBoostingRegressor`.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile"}, default="squared_error"
        The loss to minimise.

        - "squared_error" predicts the mean.
        - "absolute_error" predicts the median, and resists outliers.
        - "huber" is squared for the share `alpha` of the residuals that are smallest, and linear for the others.
        - "quantile" predicts the quantile `alpha`.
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
        The model that the trees start from. An estimator needs `predict`, and a copy of it is fitted. "zero" starts
        from 0. None starts from the mean for squared error, the quantile for "quantile", and otherwise the median.
    random_state : int or RandomState, default=None
        The seed for the subsamples, the drawn features, the rows held out for early stopping, and the choice among
        equally good splits.
    max_features : int, float or {"sqrt", "log2"}, default=None
        How many features are drawn at random and searched at each node. A float is a fraction of the features, "sqrt"
        and "log2" are those functions of their number, and None is all of them.
    alpha : float, default=0.9
        The quantile of the "huber" and "quantile" losses, strictly between 0 and 1.
    verbose : int, default=0
        At 1, the loss is printed after the first stages and then ever less often. Above 1, after each.
    max_leaf_nodes : int, default=None
        The largest number of leaves in a tree. If it is given, the next split is always the best of any leaf.
    warm_start : bool, default=False
        Whether `fit` keeps the fitted stages, and adds more up to `n_estimators`.
    validation_fraction : float, default=0.1
        The share of the rows that early stopping holds out.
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
        The mean loss after each stage on the rows that it was fitted to.
    n_trees_per_iteration_ : int
        The number of trees in a stage, which is 1.

    See Also
    --------
    HistGradientBoostingRegressor : Boosting on binned features, for large tables.
    GradientBoostingClassifier : The same method for classes.
    RandomForestRegressor : An average of deep trees, which needs less tuning.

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
    >>> from fastml.ensemble import GradientBoostingRegressor
    >>> model = GradientBoostingRegressor().fit([[1], [2], [8], [9]], [10, 12, 50, 60])
    >>> model.predict([[0], [7]]).round(1)
    array([10., 50.])
    >>> model.train_score_[[0, 9]].round(1)
    array([402.6,  60.4])
    """

    _constraints = {
        **_GradientBoosting._constraints,
        "loss": [one_of("squared_error", "absolute_error", "huber", "quantile")],
        "init": [one_of("zero"), NONE, implementing("fit", "predict")],
        "alpha": [real(0.0, 1.0, "()")],
    }
    _shared_parameters = ("n_estimators",)

    def __init__(
        self,
        *,
        loss: str = "squared_error",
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
        alpha: float = 0.9,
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
        self.alpha = alpha
        self.verbose = verbose
        self.max_leaf_nodes = max_leaf_nodes
        self.warm_start = warm_start
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.ccp_alpha = ccp_alpha

    def _encode_targets(self, y: Any, weights: np.ndarray | None, n_rows: int, is_warm: bool) -> np.ndarray:
        targets = np.ascontiguousarray(as_one_column(check_targets(y)), np.float64)
        check_same_length(X=n_rows, y=len(targets))
        return targets

    def _make_loss(self) -> Loss:
        losses = {"absolute_error": AbsoluteError(), "huber": Huber(1.0), "quantile": Pinball(self.alpha)}
        return losses.get(self.loss, SquaredError())

    def _huber_share(self) -> float | None:
        return self.alpha if self.loss == "huber" else None

    def _default_init(self) -> DummyRegressor:
        if self.loss == "squared_error":
            return DummyRegressor(strategy="mean")
        return DummyRegressor(strategy="quantile", quantile=self.alpha if self.loss == "quantile" else 0.5)

    def _predict_init(self, X: Matrix) -> np.ndarray:
        predictions = self.init_.predict(X[:1] if type(self.init_) is DummyRegressor else X)
        return np.asarray(predictions, np.float64).reshape(-1, 1)

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Predict the start plus the shrunk sum of the trees.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._raw_predictions(self._query_matrix(X, compact=True))[:, 0]

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the prediction after each stage.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,)
            The predictions of the stages so far.
        """
        for raw in self._staged_raw_predictions(X):
            yield raw[:, 0]

    @row_by_row
    def apply(self, X: Any) -> np.ndarray:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators_)
            The node numbers of the leaves, as floats.
        """
        return self._leaves(X)
