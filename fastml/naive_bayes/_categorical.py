"""Naive Bayes for columns of categories, numbered from 0."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core.compat.bridge import Traits
from .._core.parallel.blocks import fold_blocks
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import Matrix, as_array, first_where, float_block
from .._core.validation.constraints import ARRAY, NONE, integer
from .._core.validation.sparse import row_spans
from .._core.warn import warn
from .._kernels.bayes.counts import add_categories
from .._kernels.bayes.likelihoods import Categories
from ..exceptions import DataConversionWarning
from ._base import HUGE, Batch, Likelihood, Seen, logarithm, shares
from ._discrete import _Discrete

MOST_CATEGORIES = 1 << 24  # in a column
_VALUES_PER_BLOCK = 1 << 18
_VALUES_PER_COUNT = 16  # in a block, so that its table is the smaller cost
_SAMPLED_ROWS = 4096
_ADVICE = "MixedNB takes measurements, and categories of any kind, unseen ones included."


class Tally(NamedTuple):
    counts: list[np.ndarray]  # for each column, by class and category
    greatest: np.ndarray  # value of each column, or -1
    is_clean: bool  # whether every value was whole and at least 0


class _Counted(NamedTuple):
    counts: list[np.ndarray]  # for each column, by class and category, up to the greatest that occurs
    n_rows: int
    fraction: tuple[int, int, float] | None  # the row, column and value of the first


def _starts(sizes: Any) -> np.ndarray:
    return np.cumsum([0, *sizes], dtype=np.int64)


def count_categories(X: np.ndarray, batch: Batch, sizes: np.ndarray, columns: Any = slice(None)) -> Tally:
    """Of each of the columns' first `sizes` categories. Other values are left out."""
    starts, verdicts = _starts(sizes), []
    shape = int(starts[-1]), batch.n_classes
    what = f"Counts for {shape[0]:,} categories and {shape[1]:,} classes"
    require_memory(32 * shape[0] * shape[1], what, "Number the categories from 0 without gaps, as OrdinalEncoder does.")
    table, greatest = np.zeros(shape), np.full(len(sizes), -1.0)

    def summarise(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        part, own = (np.zeros(shape), np.full(len(sizes), -1.0)), batch.of_rows(rows)
        verdicts.append(add_categories(float_block(X, rows)[:, columns], own.codes, own.weights, starts, *part))
        return part

    def absorb(part: tuple[np.ndarray, np.ndarray]) -> None:
        np.add(table, part[0], out=table)
        np.maximum(greatest, part[1], out=greatest)

    fold_blocks(
        summarise, row_spans(X, max(_VALUES_PER_BLOCK, _VALUES_PER_COUNT * table.size)), absorb, label="Counting"
    )
    return Tally([part.T for part in np.split(table, starts[1:-1])], greatest, all(verdicts))


def smoothed_logs(counts: list[np.ndarray], alphas: np.ndarray) -> list[np.ndarray]:
    return [logarithm(shares(own + alpha)) for own, alpha in zip(counts, alphas, strict=True)]


def category_terms(logs: list[np.ndarray]) -> Callable[[np.ndarray], Categories]:
    table = np.ascontiguousarray(np.hstack(logs, dtype=np.float64).T).clip(-HUGE)
    starts = _starts([np.shape(own)[1] for own in logs])
    return lambda rows: Categories(rows, table, starts)


def _resized(counts: np.ndarray, size: int) -> np.ndarray:
    resized = np.zeros((len(counts), size))
    resized[:, : counts.shape[1]] = counts[:, :size]
    return resized


def _added(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    total = _resized(first, max(first.shape[1], second.shape[1]))
    total[:, : second.shape[1]] += second
    return total


def _first_fraction(X: np.ndarray) -> tuple[int, int, float] | None:
    return first_where(X, lambda values: values != np.trunc(values))


class CategoricalNB(_Discrete):
    """Gives each class its own distribution over each column's categories, which are numbered from 0.

    `MixedNB` takes categories of any type, and missing or unseen ones. The other parameters are those of
    `MultinomialNB`.

    Parameters
    ----------
    min_categories : int or array of shape (n_features,), default=None
        The fewest categories that a column has, whether or not they all occur in fitting.

    Attributes
    ----------
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)
    n_categories_ : ndarray of shape (n_features,)
    class_count_, class_log_prior_, classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> CategoricalNB().fit([[0], [0], [1], [2]], ["no", "no", "yes", "yes"]).predict_proba([[0]])
    array([[0.75, 0.25]])
    """

    _constraints = {**_Discrete._constraints, "min_categories": [integer(1, MOST_CATEGORIES), ARRAY, NONE]}

    category_count_: list[np.ndarray]
    n_categories_: np.ndarray

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: Any = None,
        min_categories: Any = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.min_categories = min_categories

    def _traits(self) -> Traits:
        return super()._traits()._replace(categorical=True, positive_only=True)

    def _fewest_categories(self) -> np.ndarray:
        fewest = as_array(1 if self.min_categories is None else self.min_categories, "min_categories")
        if fewest.dtype.kind not in "iu":
            raise ValueError(f"'min_categories' should have integral type. Got {fewest.dtype} instead.")
        if fewest.shape not in ((), (1,), (self.n_features_in_,)) or fewest.max() > MOST_CATEGORIES:
            raise ValueError(
                f"'min_categories' should have shape ({self.n_features_in_},), and values up to {MOST_CATEGORIES:,}. "
                f"Got {self.min_categories!r}."
            )
        return np.broadcast_to(fewest.astype(np.int64).clip(1), self.n_features_in_)

    def _sizes(self, X: np.ndarray, tally: Tally) -> np.ndarray:
        if not tally.is_clean or tally.greatest.max() >= MOST_CATEGORIES:
            self._refuse_codes(X, np.full(X.shape[1], MOST_CATEGORIES), "Codes must be below {:,}")
        return tally.greatest.astype(np.int64) + 1

    def _summarise(self, X: Matrix, batch: Batch) -> _Counted:
        # The table's size is guessed from a sample, so only a far greater code elsewhere costs a second pass.
        some = slice(None, None, len(X) // _SAMPLED_ROWS + 1)
        sample = count_categories(X[some], Batch(batch.codes[some].copy(), None, 1), np.zeros(X.shape[1], np.int64))
        seen = self._sizes(X, sample)
        room = seen if some.step == 1 else seen + seen // 4 + 8
        tally = count_categories(X, batch, room)
        if ((seen := self._sizes(X, tally)) > room).any():
            tally = count_categories(X, batch, seen)
        return _Counted(list(map(_resized, tally.counts, seen)), len(X), None if tally.is_clean else _first_fraction(X))

    @staticmethod
    def _merged(first: _Counted, second: _Counted) -> _Counted:
        later = second.fraction and (first.n_rows + second.fraction[0], *second.fraction[1:])
        counts = list(map(_added, first.counts, second.counts))
        return _Counted(counts, first.n_rows + second.n_rows, first.fraction or later)

    def _finish(self, summary: _Counted, seen: Seen) -> None:
        self._learn_priors(seen)
        self._warn_of(summary.fraction)
        counts = list(map(_added, summary.counts, self.category_count_)) if seen.goes_on else summary.counts
        self.n_categories_ = np.maximum(self._fewest_categories(), [own.shape[1] for own in counts])
        require_memory(32 * len(self.classes_) * int(self.n_categories_.sum()), "The counts", "Lower min_categories.")
        self.category_count_ = list(map(_resized, counts, self.n_categories_))
        self.feature_log_prob_ = smoothed_logs(self.category_count_, self._alphas())

    def _refuse_codes(self, X: np.ndarray, sizes: np.ndarray, limit: str) -> None:
        super()._refuse_bad_values(X)
        self._refuse_negative(X, "categories that are numbered from 0")
        if found := first_where(X, lambda values: values >= sizes):
            raise ValueError(f"{self._place(*found)}. {limit.format(sizes[found[1]])}. {_ADVICE}")

    def _warn_of(self, fraction: tuple[int, int, float] | None) -> None:
        if fraction:
            message = f"{self._place(*fraction)}. Fractions are dropped, as in scikit-learn. {_ADVICE}"
            warn(message, DataConversionWarning)

    def _place(self, row: int, column: int, value: float) -> str:
        return f"Column {self._column_name(column)!r} of X has the category {value:.15g} at row {row}"

    def _refuse_bad_values(self, X: Matrix) -> None:
        sizes = np.array([np.shape(logs)[1] for logs in self.feature_log_prob_])
        self._refuse_codes(X, sizes, "It was fitted on codes below {}, which min_categories can raise")
        self._warn_of(_first_fraction(X))

    def _likelihood(self, X: Matrix, is_joint: bool) -> Likelihood:
        terms = category_terms(self.feature_log_prob_)
        return Likelihood(lambda rows: [terms(rows)], self.class_log_prior_)
