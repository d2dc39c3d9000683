"""The parameter combinations that a search tries: a full grid, or a random sample."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core.compat.state import SavedState
from .._core.validation.constraints import random_state_from
from .._core.warn import warn


def _check_grids(grids: Any, allow_distributions: bool) -> list[Mapping[str, Any]]:
    """Return one grid or several as a list of dicts, after checking their values."""
    if not isinstance(grids, (Mapping, Iterable)) or isinstance(grids, str):
        raise TypeError(f"Parameter grid should be a dict or a list, got: {grids!r} of type {type(grids).__name__}")
    grids = [grids] if isinstance(grids, Mapping) else list(grids)
    for grid in grids:
        if not isinstance(grid, Mapping):
            raise TypeError(f"Parameter grid is not a dict ({grid!r})")
        for name, values in grid.items():
            if allow_distributions and hasattr(values, "rvs"):
                continue
            if isinstance(values, str) or not isinstance(values, (Sequence, np.ndarray)):
                raise TypeError(
                    f"Parameter grid for parameter {name!r} needs to be a list or a numpy array, but got {values!r} "
                    f"(of type {type(values).__name__}) instead. Single values need to be wrapped in a list with one "
                    "element."
                )
            if getattr(values, "ndim", 1) != 1 or len(values) == 0:
                raise ValueError(
                    f"Parameter grid for parameter {name!r} need to be a non-empty sequence, got: {values!r}. "
                    "It must have one dimension."
                )
    return grids


class ParameterGrid(SavedState):
    """Every combination of the given parameter values, each as a dict.

    It is the set of candidates that `GridSearchCV` tries. It can be iterated over, indexed and measured with `len`,
    and it never stores the combinations. Names are taken in sorted order, and the last one varies fastest.

    Parameters
    ----------
    param_grid : dict or list of dict
        A mapping from each parameter's name to a non-empty sequence of its values. A list of mappings gives their
        grids one after another, which avoids combinations that make no sense. An empty dict gives one combination
        that sets nothing.

    See Also
    --------
    ParameterSampler : Draws combinations at random.
    GridSearchCV : Cross-validates an estimator with every combination.

    Examples
    --------
    >>> grid = ParameterGrid([{"k": [1, 5], "p": [2]}, {"radius": [0.5]}])
    >>> list(grid)
    [{'k': 1, 'p': 2}, {'k': 5, 'p': 2}, {'radius': 0.5}]
    >>> len(grid), grid[2]
    (3, {'radius': 0.5})
    """

    def __init__(self, param_grid: Any) -> None:
        self.param_grid = _check_grids(param_grid, allow_distributions=False)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for grid in self.param_grid:
            names = sorted(grid)
            for values in itertools.product(*(grid[name] for name in names)):
                yield dict(zip(names, values, strict=True))

    def __len__(self) -> int:
        return self._size()

    def _size(self) -> int:
        """Return the number of combinations, which may be more than `len` can return."""
        return sum(math.prod(map(len, grid.values())) for grid in self.param_grid)

    def __getitem__(self, position: int) -> dict[str, Any]:
        for grid in self.param_grid:
            size = math.prod(map(len, grid.values()))
            if 0 <= position < size:
                combination = {}
                for name in sorted(grid, reverse=True):
                    position, choice = divmod(position, len(grid[name]))
                    combination[name] = grid[name][choice]
                return combination
            position -= size
        raise IndexError("ParameterGrid index out of range")


def _random_below(size: int, random: "np.random.RandomState") -> int:
    """Draw uniformly from `range(size)`, however large it is."""
    if size <= 2**63:
        return int(random.randint(size))
    n_bits = size.bit_length()
    while (drawn := int.from_bytes(random.bytes((n_bits + 7) // 8)) >> (-n_bits % 8)) >= size:
        pass
    return drawn


def _sample_without_replacement(size: int, count: int, random: "np.random.RandomState") -> list[int]:
    """Draw `count` distinct integers from `range(size)`.

    The method (a permutation, rejection or reservoir sampling) is the one that scikit-learn uses for the same ratio of
    `count` to `size`, so that a seed gives the same candidates.
    """
    if 0.01 < count / size < 0.99:
        return random.permutation(size)[:count].tolist()
    if count / size < 0.2:
        drawn: dict[int, None] = {}
        while len(drawn) < count:
            drawn[_random_below(size, random)] = None
        return list(drawn)
    reservoir = list(range(count))
    for item in range(count, size):
        if (slot := random.randint(0, item + 1)) < count:
            reservoir[slot] = item
    return reservoir


class ParameterSampler(SavedState):
    """Random combinations of parameter values, each as a dict.

    It is the set of candidates that `RandomizedSearchCV` tries. It can be iterated over and measured with `len`. If
    every parameter has a list of values, combinations are drawn from their grid without replacement. If any has a
    distribution, each combination is drawn independently, so one may repeat.

    Parameters
    ----------
    param_distributions : dict or list of dict
        A mapping from each parameter's name to a sequence of equally likely values, or to a distribution with an
        `rvs` method, such as those of `scipy.stats`. From a list of mappings that holds a distribution, each draw
        first picks one mapping uniformly.
    n_iter : int
        The number of combinations. If it exceeds the size of a finite grid, the whole grid is given, with a warning.
    random_state : int, RandomState instance or None, default=None
        The source of randomness. An int gives the same result on every call, and the one that scikit-learn gives. A
        `RandomState` advances with each call, as does NumPy's global generator, which None selects.

    See Also
    --------
    ParameterGrid : Gives every combination.
    RandomizedSearchCV : Cross-validates an estimator with each sampled combination.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> sampler = ParameterSampler({"alpha": loguniform(0.01, 100), "positive": [True, False]}, n_iter=3)
    >>> len(sampler), all(0.01 <= candidate["alpha"] <= 100 for candidate in sampler)
    (3, True)
    """

    def __init__(self, param_distributions: Any, n_iter: int, *, random_state: Any = None) -> None:
        self.param_distributions = _check_grids(param_distributions, allow_distributions=True)
        self.n_iter = n_iter
        self.random_state = random_state

    def _finite_grid(self) -> ParameterGrid | None:
        """Return the grid of all combinations, or None if some parameter has a distribution."""
        finite = not any(hasattr(values, "rvs") for grid in self.param_distributions for values in grid.values())
        return ParameterGrid(self.param_distributions) if finite else None

    def __len__(self) -> int:
        grid = self._finite_grid()
        return self.n_iter if grid is None else min(self.n_iter, grid._size())

    def __iter__(self) -> Iterator[dict[str, Any]]:
        random, grid = random_state_from(self.random_state), self._finite_grid()
        if grid is not None:
            if (size := grid._size()) < self.n_iter:
                warn(
                    f"The total space of parameters {size} is smaller than n_iter={self.n_iter}. Running {size} "
                    "iterations. For exhaustive searches, use GridSearchCV."
                )
            yield from map(grid.__getitem__, _sample_without_replacement(size, len(self), random) if size else [])
            return
        for _ in range(self.n_iter):
            chosen = self.param_distributions[random.randint(len(self.param_distributions))]
            yield {
                name: values.rvs(random_state=random) if hasattr(values, "rvs") else values[random.randint(len(values))]
                for name, values in sorted(chosen.items())
            }
