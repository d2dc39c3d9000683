"""What all boosters share: the rows held out for early stopping, and one fit for many numbers of rounds."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from .._core.data.sampling import shuffled_splits, split_sizes, stratified_splits
from .._core.validation.constraints import check_parameters, random_state_from
from ..base import clone

Booster = TypeVar("Booster", bound=Any)


def validation_split(
    n_rows: int, size: float, strata: np.ndarray | None, random_state: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the training and the validation rows, as `train_test_split` draws them. `size` is a share or a count."""
    sizes, random = split_sizes(n_rows, size, None, size), random_state_from(random_state)
    splits = shuffled_splits(n_rows, *sizes, random) if strata is None else stratified_splits(strata, *sizes, random)
    return next(splits)


def fit_longest(candidates: Sequence[Booster], parameter: str, X: Any, y: Any, **fit_params: Any) -> list[Booster]:
    """Return a fitted model for each candidate of a search, all cut from the one with the most rounds.

    `parameter` names the number of rounds, in which alone they differ. A fitted booster's `_first_rounds(n)` returns a
    copy of it with at most n rounds.
    """
    for candidate in candidates:
        check_parameters(type(candidate).__name__, candidate._constraints, vars(candidate))
    lengths = [getattr(candidate, parameter) for candidate in candidates]
    longest = clone(candidates[lengths.index(max(lengths))]).fit(X, y, **fit_params)
    return [longest._first_rounds(length).set_params(**{parameter: length}) for length in lengths]
