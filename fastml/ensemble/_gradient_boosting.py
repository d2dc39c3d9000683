"""The fit and the methods that the classifier and the regressor of exact gradient boosting share."""

import copy
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import snapshot
from .._core.parallel.progress import Progress
from .._core.validation.arrays import Matrix, check_weights
from .._core.validation.constraints import BOOL, NONE, SEED, integer, one_of, random_state_from, real
from .._core.validation.fitting import check_fitted, fitting
from ..base import clone
from ..tree import DecisionTreeRegressor
from ..tree._base import _DecisionTree
from ..tree._tree import LEAF, Tree
from ._boosting import fit_longest, validation_split
from ._estimators import _PackedEnsemble
from ._gradient_descent import GradientDescent
from ._losses import Binomial, Exponential, Loss, SquaredError
from ._packed_trees import CompactTree, PackedTrees, compact_tree
from ._predictor import Predictor, pack_tree
from ._shallow_trees import sequential_builder

Monitor = Callable[[int, Any, dict[str, Any]], Any]

_TREE_PARAMETERS = (
    *("max_depth", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf", "min_impurity_decrease"),
    *("max_features", "max_leaf_nodes", "ccp_alpha"),
)
_OUT_OF_BAG = ("oob_improvement_", "oob_scores_", "oob_score_")
_REFUSALS_OF_WEIGHTS = ("argument 'sample_weight'", "does not accept the sample_weight")  # Python's, and a pipeline's
_MAX_SMALL_NODES = 127


def _reported_scale(loss: Loss) -> int:
    """Return the factor of a reported loss, which makes it the mean squared error or the binomial deviance."""
    return 2 if isinstance(loss, (SquaredError, Binomial)) and not isinstance(loss, Exponential) else 1


def _stored(tree: Tree) -> CompactTree:
    """Return a tree as it is stored. A small one keeps all its statistics, since it is grown faster than compacted."""
    if tree.node_count > _MAX_SMALL_NODES:
        return compact_tree(tree)
    statistics = tree.impurity.copy(), tree.n_node_samples.copy(), tree.weighted_n_node_samples.copy()
    return CompactTree(pack_tree(tree), tree.n_classes, *statistics, tree.value[tree.children_left != LEAF, 0])


class _EarlyStopping:
    """Held-out rows, and the losses on them of the latest stages."""

    def __init__(
        self, X: Matrix, y: np.ndarray, weights: np.ndarray | None, raw: np.ndarray, patience: int, tol: float
    ) -> None:
        if weights is not None and not weights.any():
            raise ValueError("All the rows held out for early stopping have weight 0. Drop the rows of weight 0.")
        self.X, self.y, self.weights, self.raw, self.patience, self.tol = X, y, weights, raw, patience, tol
        self.losses: list[float] = []

    def should_stop(self, stage: Predictor, learning_rate: float, loss: Loss) -> bool:
        """Add a stage, and return whether its loss fails to beat any of the last `patience` by more than `tol`."""
        stage.add(self.X, self.raw, scale=learning_rate)
        latest = _reported_scale(loss) * loss.evaluate(self.y, np.ascontiguousarray(self.raw.T), self.weights)
        recent = self.losses[-self.patience :]
        self.losses.append(latest)
        return len(recent) == self.patience and not latest + self.tol < max(recent)


class _StagePrinter:
    """Prints the table that `verbose` asks for."""

    def __init__(self, verbose: int, n_stages: int, has_bags: bool) -> None:
        self.verbose, self.n_stages, self.n_done, self.start = verbose, n_stages, 0, time.monotonic()
        if verbose:
            titles = ["Train Loss", *["OOB Improve"] * has_bags, "Remaining Time"]
            print(f"{'Iter':>10} " + "".join(f"{title:>16} " for title in titles))

    def report(self, stage: int, figures: list[float]) -> None:
        """Print a stage. At level 1 those are the first ten, then every tenth to 100, every hundredth and so on."""
        self.n_done += 1
        if self.verbose > 1 or (self.verbose and self.n_done % 10 ** (len(str(self.n_done)) - 1) == 0):
            left = (self.n_stages - self.n_done) * (time.monotonic() - self.start) / self.n_done
            remaining = f"{left / 60:.2f}m" if left > 60 else f"{left:.2f}s"
            print(f"{stage + 1:>10}", *(f"{figure:>16.4f}" for figure in figures), f"{remaining:>16}")


class _GradientBoosting(_PackedEnsemble):
    """Gradient boosting with exact splits. A subclass supplies the losses, the targets and the default start."""

    _constraints = {
        **{name: DecisionTreeRegressor._constraints[name] for name in _TREE_PARAMETERS},
        "learning_rate": [real(0.0, math.inf)],
        "n_estimators": [integer(1)],
        "subsample": [real(0.0, 1.0, "(]")],
        "criterion": [one_of("squared_error", "friedman_mse", "deprecated")],
        "random_state": SEED,
        "verbose": [integer(0), BOOL],
        "warm_start": [BOOL],
        "validation_fraction": [real(0.0, 1.0, "()")],
        "n_iter_no_change": [integer(1), NONE],
        "tol": [real(0.0, math.inf)],
    }
    _shared_parameters: ClassVar[tuple[str, ...]]

    loss: str
    learning_rate: float
    n_estimators: int
    subsample: float
    criterion: str
    init: Any
    random_state: Any
    verbose: int
    warm_start: bool
    validation_fraction: float
    n_iter_no_change: int | None
    tol: float

    init_: Any
    train_score_: np.ndarray
    oob_scores_: np.ndarray
    oob_improvement_: np.ndarray
    n_estimators_: int
    n_trees_per_iteration_: int

    _fitted_loss: str  # `loss` as it was in the fit
    _random: "np.random.RandomState"  # from which a warm start continues

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, monitor: Monitor | None = None) -> Self:
        """Grow the trees, one stage after another.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows, without NaN. Dask input is refused.
        y : array-like of shape (n_samples,)
            The class labels for a classifier, or the numbers for a regressor.
        sample_weight : array-like of shape (n_samples,), default=None
            A non-negative weight for each row. Rows of weight 0 are left out of the trees. None weights all rows
            equally.
        monitor : callable, default=None
            Called after each stage as `monitor(i, model, variables)`, with the stage's index, the model so far and a
            dict of `i`, `X`, `y`, `sample_weight`, `sample_mask` and `raw_predictions`. If it returns True, the fit
            ends there.

        Returns
        -------
        self
            The fitted estimator.
        """
        is_warm = self.warm_start and self._has_trees()
        if is_warm and self.n_estimators < len(self):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to estimators_.shape[0]={len(self)} when "
                "warm_start==True."
            )
        X = (self._query_matrix if is_warm else self._training_matrix)(X, compact=True)
        weights = check_weights(sample_weight, X.shape[0])
        y = self._encode_targets(y, weights, X.shape[0], is_warm)
        self._fitted_loss = self.loss
        loss, held_out = self._make_loss(), None
        if self.n_iter_no_change is not None:
            X, y, weights, held_out = self._hold_out(X, y, weights)

        template = DecisionTreeRegressor(**{name: getattr(self, name) for name in _TREE_PARAMETERS})
        builder = sequential_builder(template, template._prepare_training(X, y, weights))
        self.max_features_, self.n_trees_per_iteration_ = template.max_features_, loss.n_outputs
        if not is_warm:
            self._fit_init(X, y, weights)
        self._random = copy.deepcopy(self._random) if is_warm else random_state_from(self.random_state)
        start = self._raw_predictions if is_warm else self._initial_predictions
        descent = GradientDescent(builder, loss, y, weights, np.array(start(X).T, order="C"), self._huber_share())
        stopping = None
        if held_out:
            X_val, y_val, weights_val = held_out
            stopping = _EarlyStopping(X_val, y_val, weights_val, start(X_val), self.n_iter_no_change or 0, self.tol)
        with builder.reserve_threads() if monitor is None else nullcontext():  # a monitor may want them itself
            self._fit_stages(descent, template, is_warm, stopping, monitor)
        return self

    def _hold_out(self, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> tuple[Any, Any, Any, Any]:
        """Return X, y and the weights of the training rows, and then the three of the validation rows together."""
        parts = validation_split(len(y), self.validation_fraction, self._strata(y), self.random_state)
        training, held_out = ((X[rows], y[rows], None if weights is None else weights[rows]) for rows in parts)
        self._check_training_part(training[1])
        return *training, held_out

    def _fit_init(self, X: Matrix, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.init_ = self._default_init() if self.init is None else clone(self.init, safe=False)
        if isinstance(self.init_, str):
            return
        try:
            self.init_.fit(X, y, **({} if weights is None else {"sample_weight": weights}))
        except (TypeError, ValueError) as error:
            if weights is None or not any(phrase in str(error) for phrase in _REFUSALS_OF_WEIGHTS):
                raise
            name = type(self.init_).__name__
            raise ValueError(f"The initial estimator {name} does not support sample weights.") from error

    def _fit_stages(
        self,
        descent: GradientDescent,
        template: _DecisionTree,
        is_warm: bool,
        stopping: _EarlyStopping | None,
        monitor: Monitor | None,
    ) -> None:
        """Add stages until there are enough, or the monitor or early stopping ends the fit."""
        n_groups, scale, has_bags = len(descent.raw), _reported_scale(descent.loss), self.subsample < 1
        trees, members = (list(self._packed_trees().trees), self._current_members()) if is_warm else ([], [])
        first = len(trees) // n_groups
        scores = self._earlier_scores(first, has_bags)
        estimators = list(self._build_estimators()) if is_warm and monitor else []
        printer = _StagePrinter(self.verbose, self.n_estimators - first, has_bags)
        with Progress("Boosting", self.n_estimators - first) as progress:
            for i in range(first, self.n_estimators):
                descent.adapt_loss()
                bag, out_of_bag, previous = descent.weights, None, 0.0
                if has_bags:
                    bag, out_of_bag = descent.draw_bag(self.subsample, self._random)
                    previous = scores["oob_scores_"][-1] if i else scale * descent.mean_loss(out_of_bag)
                stage = descent.add_stage(bag, self.learning_rate, self._random)
                trees += map(_stored, stage)
                oob_score = scale * descent.mean_loss(out_of_bag) if has_bags else 0.0
                figures = [scale * descent.mean_loss(bag), previous - oob_score, oob_score]
                for history, figure in zip(scores.values(), figures, strict=False):
                    history.append(figure)
                printer.report(i, figures[: 1 + has_bags])
                progress.reach(i + 1 - first, f"loss {figures[0]:.4g}")
                if monitor is not None:
                    estimators += [snapshot(template, tree_=tree) for tree in stage]
                    self.estimators_ = self._arrange(estimators)
                    self._record_scores(scores)
                    if monitor(i, self, descent.variables(bag) | {"i": i}):
                        break
                if stopping is not None:
                    latest = Predictor([tree.packed for tree in trees[-n_groups:]], n_groups)
                    if stopping.should_stop(latest, self.learning_rate, descent.loss):
                        break
        self._store_trees(PackedTrees(trees, n_groups), members + [template] * (len(trees) - len(members)))
        self._record_scores(scores)

    def _earlier_scores(self, n_stages: int, has_bags: bool) -> dict[str, list[float]]:
        """Return the scores of the stages that a warm start keeps, by attribute, with 0 for those never computed."""
        has_bags = has_bags or (n_stages > 0 and "oob_scores_" in vars(self))
        names = ("train_score_", *_OUT_OF_BAG[: 2 * has_bags])
        return {name: [*vars(self).get(name, ()), *[0.0] * n_stages][:n_stages] for name in names}

    def _record_scores(self, scores: dict[str, Any]) -> None:
        for name in _OUT_OF_BAG:
            vars(self).pop(name, None)
        vars(self).update({name: np.array(history) for name, history in scores.items()})
        self.n_estimators_ = len(self.train_score_)
        if "oob_scores_" in scores:
            self.oob_score_ = self.oob_scores_[-1]

    def _fit_together(self, candidates: Sequence[Self], X: Any, y: Any, **fit_params: Any) -> list[Self]:
        if fit_params.get("monitor") is not None:
            raise ValueError("A monitor must see each fit.")
        return fit_longest(candidates, "n_estimators", X, y, **fit_params)

    def _first_rounds(self, n_stages: int) -> Self:
        model, n_trees = snapshot(self), n_stages * self.n_trees_per_iteration_
        model._store_trees(self._packed_trees()[:n_trees], self._current_members()[:n_trees])
        model._record_scores(self._earlier_scores(min(n_stages, self.n_estimators_), has_bags=False))
        return model

    def _loss_curves(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        check_fitted(self)
        stages, curves = (
            np.arange(1, len(self.train_score_) + 1),
            {"training": "train_score_", "out of bag": "oob_scores_"},
        )
        return {label: (stages, getattr(self, name)) for label, name in curves.items() if hasattr(self, name)}

    def _encode_targets(self, y: Any, weights: np.ndarray | None, n_rows: int, is_warm: bool) -> np.ndarray:
        """Check y, set the attributes that describe it, and return it as float64."""
        raise NotImplementedError

    def _make_loss(self) -> Loss:
        raise NotImplementedError

    def _default_init(self) -> Any:
        raise NotImplementedError

    def _predict_init(self, X: Matrix) -> np.ndarray:
        """Return the raw predictions of `init_`, with a row for each of X or one for all."""
        raise NotImplementedError

    def _huber_share(self) -> float | None:
        return None

    def _strata(self, y: np.ndarray) -> np.ndarray | None:
        return None

    def _check_training_part(self, y: np.ndarray) -> None:
        """Raise an error if early stopping has left these targets unfit for training."""

    def _arrange(self, estimators: list[Any]) -> Any:
        return np.fromiter(estimators, object, len(estimators)).reshape(-1, self.n_trees_per_iteration_)

    def _predictor(self) -> Predictor:
        predictor = self._packed_trees().predictor
        shape = predictor.n_features, predictor.n_columns
        self._require_consistent("estimators_", shape == (self.n_features_in_, self.n_trees_per_iteration_))
        return predictor

    def _initial_predictions(self, X: Matrix) -> np.ndarray:
        raw = np.empty((X.shape[0], self.n_trees_per_iteration_))
        start = np.zeros_like(raw[:1]) if isinstance(self.init_, str) else self._predict_init(X)
        self._require_consistent("init_", start.shape in (raw.shape, raw[:1].shape))
        raw[:] = start
        return raw

    def _raw_predictions(self, X: Matrix) -> np.ndarray:
        """Return the start plus the shrunk sum of the trees, with a column for each tree of a stage."""
        predictor, raw = self._predictor(), self._initial_predictions(X)
        predictor.add(X, raw, scale=self.learning_rate)
        return raw

    def _staged_raw_predictions(self, X: Any) -> Iterator[np.ndarray]:
        matrix = self._query_matrix(X, compact=True)
        predictor, raw = self._predictor(), self._initial_predictions(matrix)
        for start in range(0, predictor.n_trees, raw.shape[1]):
            predictor.add(matrix, raw, start, start + raw.shape[1], self.learning_rate)
            yield raw.copy()

    def _leaves(self, X: Any) -> np.ndarray:
        matrix = self._query_matrix(X, compact=True)
        return self._predictor().apply(matrix).astype(np.float64)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's share of the decrease in squared error over all splits of all trees.

        The shares sum to 1, or are all 0 if no tree has a split. They are measured on the training data, and favour
        features with many distinct values.

        Returns
        -------
        ndarray of shape (n_features,)
            The importance of each feature.
        """
        check_fitted(self)
        totals = self._packed_trees().importances(normalize=False)
        return totals / totals.sum() if totals.any() else totals
