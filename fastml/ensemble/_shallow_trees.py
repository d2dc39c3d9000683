"""Grows a booster's trees, one after another. Small ones have a faster grower, which gives the same trees.

_kernels/exact_boosting has its algorithm.
"""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans, start_helpers
from .._kernels.common.team import Team
from .._kernels.exact_boosting.bins import MAX_CUTS, PANEL_COLUMNS, Panel
from .._kernels.exact_boosting.grower import ExactGrower
from .._kernels.tree.targets import Criterion
from ..tree._base import _DecisionTree
from ..tree._columns import _sorted_entries
from ..tree._pruning import prune
from ..tree._targets import common_weight
from ..tree._training import GrowthParameters, TrainingSet
from ..tree._tree import Tree

_CUTS_PER_ROOT_OF_ROWS = 1.3
_CELLS_PER_ROW = 8  # for each column, in the histograms of a whole tree; with more, the general builder is faster
_HELD_CELLS_PER_ROW = 2  # the same for best-first growth, which holds all its leaves' histograms in memory
_COLUMNS_PER_DRAWN = 6  # with more, it is faster to read only the drawn columns, as the general builder does
_VALUES_PER_STORED = 10  # a sparse matrix with more is not made dense
_MAX_LEAVES = 1024
_VALUES_PER_BLOCK = 1 << 16  # of X, for each thread that works on a tree
_SERIAL_NANOSECONDS = 20_000  # a shorter pass does not repay moving its data between cores


def _count_cuts(n_rows: int) -> int:
    """Return how often to cut a column. More bins cost more to search, and fewer leave more rows to search singly."""
    return min(math.ceil(_CUTS_PER_ROOT_OF_ROWS * math.sqrt(n_rows)), MAX_CUTS)


def _max_leaves(parameters: GrowthParameters, n_rows: int) -> int:
    return min(2 ** min(parameters.max_depth, 31), parameters.max_leaf_nodes or n_rows, n_rows)


def _make_panels(X: np.ndarray) -> list[Panel]:
    """Sort and bin the columns.

    At the k-th of n rows, a split's sum varies by chance as sqrt(k (n - k)). Bins whose sizes follow that curve are all
    equally likely to be ruled out.
    """
    n_rows, n_cuts = len(X), _count_cuts(len(X))
    cuts = (n_rows * np.sin(np.arange(1, n_cuts + 1) * (np.pi / 2 / (n_cuts + 1))) ** 2).astype(np.int64)
    rows, features = np.arange(n_rows, dtype=np.int32), np.arange(X.shape[1])
    return map_blocks(
        lambda block: Panel(_sorted_entries(X, rows, features[block]), cuts),
        spans(X.shape[1], PANEL_COLUMNS),
        label="Sorting",
    )


class SequentialBuilder:
    """Grows trees on one training set, one at a time, and lends a team of threads for the passes between them."""

    def __init__(self, training: TrainingSet, n_values: int) -> None:
        self.training = training
        self.n_workers = min(available_threads(None), 1 + n_values // _VALUES_PER_BLOCK)
        self._team: Team | None = None

    def grow(self, seed: int, weights: np.ndarray | None, y: np.ndarray | None, leaves: np.ndarray) -> Tree:
        """Return a pruned tree for these weights and any new targets. Write each row's leaf, even at weight 0."""
        raise NotImplementedError

    def reserve_threads(self) -> AbstractContextManager[object]:
        """Keep one team for all the trees and passes within the context, if the trees can use it."""
        return nullcontext()

    @contextmanager
    def team(self) -> Iterator[Team]:
        """Give the team of an enclosing context, or else a new one."""
        if self._team is not None:
            yield self._team
            return
        self._team = team = Team(self.n_workers, _SERIAL_NANOSECONDS, checkpoint)
        try:
            if self.n_workers > 1:
                start_helpers(team.assist, self.n_workers - 1)
            yield team
        finally:
            team.dismiss()
            self._team = None


class GeneralBuilder(SequentialBuilder):
    """Grows trees of any kind, with `TreeBuilder`."""

    def __init__(self, template: _DecisionTree, training: TrainingSet) -> None:
        super().__init__(training, len(training.y))
        self.builder = template._builder(training)

    def grow(self, seed: int, weights: np.ndarray | None, y: np.ndarray | None, leaves: np.ndarray) -> Tree:
        tree = self.builder.grow(seed, weights, y, leaves)
        if tree.n_node_samples[0] < len(leaves):
            leaves[:] = tree._apply(self.training.X)
        return tree


class ShallowBuilder(SequentialBuilder):
    """Grows the same trees faster if they are small, on finite numbers, by squared error or Gini."""

    def __init__(self, template: _DecisionTree, training: TrainingSet) -> None:
        super().__init__(training, math.prod(training.X.shape))
        self.template = template
        self.parameters = template._parameters_for(training)
        self.X = training.X if isinstance(training.X, np.ndarray) else training.X.toarray()
        self.panels = _make_panels(self.X)
        self.n_classes = int(training.n_classes[0]) if training.y.dtype.kind == "i" else 0
        self.growers: dict[bool, ExactGrower] = {}

    def reserve_threads(self) -> AbstractContextManager[object]:
        return self.team()

    def grow(self, seed: int, weights: np.ndarray | None, y: np.ndarray | None, leaves: np.ndarray) -> Tree:
        min_weight_leaf = 0.0
        if self.template.min_weight_fraction_leaf:
            min_weight_leaf = self.template._parameters_for(self.training._replace(weights=weights)).min_weight_leaf
        unit = common_weight(weights)  # equal weights become 1, so that they sum exactly and equally good splits tie
        are_counts = weights is not None and weights.dtype.kind == "i" and self.parameters.min_samples_leaf == 1
        grower = self._grower(is_plain=not self.n_classes and (unit is not None or are_counts))
        unit = unit or 1.0
        if weights is not None:
            weights = np.ascontiguousarray(weights, np.float64) if unit == 1 else weights / unit
        with self.team() as team:
            targets = self.training.y[:, 0] if y is None else y
            n_nodes = grower.grow(team, seed, targets, weights, min_weight_leaf / unit, leaves)
        tree = self._last_tree(grower, n_nodes, unit)
        if self.template.ccp_alpha:
            tree = prune(tree, self.template.ccp_alpha)
            leaves[:] = tree._apply(self.X)
        return tree

    def _grower(self, is_plain: bool) -> ExactGrower:
        if is_plain not in self.growers:
            max_leaves = _max_leaves(self.parameters, len(self.X))
            self.growers[is_plain] = ExactGrower(
                self.X, self.panels, self.n_classes, is_plain, self.parameters, max_leaves, self.n_workers
            )
        return self.growers[is_plain]

    def _last_tree(self, grower: ExactGrower, n_nodes: int, unit: float) -> Tree:
        integers, reals = np.empty((5, n_nodes), np.int64), np.empty((3, n_nodes))
        values = np.empty((n_nodes, max(self.n_classes, 1)))
        max_depth = grower.write_tree(integers, reals, values)
        return Tree(
            n_features=self.X.shape[1],
            n_classes=self.training.n_classes,
            max_depth=max_depth,
            children_left=integers[0],
            children_right=integers[1],
            feature=integers[2],
            n_node_samples=integers[3],
            missing_go_to_left=integers[4].astype(np.uint8),
            threshold=reals[0],
            impurity=reals[1],
            weighted_n_node_samples=reals[2] * unit,
            value=values[:, None],
            category_offsets=np.zeros(n_nodes + 1, np.int64),
            category_codes=np.zeros(0, np.int32),
        )


def sequential_builder(template: _DecisionTree, training: TrainingSet) -> SequentialBuilder:
    """Return the faster builder for growing trees like `template` one after another, on finite X with one output."""
    X, parameters = training.X, template._parameters_for(training)
    n_rows, n_features = X.shape
    n_leaves = _max_leaves(parameters, n_rows)
    n_cells = n_leaves * _count_cuts(n_rows) * training.n_classes[0]
    is_suitable = (
        template._criterion() in (Criterion.SQUARED_ERROR, Criterion.GINI)
        and not (parameters.random_thresholds or parameters.monotonic_cst or training.is_categorical.any())
        and training.bin_edges is None
        and n_leaves <= _MAX_LEAVES
        and n_cells <= n_rows * (_CELLS_PER_ROW if parameters.max_leaf_nodes is None else _HELD_CELLS_PER_ROW)
        and n_features <= _COLUMNS_PER_DRAWN * parameters.max_features
        and (isinstance(X, np.ndarray) or n_rows * n_features <= _VALUES_PER_STORED * X.nnz)
    )
    return (ShallowBuilder if is_suitable else GeneralBuilder)(template, training)
