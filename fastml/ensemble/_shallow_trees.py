"""Grows the small trees of a booster faster than the general builder, and gives the same trees.

_kernels/boosting/exact_grower.pyx has the algorithm.
"""

import math
from collections.abc import Callable

import numpy as np

from .._core.parallel.blocks import available_threads, map_blocks, spans
from .._kernels.boosting.exact_bins import MAX_CUTS, PANEL_COLUMNS, Panel
from .._kernels.boosting.exact_grower import ExactGrower
from .._kernels.tree.targets import Criterion
from ..tree._base import _DecisionTree
from ..tree._builder import TreeBuilder
from ..tree._columns import _sorted_entries
from ..tree._pruning import prune
from ..tree._targets import common_weight
from ..tree._training import GrowthParameters, TrainingSet
from ..tree._tree import Tree

_CUTS_PER_ROOT_OF_ROWS = 1.3
_CELLS_PER_ROW = 4  # for each column, in the histograms of a whole tree; with more, the general builder is faster
_VALUES_PER_STORED = 10  # a sparse matrix with more is not made dense
_BLOCKS_PER_THREAD = 2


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


def _share(function: Callable[[int, int], None], count: int) -> None:
    size = -(-count // (_BLOCKS_PER_THREAD * available_threads(None)))
    map_blocks(lambda block: function(block.start, block.stop), spans(count, size), label="Splitting")


class ShallowBuilder:
    """Grows trees as `TreeBuilder` does, but one at a time, on finite numbers, by squared error or Gini."""

    def __init__(self, template: _DecisionTree, training: TrainingSet) -> None:
        self.template, self.training = template, training
        self.parameters = template._parameters_for(training)
        self.X = training.X if isinstance(training.X, np.ndarray) else training.X.toarray()
        self.panels = _make_panels(self.X)
        self.n_classes = int(training.n_classes[0]) if training.y.dtype.kind == "i" else 0
        self.growers: dict[bool, ExactGrower] = {}

    def grow(self, seed: int, weights: np.ndarray | None, y: np.ndarray | None, leaves: np.ndarray) -> Tree:
        """Return a pruned tree, and write the leaf of each row, or -1 for a row of weight 0."""
        min_weight_leaf = 0.0
        if self.template.min_weight_fraction_leaf:
            min_weight_leaf = self.template._parameters_for(self.training._replace(weights=weights)).min_weight_leaf
        unit = common_weight(weights)  # equal weights become 1, so that they sum exactly and equally good splits tie
        are_counts = weights is not None and weights.dtype.kind == "i" and self.parameters.min_samples_leaf == 1
        grower = self._grower(is_plain=not self.n_classes and (unit is not None or are_counts))
        unit = unit or 1.0
        scaled = None if weights is None else weights / unit
        n = grower.grow(seed, self.training.y[:, 0] if y is None else y, scaled, min_weight_leaf / unit, leaves)
        tree = self._last_tree(grower, n, unit)
        if self.template.ccp_alpha:
            tree = prune(tree, self.template.ccp_alpha)
            np.copyto(leaves, tree._apply(self.X), where=leaves >= 0)
        return tree

    def _grower(self, is_plain: bool) -> ExactGrower:
        if is_plain not in self.growers:
            max_leaves, n_threads = _max_leaves(self.parameters, len(self.X)), available_threads(None)
            self.growers[is_plain] = ExactGrower(
                self.X, self.panels, self.n_classes, is_plain, self.parameters, max_leaves, _share, n_threads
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


def sequential_builder(template: _DecisionTree, training: TrainingSet) -> ShallowBuilder | TreeBuilder:
    """Return the faster builder for growing trees like `template` one after another, on finite X with one output."""
    X, parameters = training.X, template._parameters_for(training)
    n_rows, n_features = X.shape
    n_cells = _max_leaves(parameters, n_rows) * _count_cuts(n_rows) * training.n_classes[0]
    is_suitable = (
        template._criterion() in (Criterion.SQUARED_ERROR, Criterion.GINI)
        and not (parameters.random_thresholds or parameters.monotonic_cst or training.is_categorical.any())
        and training.bin_edges is None
        and n_cells <= _CELLS_PER_ROW * n_rows
        and (isinstance(X, np.ndarray) or n_rows * n_features <= _VALUES_PER_STORED * X.nnz)
    )
    return ShallowBuilder(template, training) if is_suitable else template._builder(training)
