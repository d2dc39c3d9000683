"""What the classifier and the regressor share."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.bunch import Bunch
from .._core.data.dask import DaskDataset
from .._core.data.row_by_row import row_by_row
from .._core.validation.arrays import Matrix, check_matrix, check_same_length, check_weights
from .._core.validation.categorical_features import CATEGORICAL_FEATURES, encode_categorical, learn_categories
from .._core.validation.constraints import (
    ARRAY,
    NONE,
    SEED,
    Constraint,
    check_parameters,
    integer,
    is_integer,
    one_of,
    random_state_from,
    real,
)
from .._core.validation.dask_input import is_dask, refuse_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._kernels.tree.targets import Criterion
from ..base import BaseEstimator, clone
from ._bins import MOST_BINS, bin_edges, sampled_rows
from ._chunked import ChunkedRows, Plan, survey
from ._growth import Limits, Training, grow
from ._levels import grow_by_levels
from ._monotonic import check_directions
from ._pruning import pruned, pruning_path
from ._targets import Census, Reader, check_heaviest, slots_and_weights
from ._tree import Tree

_MOST_ROWS = 2**31 - 2  # and non-zeros: a position and a rank share 64 bits
_FIXED_ON_DASK = {"splitter": "best", "max_leaf_nodes": None, "monotonic_cst": None, "categorical_features": None}


def _fraction(brackets: str) -> Constraint:
    within = real(0.0, 1.0, brackets)
    return within._replace(accepts=lambda value: not is_integer(value) and within.accepts(value))


def _count(value: float, n_rows: int) -> int:
    return min(int(value), n_rows + 1) if is_integer(value) else math.ceil(value * n_rows)


def _check_size(*sizes: int) -> None:
    if max(sizes) > _MOST_ROWS:
        raise ValueError(f"A tree takes at most {_MOST_ROWS:,} rows, columns and stored values of a sparse X.")


class _DecisionTree(BaseEstimator):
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
        "max_bins": [integer(2, MOST_BINS), NONE],
    }
    _criteria: ClassVar[dict[str, Criterion]]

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

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, allow_nan=True, multi_output=True)

    def _reader(self) -> Reader:
        raise NotImplementedError

    def _learn_targets(self, census: Census) -> tuple[np.ndarray, list[np.ndarray]]:
        """Each output's number of classes, or 1, and their weights if there are any."""
        raise NotImplementedError

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree. y may have a column for each output. Input is always checked. Dask's needs `max_bins`."""
        if is_dask(X):
            tree = self._grow_on_chunks(X, y, sample_weight)
        else:
            tree = self._grow(self._training(X, y, sample_weight))
        self.tree_ = pruned(tree, self.ccp_alpha)
        return self

    def _training(self, X: Any, y: Any, sample_weight: Any) -> Training:
        self.categories_ = learn_categories(X, self.categorical_features)
        matrix = self._matrix(X)
        n_rows, n_features = matrix.shape
        _check_size(n_rows, n_features, getattr(matrix, "nnz", 0))
        self._record_features(X, n_features)
        n_categories = np.full(n_features, -1)
        if self.categories_ is not None:
            n_categories[:] = [-1 if known is None else len(known) for known in self.categories_]
        weights, (y, census) = check_weights(sample_weight, n_rows), self._reader()(y)
        n_classes, class_weights = self._learn_targets(census)
        check_same_length(X=n_rows, y=len(y))
        if y.dtype.kind == "i":
            y, weights = slots_and_weights(y, n_classes, class_weights, weights)
        if weights is not None:
            check_heaviest(weights.max())
        self.n_outputs_, self.max_features_ = len(n_classes), self._drawn_features()
        return Training(matrix, n_categories, y, n_classes, weights, self._edges(matrix))

    def _edges(self, X: Matrix) -> np.ndarray | None:
        if self.max_bins is None:
            return None
        if self.splitter == "random" or not isinstance(X, np.ndarray):
            reason = "splitter='random' draws its own" if self.splitter == "random" else "sparse X has no bins"
            raise ValueError(f"max_bins must be None here: it limits the thresholds to bins' edges, and {reason}.")
        return bin_edges(X, sampled_rows(*X.shape), self.max_bins)

    def _grow_on_chunks(self, X: Any, y: Any, sample_weight: Any) -> Tree:
        name, criterion = type(self).__name__, self._criteria[self.criterion]
        if self.max_bins is None:
            raise ValueError(
                f"{name} needs max_bins for Dask input, such as max_bins={MOST_BINS}: an exact search sorts whole "
                "columns. If X fits in memory, you can pass X.compute()."
            )
        if criterion == Criterion.ABSOLUTE_ERROR:
            raise ValueError(f"{name} cannot take criterion='absolute_error' with Dask input: medians do not merge.")
        for parameter, default in _FIXED_ON_DASK.items():
            if not (isinstance(value := getattr(self, parameter), type(default)) and value == default):
                raise ValueError(f"{name} cannot take {parameter}={value!r} with Dask input. Leave it as {default!r}.")
        chunks = DaskDataset({"X": X, "y": y, "sample_weight": sample_weight})
        _check_size(n_rows := sum(chunks.sizes), chunks.n_features)
        self._record_features(chunks.template, chunks.n_features)
        edges, census = survey(chunks, self._reader(), self.max_bins)
        rows = ChunkedRows(chunks, Plan(criterion, self._reader(), edges, census, *self._learn_targets(census)))
        self.categories_, self.n_outputs_, self.max_features_ = None, len(census), self._drawn_features()
        root = rows.tally(1)
        return grow_by_levels(rows, root, self._limits(n_rows, root.weight[0], None), self._seed())

    def _drawn_features(self) -> int:
        wanted, n = self.max_features, self.n_features_in_
        if isinstance(wanted, str):
            return max(math.isqrt(n) if wanted == "sqrt" else n.bit_length() - 1, 1)
        return n if wanted is None else int(wanted) if is_integer(wanted) else max(int(wanted * n), 1)

    def _limits_for(self, training: Training) -> Limits:
        n_rows, weights = len(training.y), training.weights
        directions = check_directions(self.monotonic_cst, training.n_categories >= 0, training.n_classes)
        return self._limits(n_rows, n_rows if weights is None else weights.sum(), directions)

    def _limits(self, n_rows: int, weight: float, directions: tuple[int, ...] | None) -> Limits:
        return Limits(
            depth=min(self.max_depth or n_rows, n_rows),
            split_rows=_count(self.min_samples_split, n_rows),
            leaf_rows=_count(self.min_samples_leaf, n_rows),
            leaf_weight=self.min_weight_fraction_leaf * weight,
            features=min(self.max_features_, self.n_features_in_),
            leaves=self.max_leaf_nodes,
            decrease=self.min_impurity_decrease,
            draws_thresholds=self.splitter == "random",
            directions=directions,
        )

    def _seed(self) -> int:
        return int(random_state_from(self.random_state).randint(2**31 - 1))

    def _grow(self, training: Training, limits: Limits | None = None) -> Tree:
        return grow(training, self._criteria[self.criterion], limits or self._limits_for(training), self._seed())

    def _fit_together(self: Any, candidates: list[Any], X: Any, y: Any, sample_weight: Any = None) -> list[Any]:
        """A fitted model for each candidate, all cut from one tree that is as deep as any of them needs."""
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        training, models = self._training(X, y, sample_weight), []
        for candidate in candidates:
            models.append(object.__new__(type(self)))
            vars(models[-1]).update(vars(self), **{name: getattr(candidate, name) for name in self._shared_parameters})
        limits = [model._limits_for(training) for model in models]
        if self.max_leaf_nodes is not None and len(set(limits)) > 1:
            raise ValueError("A shallower tree would spend its leaves elsewhere.")
        widest = limits[0]._replace(
            depth=max(own.depth for own in limits), split_rows=min(own.split_rows for own in limits)
        )
        tree = self._grow(training, widest)
        depths = tree._preorder()[1]
        for model, own in zip(models, limits, strict=True):
            cut = tree if own == widest else tree._cut((depths >= own.depth) | (tree.n_node_samples < own.split_rows))
            model.tree_ = pruned(cut, model.ccp_alpha)
        return models

    def _matrix(self, X: Any) -> Matrix:
        if self.categories_ is not None:
            return encode_categorical(X, self.categories_, type(self).__name__)
        return check_matrix(X, finite=True if is_sparse(X) else "allow-nan", compact=True)

    def _restore(self) -> None:
        if hasattr(self, "tree_") and self.tree_.n_features != self.n_features_in_:
            raise ValueError(f"The tree_ is damaged: it is for {self.tree_.n_features} features.")

    @row_by_row
    def apply(self, X: Any, check_input: bool = True) -> np.ndarray:
        """The number of each row's leaf."""
        check_fitted(self)
        self._require_feature_names(X)
        matrix = self._matrix(X)
        self._require_n_features(matrix.shape[1])
        return self.tree_._leaves(matrix)

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows by nodes, with 1 where a row passes."""
        refuse_dask(X, "X")
        leaves = self.apply(X)
        return self.tree_._paths(leaves)

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which a tree grown on this data loses a branch, and its leaves' `impurities` then."""
        return pruning_path(clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight=sample_weight).tree_)

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        check_fitted(self)
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """How many leaves the tree has."""
        check_fitted(self)
        return self.tree_.n_leaves

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the decrease in impurity."""
        check_fitted(self)
        return self.tree_.compute_feature_importances()
