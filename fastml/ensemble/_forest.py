"""The fit and the methods that random forests and extremely randomised trees share."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.data.row_by_row import row_by_row
from .._core.parallel.blocks import fold_blocks
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_array, check_matrix
from .._core.validation.categorical_features import Categories, encode_categorical
from .._core.validation.constraints import (
    BOOL,
    CALLABLE,
    N_JOBS,
    NONE,
    Constraint,
    Constraints,
    check_parameters,
    integer,
    is_integer,
    random_state_from,
    real,
)
from .._core.validation.dask_input import refuse_dask
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.sparse import is_sparse
from .._core.validation.targets import check_one_column
from .._core.warn import warn
from ..tree._base import _DecisionTree
from ..tree._builder import tree_seed
from ..tree._training import TrainingSet
from ..tree._tree import Tree
from ._bootstrap import Bootstrap, count_draws, seeded
from ._estimators import _PackedEnsemble
from ._forest_limits import BYTES_PER_TREE, ForestSize, check_warm_start
from ._packed_trees import CompactTree, PackedTrees, compact_tree

_MAX_DRAWS = 2**40  # a tree would wait for hours for its sample
_POSITIVE = real(0.0, math.inf, "()")
_TREE_PARAMETERS = (
    *("criterion", "max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf", "max_features"),
    *("max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "monotonic_cst", "categorical_features", "max_bins"),
)


def forest_constraints(tree_class: type[_DecisionTree]) -> Constraints:
    """Return the constraints on the parameters of a forest of such trees."""
    return {
        **{name: tree_class._constraints[name] for name in (*_TREE_PARAMETERS, "random_state")},
        "n_estimators": [integer(1)],
        "bootstrap": [BOOL],
        "oob_score": [BOOL, CALLABLE],
        "n_jobs": N_JOBS,
        "verbose": [integer(0), BOOL],
        "warm_start": [BOOL],
        "max_samples": [
            NONE,
            integer(1),
            Constraint(_POSITIVE.description, lambda value: not is_integer(value) and _POSITIVE.accepts(value)),
        ],
    }


def _cut_to_depths(tree: Tree, depths: Sequence[int | None]) -> list[Tree]:
    """Return the top of a tree for each limit on its depth. The limits must fall."""
    tops = []
    for depth in depths:
        if depth is not None and depth < tree.max_depth:
            tree = tree._pruned_at(tree._preorder()[1] >= depth)
        tops.append(tree)
    return tops


def _are_same_labels(first: Any, second: Any) -> bool:
    """Compare two values of `classes_` or `categories_`, which may be lists that hold arrays and None."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_are_same_labels, first, second))
    return type(first) is type(second) and np.array_equal(first, second)


class _Forest(_PackedEnsemble):
    """An average of trees that are grown independently. A subclass supplies the kind of tree and the predictions."""

    _tree_class: ClassVar[type[_DecisionTree]]
    _splitter: ClassVar[str]
    _shared_parameters: ClassVar[tuple[str, ...]]  # those in which the candidates of `_fit_together` may differ
    _oob_attribute: ClassVar[str]
    estimator_params: ClassVar[tuple[str, ...]] = (*_TREE_PARAMETERS, "random_state")

    n_estimators: int
    max_depth: int | None
    max_leaf_nodes: int | None
    ccp_alpha: float
    bootstrap: bool
    oob_score: Any
    n_jobs: int | None
    random_state: Any
    verbose: int
    warm_start: bool
    max_samples: float | None

    categories_: Categories | None
    n_outputs_: int
    oob_score_: float

    _n_samples: int
    _n_samples_bootstrap: int | None  # None without a bootstrap
    _sample_weight: np.ndarray | None  # times the class weights

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, allow_nan=True, multi_output=True)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees or, with `warm_start`, those that the forest lacks.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Dense X may hold NaN, and categories in the columns that `categorical_features` selects.
            Dask input is refused.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row. With `bootstrap`, rows are drawn in proportion to it, and otherwise
            every tree weights its rows by it. None weights all rows equally.

        Returns
        -------
        self
            The fitted estimator.
        """
        before = snapshot(self) if self.warm_start and self._has_trees() else None
        kept = () if before is None else before._packed_trees().trees
        check_warm_start(self.n_estimators, len(kept))
        template, training = self._prepare_training(X, y, sample_weight)
        if before is not None:
            self._require_same_problem(before)
        seeds = self._draw_seeds()[len(kept) :]
        (grown,) = self._grow(template, training, seeds, [self.max_depth], sum(tree.nbytes for tree in kept))
        self._extend_trees(before, grown, self._new_members(template, seeds))
        if seeds or not hasattr(self, "oob_score_"):
            self._score_out_of_bag(training)
        self._finish_fit(training)
        return self

    def _fit_together(self, candidates: list[Self], X: Any, y: Any, sample_weight: Any = None) -> list[Self]:
        """Return a fitted model for each candidate of a search, all cut from one forest that is large enough.

        A tree depends only on its seed, so a smaller forest is the start of a larger one. With a tighter limit on its
        depth it is the top of the deeper tree, unless it would then spend its leaves or be pruned otherwise.
        """
        for candidate in candidates:
            check_parameters(type(self).__name__, self._constraints, vars(candidate))
        self.n_estimators = max(candidate.n_estimators for candidate in candidates)
        depths = sorted({candidate.max_depth for candidate in candidates}, key=lambda depth: -(depth or math.inf))
        (template, training), seeds = self._prepare_training(X, y, sample_weight), self._draw_seeds()
        are_nested = self.max_leaf_nodes is None and not self.ccp_alpha
        forests: dict[int | None, list[CompactTree]] = {}
        for group in [depths] if are_nested else [[depth] for depth in depths]:
            forests.update(zip(group, self._grow(template, training, seeds, group), strict=True))
        models = [snapshot(self, n_estimators=each.n_estimators, max_depth=each.max_depth) for each in candidates]
        for model in models:
            trees = PackedTrees(forests[model.max_depth][: model.n_estimators])
            model._store_trees(trees, model._new_members(template, seeds[: model.n_estimators]))
            model._score_out_of_bag(training)
            model._finish_fit(training)
        return models

    def _new_tree(self, **parameters: Any) -> _DecisionTree:
        return self._tree_class(**parameters | {"splitter": self._splitter})

    def _template(self) -> _DecisionTree:
        """Return the tree that checks and encodes the training set, and of which the others are copies."""
        return self._new_tree(**{name: getattr(self, name) for name in _TREE_PARAMETERS})

    def _prepare_training(self, X: Any, y: Any, sample_weight: Any) -> tuple[_DecisionTree, TrainingSet]:
        """Check and encode the data, and set the fitted attributes that describe it."""
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to `bootstrap=True` or set "
                "`max_sample=None`."
            )
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True, which leaves rows out of a tree.")
        require_memory(BYTES_PER_TREE * self.n_estimators, f"{self.n_estimators:,} trees", "Lower n_estimators.")
        refuse_dask(X, "X")
        template = self._template()
        training = template._prepare_training(X, y, sample_weight)
        if template.n_outputs_ == 1:
            check_one_column(y.shape if hasattr(y, "shape") else as_array(y, "y").shape)
        self._record_features(X, template.n_features_in_)
        self.categories_, self.n_outputs_ = template.categories_, template.n_outputs_
        if self.categories_ is None:  # as in scikit-learn, the trees take arrays
            vars(template).pop("feature_names_in_", None)
        training = self._record_targets(template, training)
        self._n_samples = len(training.y)
        self._sample_weight = None if training.weights is None else training.weights.copy()
        self._n_samples_bootstrap = (
            count_draws(self.max_samples, len(training.y), training.weights) if self.bootstrap else None
        )
        if (self._n_samples_bootstrap or 0) > _MAX_DRAWS:
            raise ValueError(
                f"max_samples={self.max_samples!r} asks for more than {_MAX_DRAWS:,} draws for each tree. A fraction "
                "is one of the total weight, so scale the weights down, or give a smaller integer."
            )
        return template, training

    def _record_targets(self, template: Any, training: TrainingSet) -> TrainingSet:
        """Set the attributes that describe y, and return the training set with its final weights."""
        return training

    def _require_same_problem(self, before: Self) -> None:
        for name in ("n_features_in_", "n_outputs_", "classes_", "categories_"):
            if not _are_same_labels(getattr(before, name, None), getattr(self, name, None)):
                raise ValueError(
                    f"With warm_start, the new trees must agree with the old in {name}, which the data has changed. "
                    "Pass data like the first, or fit without warm_start."
                )

    def _draw_seeds(self) -> list[int]:
        return random_state_from(self.random_state).randint(2**31 - 1, size=self.n_estimators).tolist()

    def _sampler(self) -> Bootstrap | None:
        n_draws = self._n_samples_bootstrap
        return None if n_draws is None else Bootstrap(self._n_samples, n_draws, self._sample_weight)

    def _tree_weights(self, counts: np.ndarray, training: TrainingSet) -> np.ndarray:
        """Return the weights of the rows in a tree, from how often each was drawn."""
        return counts

    def _extra_bytes(self, tree: CompactTree) -> int:
        """Return the memory that the forest will keep for a tree, beside the tree itself."""
        return BYTES_PER_TREE

    def _grow(
        self,
        template: _DecisionTree,
        training: TrainingSet,
        seeds: list[int],
        depths: Sequence[int | None],
        bytes_held: int = 0,
    ) -> list[list[CompactTree]]:
        """Return a tree for each seed, at each of these falling limits on the depth."""
        if not seeds:
            return [[] for _ in depths]
        builder, sampler = snapshot(template, max_depth=depths[0])._builder(training), self._sampler()
        remedy = "Limit the trees with max_depth or min_samples_leaf, or lower n_estimators."
        size = ForestSize(len(seeds), bytes_held, remedy)

        def grow(number: int) -> list[CompactTree]:
            if self.verbose:
                print(f"building tree {number + 1} of {len(seeds)}\n", end="")  # one write, so threads do not mix
            seed = seeds[number]
            weights = self._tree_weights(sampler.counts(seed), training) if sampler else training.weights
            tops = list(map(compact_tree, _cut_to_depths(builder.grow(tree_seed(seeded(seed)), weights), depths)))
            size.add(tops[0], sum(top.nbytes + self._extra_bytes(top) for top in tops))
            return tops

        return list(map(list, zip(*builder.map(grow, range(len(seeds)), self.n_jobs), strict=True)))

    def _new_members(self, template: _DecisionTree, seeds: list[int]) -> list[_DecisionTree]:
        return [snapshot(template, max_depth=self.max_depth, random_state=seed) for seed in seeds]

    def _score_out_of_bag(self, training: TrainingSet) -> None:
        """Predict each training row from the trees that did not draw it, and score those predictions."""
        for name in ("oob_score_", self._oob_attribute):
            vars(self).pop(name, None)
        if not (self.oob_score and (sampler := self._sampler())):
            return
        n_trees, selected = (
            np.zeros(self._n_samples, np.int32),
            np.empty((len(self), (self._n_samples + 7) // 8), np.uint8),
        )

        def select_rows(i: int) -> np.ndarray:
            is_out = sampler.counts(self._members[i].random_state) == 0
            selected[i] = np.packbits(is_out, bitorder="little")
            return is_out

        fold_blocks(select_rows, range(len(self)), n_trees.__iadd__, self.n_jobs)
        if not n_trees.all():
            warn(
                f"Some inputs do not have OOB scores: every tree drew {np.count_nonzero(n_trees == 0):,} of the rows, "
                "which are predicted as 0. Raise n_estimators."
            )
        means = self._trees.predictor.sum_selected(training.X, selected, self.n_jobs)
        means /= np.maximum(n_trees, 1)[:, None]
        self._record_out_of_bag(means, training)

    def _record_out_of_bag(self, means: np.ndarray, training: TrainingSet) -> None:
        """Set `oob_score_`, and the attribute that holds the out-of-bag predictions."""
        raise NotImplementedError

    def _finish_fit(self, training: TrainingSet) -> None:
        """Keep whatever else needs both the trees and the training set."""

    def _check_rows(self, X: Any) -> Matrix:
        """Return X as a matrix of the fitted features, with categories replaced by their codes."""
        check_fitted(self)
        self._require_feature_names(X)
        if self.categories_ is not None:
            return encode_categorical(X, self.categories_, type(self).__name__)
        matrix = check_matrix(X, finite=True if is_sparse(X) else "allow-nan", compact=True, n_jobs=self.n_jobs)
        self._require_n_features(matrix.shape[1])
        return matrix

    def _mean_values(self, X: Any) -> np.ndarray:
        """Return the mean over the trees of each row's leaf, with its outputs and classes flattened."""
        matrix, predictor = self._check_rows(X), self._packed_trees().predictor
        return predictor.predict(matrix, link=lambda sums: sums.__itruediv__(predictor.n_trees), n_jobs=self.n_jobs)

    @row_by_row
    def apply(self, X: Any) -> np.ndarray:
        """Return the leaf that each row reaches in each tree.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_estimators)
            The node number of each leaf, which indexes the arrays of that estimator's `tree_`.
        """
        matrix = self._check_rows(X)
        return self._packed_trees().predictor.apply(matrix, self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, np.ndarray]:
        """Return the nodes that each row passes through, in all the trees.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows, with the features seen in `fit`. Dask input is refused.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (n_samples, n_nodes)
            An indicator matrix, with 1 where a row passes through a node.
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            The columns from `n_nodes_ptr[i]` up to `n_nodes_ptr[i + 1]` are the nodes of tree i.
        """
        refuse_dask(X, "X")
        matrix = self._check_rows(X)
        return self._packed_trees().predictor.decision_path(matrix, self.n_jobs)

    @property
    def estimator(self) -> Any:
        """An unfitted tree of the kind that the forest grows.

        Returns
        -------
        DecisionTreeClassifier or DecisionTreeRegressor
            The tree, with default parameters apart from its `splitter`.
        """
        return self._new_tree()

    @property
    def estimator_(self) -> Any:
        """The same as `estimator`, once the forest is fitted.

        Returns
        -------
        DecisionTreeClassifier or DecisionTreeRegressor
            An unfitted tree of the kind that the forest has grown.
        """
        check_fitted(self)
        return self._new_tree()

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """The rows that each tree was grown on. They are drawn again from its seed each time that this is read.

        Returns
        -------
        list of ndarray
            For each tree, the positions of its rows in the training set, with repeats.
        """
        check_fitted(self)
        sampler, members = self._sampler(), self._current_members()
        n_bytes = 4 * len(members) * (self._n_samples_bootstrap or self._n_samples)
        require_memory(n_bytes, "The samples of all the trees", "Lower max_samples or n_estimators.")
        return [
            sampler.rows(member.random_state) if sampler else np.arange(self._n_samples, dtype=np.int32)
            for member in members
        ]

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the decrease in impurity, averaged over the trees.

        The shares sum to 1, or are all 0 if no split lowers the impurity. They are measured on the training data, and
        favour features with many distinct values, which `fastml.inspection.permutation_importance` does not.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        check_fitted(self)
        importances = self._packed_trees().importances()
        return importances / (importances.sum() or 1)
