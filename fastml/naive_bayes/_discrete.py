"""What the models of counts and categories share: smoothing, priors, and totals by class."""

import math
from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.blocks import available_threads, checkpoint, fold_blocks, map_blocks, spans
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_array, check_matrix, first_where, float_block, to_floats
from .._core.validation.constraints import ARRAY, BOOL, NONE, real
from .._core.validation.sparse import row_spans
from .._core.warn import warn
from .._kernels.bayes import counts
from ._base import Batch, Seen, _NaiveBayes, checked_priors, logarithm, shares

_LEAST_ALPHA = 1e-10  # without `force_alpha`
_VALUES_PER_BLOCK = 1 << 18  # a block that has to be converted stays in the cache
_ROWS_PER_CLASS = 32  # in a block, so that its summary is the smaller cost
_SPARSE_VALUES_PER_CALL = 1 << 24


def summary_spans(X: Matrix, n_classes: int) -> list[slice]:
    return row_spans(X, _VALUES_PER_BLOCK, _ROWS_PER_CLASS * n_classes)


def alphas_of(alpha: Any, n_features: int) -> np.ndarray:
    alphas = to_floats(as_array(alpha, "alpha"), "alpha").astype(np.float64)
    if alphas.shape not in ((), (n_features,)):
        raise ValueError(
            f"When alpha is an array, it should contains `n_features`. Got {alphas.size} elements instead of "
            f"{n_features}."
        )
    if not (np.isfinite(alphas) & (alphas >= 0)).all():
        raise ValueError("All values in alpha must be greater than 0, or equal to it, and finite.")
    return np.broadcast_to(alphas, n_features)


def add_totals(X: Matrix, batch: Batch, threshold: float | None, totals: np.ndarray) -> bool:
    """Of each column, by class. Returns False if a value may be negative or not finite."""
    verdicts = []

    def summarise(rows: slice) -> np.ndarray:
        part, own = np.zeros(totals.shape), batch.of_rows(rows)
        verdicts.append(counts.add_dense(float_block(X, rows), own.codes, own.weights, threshold, part))
        return part

    def add_classes(classes: slice) -> None:  # since a summary for each block could outweigh a sparse X
        for rows in row_spans(X, _SPARSE_VALUES_PER_CALL):
            checkpoint()
            codes, weights, *_ = batch.of_rows(rows)
            block = float_block(X, rows)
            verdicts.append(counts.add_sparse(block, codes - classes.start, weights, threshold, totals[classes]))

    if isinstance(X, np.ndarray):
        with np.errstate(over="ignore", invalid="ignore"):
            fold_blocks(summarise, summary_spans(X, batch.n_classes), totals.__iadd__, label="Counting")
    else:
        n_groups = min(available_threads(None), X.nnz // _VALUES_PER_BLOCK + 1)
        map_blocks(add_classes, spans(batch.n_classes, math.ceil(batch.n_classes / n_groups)), label="Counting")
    return all(verdicts)


class _Discrete(_NaiveBayes):
    _constraints = {
        "alpha": [real(0.0, math.inf), ARRAY],
        "force_alpha": [BOOL],
        "fit_prior": [BOOL],
        "class_prior": [ARRAY, NONE],
    }

    alpha: Any
    force_alpha: bool
    fit_prior: bool
    class_prior: Any
    class_count_: np.ndarray
    feature_log_prob_: Any

    def _traits(self) -> Traits:
        return super()._traits()._replace(poor_score=True)

    def _alphas(self) -> np.ndarray:
        alphas = alphas_of(self.alpha, self.n_features_in_)
        if self.force_alpha or alphas.min() >= _LEAST_ALPHA:
            return alphas
        warn(
            f"alpha too small will result in numeric errors, setting alpha = {_LEAST_ALPHA:.1e}. "
            "Use `force_alpha=True` to keep alpha unchanged."
        )
        return alphas.clip(_LEAST_ALPHA)

    def _learn_priors(self, seen: Seen) -> None:
        self.class_count_ = seen.class_totals + (self.class_count_ if seen.goes_on else 0)
        fitted = shares(self.class_count_ * self.fit_prior)
        self.class_log_prior_ = logarithm(
            fitted if self.class_prior is None else checked_priors(self.class_prior, len(fitted))
        )

    def _refuse_negative(self, X: Matrix, what: str) -> None:
        if found := first_where(X, lambda values: values < 0):
            row, column, value = found
            raise ValueError(
                f"Negative values in data passed to {type(self).__name__} (input X): column "
                f"{self._column_name(column)!r} has {value:g} at row {row}. It takes {what}. Standardised data suits "
                "GaussianNB."
            )


class _Counts(_Discrete):
    feature_count_: np.ndarray

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    def _threshold(self, X: Matrix) -> float | None:
        return None

    def _summarise(self, X: Matrix, batch: Batch) -> np.ndarray:
        shape = batch.n_classes, X.shape[1]
        require_memory(
            32 * math.prod(shape), f"Counts for {shape[0]:,} classes and {shape[1]:,} features", "Use fewer."
        )
        totals = np.zeros(shape)
        if not add_totals(X, batch, self._threshold(X), totals):
            self._refuse_bad_values(X)
            self._refuse_negative(X if isinstance(X, np.ndarray) else check_matrix(X), "counts")  # duplicates summed
        return totals

    @staticmethod
    def _merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):  # `shares` refuses that
            return first + second

    def _count(self, totals: np.ndarray, seen: Seen) -> None:
        self._learn_priors(seen)
        self.feature_count_ = self._merged(self.feature_count_, totals) if seen.goes_on else totals
