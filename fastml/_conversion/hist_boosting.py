"""The histogram boosters. scikit-learn's keep an object for each tree, and move categorical columns to the front."""

from typing import Any

import numpy as np

from .._core.compat.state import snapshot
from .._core.validation.categories import is_nan
from ..ensemble._hist_boosting._trees import BITSET_BYTES, NODE, Trees
from .counterparts import SKLEARN, member_of
from .rule import Rule

_PACKAGE = "ensemble._hist_gradient_boosting"
_FIELDS = {  # of scikit-learn's node record, by ours
    **{name: name for name in ("value", "gain", "left", "right", "count")},
    "threshold": "num_threshold",
    "feature": "feature_idx",
    "last_left_bin": "bin_threshold",
    "missing_goes_left": "missing_go_to_left",
}
_LOSSES = {
    "HalfSquaredError": "squared_error",
    "AbsoluteError": "absolute_error",
    "HalfPoissonLoss": "poisson",
    "HalfGammaLoss": "gamma",
    "PinballLoss": "quantile",
    "HalfBinomialLoss": "log_loss",
    "HalfMultinomialLoss": "log_loss",
}


def _column_order(model: Any) -> np.ndarray:
    """Return the column of X at each of scikit-learn's positions."""
    if model.is_categorical_ is None:
        return np.arange(model.n_features_in_)
    return np.argsort(~model.is_categorical_, kind="stable")


def _tree_to_sklearn(nodes: np.ndarray, bitsets: np.ndarray, positions: np.ndarray) -> Any:
    records = np.zeros(len(nodes), member_of(SKLEARN, f"{_PACKAGE}.common", "PREDICTOR_RECORD_DTYPE"))
    is_leaf, is_categorical = nodes["left"] < 0, np.isnan(nodes["threshold"])
    for ours, theirs in _FIELDS.items():
        records[theirs][~is_leaf] = nodes[ours][~is_leaf]
    records["value"], records["count"], records["is_leaf"] = nodes["value"], nodes["count"], is_leaf
    records["feature_idx"], records["is_categorical"] = positions[records["feature_idx"]], is_categorical
    records["bitset_idx"][is_categorical], records["num_threshold"][is_categorical] = np.arange(len(bitsets)), 0
    level = np.zeros(1, np.intp)
    while len(level := level[~is_leaf[level]]):
        depth, level = records["depth"][level[0]], np.concatenate([nodes["left"][level], nodes["right"][level]])
        records["depth"][level] = depth + 1
    words = bitsets.view("<u4").astype(np.uint32)
    return member_of(SKLEARN, f"{_PACKAGE}.predictor", "TreePredictor")(records, words, words.copy())


def _tree_from_sklearn(tree: Any, order: np.ndarray) -> Trees:
    records, nodes = tree.nodes, np.zeros(len(tree.nodes), NODE)
    for ours, theirs in _FIELDS.items():
        nodes[ours] = records[theirs]
    is_leaf, is_categorical = records["is_leaf"] != 0, records["is_categorical"] != 0
    nodes["feature"], nodes["threshold"][is_categorical] = order[nodes["feature"]], np.nan
    for name in ("left", "right", "feature"):
        nodes[name][is_leaf] = -1
    words = tree.raw_left_cat_bitsets[records["bitset_idx"][is_categorical]]
    return Trees(nodes, np.array([len(nodes)], np.int64), words.astype("<u4").view(np.uint8).reshape(-1, BITSET_BYTES))


def _preprocessor(source: Any, target: Any) -> Any:
    """Return scikit-learn's encoder of the categorical columns. It is fitted on a row of zeros, and then told more."""
    blank = type(target)(categorical_features=source.is_categorical_)
    blank._preprocess_X(np.zeros((1, source.n_features_in_)), reset=True)
    preprocessor, steps = blank._preprocessor, blank._preprocessor.named_transformers_
    known = [values for values in source._categories if values is not None]
    steps["encoder"].categories_ = [values.copy() if len(values) else np.array([np.nan]) for values in known]
    steps["encoder"]._missing_indices = {column: 0 for column, values in enumerate(known) if not len(values)}
    if (names := getattr(source, "feature_names_in_", None)) is not None:
        preprocessor.feature_names_in_ = names.copy()
        steps["encoder"].feature_names_in_ = names[source.is_categorical_]
        steps["numerical"].feature_names_in_ = names[~source.is_categorical_]
    return preprocessor


def _bin_mapper(source: Any, order: np.ndarray) -> Any:
    """Return a mapper with what prediction reads, which is the categories. A warm start makes its own."""
    mapper = member_of(SKLEARN, f"{_PACKAGE}.binning", "_BinMapper")(n_bins=source.max_bins + 1)
    categories = [source._categories and source._categories[column] for column in order]
    mapper.is_categorical_ = np.array([known is not None for known in categories], np.uint8)
    mapper.bin_thresholds_ = [None if known is None else np.arange(len(known), dtype=float) for known in categories]
    mapper.missing_values_bin_idx_ = source.max_bins
    return mapper


def _to_sklearn(source: Any, target: Any) -> None:
    source = snapshot(source)
    source._restore()  # scikit-learn trusts the links
    trees, order, n_outputs = source._trees, _column_order(source), source.n_trees_per_iteration_
    n_bitsets, positions = np.cumsum(np.r_[0, np.isnan(trees.nodes["threshold"])]), np.argsort(order)
    predictors = [
        _tree_to_sklearn(trees.nodes[at], trees.left_categories[n_bitsets[at.start] : n_bitsets[at.stop]], positions)
        for at in trees.spans()
    ]
    target._predictors = [predictors[first : first + n_outputs] for first in range(0, len(predictors), n_outputs)]
    target._baseline_prediction, target._n_features = source._baseline[None].copy(), source.n_features_in_
    target._bin_mapper = _bin_mapper(source, order)
    target._preprocessor = target._is_categorical_remapped = None
    if source.is_categorical_ is not None:
        target._preprocessor = _preprocessor(source, target)
        target._is_categorical_remapped = source.is_categorical_[order]
    loss, quantile = getattr(source, "_fitted_loss", ("log_loss", None))
    target._loss = snapshot(target, loss=loss, quantile=quantile)._get_loss(None)
    target._random_seed, target._feature_subsample_rng = np.uint64(source._random_seed), np.random.default_rng(0)
    target._feature_subsample_rng.bit_generator.state = source._feature_draws
    target._scorer = None
    if source.do_early_stopping_ and target.scoring != "loss":  # a warm start goes on with it
        target._scorer = member_of(SKLEARN, "metrics", "check_scoring")(target, target.scoring)
    if source._has_weights:
        target._fitted_with_sw = True


def _categories_from_sklearn(source: Any) -> list[np.ndarray | None]:
    categories: list[np.ndarray | None] = [None] * source.n_features_in_
    encoder = source._preprocessor.named_transformers_["encoder"]
    for column, values in zip(np.flatnonzero(source.is_categorical_), encoder.categories_, strict=True):
        if any(value is None for value in values):
            raise ValueError(
                f"This {type(source).__name__} cannot be converted, because it takes None for a category of column "
                f"{column}, and fastml for a missing value."
            )
        categories[column] = values[[not is_nan(value) for value in values]]
    return categories


def _from_sklearn(source: Any, target: Any) -> None:
    if not isinstance(source.loss, str) or (loss := _LOSSES.get(type(source._loss).__name__)) is None:
        raise ValueError(f"This {type(source).__name__} cannot be converted, because fastml takes a loss only by name.")
    if loss != "log_loss":
        target._fitted_loss = loss, getattr(source._loss.closs, "quantile", None)
    target._categories = None if source.is_categorical_ is None else _categories_from_sklearn(source)
    target._baseline = source._baseline_prediction.ravel().astype(np.float64)
    target._random_seed, target._feature_draws = (
        int(source._random_seed),
        source._feature_subsample_rng.bit_generator.state,
    )
    target._has_weights = getattr(source, "_fitted_with_sw", False)
    target._losses = np.full((source.n_iter_ + 1, 2), np.nan)
    for losses, scores in zip(target._losses.T, (source.train_score_, source.validation_score_), strict=True):
        if source.scoring == "loss" and len(scores) == len(losses):
            losses[:] = -scores
    order = _column_order(source)
    trees = [_tree_from_sklearn(tree, order) for trees in source._predictors for tree in trees]
    target._set_trees(Trees(*map(np.concatenate, zip(*trees, strict=True))))


RULES = dict.fromkeys(
    ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"),
    Rule(_to_sklearn, _from_sklearn, ("feature_importances_",)),
)
