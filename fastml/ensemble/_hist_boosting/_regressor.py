"""The histogram booster for numbers."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._core.data.row_by_row import row_by_row
from ..._core.validation.constraints import NONE, one_of, real
from ..._core.validation.targets import as_one_column, check_targets
from ...base import RegressorMixin
from .._losses import AbsoluteError, Gamma, Loss, Pinball, Poisson, SquaredError
from ._base import _HistGradientBoosting

_LOSSES: dict[str, Callable[[], Loss]] = {
    "squared_error": SquaredError,
    "absolute_error": AbsoluteError,
    "poisson": Poisson,
    "gamma": Gamma,
}


class HistGradientBoostingRegressor(RegressorMixin, _HistGradientBoosting):
    """Predict numbers by gradient boosting of trees on binned columns.

    Each round adds a small tree that corrects the errors of those before it. The columns are first cut into at most 255
    bins, which makes it quick on millions of rows. It is often the most accurate model for a table. It takes missing
    values and categories as they are, and needs no scaling.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "poisson", "gamma", "quantile"}, default="squared_error"
        What is minimised. "squared_error" predicts the mean, "absolute_error" the median, and "quantile" the quantile
        that `quantile` names. "poisson" suits counts, and needs y >= 0. "gamma" suits amounts whose errors grow with
        them, and needs y > 0. Both predict a positive mean, as the exponential of the trees' sum.
    quantile : float or None, default=None
        The quantile for `loss="quantile"`, strictly between 0 and 1.
    learning_rate : float, default=0.1
        The factor by which each tree's values are shrunk. A lower one needs more rounds, and often predicts better.
    max_iter : int, default=100
        The largest number of rounds. A round adds one tree.
    max_leaf_nodes : int or None, default=31
        The largest number of leaves in a tree, at least 2. The leaf that gains most is split first. None sets no limit.
    max_depth : int or None, default=None
        The largest number of splits between the root and a leaf. None sets no limit.
    min_samples_leaf : int, default=20
        The least number of rows in a leaf, whatever their weights. Lower it for tables of a few hundred rows.
    l2_regularization : float, default=0.0
        A penalty on the squares of the leaves' values. It is added to each leaf's sum of hessians.
    max_features : float, default=1.0
        The share of the allowed features that is drawn at each node, above 0 and at most 1.
    max_bins : int, default=255
        The largest number of bins for a feature, from 2 to 255. Missing values have one more.
    categorical_features : array-like, "from_dtype" or None, default="from_dtype"
        The columns that hold categories, as names, as positions or as a boolean mask. "from_dtype" selects a table's
        categorical columns, and its text unless that spells numbers. Each may have up to `max_bins` categories. An
        unseen category counts as missing.
    monotonic_cst : array-like of shape (n_features,), dict or None, default=None
        For each feature, 1 if the prediction may only rise with it, -1 if it may only fall, or 0. A dict gives them
        by column name.
    interaction_cst : {"pairwise", "no_interactions"}, sequence of collections of int, or None, default=None
        The groups of features, by position, that may share a branch of a tree. The features that are not listed form
        one more group. "pairwise" allows any two, and "no_interactions" only one.
    warm_start : bool, default=False
        Whether `fit` adds rounds to those of the last fit, up to `max_iter`. It keeps that fit's categories.
    early_stopping : bool or "auto", default="auto"
        Whether to stop when the score no longer improves. "auto" does so above 10,000 rows.
    scoring : str, callable or None, default="loss"
        The score for early stopping: "loss" for the negative loss, a scorer's name, a function `scorer(model, X, y)`,
        or None for R².
    validation_fraction : float, int or None, default=0.1
        The share or the number of rows that early stopping holds out, unless `fit` is given `X_val`. None judges by the
        training rows.
    n_iter_no_change : int, default=10
        The fit stops when none of this many rounds has beaten the score before them.
    tol : float, default=1e-7
        The margin by which a score must be beaten.
    verbose : int, default=0
        With 1, a summary is printed, and with 2 also the losses of each round.
    random_state : int, RandomState or None, default=None
        The seed of the validation split, of the sample for the bins and of `max_features`.

    Attributes
    ----------
    n_iter_ : int
        The number of rounds that were fitted. Early stopping keeps those that did not improve the score.
    n_trees_per_iteration_ : int
        The number of trees in a round, which is 1.
    do_early_stopping_ : bool
        Whether early stopping was used.
    train_score_ : ndarray of shape (n_iter_ + 1,)
        The score of the training rows before the first round and after each. A scorer sees at most 10,000 of them. It
        is empty without early stopping.
    validation_score_ : ndarray of shape (n_iter_ + 1,)
        The same for the validation rows. It is empty if there are none, or without early stopping.
    feature_importances_ : ndarray of shape (n_features,)
        Each feature's share of the total gain of the splits. scikit-learn does not have it.
    is_categorical_ : ndarray of shape (n_features,) or None
        A mask of the categorical features, or None if there are none.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. It exists only if X was a table whose column names are all strings.

    See Also
    --------
    HistGradientBoostingClassifier : The same model for class labels.
    fastml.plot.loss_curve : Draw the loss by round.

    Notes
    -----
    Each column is cut at its weighted quantiles, which are taken from a sample of 200,000 rows if there are more. A
    tree costs O(n_samples * n_features) for each few levels. Gradients are summed as 64-bit integers, so all cores are
    used, and their number changes no bit of the model. NaN goes to whichever side of a split gains more. If a feature
    had none in training, it goes to the side with more rows.

    Beside X, a fit holds two bytes for each value and about ten numbers for each row. It reads a
    memory-mapped file where it lies. Prediction streams such a file, and is lazy on Dask.

    A seed draws the same rows as in scikit-learn, which rounds gradients to float32. The trees are therefore the same
    unless two splits gain almost equally.

    References
    ----------
    .. [1] J. Friedman, "Greedy function approximation: a gradient boosting machine", Annals of Statistics, 2001.
    .. [2] G. Ke et al., "LightGBM: a highly efficient gradient boosting decision tree", NeurIPS, 2017.

    Examples
    --------
    >>> from fastml.datasets import load_diabetes
    >>> from fastml.ensemble import HistGradientBoostingRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = HistGradientBoostingRegressor(max_iter=50, max_leaf_nodes=4).fit(X, y)
    >>> model.feature_importances_.argsort()[::-1][:3]
    array([8, 2, 3])
    """

    _constraints = _HistGradientBoosting._constraints | {
        "loss": [one_of(*_LOSSES, "quantile")],
        "quantile": [real(0.0, 1.0, "[]"), NONE],
    }
    _shared_parameters = ("max_iter",)

    _fitted_loss: tuple[str, float | None]  # `loss` and `quantile` as they were, since the link must not change

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        quantile: float | None = None,
        learning_rate: float = 0.1,
        max_iter: int = 100,
        max_leaf_nodes: int | None = 31,
        max_depth: int | None = None,
        min_samples_leaf: int = 20,
        l2_regularization: float = 0.0,
        max_features: float = 1.0,
        max_bins: int = 255,
        categorical_features: Any = "from_dtype",
        monotonic_cst: Any = None,
        interaction_cst: Any = None,
        warm_start: bool = False,
        early_stopping: bool | str = "auto",
        scoring: Any = "loss",
        validation_fraction: float | None = 0.1,
        n_iter_no_change: int = 10,
        tol: float = 1e-7,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.loss = loss
        self.quantile = quantile
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.max_leaf_nodes = max_leaf_nodes
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.l2_regularization = l2_regularization
        self.max_features = max_features
        self.max_bins = max_bins
        self.categorical_features = categorical_features
        self.monotonic_cst = monotonic_cst
        self.interaction_cst = interaction_cst
        self.warm_start = warm_start
        self.early_stopping = early_stopping
        self.scoring = scoring
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

    def _encode_targets(self, y: Any, is_known: bool) -> np.ndarray:
        targets = np.require(as_one_column(check_targets(y)), np.float64, "C")
        if self.loss == "gamma" and targets.min() <= 0:
            raise ValueError("loss='gamma' requires strictly positive y.")
        if self.loss == "poisson" and not (targets.min() >= 0 and targets.any()):
            raise ValueError("loss='poisson' requires non-negative y and sum(y) > 0.")
        self._fitted_loss = self.loss, self.quantile
        return targets

    def _make_loss(self) -> Loss:
        name, quantile = self._fitted_loss
        if name != "quantile":
            return _LOSSES[name]()
        if quantile is None or not 0 < quantile < 1:
            raise ValueError(f"loss='quantile' needs a quantile strictly between 0 and 1. Got {quantile!r}.")
        return Pinball(quantile)

    def _predictions(self, raw: np.ndarray) -> np.ndarray:
        return self._make_loss().inverse_link(raw[0])

    @row_by_row
    def predict(self, X: Any) -> np.ndarray:
        """Return the prediction for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._predictions(self._raw_predict(X).T)

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the prediction for each row after each round.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Yields
        ------
        ndarray of shape (n_samples,)
            The predictions.
        """
        yield from self._staged(X, self._predictions)
