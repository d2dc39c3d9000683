"""The fitted trees as plain arrays, which is how they are saved."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.validation.categorical_features import Categories
from ..._kernels.ensemble.packed import PackedTree
from .._predictor import Predictor

# `Record` of _kernels/boosting/grower.pyx. A leaf's children and feature are -1, and only its value has been shrunk.
NODE = np.dtype(
    [
        ("value", np.float64),
        ("threshold", np.float64),  # NaN in a categorical split
        ("gain", np.float64),
        ("left", np.int32),  # counted from the tree's root
        ("right", np.int32),
        ("feature", np.int32),
        ("count", np.int32),
        ("last_left_bin", np.uint8),
        ("missing_goes_left", np.uint8),
    ]
)
BITSET_BYTES = 32


class Trees(NamedTuple):
    """Trees one after another: by round, and within a round by output."""

    nodes: np.ndarray
    sizes: np.ndarray  # each tree's number of nodes
    left_categories: np.ndarray  # a line for each categorical split, with a bit for each category, lowest first

    def extended(self, grown: Sequence[tuple[bytes, bytes]]) -> "Trees":
        """Return these trees followed by the grower's."""
        nodes = np.frombuffer(b"".join(records for records, _ in grown), NODE)
        sizes = np.array([len(records) // NODE.itemsize for records, _ in grown], np.int64)
        bitsets = np.frombuffer(b"".join(bits for _, bits in grown), np.uint8).reshape(-1, BITSET_BYTES)
        return Trees(*(np.concatenate([old, new]) for old, new in zip(self, (nodes, sizes, bitsets), strict=True)))

    def first(self, n_trees: int) -> "Trees":
        nodes = self.nodes[: self.sizes[:n_trees].sum()]
        return Trees(nodes, self.sizes[:n_trees], self.left_categories[: np.isnan(nodes["threshold"]).sum()])

    def spans(self) -> list[slice]:
        """Return the place of each tree among the nodes."""
        return [slice(*ends) for ends in pairwise([0, *self.sizes.cumsum().tolist()])]

    def gains(self, n_features: int) -> np.ndarray:
        """Return the total gain of the splits on each feature."""
        splits = self.nodes[self.nodes["left"] >= 0]
        return np.bincount(splits["feature"], splits["gain"], n_features).astype(np.float64)

    def predictor(self, n_features: int, categories: Categories | None, n_outputs: int) -> Predictor:
        """Pack the trees, which checks them."""
        left, right, feature = (self.nodes[name].astype(np.int64) for name in ("left", "right", "feature"))
        threshold, missing_left, value = (
            self.nodes[name].copy() for name in ("threshold", "missing_goes_left", "value")
        )
        offsets, codes = self._listed_categories(categories or [])

        def pack(tree: slice) -> PackedTree:
            splits = left[tree], right[tree], feature[tree], threshold[tree], missing_left[tree]
            return PackedTree(n_features, *splits, value[tree, None], offsets[tree.start : tree.stop + 1], codes)

        packed = map(pack, self.spans())
        return Predictor(packed, n_outputs)

    def _listed_categories(self, categories: Categories) -> tuple[np.ndarray, np.ndarray]:
        """Return the categories that go the other way from missing values, and where each node's start."""
        is_categorical = np.isnan(self.nodes["threshold"])
        splits, lengths = self.nodes[is_categorical], np.zeros(len(self.nodes) + 1, np.int64)
        n_known = np.array([0 if known is None else len(known) for known in categories], np.int64)
        width = n_known.max(initial=1)
        goes_left = np.unpackbits(self.left_categories, axis=1, count=width, bitorder="little")
        is_listed = goes_left != splits["missing_goes_left"][:, None]
        is_listed &= np.arange(width) < n_known[splits["feature"], None]
        lengths[1:][is_categorical] = is_listed.sum(axis=1)
        return lengths.cumsum(), is_listed.nonzero()[1].astype(np.int32)


NO_TREES = Trees(np.empty(0, NODE), np.empty(0, np.int64), np.empty((0, BITSET_BYTES), np.uint8))
