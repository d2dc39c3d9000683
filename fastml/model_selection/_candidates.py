"""The settings that a search tries."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._core.validation.constraints import random_state_from
from .._core.warn import warn


def _checked_grids(grids: Any, allow_distributions: bool) -> list[Mapping[str, Any]]:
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
                    f"Parameter grid for parameter {name!r} needs to be a list or a numpy array, but got {values!r}. "
                    "Wrap a single value in a list."
                )
            if getattr(values, "ndim", 1) != 1 or len(values) == 0:
                raise ValueError(
                    f"Parameter grid for parameter {name!r} needs to be a non-empty sequence of one dimension."
                )
    return grids


class ParameterGrid:
    """Every combination of some parameters' values, as dictionaries. The last name in sorted order varies fastest.

    Parameters
    ----------
    param_grid : dict from name to list of values, or a list of such dicts

    Examples
    --------
    >>> list(ParameterGrid({"a": [1, 2], "b": ["x"]}))
    [{'a': 1, 'b': 'x'}, {'a': 2, 'b': 'x'}]
    """

    def __init__(self, param_grid: Any) -> None:
        self.param_grid = _checked_grids(param_grid, allow_distributions=False)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for grid in self.param_grid:
            names = sorted(grid)
            for values in itertools.product(*(grid[name] for name in names)):
                yield dict(zip(names, values, strict=True))

    def __len__(self) -> int:
        return sum(math.prod(map(len, grid.values())) for grid in self.param_grid)

    def __getitem__(self, position: int) -> dict[str, Any]:
        for grid in self.param_grid:
            size = math.prod(map(len, grid.values()))
            if 0 <= position < size:
                setting = {}
                for name in sorted(grid, reverse=True):
                    position, choice = divmod(position, len(grid[name]))
                    setting[name] = grid[name][choice]
                return setting
            position -= size
        raise IndexError("ParameterGrid index out of range")


def _distinct_draws(size: int, count: int, random: Any) -> list[int]:
    """`count` of range(size), by the method that scikit-learn takes for that share, so that a seed agrees."""
    if 0.01 < count / size < 0.99:
        return random.permutation(size)[:count].tolist()
    if count / size < 0.2:
        drawn: dict[int, None] = {}
        while len(drawn) < count:
            drawn[int(random.randint(size))] = None
        return list(drawn)
    reservoir = list(range(count))
    for item in range(count, size):
        if (slot := random.randint(0, item + 1)) < count:
            reservoir[slot] = item
    return reservoir


class ParameterSampler:
    """Random settings. If every parameter has a list of values, none is drawn twice.

    Parameters
    ----------
    param_distributions : dict from name to a list or an object with `rvs`, or a list of such dicts
    n_iter : int
    random_state : int or RandomState, default=None

    Examples
    --------
    >>> len(list(ParameterSampler({"k": range(100)}, n_iter=3)))
    3
    """

    def __init__(self, param_distributions: Any, n_iter: int, *, random_state: Any = None) -> None:
        self.param_distributions = _checked_grids(param_distributions, allow_distributions=True)
        self.n_iter = n_iter
        self.random_state = random_state

    def _grid(self) -> ParameterGrid | None:
        finite = not any(hasattr(values, "rvs") for grid in self.param_distributions for values in grid.values())
        return ParameterGrid(self.param_distributions) if finite else None

    def __len__(self) -> int:
        grid = self._grid()
        return self.n_iter if grid is None else min(self.n_iter, len(grid))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        random, grid = random_state_from(self.random_state), self._grid()
        if grid is not None:
            if len(grid) < self.n_iter:
                warn(
                    f"The total space of parameters {len(grid)} is smaller than n_iter={self.n_iter}. Trying them all."
                )
            yield from map(grid.__getitem__, _distinct_draws(len(grid), len(self), random) if len(grid) else [])
            return
        for _ in range(self.n_iter):
            chosen = self.param_distributions[random.randint(len(self.param_distributions))]
            yield {
                name: values.rvs(random_state=random) if hasattr(values, "rvs") else values[random.randint(len(values))]
                for name, values in sorted(chosen.items())
            }
