"""What the rows of each node of a level add up to, in a form that merges across chunks."""

from typing import NamedTuple

import numpy as np

from .._kernels.tree.levels import half_deviances
from .._kernels.tree.targets import Criterion


class Tally(NamedTuple):
    """By node, and then by slot. Classes have only the first three."""

    count: np.ndarray  # type: ignore[assignment]
    weight: np.ndarray
    sums: np.ndarray
    loss: np.ndarray  # about the mean
    least: np.ndarray
    greatest: np.ndarray

    @property
    def means(self) -> np.ndarray:
        """Or the classes' shares. A node without rows has 0."""
        means = self.sums / np.where(self.count, self.weight, 1)[:, None]
        return np.where(self.least == self.greatest, self.least, means)


def _loss(criterion: Criterion, seen: np.ndarray, expected: np.ndarray) -> np.ndarray:
    if criterion != Criterion.POISSON:
        return (seen - expected) ** 2
    half_deviances(seen, expected, deviances := np.empty_like(seen))
    return deviances


def tally(
    criterion: Criterion, shape: tuple[int, int], nodes: np.ndarray, y: np.ndarray, weights: np.ndarray | None
) -> Tally:
    """`shape` is the number of nodes and of slots."""
    weights = np.ones(len(y)) if weights is None else weights
    cells = (nodes[:, None].astype(np.int64) * shape[1] + (y if y.dtype.kind == "i" else range(shape[1]))).ravel()

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells, (weights[:, None] * values).ravel(), shape[0] * shape[1]).reshape(shape)

    counts = np.bincount(nodes, None, shape[0]), np.bincount(nodes, weights, shape[0])
    extremes = np.full(shape, np.inf), np.full(shape, -np.inf)
    if y.dtype.kind == "i":
        return Tally(*counts, summed(np.ones(y.shape)), np.zeros(shape), *extremes)
    np.minimum.at(extremes[0].ravel(), cells, y.ravel())
    np.maximum.at(extremes[1].ravel(), cells, y.ravel())
    found = Tally(*counts, summed(y), np.zeros(shape), *extremes)
    return found._replace(loss=summed(_loss(criterion, y, found.means[nodes])))


def merged_tallies(criterion: Criterion, first: Tally, second: Tally) -> Tally:
    """Under either loss, the whole has that within its parts and that of their means."""
    extremes = np.minimum(first.least, second.least), np.maximum(first.greatest, second.greatest)
    whole = Tally._make([*map(np.add, first[:4], second[:4]), *extremes])
    between = sum(part.weight[:, None] * _loss(criterion, part.means, whole.means) for part in (first, second))
    return whole._replace(loss=whole.loss + between)


def impurities(criterion: Criterion, nodes: Tally, n_outputs: int) -> np.ndarray:
    shares = nodes.means
    if criterion == Criterion.GINI:
        parts = shares * (1 - shares)
    elif criterion == Criterion.ENTROPY:
        parts = -shares * np.log2(np.where(shares > 0, shares, 1))
    else:
        parts = nodes.loss / nodes.weight[:, None]
    return parts.sum(axis=1).clip(min=0) / n_outputs


def are_pure(criterion: Criterion, nodes: Tally, n_outputs: int) -> np.ndarray:
    if criterion <= Criterion.ENTROPY:
        return np.count_nonzero(nodes.sums, axis=1) == n_outputs
    return (nodes.least == nodes.greatest).all(axis=1)
