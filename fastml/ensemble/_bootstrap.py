"""The rows that each tree of a forest is grown on. For a given seed, they are those that scikit-learn draws."""

import threading
from collections.abc import Iterator

import numpy as np

from .._core.parallel.blocks import checkpoint
from .._core.validation.constraints import is_integer
from .._core.warn import warn
from .._kernels.ensemble.bootstrap import count_uniform_draws

_DRAWS_PER_CALL = 1 << 21
_MAX_KERNEL_DRAWS = 1 << 24  # Ctrl-C cannot interrupt the kernel


class _Generators(threading.local):
    """One generator for each thread, since seeding it again is many times quicker than making another."""

    generator: "np.random.RandomState | None" = None


_generators = _Generators()


def seeded(seed: int) -> "np.random.RandomState":
    """Return `RandomState(seed)`, which is valid until this thread asks for the next."""
    if _generators.generator is None:
        _generators.generator = np.random.RandomState()
    _generators.generator.seed(seed)
    return _generators.generator


def count_draws(max_samples: float | None, n_rows: int, weights: np.ndarray | None) -> int:
    """Return the size of a bootstrap sample. A fraction is one of the total weight, since weights count as repeats."""
    if max_samples is None or is_integer(max_samples):
        return n_rows if max_samples is None else int(max_samples)
    total = n_rows if weights is None else weights.sum()
    n_draws = max(int(min(max_samples * total, 2.0**62)), 1)
    if n_draws < max(10, n_rows ** (1 / 3)):
        size = "number of samples" if weights is None else "total sum of sample weights"
        warn(
            f"Using the fractional value max_samples={max_samples!r} when the {size} is {total} results in a low "
            f"number ({n_draws}) of bootstrap samples. Give max_samples as an integer."
        )
    return n_draws


class Bootstrap:
    """Draws rows with replacement, each with a probability in proportion to its weight."""

    def __init__(self, n_rows: int, n_draws: int, weights: np.ndarray | None) -> None:
        self.n_rows, self.n_draws, self.cumulative = n_rows, n_draws, None
        if weights is not None:
            self.cumulative = np.cumsum(weights / weights.sum())
            self.cumulative /= self.cumulative[-1]

    def _draw(self, seed: int, keep_order: bool) -> Iterator[np.ndarray]:
        random = seeded(seed)
        for start in range(0, self.n_draws, _DRAWS_PER_CALL):
            checkpoint()
            size = min(_DRAWS_PER_CALL, self.n_draws - start)
            if self.cumulative is None:
                yield random.randint(0, self.n_rows, size)
            else:
                shares = random.random_sample(size)
                yield self.cumulative.searchsorted(shares if keep_order else np.sort(shares), side="right")

    def rows(self, seed: int) -> np.ndarray:
        """Return the rows in the order in which they are drawn."""
        return np.concatenate(list(self._draw(seed, keep_order=True)), dtype=np.int32)

    def counts(self, seed: int) -> np.ndarray:
        """Return how often each row is drawn."""
        counts = np.zeros(self.n_rows, np.int64)
        if self.cumulative is None and self.n_draws <= _MAX_KERNEL_DRAWS:
            count_uniform_draws(seed, self.n_draws, counts)
            return counts
        for rows in self._draw(seed, keep_order=False):
            counts += np.bincount(rows, minlength=self.n_rows)
        return counts
