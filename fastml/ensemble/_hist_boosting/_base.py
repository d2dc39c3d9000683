"""The fit and the raw predictions that the histogram boosters share."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.compat.state import snapshot
from ..._core.data.row_by_row import row_by_row
from ..._core.parallel.machine import require_memory
from ..._core.parallel.progress import Progress
from ..._core.validation.arrays import Matrix, check_same_length, check_weights
from ..._core.validation.categorical_features import CATEGORICAL_FEATURES, Categories, encode_categorical
from ..._core.validation.constraints import (
    ARRAY,
    BOOL,
    CALLABLE,
    NONE,
    SEED,
    fraction,
    instance_of,
    integer,
    one_of,
    random_state_from,
    real,
)
from ..._core.validation.dask_input import refuse_dask
from ..._core.validation.fitting import check_fitted, fitting
from ...base import BaseEstimator
from ...tree._binning import MAX_BINS
from .._boosting import fit_longest, validation_split
from .._losses import Loss
from .._predictor import Predictor
from ._binning import find_bins, sample_for_bins
from ._columns import Part, check_cardinality, find_categories, read_parts
from ._constraints import interaction_limits, monotonic_directions
from ._grower import Booster, GrowthParameters, Subset
from ._stopping import Monitor
from ._trees import NO_TREES, Trees

_MAX_ROWS = 2**31 - 1
_MAX_ROWS_WITHOUT_STOPPING = 10_000  # under early_stopping="auto"


class _HistGradientBoosting(BaseEstimator):
    """Newton boosting of trees on binned columns. A subclass supplies the targets, the loss and the predictions."""

    _constraints = {
        "learning_rate": [real(0.0, math.inf, "()")],
        "max_iter": [integer(1)],
        "max_leaf_nodes": [integer(2), NONE],
        "max_depth": [integer(1), NONE],
        "min_samples_leaf": [integer(1)],
        "l2_regularization": [real(0.0, math.inf)],
        "max_features": [fraction("(]")],
        "max_bins": [integer(2, MAX_BINS)],
        "categorical_features": CATEGORICAL_FEATURES,
        "monotonic_cst": [ARRAY, instance_of(dict), NONE],
        "interaction_cst": [instance_of(list), instance_of(tuple), one_of("pairwise", "no_interactions"), NONE],
        "warm_start": [BOOL],
        "early_stopping": [one_of("auto"), BOOL],
        "scoring": [instance_of(str), CALLABLE, NONE],
        "validation_fraction": [fraction("()"), integer(1), NONE],
        "n_iter_no_change": [integer(1)],
        "tol": [real(0.0, math.inf)],
        "verbose": [integer(0), BOOL],
        "random_state": SEED,
    }
    _unsaved = ("_predictor", "_known_raw")
    _shared_parameters: ClassVar[tuple[str, ...]]  # those in which the candidates of `_fit_together` may differ

    loss: str
    learning_rate: float
    max_iter: int
    max_leaf_nodes: int | None
    max_depth: int | None
    min_samples_leaf: int
    l2_regularization: float
    max_features: float
    max_bins: int
    categorical_features: Any
    monotonic_cst: Any
    interaction_cst: Any
    warm_start: bool
    early_stopping: bool | str
    scoring: Any
    validation_fraction: float | None
    n_iter_no_change: int
    tol: float
    verbose: int
    random_state: Any

    n_trees_per_iteration_: int
    is_categorical_: np.ndarray | None
    do_early_stopping_: bool
    train_score_: np.ndarray
    validation_score_: np.ndarray

    _categories: Categories | None
    _baseline: np.ndarray
    _tree_arrays: tuple[np.ndarray, ...]  # those of `Trees`
    _losses: np.ndarray  # of the training and the validation rows, before each round and after the last; or NaN
    _has_weights: bool
    _random_seed: int  # of the validation split and the samples, which a warm start draws again
    _feature_draws: Any  # the state of the generator for `max_features`, which a warm start continues

    def _traits(self) -> Traits:
        return super()._traits()._replace(allow_nan=True)

    @fitting
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Bin the columns, and add trees round by round.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The training rows, which may hold NaN, infinity and categories. Sparse and Dask input are refused.
        y : array-like of shape (n_samples,)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row. None weights all rows equally.
        X_val : array-like of shape (n_validation_samples, n_features), default=None
            The rows on which early stopping is judged, in place of a share of X. `early_stopping` must not be False.
        y_val : array-like of shape (n_validation_samples,), default=None
            The targets of `X_val`.
        sample_weight_val : array-like of shape (n_validation_samples,), default=None
            The weights of `X_val`. `class_weight` is not applied to them.

        Returns
        -------
        self
            The fitted estimator.
        """
        start, is_warm = time.perf_counter(), self.warm_start and hasattr(self, "_tree_arrays")
        if is_warm and self.max_iter < self.n_iter_:
            raise ValueError(
                f"max_iter={self.max_iter} must be larger than or equal to n_iter_={self.n_iter_} when warm_start==True"
            )
        whole = self._read_training(X, y, sample_weight, is_warm)
        loss, given = self._make_loss(), self._read_validation(X_val, y_val, sample_weight_val)
        self.n_trees_per_iteration_ = n_outputs = loss.n_outputs
        require_memory(
            24 * n_outputs * len(whole.rows),
            f"The predictions and derivatives of {n_outputs:,} trees a round",
            "Fit on fewer rows or classes.",
        )
        if not is_warm:
            self._start_afresh()
        self._has_weights = self._has_weights or sample_weight is not None
        subsets, order = self._hold_out(whole, given)
        parameters = self._growth_parameters(len(order))
        if not is_warm:
            self._baseline = loss.baseline(subsets[0].y, subsets[0].weights)

        sample = sample_for_bins(order, whole.weights, self._random_seed)
        bins = find_bins(whole.parts, self._categories, *sample, self.max_bins)
        booster = Booster(subsets, [self._starting_raw(subset) for subset in subsets], bins, loss, parameters)
        if self.verbose:
            print(f"Binned {len(order):,} rows in {time.perf_counter() - start:.3f} s")
        monitor, n_rounds = Monitor(self, booster, subsets, order), self.max_iter - self.n_iter_
        with Progress("Boosting", n_rounds) as progress:
            booster.run(n_rounds, lambda: monitor.should_stop(progress))

        losses = np.full((len(booster.losses), 2), np.nan)
        losses[:, : len(subsets)] = booster.losses
        self._losses = np.concatenate([self._losses[:-1], losses])
        self.train_score_, self.validation_score_ = (np.array(scores, np.float64) for scores in monitor.scores)
        self._feature_draws = dict(parameters.random.state)
        self._set_trees(self._trees.extended(booster.grown))
        if self.verbose:
            print(f"Fit {len(booster.grown)} trees in {time.perf_counter() - start:.3f} s")
        return self

    def _encode_targets(self, y: Any, is_known: bool) -> np.ndarray:
        """Return y as the loss takes it. Unless the model's classes are known already, record them."""
        raise NotImplementedError

    def _make_loss(self) -> Loss:
        raise NotImplementedError

    def _weigh_rows(self, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray | None:
        return weights

    def _read_training(self, X: Any, y: Any, sample_weight: Any, is_warm: bool) -> Subset:
        """Check the training data, and record its columns. A warm start keeps those that its trees have split."""
        refuse_dask(X, "X")
        if is_warm:
            parts = self._read_known_columns(X)
        else:
            self._categories = categories = find_categories(X, self.categorical_features)
            check_cardinality(X, categories or [], self.max_bins)
            self.is_categorical_ = None if categories is None else np.array([known is not None for known in categories])
            parts = read_parts(X, categories)
            self._record_features(X, parts[-1].features.stop)
        whole = _whole_subset(X, parts, self._encode_targets(y, is_warm), sample_weight)
        return whole._replace(weights=self._weigh_rows(whole.y, whole.weights))

    def _read_known_columns(self, X: Any) -> list[Part]:
        self._require_feature_names(X)
        parts = read_parts(X, self._categories)
        self._require_n_features(parts[-1].features.stop)
        return parts

    def _read_validation(self, X: Any, y: Any, sample_weight: Any) -> Subset | None:
        if X is None and y is None:
            if sample_weight is not None:
                raise ValueError("sample_weight_val is provided, but X_val and y_val were not provided.")
            return None
        if X is None or y is None:
            given, lacking = ("y_val", "X_val") if X is None else ("X_val", "y_val")
            raise ValueError(f"{given} is provided, but {lacking} was not provided.")
        if not self.early_stopping:
            raise ValueError(
                "X_val and y_val are passed to fit while at the same time early_stopping is False. Set it to True, or "
                "leave them out."
            )
        refuse_dask(X, "X_val")
        return _whole_subset(X, self._read_known_columns(X), self._encode_targets(y, True), sample_weight)

    def _start_afresh(self) -> None:
        """Forget any earlier fit, and draw the seeds as scikit-learn does."""
        random = random_state_from(self.random_state)
        self._random_seed, feature_seed = (int(random.randint(2**32 - 1, dtype=np.uint64)) for _ in range(2))
        self._feature_draws = dict(np.random.PCG64(feature_seed).state)
        self._tree_arrays, self._losses, self._has_weights = tuple(NO_TREES), np.empty((0, 2)), False
        self.train_score_ = self.validation_score_ = np.empty(0)

    def _hold_out(self, whole: Subset, given: Subset | None) -> tuple[list[Subset], np.ndarray]:
        """Return the training rows and any for validation, and the former's numbers in the order of their drawing."""
        is_auto, n_rows = isinstance(self.early_stopping, str), len(whole.rows)
        self.do_early_stopping_ = n_rows > _MAX_ROWS_WITHOUT_STOPPING if is_auto else bool(self.early_stopping)
        subsets, order = [whole] if given is None else [whole, given], whole.rows
        if given is None and self.do_early_stopping_ and self.validation_fraction is not None:
            split = validation_split(n_rows, self.validation_fraction, self._strata(whole.y), self._random_seed)
            subsets, order = [whole.restricted(rows) for rows in split], split[0].astype(np.int32)
        for name, subset in zip(("training", "validation"), subsets, strict=False):
            if not 0 < subset.total_weight < math.inf:
                raise ValueError(f"The weights of the {name} rows sum to {subset.total_weight}, so they have no loss.")
        return subsets, order

    def _strata(self, y: np.ndarray) -> np.ndarray | None:
        return None

    def _growth_parameters(self, n_rows: int) -> GrowthParameters:
        is_categorical = np.zeros(self.n_features_in_, bool) if self.is_categorical_ is None else self.is_categorical_
        random = np.random.PCG64(0)
        random.state = self._feature_draws
        return GrowthParameters(
            self.learning_rate,
            self.l2_regularization,
            min(self.max_leaf_nodes or n_rows, n_rows),
            min(self.max_depth or n_rows, n_rows),
            min(self.min_samples_leaf, n_rows),
            self.max_features,
            random,
            monotonic_directions(self, is_categorical),
            *interaction_limits(self.interaction_cst, self.n_features_in_),
        )

    def _should_stop(self, scores: list[float]) -> bool:
        """Return whether none of the last rounds has beaten the score before them by more than `tol`."""
        n = self.n_iter_no_change
        return len(scores) > n and not any(score > scores[-n - 1] + self.tol for score in scores[-n:])

    def _starting_raw(self, subset: Subset) -> np.ndarray:
        if self.n_iter_:
            raw = row_by_row(type(self)._raw_predict)(self, subset.X)
            return np.ascontiguousarray(raw[subset.rows].T)
        raw = np.empty((len(self._baseline), len(subset.rows)))
        for output, baseline in zip(raw, self._baseline, strict=True):  # one at a time, so that Ctrl-C is seen
            output.fill(baseline)
        return raw

    @property
    def _trees(self) -> Trees:
        return Trees(*self._tree_arrays)

    @cached_property
    def _predictor(self) -> Predictor:
        return self._trees.predictor(self.n_features_in_, self._categories, self.n_trees_per_iteration_)

    def _set_trees(self, trees: Trees) -> None:
        self._tree_arrays = tuple(trees)
        self._predictor = trees.predictor(self.n_features_in_, self._categories, self.n_trees_per_iteration_)

    def _restore(self) -> None:
        if hasattr(self, "_tree_arrays"):
            trees, n_outputs = self._trees, self.n_trees_per_iteration_
            is_whole = trees.sizes.sum() == len(trees.nodes) and len(trees.sizes) % n_outputs == 0
            self._require_consistent("its trees", is_whole and self._baseline.shape == (n_outputs,))
            self._set_trees(trees)

    def _in_progress(self, grown: list[tuple[bytes, bytes]], X: Any, raw: np.ndarray) -> Self:
        """Return the model so far, for a scorer. It knows its answer for X, and packs its trees only for other rows."""
        model = snapshot(self, _tree_arrays=tuple(self._trees.extended(grown)), _known_raw=(X, raw))
        vars(model).pop("_predictor", None)
        return model

    def _fit_together(self, candidates: Sequence[Self], X: Any, y: Any, **fit_params: Any) -> list[Self]:
        return fit_longest(candidates, "max_iter", X, y, **fit_params)

    def _first_rounds(self, n_rounds: int) -> Self:
        by_round = "train_score_", "validation_score_", "_losses"
        model = snapshot(self, **{name: getattr(self, name)[: n_rounds + 1] for name in by_round})
        if n_rounds < self.n_iter_:
            model._set_trees(self._trees.first(n_rounds * self.n_trees_per_iteration_))
        return model

    def _loss_curves(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        check_fitted(self)
        curves = zip(("training", "validation"), self._losses.T, strict=True)
        return {name: (np.arange(len(losses)), losses) for name, losses in curves if not np.isnan(losses).all()}

    @property
    def n_iter_(self) -> int:
        """The number of rounds that were fitted."""
        check_fitted(self)
        return len(self._trees.sizes) // self.n_trees_per_iteration_

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the total gain of the splits."""
        check_fitted(self)
        gains = self._trees.gains(self.n_features_in_)
        return gains / (gains.sum() or 1)

    def _query_rows(self, X: Any) -> Matrix:
        check_fitted(self)
        if self._categories is None:
            return self._query_matrix(X, sparse=False, finite=False, convert=False, compact=True)
        self._require_feature_names(X)
        return encode_categorical(X, self._categories, type(self).__name__, allow_infinity=True)

    def _raw_predict(self, X: Any) -> np.ndarray:
        """Return the baseline plus the trees' values, with a column for each output."""
        if (known := vars(self).get("_known_raw")) and known[0] is X:
            return known[1].T.copy()
        rows = self._query_rows(X)
        if not len(self._trees.sizes):
            return np.tile(self._baseline, (rows.shape[0], 1))
        return self._predictor.predict(rows, self._baseline)

    def _staged(self, X: Any, answer: Callable[[np.ndarray], np.ndarray]) -> Iterator[np.ndarray]:
        """Yield the answer to the raw predictions after each round."""
        refuse_dask(X, "X")
        rows, predictor, n_outputs = self._query_rows(X), self._predictor, self.n_trees_per_iteration_
        raw = np.tile(self._baseline, (rows.shape[0], 1))
        for start in range(0, predictor.n_trees, n_outputs):
            predictor.add(rows, raw, start, start + n_outputs)
            yield answer(raw.copy().T)


def _whole_subset(X: Any, parts: list[Part], y: np.ndarray, sample_weight: Any) -> Subset:
    n_rows = len(parts[0].values)
    if n_rows > _MAX_ROWS:
        raise ValueError(f"Boosting takes at most {_MAX_ROWS:,} rows, and X has {n_rows:,}. Fit on a sample.")
    check_same_length(X=n_rows, y=len(y))
    return Subset(X, parts, np.arange(n_rows, dtype=np.int32), y, check_weights(sample_weight, n_rows))
