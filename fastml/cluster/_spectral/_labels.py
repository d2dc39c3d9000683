"""Labels from a spectral embedding, by rotating it until each row lies near an axis."""

import numpy as np

from ..._core.parallel.blocks import fold_blocks, map_blocks, spans

_MAX_ROTATIONS = 21
_BLOCK_ROWS = 8192


def cluster_qr(vectors: np.ndarray) -> np.ndarray:
    """Return the labels of Damle, Minden and Ying: QR with pivoting picks a row to represent each cluster."""
    from scipy.linalg import qr

    representatives = qr(vectors.T, mode="r", pivoting=True)[1][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[representatives].T)
    rotation, blocks = left @ right, spans(len(vectors), _BLOCK_ROWS)
    return np.concatenate(map_blocks(lambda rows: np.abs(vectors[rows] @ rotation).argmax(axis=1), blocks))


def discretize(vectors: np.ndarray, random: "np.random.RandomState") -> np.ndarray:
    """Return the labels of Yu and Shi: alternately give each row its nearest axis, and rotate the rows to those."""
    directions = _unit(_unit(vectors, axis=0), axis=1)
    n_rows, n_axes = directions.shape
    # The first axes are a random row, and then the rows that are the most nearly perpendicular to those before.
    axes, overlaps = [directions[random.randint(n_rows)]], np.where(directions.any(axis=1), 0, np.inf)
    if not axes[0].any():  # a row of a component that has no eigenvector
        axes = [directions[overlaps.argmin()]]
    while len(axes) < n_axes:
        overlaps += np.abs(directions @ axes[-1])
        axes.append(directions[overlaps.argmin()])
    rotation, labels = np.transpose(axes), np.full(n_rows, -1)

    def assign(rows: slice) -> np.ndarray:
        """Label some rows, and return the sum of each cluster's."""
        labels[rows] = (directions[rows] @ rotation).argmax(axis=1)
        return (labels[rows] == np.arange(n_axes)[:, None]) @ directions[rows]

    for _ in range(_MAX_ROTATIONS):
        previous, sums = labels.copy(), np.zeros((n_axes, n_axes))
        fold_blocks(assign, spans(n_rows, _BLOCK_ROWS), sums.__iadd__)
        if np.array_equal(labels, previous):
            break
        left, _, right = np.linalg.svd(sums)
        rotation = (left @ right).T
    return labels


def _unit(vectors: np.ndarray, axis: int) -> np.ndarray:
    """Return the rows or columns scaled to a length of 1, with no square that could overflow. Zeros stay zeros."""
    largest = np.abs(vectors).max(axis=axis, keepdims=True)
    scaled = vectors / np.where(largest > 0, largest, 1)
    return scaled / np.maximum(np.linalg.norm(scaled, axis=axis, keepdims=True), 1)
