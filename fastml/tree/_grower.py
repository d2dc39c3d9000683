"""Grows a tree on all cores. Threads share the columns of each node near the root, and take whole subtrees below."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import product

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, even_spans, map_blocks
from .._kernels.tree.grower import Frontier, Grower, NodeBuffer, Siblings, SplitCandidate
from .._kernels.tree.splitter import SplitContext
from .._kernels.tree.targets import Criterion, Targets
from ._assembly import NodeRecords, assemble_tree
from ._columns import ColumnSource, columns_for_one_tree, rank_targets
from ._memory import require_room_for_nodes, require_room_for_tree
from ._monotonic import enforce_monotonicity
from ._targets import as_counts, common_weight, count_slots
from ._training import GrowthParameters, TrainingSet
from ._tree import Tree

_MIN_PARALLEL_ENTRIES = 1 << 17  # about half a millisecond of work; less is not worth waking a thread for
_SUBTREES_PER_THREAD = 4
_BLOCKS_PER_THREAD = 8
_MIN_COLUMNS_PER_THREAD = 3  # keeps the threads' working memory small beside X


def grow_tree(
    training: TrainingSet,
    criterion: Criterion,
    parameters: GrowthParameters,
    seed: int,
    columns: ColumnSource | None = None,
    leaves: np.ndarray | None = None,
) -> Tree:
    """Grow a CART tree, without pruning. The result does not depend on the number of threads.

    Without `columns`, X is prepared for this tree alone. `leaves` receives each row's leaf, or -1 if its weight is 0.
    """
    require_room_for_tree(training, parameters)
    weights, unit = training.weights, common_weight(training.weights) or 1.0
    if weights is not None and unit != 1:  # as weights of 1 they sum exactly, so equally good splits tie
        weights, parameters = weights / unit, parameters._replace(min_weight_leaf=parameters.min_weight_leaf / unit)
    training = training._replace(weights=as_counts(weights))
    records = _grow_nodes(training, columns, criterion, parameters, seed)  # frees its arrays before the tree is made
    tree = assemble_tree(records, training, leaves)
    tree.weighted_n_node_samples *= unit
    if parameters.monotonic_cst is not None:
        enforce_monotonicity(tree, parameters.monotonic_cst)
    return tree


def _grow_nodes(
    training: TrainingSet, source: ColumnSource | None, criterion: Criterion, parameters: GrowthParameters, seed: int
) -> NodeRecords:
    weights = training.weights
    rows = (np.arange(len(training.y)) if weights is None else np.flatnonzero(weights != 0)).astype(np.int32)
    y_ranks = rank_targets(training.y, rows) if criterion == Criterion.ABSOLUTE_ERROR else None
    columns = source(rows) if source else columns_for_one_tree(training, parameters, rows)
    n_slots, is_monotonic = count_slots(training.n_classes), parameters.monotonic_cst is not None
    targets = Targets(criterion, training.y, n_slots, weights, rows, parameters.min_weight_leaf, is_monotonic, y_ranks)
    chains = np.zeros(len(rows) + 1, np.uint32)  # the length of each, after a 0, and then their offsets
    context = SplitContext(columns, targets, parameters, int(training.n_categories.max()) + 1, chains[1:])

    pool = GrowerPool(context, training.n_classes, is_in_ensemble=source is not None)
    candidates, split_keys = pool.make_root(seed, len(rows) * context.n_tasks), None
    if parameters.max_leaf_nodes is None:
        _grow_depth_first(pool, candidates)
    else:
        split_keys = _grow_best_first(pool, candidates, min(parameters.max_leaf_nodes, len(rows)) - 1)
    return NodeRecords.collect(pool.growers, np.cumsum(chains, out=chains, dtype=np.uint32), rows, split_keys)


def _check_growth(buffers: list[NodeBuffer], n_classes: np.ndarray) -> None:
    """Stop the growth after Ctrl-C, or as soon as the tree has more nodes than will fit in memory."""
    checkpoint()
    require_room_for_nodes(sum(map(len, buffers)), n_classes)


class GrowerPool:
    """The growers of one tree. A thread borrows one for each piece of work, so no more are made than run at once."""

    def __init__(self, context: SplitContext, n_classes: np.ndarray, is_in_ensemble: bool) -> None:
        self.context, self.is_in_ensemble, n_tasks = context, is_in_ensemble, context.n_tasks
        self.growers: list[Grower] = []
        self.idle: list[Grower] = []
        self.buffers: list[NodeBuffer] = []
        # A bound method would make a reference cycle with the growers, which would keep the columns in memory.
        self.checkpoint = partial(_check_growth, self.buffers, n_classes)
        self.n_threads = available_threads(None)
        self.max_serial_size = _MIN_PARALLEL_ENTRIES if self.n_threads > 1 else sys.maxsize
        self.n_search_threads = min(self.n_threads, max(n_tasks // _MIN_COLUMNS_PER_THREAD, 2))

    def make_root(self, seed: int, n_entries: int) -> list[SplitCandidate]:
        """Record the root, and return its candidate if it can be split."""
        with self._borrow() as grower:
            root = grower.make_root(seed)
        return self._find_splits([root], n_entries)

    def split_nodes(self, candidates: list[SplitCandidate]) -> list[SplitCandidate]:
        """Apply these splits, and return the candidates of the children that can be split in turn."""

        def split(candidate: SplitCandidate) -> Siblings:
            with self._borrow() as grower:
                return grower.split_node(candidate)

        candidates = _largest_first(candidates)
        return self._find_splits(map_blocks(split, candidates, label="Splitting"), candidates[0].size)

    def grow_subtree(self, candidate: SplitCandidate) -> None:
        """Grow everything below a node on the calling thread."""
        with self._borrow() as grower:
            grower.grow_subtree(candidate)

    def grow_best_first(self, frontier: Frontier, candidates: list[SplitCandidate]) -> SplitCandidate | None:
        """Split leaves in turn on the calling thread, and return the first one that is worth sharing among threads."""
        with self._borrow() as grower:
            return grower.grow_best_first(frontier, candidates, self.max_serial_size)

    def _find_splits(self, level: list[Siblings], most_entries: int) -> list[SplitCandidate]:
        def search(block: tuple[Siblings, slice]) -> None:
            with self._borrow() as grower:
                grower.search(block[0], block[1].start, block[1].stop)

        n_tasks, n_threads = self.context.n_tasks, min(self.n_search_threads * len(level), self.n_threads)
        n_blocks = -(-_BLOCKS_PER_THREAD * n_threads // len(level)) if most_entries > self.max_serial_size else 1
        map_blocks(search, list(product(level, even_spans(n_tasks, n_blocks))), n_threads, "Searching")
        return [candidate for siblings in level for candidate in self.growers[0].candidates(siblings)]

    @contextmanager
    def _borrow(self) -> Iterator[Grower]:
        try:
            grower = self.idle.pop()
        except IndexError:
            self.growers.append(grower := Grower(self.context, self.checkpoint, self.is_in_ensemble))
            self.buffers.append(grower.nodes)
        yield grower
        self.idle.append(grower)


def _largest_first(candidates: list[SplitCandidate]) -> list[SplitCandidate]:
    return sorted(candidates, key=lambda candidate: -candidate.size)


def _grow_depth_first(pool: GrowerPool, candidates: list[SplitCandidate]) -> None:
    """Split large nodes level by level until the subtrees can be balanced over the threads, and then grow those."""
    total_size = sum(candidate.size for candidate in candidates)
    max_size = max(total_size / (_SUBTREES_PER_THREAD * pool.n_threads), pool.max_serial_size)
    while large := [candidate for candidate in candidates if candidate.size > max_size]:
        candidates = [candidate for candidate in candidates if candidate.size <= max_size] + pool.split_nodes(large)
    map_blocks(pool.grow_subtree, _largest_first(candidates), label="Growing")


def _grow_best_first(pool: GrowerPool, candidates: list[SplitCandidate], max_splits: int) -> np.ndarray:
    """Always split the leaf that lowers the impurity most. Return the nodes' keys in the order of their splits."""
    frontier = Frontier(split_keys := np.empty((max_splits, 2), np.int32))
    while large := pool.grow_best_first(frontier, candidates):
        candidates = pool.split_nodes([large])
    return split_keys[: frontier.n_splits]
