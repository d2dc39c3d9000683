"""Statistics of the targets in each node of a level, in a form that merges across chunks."""

from typing import NamedTuple

import numpy as np

from .._kernels.tree.histogram import half_deviances
from .._kernels.tree.targets import Criterion


class NodeStatistics(NamedTuple):
    """Arrays by node and, from `sums` on, by slot. For classes, the arrays after `sums` are unused."""

    count: np.ndarray  # type: ignore[assignment]
    weight: np.ndarray
    sums: np.ndarray
    loss: np.ndarray  # the squared error or half Poisson deviance about the mean
    minimum: np.ndarray
    maximum: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """The mean of each output, or each class's share of the weight. It is 0 in a node without rows."""
        means = self.sums / np.where(self.count, self.weight, 1)[:, None]
        return np.where(self.minimum == self.maximum, self.minimum, means)


def _loss(criterion: Criterion, observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    if criterion != Criterion.POISSON:
        return (observed - expected) ** 2
    half_deviances(observed, expected, deviances := np.empty_like(observed))
    return deviances


def summarise_nodes(
    criterion: Criterion, shape: tuple[int, int], nodes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> NodeStatistics:
    """Return the statistics of rows that lie in these `nodes`. `shape` is the number of nodes and of slots."""
    weights = np.ones(len(y)) if weights is None else weights
    cells = (nodes[:, None].astype(np.int64) * shape[1] + (y if y.dtype.kind == "i" else range(shape[1]))).ravel()

    def weighted_sum(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, (weights[:, None] * values).ravel(), shape[0] * shape[1]).reshape(shape)

    counts = np.bincount(nodes, None, shape[0]), np.bincount(nodes, weights, shape[0])
    extremes = np.full(shape, np.inf), np.full(shape, -np.inf)
    if y.dtype.kind == "i":
        return NodeStatistics(*counts, weighted_sum(np.ones(y.shape)), np.zeros(shape), *extremes)
    np.minimum.at(extremes[0].ravel(), cells, y.ravel())
    np.maximum.at(extremes[1].ravel(), cells, y.ravel())
    statistics = NodeStatistics(*counts, weighted_sum(y), np.zeros(shape), *extremes)
    return statistics._replace(loss=weighted_sum(_loss(criterion, y, statistics.means[nodes])))


def merge_statistics(criterion: Criterion, first: NodeStatistics, second: NodeStatistics) -> NodeStatistics:
    """Merge the statistics of two chunks. The total loss is that within the chunks plus that between their means."""
    extremes = np.minimum(first.minimum, second.minimum), np.maximum(first.maximum, second.maximum)
    whole = NodeStatistics._make([*map(np.add, first[:4], second[:4]), *extremes])
    between = sum(part.weight[:, None] * _loss(criterion, part.means, whole.means) for part in (first, second))
    return whole._replace(loss=whole.loss + between)


def impurities(criterion: Criterion, nodes: NodeStatistics, n_outputs: int) -> np.ndarray:
    """Return each node's impurity, averaged over the outputs."""
    probabilities = nodes.means
    if criterion == Criterion.GINI:
        parts = probabilities * (1 - probabilities)
    elif criterion == Criterion.ENTROPY:
        parts = -probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))
    else:
        parts = nodes.loss / nodes.weight[:, None]
    return parts.sum(axis=1).clip(min=0) / n_outputs


def are_pure(criterion: Criterion, nodes: NodeStatistics, n_outputs: int) -> np.ndarray:
    """Return whether each node has only one class or value in every output."""
    if criterion <= Criterion.ENTROPY:
        return np.count_nonzero(nodes.sums, axis=1) == n_outputs
    return (nodes.minimum == nodes.maximum).all(axis=1)
