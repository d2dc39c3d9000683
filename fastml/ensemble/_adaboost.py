"""The fit that both kinds of AdaBoost share, and the fitting of one round's estimator."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.indexing import take_rows
from .._core.parallel.progress import Progress
from .._core.validation.arrays import as_array, check_finite, check_matrix, check_shape, check_weights
from .._core.validation.constraints import NONE, SEED, check_parameters, implementing, integer, random_state_from, real
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._core.validation.tables import table_view
from .._core.warn import warn
from .._kernels.exact_boosting.sampling import count_draws
from ..base import BaseEstimator, clone
from ..tree._base import _DecisionTree
from ..tree._builder import tree_seed
from ..tree._tree import Tree
from ._boosting import fit_longest
from ._shallow_trees import sequential_builder

_MIN_WEIGHT = float(np.finfo(np.float64).eps)  # of a row that has any, where all weigh 1 together
_MAX_SEED = 2**31 - 1
_NODES_PER_ROW = 16  # trees are packed for a prediction unless they have more nodes than this for each row
_MIN_PACKED_NODES = 1024  # smaller trees are always quicker to pack than to call


class Round(NamedTuple):
    """The outcome of one round of boosting."""

    estimator: Any  # None if it is rejected
    vote: float
    error: float
    weights: np.ndarray | None  # of the rows in the next round, in any scale, or None if the boosting ends


class Learner:
    """Fits copies of an estimator to one training set. With `shares_ranks` it is a tree, for which X is sorted once."""

    def __init__(self, estimator: Any, X: Any, y: np.ndarray, shares_ranks: bool) -> None:
        self.estimator, self.X, self.y, self.builder = estimator, X, y, None
        if shares_ranks:
            check_parameters(type(estimator).__name__, estimator._constraints, vars(estimator))
            self.estimator = clone(estimator)
            self.builder = sequential_builder(self.estimator, self.estimator._prepare_training(X, y, None))
            self.leaves = np.empty(len(y), np.int32)
            self.tree_random = np.random.RandomState(0)  # seeding it again costs far less than making another

    def fit_weighted(self, weights: np.ndarray, random: "np.random.RandomState") -> tuple[Any, np.ndarray]:
        """Return a classifier fitted with these weights, and whether it gets each row wrong."""
        if self.builder is None:
            (estimator := self._seeded_copy(random)).fit(self.X, self.y, sample_weight=weights)
            return estimator, np.asarray(estimator.predict(self.X)) != self.y
        training = self.builder.training
        weights = weights if training.weights is None else weights * training.weights
        estimator = self._grow(random.randint(_MAX_SEED), weights)
        return estimator, estimator.tree_.value[:, 0].argmax(axis=1).take(self.leaves) != training.y[:, 0]

    def fit_resampled(self, weights: np.ndarray, random: "np.random.RandomState") -> tuple[Any, np.ndarray]:
        """Return a regressor fitted to a bootstrap sample drawn by these weights, and its predictions for all rows."""
        if self.builder is None:
            estimator, rows = self._seeded_copy(random), random.choice(len(weights), len(weights), p=weights)
            estimator.fit(self.X[rows] if is_sparse(self.X) else take_rows(self.X, rows), self.y[rows])
            return estimator, np.ravel(estimator.predict(self.X))
        random_state, counts = random.randint(_MAX_SEED), np.empty(len(weights), np.int64)
        count_draws(random.random_sample(len(weights)), weights, counts)  # of the rows that `choice` would draw
        tree = (estimator := self._grow(random_state, counts)).tree_
        tree.n_node_samples = tree.weighted_n_node_samples.astype(np.int64)
        return estimator, tree.value[:, 0, 0].take(self.leaves)

    def _seeded_copy(self, random: "np.random.RandomState") -> Any:
        """Return an unfitted copy, with a new seed for its own `random_state` and for those of its parts."""
        estimator = clone(self.estimator)
        names = sorted(name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state")
        return estimator.set_params(**{name: random.randint(_MAX_SEED) for name in names}) if names else estimator

    def _grow(self, random_state: int, weights: np.ndarray) -> Any:
        assert self.builder is not None
        self.tree_random.seed(random_state)
        tree = self.builder.grow(tree_seed(self.tree_random), weights, None, self.leaves)
        return self.estimator._with_tree(tree, random_state)


class _AdaBoost(BaseEstimator):
    """Boosting by reweighting the rows. A subclass supplies the targets, one round's rule and the predictions."""

    _constraints = {
        "estimator": [implementing("fit", "predict"), NONE],
        "n_estimators": [integer(1)],
        "learning_rate": [real(0.0, math.inf, "()")],
        "random_state": SEED,
    }
    _shared_parameters: ClassVar[tuple[str, ...]]
    _tree_class: ClassVar[type[Any]]
    _default_depth: ClassVar[int]
    _metric: ClassVar[Callable[..., Any]]

    estimator: Any
    n_estimators: int
    learning_rate: float
    random_state: Any
    staged_predict: Callable[[Any], Iterator[np.ndarray]]

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the estimators, one round after another.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows, without NaN. The estimators get them as an array or a sparse matrix, except that a
            fastml tree with `categorical_features` gets a table as it is. Dask input is refused.
        y : array-like of shape (n_samples,)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' non-negative weights in the first round. A row of weight 0 keeps it. None weights all rows
            equally.

        Returns
        -------
        self
            The fitted estimator.
        """
        self.estimator_ = self._tree_class(max_depth=self._default_depth) if self.estimator is None else self.estimator
        rows = self._check_rows(X)
        self._record_features(X, rows.shape[1])
        weights = check_weights(sample_weight, rows.shape[0])
        weights = np.ones(rows.shape[0]) if weights is None else weights / weights.max()
        floors, total = _MIN_WEIGHT * (weights > 0), weights.sum()
        learner, random = self._make_learner(rows, y), random_state_from(self.random_state)
        self.estimators_: list[Any] = []
        self.estimator_weights_, self.estimator_errors_ = np.zeros(self.n_estimators), np.ones(self.n_estimators)
        threads = nullcontext() if learner.builder is None else learner.builder.reserve_threads()
        with threads, Progress("Boosting", self.n_estimators) as progress:
            for i in range(self.n_estimators):
                outcome = self._boost(learner, np.maximum(weights / total, floors), random)
                self.estimators_ += [] if outcome.estimator is None else [outcome.estimator]
                self.estimator_weights_[i], self.estimator_errors_[i] = outcome.vote, outcome.error
                progress.reach(i + 1, f"error {outcome.error:.4g}")
                if outcome.weights is None or i + 1 == self.n_estimators:
                    break
                weights, total = outcome.weights, outcome.weights.sum()
                if not math.isfinite(total):
                    warn(f"Sample weights have reached infinite values in round {i}, the last. Lower learning_rate.")
                if not 0 < total < math.inf:
                    break
        return self

    def _make_learner(self, X: Any, y: Any) -> Learner:
        """Check y, set the attributes that describe it, and return the learner."""
        raise NotImplementedError

    def _boost(self, learner: Learner, weights: np.ndarray, random: "np.random.RandomState") -> Round:
        """Fit and judge one estimator. The weights sum to 1."""
        raise NotImplementedError

    def _check_rows(self, X: Any) -> Any:
        """Return X as the estimators get it. One that is not a fastml tree may take text, or more than two axes."""
        refuse_dask(X, "X")
        if isinstance(self.estimator_, _DecisionTree):
            if self.estimator_.categorical_features is None:
                return check_matrix(X, compact=True)
            if table_view(X) is not None:
                return X
        if is_sparse(X):
            check_matrix(X)
            return X if X.format == "csc" else X.tocsr()
        rows = as_array(X, "X")
        check_shape(rows.shape[:2], "X")
        check_finite(rows.reshape(len(rows), -1), "X")
        return rows

    def _query_rows(self, X: Any) -> Any:
        check_fitted(self)
        self._require_feature_names(X)
        rows = self._check_rows(X)
        self._require_n_features(rows.shape[1])
        return rows

    def _weights(self) -> np.ndarray:
        """Return the weight of each of `estimators_`."""
        self._require_consistent("estimator_weights_", 0 < len(self.estimators_) <= len(self.estimator_weights_))
        return np.ascontiguousarray(self.estimator_weights_[: len(self.estimators_)], np.float64)

    def _trees_for(self, X: Any) -> list[Tree]:
        """Return the estimators' trees if they can predict these rows together, and that is quicker. Else none."""
        models = [self.estimator_, *self.estimators_]
        if not all(type(model) is self._tree_class and model.categorical_features is None for model in models):
            return []
        trees = [model.tree_ for model in self.estimators_]
        return trees if trees[0].node_count <= max(_NODES_PER_ROW * X.shape[0], _MIN_PACKED_NODES) else []

    def _fit_together(self, candidates: Sequence[Self], X: Any, y: Any, **fit_params: Any) -> list[Self]:
        return fit_longest(candidates, "n_estimators", X, y, **fit_params)

    def _first_rounds(self, n_rounds: int) -> Self:
        names = ("estimators_", "estimator_weights_", "estimator_errors_")
        return snapshot(self, **{name: getattr(self, name)[:n_rounds] for name in names})

    def _loss_curves(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        check_fitted(self)
        n_rounds = len(self.estimators_)
        return {"weighted error of the round": (np.arange(1, n_rounds + 1), self.estimator_errors_[:n_rounds])}

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the score after each round: the accuracy for a classifier, and R² for a regressor.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.
        y : array-like of shape (n_samples,)
            Their true labels or numbers.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row in the score. None weights all rows equally.

        Yields
        ------
        float
            The score of the estimators so far.
        """
        for predictions in self.staged_predict(X):
            yield type(self)._metric(y, predictions, sample_weight=sample_weight)

    @property
    def feature_importances_(self) -> np.ndarray:
        """The mean of the estimators' feature importances, weighted by their votes.

        It exists only if the estimators have `feature_importances_`.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        check_fitted(self)
        weights = self._weights()
        importances = [estimator.feature_importances_ for estimator in self.estimators_]
        return np.average(importances, axis=0, weights=weights if weights.any() else None)

    def __bool__(self) -> bool:
        return True  # otherwise its length would decide, which needs a fit

    def __len__(self) -> int:
        check_fitted(self)
        return len(self.estimators_)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)
