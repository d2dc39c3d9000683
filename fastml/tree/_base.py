"""The fit and the methods that the classification and regression trees share."""

import math
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.bunch import Bunch
from .._core.compat.state import snapshot
from .._core.data.dataset import as_dataset, dispatch
from .._core.data.memory import MemoryDataset
from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import Matrix, check_matrix, check_same_length, check_weights
from .._core.validation.categorical_features import (
    CATEGORICAL_FEATURES,
    Categories,
    encode_categorical,
    learn_categories,
)
from .._core.validation.constraints import (
    ARRAY,
    NONE,
    SEED,
    Constraint,
    check_parameters,
    integer,
    is_integer,
    one_of,
    real,
)
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._kernels.tree.targets import Criterion
from ..base import BaseEstimator, clone
from ._binning import MAX_BINS, find_bin_edges, sample_rows
from ._builder import TreeBuilder, tree_seed
from ._distributed import grow_distributed
from ._grower import grow_tree
from ._monotonic import check_monotonic_cst
from ._pruning import prune, pruning_path
from ._targets import ClassCounts, TargetEncoder, apply_class_weights, check_max_weight, common_weight, to_slots
from ._training import GrowthParameters, TrainingSet, check_size
from ._tree import Tree

# The relative error allowed for in a total of unequal weights. It exceeds that of a pairwise sum, and the 2^-53 a term
# of a running sum over 900,000 rows, yet is less than one row in 2^31.
_WEIGHT_TOLERANCE = 1e-10


def _fraction(brackets: str) -> Constraint:
    """Return the constraint for a float between 0 and 1. An integer is a count, and is not accepted here."""
    within = real(0.0, 1.0, brackets)
    return within._replace(accepts=lambda value: not is_integer(value) and within.accepts(value))


def _as_row_count(value: float, n_rows: int) -> int:
    """Turn a number or a fraction of rows into a number that fits the kernels."""
    return min(int(value), n_rows + 1) if is_integer(value) else math.ceil(value * n_rows)


def _as_weight(fraction: float, total_weight: float, row_weight: float | None) -> float:
    """Return a limit that a side with exactly this fraction of the weight reaches, however the sums round.

    `row_weight` is the weight of every row that has any, or None if they may differ.
    """
    if row_weight is None:
        return fraction * total_weight * (1 - _WEIGHT_TOLERANCE)
    n_rows = round(total_weight / row_weight)
    n_needed = math.ceil(fraction * n_rows)
    if (n_needed - 1) / n_rows >= fraction:  # 0.07 * 100 rounds above 7
        n_needed -= 1
    return max(n_needed - 0.5, 0) * row_weight


class _DecisionTree(BaseEstimator):
    """A CART decision tree. A subclass supplies the criteria, the encoding of y, and the predictions."""

    _constraints = {
        "splitter": [one_of("best", "random")],
        "max_depth": [integer(1), NONE],
        "min_samples_split": [integer(2), _fraction("(]")],
        "min_samples_leaf": [integer(1), _fraction("()")],
        "min_weight_fraction_leaf": [real(0.0, 0.5, "[]")],
        "max_features": [integer(1), _fraction("(]"), one_of("sqrt", "log2"), NONE],
        "random_state": SEED,
        "max_leaf_nodes": [integer(2), NONE],
        "min_impurity_decrease": [real(0.0, math.inf)],
        "ccp_alpha": [real(0.0, math.inf)],
        "monotonic_cst": [ARRAY, NONE],
        "categorical_features": CATEGORICAL_FEATURES,
        "max_bins": [integer(2, MAX_BINS), NONE],
    }
    _criteria: ClassVar[dict[str, Criterion]]
    _shared_parameters: ClassVar[tuple[str, ...]]  # those in which the candidates of `_fit_together` may differ

    criterion: str
    splitter: str
    max_depth: int | None
    min_samples_split: float
    min_samples_leaf: float
    min_weight_fraction_leaf: float
    max_features: float | str | None
    random_state: Any
    max_leaf_nodes: int | None
    min_impurity_decrease: float
    ccp_alpha: float
    monotonic_cst: Any
    categorical_features: Any
    max_bins: int | None

    tree_: Tree
    categories_: Categories | None
    max_features_: int
    n_outputs_: int

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, allow_nan=True, multi_output=True)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree on training data, and prune it if `ccp_alpha` is positive.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Dense X may hold NaN, and categories in the columns that `categorical_features` selects.
            Dask input needs `max_bins`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row. Rows of weight 0 are left out of the tree. None weights all rows
            equally.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        self
            The fitted estimator.
        """
        data = as_dataset(X, y=y, sample_weight=sample_weight)
        tree = dispatch(data, local=self._grow_local, distributed=partial(grow_distributed, self))
        self.tree_ = prune(tree, self.ccp_alpha)
        return self

    def _grow_local(self, data: MemoryDataset) -> Tree:
        training = self._prepare_training(*data.arguments)
        return grow_tree(training, self._criterion(), self._parameters_for(training), self._draw_seed())

    def _fit_together(self, candidates: list[Self], X: Any, y: Any, sample_weight: Any = None) -> list[Self]:
        """Return a fitted model for each candidate of a search, all pruned from one tree that is large enough.

        A node's split depends only on its rows, the seed and its path from the root. So a tree with tighter limits on
        depth and node size is the top of the larger one.
        """
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        training = self._prepare_training(X, y, sample_weight)
        models = [
            snapshot(self, **{name: getattr(candidate, name) for name in self._shared_parameters})
            for candidate in candidates
        ]
        limits = [model._parameters_for(training) for model in models]
        if self.max_leaf_nodes is not None and len(set(limits)) > 1:
            raise ValueError("A shallower tree would spend its leaves elsewhere.")
        loosest = limits[0]._replace(
            max_depth=max(limit.max_depth for limit in limits),
            min_samples_split=min(limit.min_samples_split for limit in limits),
        )
        tree = grow_tree(training, self._criterion(), loosest, self._draw_seed())
        depths = tree._preorder()[1]
        for model, limit in zip(models, limits, strict=True):
            is_leaf = (depths >= limit.max_depth) | (tree.n_node_samples < limit.min_samples_split)
            model.tree_ = prune(tree if limit == loosest else tree._pruned_at(is_leaf), model.ccp_alpha)
        return models

    def _prepare_training(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Check and encode local data, and set every fitted attribute except `tree_`."""
        self.categories_ = learn_categories(X, self.categorical_features)
        matrix = self._check_training_X(X)
        n_rows, n_features = matrix.shape
        check_size(n_rows, n_features, getattr(matrix, "nnz", 0))
        self._record_columns(X, n_features)
        n_categories = np.full(n_features, -1)
        if self.categories_ is not None:
            n_categories[:] = [-1 if known is None else len(known) for known in self.categories_]

        weights = check_weights(sample_weight, n_rows)
        y, class_counts = self._target_encoder()(y)
        n_classes, class_weights = self._record_targets(class_counts)
        check_same_length(X=n_rows, y=len(y))
        if y.dtype.kind == "i":
            y, weights = to_slots(y, n_classes), apply_class_weights(weights, y, class_weights)
        if weights is not None:
            check_max_weight(weights.max())
        return TrainingSet(matrix, n_categories, y, n_classes, weights, self._bin_edges(matrix))

    def _builder(self, training: TrainingSet) -> TreeBuilder:
        """Return the builder of an ensemble's trees, which have this model's parameters."""
        return TreeBuilder(training, self._criterion(), self._parameters_for, self.ccp_alpha)

    def _with_tree(self, tree: Tree, random_state: int) -> Self:
        """Return a fitted copy of this model, whose training set has been prepared, for one tree of an ensemble."""
        return snapshot(self, tree_=tree, random_state=random_state)

    def _criterion(self) -> Criterion:
        return self._criteria[self.criterion]

    def _target_encoder(self) -> TargetEncoder:
        """Return the function that checks and encodes y. It may be sent to a worker, so it must not hold the model."""
        raise NotImplementedError

    def _record_targets(self, class_counts: list[ClassCounts]) -> tuple[np.ndarray, list[np.ndarray]]:
        """Set the attributes that describe y, and return each output's number of classes and its class weights.

        A numeric output counts as one class. The list is empty if there are no class weights.
        """
        raise NotImplementedError

    def _record_columns(self, X: Any, n_features: int) -> None:
        """Set the attributes that describe the columns of X, including `max_features_`."""
        self._record_features(X, n_features)
        wanted, n = self.max_features, self.n_features_in_
        if isinstance(wanted, str):
            self.max_features_ = max(math.isqrt(n) if wanted == "sqrt" else n.bit_length() - 1, 1)
        else:
            self.max_features_ = n if wanted is None else int(wanted) if is_integer(wanted) else max(int(wanted * n), 1)

    def _bin_edges(self, X: Matrix) -> np.ndarray | None:
        if self.max_bins is None:
            return None
        if self.splitter == "random" or not isinstance(X, np.ndarray):
            reason = "splitter='random' draws its own" if self.splitter == "random" else "sparse X has no bins"
            raise ValueError(f"max_bins must be None here: it limits the thresholds to bins' edges, and {reason}.")
        return find_bin_edges(X, sample_rows(*X.shape), self.max_bins)

    def _growth_parameters(self, n_rows: int, total_weight: float, row_weight: float | None) -> GrowthParameters:
        """Resolve the parameters for a training set of this size, without monotonic constraints."""
        return GrowthParameters(
            max_depth=min(self.max_depth or n_rows, n_rows),
            min_samples_split=_as_row_count(self.min_samples_split, n_rows),
            min_samples_leaf=_as_row_count(self.min_samples_leaf, n_rows),
            min_weight_leaf=_as_weight(self.min_weight_fraction_leaf, total_weight, row_weight),
            max_features=min(self.max_features_, self.n_features_in_),
            max_leaf_nodes=self.max_leaf_nodes,
            min_impurity_decrease=self.min_impurity_decrease,
            random_thresholds=self.splitter == "random",
            monotonic_cst=None,
        )

    def _parameters_for(self, training: TrainingSet) -> GrowthParameters:
        """Resolve the parameters for a local training set, including the monotonic constraints."""
        n_rows, weights = len(training.y), training.weights
        monotonic_cst = check_monotonic_cst(self.monotonic_cst, training.is_categorical, training.n_classes)
        parameters = self._growth_parameters(
            n_rows, n_rows if weights is None else weights.sum(), common_weight(weights)
        )
        return parameters._replace(monotonic_cst=monotonic_cst)

    def _draw_seed(self) -> int:
        return tree_seed(self.random_state)

    def _check_X(self, X: Any) -> Matrix:
        """Return X as a float matrix, with categories replaced by their codes."""
        if self.categories_ is not None:
            return encode_categorical(X, self.categories_, type(self).__name__)
        return check_matrix(X, finite=True if is_sparse(X) else "allow-nan", compact=True)

    def _check_training_X(self, X: Any) -> Matrix:
        """Return `_check_X`, and add to a refusal of text that a tree can take it as categories."""
        try:
            return self._check_X(X)
        except ValueError as error:
            if "could not convert string to float" not in str(error):
                raise
            raise ValueError(
                f"{error} A tree also splits text as it is, if categorical_features lists the column or is "
                "'from_dtype'."
            ) from None

    def _restore(self) -> None:
        if hasattr(self, "tree_") and self.tree_.n_features != self.n_features_in_:
            raise ValueError(f"The tree_ is damaged: it is for {self.tree_.n_features} features.")

    @row_by_row
    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """Return the leaf that each row reaches.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        ndarray of shape (n_samples,)
            The node number of each row's leaf, which indexes the arrays of the tree.
        """
        check_fitted(self)
        self._require_feature_names(X)
        matrix = self._check_X(X)
        self._require_n_features(matrix.shape[1])
        return self.tree_._apply(matrix)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return the nodes that each row passes through, from the root to its leaf.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.
        check_input : bool, default=True
            Accepted for compatibility with scikit-learn. The input is always checked.

        Returns
        -------
        scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            An indicator matrix, with 1 where a row passes through a node.
        """
        refuse_dask(X, "X")
        leaves = self.apply(X)
        return self.tree_._decision_path(leaves)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Return the values of `ccp_alpha` at which pruning removes a branch.

        It grows an unpruned tree with the other parameters of this estimator, which stays as it is. The result gives
        the candidates for a search over `ccp_alpha`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Dense X may hold NaN, and categories in the columns that `categorical_features` selects.
            Dask input needs `max_bins`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row. Rows of weight 0 are left out of the tree. None weights all rows
            equally.

        Returns
        -------
        Bunch
            `ccp_alphas` is an array of the values in ascending order, starting from 0. `impurities` is an array of the
            total weighted impurity of the leaves at each.
        """
        return pruning_path(clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight=sample_weight).tree_)

    def get_depth(self) -> int:
        """Return the depth of the fitted tree.

        Returns
        -------
        int
            The largest number of splits between the root and a leaf. A tree of one node has depth 0.
        """
        check_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves of the fitted tree.

        Returns
        -------
        int
            The number of leaves, after any pruning.
        """
        check_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the total decrease in impurity.

        The shares sum to 1, or are all 0 if no split lowers the impurity. They are measured on the training data, and
        favour features with many distinct values.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        check_fitted(self)
        return self.tree_.compute_feature_importances()
