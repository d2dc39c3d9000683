"""Grows a tree level by level, from the merged tallies and histograms of chunks."""

from typing import Any

import numpy as np

from .._core.parallel.blocks import spans
from .._kernels.tree.columns import Columns
from .._kernels.tree.levels import Chooser, child_keys
from .._kernels.tree.search import Problem
from .._kernels.tree.targets import GRID_BITS, LEAST_GRID_BITS, Criterion, Targets
from ._bins import between_bins
from ._chunked import ChunkedRows
from ._growth import Limits
from ._tallies import Tally, are_pure, impurities
from ._tree import LEAF, UNDEFINED, Tree

_BATCH_BYTES = 1 << 24  # of a chunk's histograms in one round, unless a single node's take more
_TABULATED_COUNTS = 1 << 16

# The structs of _kernels/tree/levels.pyx.
_GRID = [("key", "u8"), ("weight", "f8"), ("weight_scale", "f8"), ("amount_scale", "f8"), ("is_centred", "u1")]
_CHOICE = [("feature", "i8"), ("below", "i8"), ("above", "i8"), ("missing_goes_left", "u1")]


def _chooser(rows: ChunkedRows, root: Tally, limits: Limits) -> tuple[Chooser, int]:
    """The search of one machine, on a stand-in of one row. Also the bytes of a node's histograms."""
    plan, n_features = rows.plan, len(rows.plan.edges)
    y = np.zeros((1, len(plan.n_classes)), np.int32 if plan.criterion <= Criterion.ENTROPY else np.float64)
    weights = np.ones(1) if rows.is_weighted else None
    targets = Targets(plan.criterion, y, plan.n_slots, weights, np.zeros(1, np.int32), limits.leaf_weight, False)
    targets.stand_for(root.count[0], root.weight[0], min(root.count[0] + 1, _TABULATED_COUNTS))
    chooser = Chooser(Problem(Columns.without_rows(n_features, plan.n_bins), targets, limits, 0))
    return chooser, 8 * n_features * plan.n_bins * targets.bin_width


def _scale_for(totals: np.ndarray) -> np.ndarray:
    return np.ldexp(1.0, np.minimum(int(GRID_BITS) - np.frexp(totals)[1], 1023))


def _children(parents: np.ndarray, n_children: int) -> np.ndarray:
    child_keys(parents["key"].copy(), keys := np.empty((len(parents), n_children), np.uint64))
    children = np.repeat(parents, n_children)
    children["key"] = keys.ravel()
    return children


def _fit_grids(grids: np.ndarray, nodes: Tally, criterion: Criterion, n_outputs: int) -> np.ndarray:
    """Chooses the scales on which all chunks round their rows (see node.pxd). Returns the targets' centres."""
    total, means = nodes.weight * n_outputs, nodes.means
    is_coarse = grids["weight_scale"] * total < 2.0**LEAST_GRID_BITS
    grids["weight"], grids["weight_scale"][is_coarse] = nodes.weight, _scale_for(total[is_coarse])
    if criterion <= Criterion.ENTROPY:
        return means
    reach = np.maximum(nodes.greatest - means, means - nodes.least)
    grids["is_centred"] = is_centred = (criterion != Criterion.POISSON) | (2 * reach <= means).all(axis=1)
    # The deviation bounds the mean distance from the mean. So does the reach, whose square cannot underflow.
    deviations = np.sqrt(nodes.loss / nodes.weight[:, None])
    deviations = np.where((criterion != Criterion.POISSON) & (deviations > 1e-100), deviations, reach)
    grids["amount_scale"] = _scale_for(np.where(is_centred[:, None], deviations, means).sum(axis=1) * nodes.weight)
    # A round centre keeps whole targets whole, and their ties exact.
    steps = np.ldexp(0.5, np.frexp(deviations)[1])
    return np.where(deviations > 0, means - np.fmod(means, steps), means) * is_centred[:, None]


def _level_arrays(rows: ChunkedRows, nodes: Tally, choices: np.ndarray, stop: int) -> dict[str, Any]:
    """`stop` is the number of the next level's first node."""
    plan, is_split = rows.plan, choices["feature"] >= 0
    left, splits = stop + 2 * np.cumsum(is_split) - 2, choices[is_split]
    thresholds = np.full(len(choices), UNDEFINED, np.float64)
    thresholds[is_split] = between_bins(plan.edges, splits["feature"], splits["below"], splits["above"])
    return {
        "children_left": np.where(is_split, left, LEAF),
        "children_right": np.where(is_split, left + 1, LEAF),
        "feature": np.where(is_split, choices["feature"], UNDEFINED),
        "threshold": thresholds,
        "missing_go_to_left": choices["missing_goes_left"],
        "impurity": impurities(plan.criterion, nodes, len(plan.n_classes)),
        "n_node_samples": nodes.count,
        "weighted_n_node_samples": nodes.weight,
        "value": nodes.means.reshape(len(choices), len(plan.n_classes), -1),
    }


def grow_by_levels(rows: ChunkedRows, root: Tally, limits: Limits, seed: int) -> Tree:
    criterion, n_classes = rows.plan.criterion, rows.plan.n_classes
    chooser, node_bytes = _chooser(rows, root, limits)
    nodes, grids, n_nodes = root, _children(np.array([(seed, 0, 0, 0, 0)], _GRID), 1), 1
    levels: list[dict[str, Any]] = []
    while True:
        is_open = ~are_pure(criterion, nodes, len(n_classes)) & (len(levels) < limits.depth)
        opened = np.flatnonzero(is_open & (nodes.count >= max(limits.split_rows, 2 * limits.leaf_rows)))
        centres, means = _fit_grids(grids, nodes, criterion, len(n_classes)), nodes.means
        choices = np.full(len(grids), np.array((-1, -1, -1, False), _CHOICE))
        for span in spans(len(opened), max(_BATCH_BYTES // node_bytes, 1)):
            batch, chosen = opened[span], choices[opened[span]]
            chooser.choose(rows.histograms(batch, grids[batch], centres[batch]), grids[batch], means[batch], chosen)
            choices[batch] = chosen
        levels.append(_level_arrays(rows, nodes, choices, n_nodes))
        grids = _children(grids[choices["feature"] >= 0], 2)
        if not len(grids):
            break
        rows.follow(choices)
        nodes, n_nodes = rows.tally(len(grids)), n_nodes + len(grids)
    arrays = {name: np.concatenate([level[name] for level in levels]) for name in levels[0]}
    arrays |= {"category_offsets": np.zeros(n_nodes + 1, np.int64), "category_codes": np.empty(0, np.int32)}
    return Tree(len(rows.plan.edges), n_classes, len(levels) - 1, **arrays)._cut(np.zeros(n_nodes, bool))
