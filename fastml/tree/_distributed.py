"""Grows a tree on Dask, level by level: workers build histograms, and the splits are found from their sum."""

from typing import Any, Protocol

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.parallel.blocks import spans
from .._core.validation.categorical_features import Categories
from .._kernels.tree.columns import Columns
from .._kernels.tree.histogram import HistogramSplitter, child_seeds
from .._kernels.tree.splitter import SplitContext
from .._kernels.tree.targets import MIN_SCALE_BITS, SCALE_BITS, Criterion, Targets
from ._binning import MAX_BINS, thresholds_between_bins
from ._distributed_rows import DistributedRows, Encoding, find_bins_and_classes
from ._memory import require_room_for_nodes
from ._node_statistics import NodeStatistics, are_pure, impurities
from ._targets import ClassCounts, TargetEncoder
from ._training import GrowthParameters, check_size
from ._tree import LEAF, UNDEFINED, Tree

_BATCH_BYTES = 1 << 24  # the size of a chunk's histograms in one round, unless a single node needs more
_TABULATED_COUNTS = 1 << 16  # entropy looks up n log n for counts below this, and computes it above
_REQUIRED_DEFAULTS = {"splitter": "best", "max_leaf_nodes": None, "monotonic_cst": None, "categorical_features": None}

# These mirror the structs NodeScale and BinSplit of _kernels/tree/histogram.pyx.
_NODE_SCALE = [("seed", "u8"), ("weight", "f8"), ("weight_scale", "f8"), ("y_scale", "f8"), ("is_centred", "u1")]
_BIN_SPLIT = [("feature", "i8"), ("below", "i8"), ("above", "i8"), ("missing_goes_left", "u1")]


class TreeEstimator(Protocol):
    """The steps of a tree's fit that are the same wherever its rows are."""

    max_bins: int | None
    categories_: Categories | None

    def _criterion(self) -> Criterion: ...
    def _target_encoder(self) -> TargetEncoder: ...
    def _record_columns(self, X: Any, n_features: int) -> None: ...
    def _record_targets(self, class_counts: list[ClassCounts]) -> tuple[np.ndarray, list[np.ndarray]]: ...
    def _growth_parameters(self, n_rows: int, total_weight: float, row_weight: float | None) -> GrowthParameters: ...
    def _draw_seed(self) -> int: ...


def grow_distributed(model: TreeEstimator, data: DaskDataset) -> Tree:
    """Record the columns and targets of (X, y, sample_weight) on the model, and return its unpruned tree."""
    max_bins, encode = _check_parameters(model), model._target_encoder()
    n_rows, n_features = data.shape
    check_size(n_rows, n_features)
    model.categories_ = None
    model._record_columns(data.template, n_features)
    bin_edges, class_counts = find_bins_and_classes(data, encode, max_bins)
    n_classes, class_weights = model._record_targets(class_counts)
    classes = [output.classes for output in class_counts]
    rows = DistributedRows(data, Encoding(model._criterion(), encode, bin_edges, classes, n_classes, class_weights))
    root = rows.statistics(1)
    parameters = model._growth_parameters(n_rows, root.weight[0], None if rows.is_weighted else 1.0)
    return _grow_level_wise(rows, root, parameters, model._draw_seed())


def _check_parameters(model: TreeEstimator) -> int:
    """Refuse the options that need all the rows in one place, and return `max_bins`."""
    name = type(model).__name__
    if model.max_bins is None:
        raise ValueError(
            f"{name} needs max_bins for Dask input, such as max_bins={MAX_BINS}: an exact search sorts whole "
            "columns. If X fits in memory, you can pass X.compute()."
        )
    if model._criterion() == Criterion.ABSOLUTE_ERROR:
        raise ValueError(f"{name} cannot take criterion='absolute_error' with Dask input: medians do not merge.")
    for parameter, default in _REQUIRED_DEFAULTS.items():
        if not (isinstance(value := getattr(model, parameter), type(default)) and value == default):
            raise ValueError(f"{name} cannot take {parameter}={value!r} with Dask input. Leave it as {default!r}.")
    return model.max_bins


def _grow_level_wise(rows: DistributedRows, root: NodeStatistics, parameters: GrowthParameters, seed: int) -> Tree:
    encoding = rows.encoding
    criterion, n_outputs = encoding.criterion, len(encoding.n_classes)
    splitter, batch_size = _make_splitter(rows, root, parameters)
    min_rows = max(parameters.min_samples_split, 2 * parameters.min_samples_leaf)
    nodes, scales, n_nodes = root, _inherit_scales(np.array([(seed, 0, 0, 0, 0)], _NODE_SCALE), 1), 1
    levels: list[dict[str, np.ndarray]] = []
    while True:
        is_splittable = ~are_pure(criterion, nodes, n_outputs) & (nodes.count >= min_rows)
        splittable = np.flatnonzero(is_splittable & (len(levels) < parameters.max_depth))
        centres, means = _update_scales(scales, nodes, criterion, n_outputs), nodes.means
        splits = np.full(len(scales), np.array((-1, -1, -1, False), _BIN_SPLIT))
        for span in spans(len(splittable), batch_size):
            batch, found = splittable[span], splits[splittable[span]]
            histograms = rows.histograms(batch, scales[batch], centres[batch])
            splitter.find_splits(histograms, scales[batch], means[batch], found)
            del histograms  # before the next batch arrives
            splits[batch] = found
        levels.append(_level_arrays(encoding, nodes, splits, n_nodes))
        scales = _inherit_scales(scales[splits["feature"] >= 0], 2)
        if not len(scales):
            return _join_levels(encoding, levels)
        require_room_for_nodes(n_nodes + len(scales), encoding.n_classes)
        rows.apply_splits(splits)
        nodes, n_nodes = rows.statistics(len(scales)), n_nodes + len(scales)


def _make_splitter(
    rows: DistributedRows, root: NodeStatistics, parameters: GrowthParameters
) -> tuple[HistogramSplitter, int]:
    """Return the splitter, and how many nodes' histograms fit in one round.

    The splitter is the one that a local fit uses. It reads only histograms, so its targets are one placeholder row.
    """
    encoding = rows.encoding
    criterion, n_features = encoding.criterion, len(encoding.bin_edges)
    y = np.zeros((1, len(encoding.n_classes)), np.int32 if criterion <= Criterion.ENTROPY else np.float64)
    weights = np.ones(1) if rows.is_weighted else None
    targets = Targets(criterion, y, encoding.n_slots, weights, np.zeros(1, np.int32), parameters.min_weight_leaf, False)
    targets.set_total_weight(root.weight[0], min(root.count[0] + 1, _TABULATED_COUNTS))
    context = SplitContext(Columns.without_rows(n_features, encoding.n_bins), targets, parameters, 0)
    node_bytes = 8 * n_features * encoding.n_bins * targets.bin_width
    return HistogramSplitter(context), max(_BATCH_BYTES // node_bytes, 1)


def _scale_for(totals: np.ndarray) -> np.ndarray:
    """Return the fixed-point scale for each total, as `scale_for` in _kernels/tree/targets.pxd does."""
    return np.ldexp(1.0, np.minimum(int(SCALE_BITS) - np.frexp(totals)[1], 1023))


def _inherit_scales(parents: np.ndarray, n_children: int) -> np.ndarray:
    """Return a copy of each parent's scales for each of its children, with the child's own seed."""
    child_seeds(parents["seed"].copy(), seeds := np.empty((len(parents), n_children), np.uint64))
    children = np.repeat(parents, n_children)
    children["seed"] = seeds.ravel()
    return children


def _update_scales(scales: np.ndarray, nodes: NodeStatistics, criterion: Criterion, n_outputs: int) -> np.ndarray:
    """Set the fixed-point scales that all chunks use for each node, and return the centres of its targets."""
    total, means = nodes.weight * n_outputs, nodes.means
    is_coarse = scales["weight_scale"] * total < 2.0**MIN_SCALE_BITS
    scales["weight"], scales["weight_scale"][is_coarse] = nodes.weight, _scale_for(total[is_coarse])
    if criterion <= Criterion.ENTROPY:
        return means
    max_deviations = np.maximum(nodes.maximum - means, means - nodes.minimum)
    scales["is_centred"] = is_centred = (criterion != Criterion.POISSON) | (2 * max_deviations <= means).all(axis=1)
    # The standard deviation bounds the mean absolute deviation. So does the largest one, which cannot underflow.
    deviations = np.sqrt(nodes.loss / nodes.weight[:, None])
    deviations = np.where((criterion != Criterion.POISSON) & (deviations > 1e-100), deviations, max_deviations)
    scales["y_scale"] = _scale_for(np.where(is_centred[:, None], deviations, means).sum(axis=1) * nodes.weight)
    # A round centre keeps integer targets exact, and so their ties too.
    steps = np.ldexp(0.5, np.frexp(deviations)[1])
    return np.where(deviations > 0, means - np.fmod(means, steps), means) * is_centred[:, None]


def _level_arrays(
    encoding: Encoding, nodes: NodeStatistics, splits: np.ndarray, first_child: int
) -> dict[str, np.ndarray]:
    """Return one level's part of the tree's arrays. `first_child` is the number of the next level's first node."""
    is_split, n_outputs = splits["feature"] >= 0, len(encoding.n_classes)
    left, made = first_child + 2 * np.cumsum(is_split) - 2, splits[is_split]
    thresholds = np.full(len(splits), UNDEFINED, np.float64)
    thresholds[is_split] = thresholds_between_bins(encoding.bin_edges, made["feature"], made["below"], made["above"])
    return {
        "children_left": np.where(is_split, left, LEAF),
        "children_right": np.where(is_split, left + 1, LEAF),
        "feature": np.where(is_split, splits["feature"], UNDEFINED),
        "threshold": thresholds,
        "missing_go_to_left": splits["missing_goes_left"],
        "impurity": impurities(encoding.criterion, nodes, n_outputs),
        "n_node_samples": nodes.count,
        "weighted_n_node_samples": nodes.weight,
        "value": nodes.means.reshape(len(splits), n_outputs, -1),
    }


def _join_levels(encoding: Encoding, levels: list[dict[str, np.ndarray]]) -> Tree:
    """Return the tree of these levels, renumbered in preorder as a local fit numbers it."""
    arrays = {name: np.concatenate([level[name] for level in levels]) for name in levels[0]}
    n_nodes = len(arrays["feature"])
    arrays |= {"category_offsets": np.zeros(n_nodes + 1, np.int64), "category_codes": np.empty(0, np.int32)}
    tree = Tree(len(encoding.bin_edges), encoding.n_classes, len(levels) - 1, **arrays)
    return tree._pruned_at(np.zeros(n_nodes, bool))
