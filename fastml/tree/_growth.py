"""Grows a tree on all cores: over columns near the root, and over subtrees below."""

import heapq
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from .._core.parallel.blocks import available_threads, checkpoint, map_blocks, spans
from .._core.validation.arrays import Matrix
from .._kernels.tree.columns import Columns
from .._kernels.tree.growth import Bud, Grower, Siblings
from .._kernels.tree.search import Problem
from .._kernels.tree.targets import Criterion, Targets
from ._assembly import Records, assemble
from ._columns import columns_of
from ._monotonic import bound
from ._tree import Tree

_FEWEST_SHARED_ENTRIES = 1 << 17  # about half a millisecond; less is not worth waking a thread for
_SUBTREES_PER_THREAD = 4
_COLUMNS_PER_THREAD = 3  # at least, which keeps the threads' scratch small beside X


class Limits(NamedTuple):
    depth: int
    split_rows: int
    leaf_rows: int
    leaf_weight: float
    features: int
    leaves: int | None
    decrease: float
    draws_thresholds: bool
    directions: tuple[int, ...] | None  # by column, of the monotonic constraints


class Training(NamedTuple):
    X: Matrix
    n_categories: np.ndarray  # by column; -1 for numbers
    y: np.ndarray  # a column for each output, of numbers or of slots: output * the most classes + class
    n_classes: np.ndarray
    weights: np.ndarray | None
    edges: np.ndarray | None  # of the bins, with `max_bins`


class _Crew:
    """Lends each block a grower."""

    def __init__(self, problem: Problem, columns: Columns) -> None:
        self.problem, self.n_threads = problem, available_threads(None)
        self.growers: list[Grower] = []
        self.idle: list[Grower] = []
        self.n_columns = columns.n_parts
        self.n_searchers = min(self.n_threads, max(self.n_columns // _COLUMNS_PER_THREAD, 2))
        self.column_blocks = spans(self.n_columns, -(-self.n_columns // (8 * self.n_searchers)))

    @contextmanager
    def grower(self) -> Iterator[Grower]:
        try:
            grower = self.idle.pop()
        except IndexError:
            self.growers.append(grower := Grower(self.problem, checkpoint))
        yield grower
        self.idle.append(grower)

    def search(self, siblings: Siblings, size: int) -> list[Bud]:
        def search_block(block: slice) -> None:
            with self.grower() as grower:
                grower.search(siblings, block.start, block.stop)

        blocks = self.column_blocks if size >= _FEWEST_SHARED_ENTRIES else [slice(0, self.n_columns)]
        map_blocks(search_block, blocks, self.n_searchers, "Splitting")
        return self.growers[0].buds(siblings)

    def plant(self, seed: int, size: int) -> list[Bud]:
        with self.grower() as grower:
            root = grower.plant(seed)
        return self.search(root, size)

    def divide(self, bud: Bud) -> list[Bud]:
        with self.grower() as grower:
            siblings = grower.divide(bud)
        return self.search(siblings, bud.size)

    def grow(self, bud: Bud) -> None:
        with self.grower() as grower:
            grower.grow(bud)


def _grow_fully(crew: _Crew, buds: list[Bud]) -> None:
    share = sum(bud.size for bud in buds) / (_SUBTREES_PER_THREAD * crew.n_threads)
    subtrees = []
    while buds:
        bud = buds.pop()
        if crew.n_threads > 1 and bud.size > max(share, _FEWEST_SHARED_ENTRIES):
            buds += crew.divide(bud)
        else:
            subtrees.append(bud)
    map_blocks(crew.grow, sorted(subtrees, key=lambda bud: -bud.size), label="Growing")


def _grow_best_first(crew: _Crew, buds: list[Bud], n_leaves: int) -> list[int]:
    """Returns the labels of the nodes, in the order in which they were split."""
    waiting: list[tuple[float, int, Bud]] = []
    labels: list[int] = []
    arrivals = itertools.count()
    while len(labels) + 1 < n_leaves and (buds or waiting):
        for bud in buds:
            heapq.heappush(waiting, (-bud.decrease, next(arrivals), bud))
        best = heapq.heappop(waiting)[2]
        labels.append(best.label)
        buds = crew.divide(best)
    return labels


def _records(training: Training, criterion: Criterion, limits: Limits, seed: int) -> Records:
    X, weights = training.X, training.weights
    rows = (np.arange(X.shape[0]) if weights is None else np.flatnonzero(weights)).astype(np.int32)
    columns = columns_of(X, rows, training.n_categories >= 0, training.edges, limits.features, limits.draws_thresholds)
    n_slots = len(training.n_classes) * int(training.n_classes.max())
    targets = Targets(criterion, training.y, n_slots, weights, rows, limits.leaf_weight, limits.directions is not None)
    crew = _Crew(Problem(columns, targets, limits, int(training.n_categories.max()) + 1), columns)
    buds, split_order = crew.plant(seed, X.size), None
    if limits.leaves is None:
        _grow_fully(crew, buds)
    else:
        split_order = _grow_best_first(crew, buds, limits.leaves)
    return Records.of(crew.growers, targets.n_values, rows, split_order)


def grow(training: Training, criterion: Criterion, limits: Limits, seed: int) -> Tree:
    records = _records(training, criterion, limits, seed)  # the columns are freed before the tree's arrays are made
    tree = assemble(
        records,
        training.X,
        training.n_categories >= 0,
        training.y,
        training.n_classes,
        training.weights,
        training.edges,
    )
    if limits.directions is not None:
        bound(tree, limits.directions)
    return tree
