"""The passes that a fit makes over its rows, wherever they lie."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core.data.dataset import Dataset
from .._core.data.readers import reusing_template
from .._core.parallel.blocks import checkpoint, fold_blocks
from .._core.validation.arrays import check_matrix, check_weights, float_block, float_type
from ..cluster import KMeans
from ._density import Mixture, row_blocks
from ._statistics import Statistics

_MIN_MASS = 10 * np.finfo(np.float64).eps  # of a component, as a share of the lightest row's weight


def dense_matrix(X: Any) -> np.ndarray:
    """Return checked rows of any numeric type, to be read through `float_block`."""
    matrix = check_matrix(X, sparse=False, convert=False)
    assert isinstance(matrix, np.ndarray)
    return matrix


class _Totals(NamedTuple):
    """What the first pass learns of some chunks."""

    n_rows: int
    weight: float
    least_weight: float  # of those that are positive
    greatest_weight: float
    heaviest_row: np.ndarray

    def merge(self, other: "_Totals") -> "_Totals":
        heavier = max(self, other, key=lambda totals: totals.greatest_weight)
        least = min(self.least_weight, other.least_weight)
        return heavier._replace(
            n_rows=self.n_rows + other.n_rows, weight=self.weight + other.weight, least_weight=least
        )


class _Chunk(NamedTuple):
    """Checked rows, and their weights."""

    X: np.ndarray
    weights: np.ndarray | None
    weight_unit: float

    def block(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return some rows and their weights, as the kernel takes them."""
        X = float_block(self.X, rows)
        return X, np.ones(len(X)) if self.weights is None else self.weights[rows] / self.weight_unit

    def summarise(self, covariance_type: str, origins: np.ndarray, add: Callable[..., None]) -> Statistics:
        """Merge the statistics that `add(statistics, X, weights)` fills for each block, in parallel."""

        def summarise_block(rows: slice) -> Statistics:
            add(statistics := Statistics(covariance_type, origins), *self.block(rows))
            return statistics

        total = Statistics(covariance_type, origins)
        fold_blocks(summarise_block, row_blocks(self.X, covariance_type, len(origins)), total.add, label="Summing")
        return total


class TrainingSet:
    """The rows and weights of a fit. Weights are divided by the greatest, so that their scale does not matter."""

    def __init__(self, data: Dataset, sample_weight: Any) -> None:
        template = dense_matrix(data.template)
        self.data, self.sample_weight, self._read = data, sample_weight, reusing_template(data, template, dense_matrix)
        self.n_features, self.dtype = template.shape[1], float_type(template.dtype)
        totals = data.reduce(partial(_totals, self._read), _Totals.merge)
        check_weights(totals.greatest_weight, 1)  # a chunk may have no weight, but the whole must
        if totals.weight == math.inf:
            raise ValueError("The sum of sample_weight is too large for float64. Divide the weights down first.")
        self.n_rows, self.some_row, self._weight_unit = totals.n_rows, totals.heaviest_row, totals.greatest_weight
        self.weight = totals.weight / self._weight_unit
        self.min_mass = max(_MIN_MASS * (totals.least_weight / self._weight_unit), 1e-300)

    def expected_statistics(self, mixture: Mixture, origins: np.ndarray) -> Statistics:
        """Summarise the rows with the responsibilities that a mixture gives them: the E-step."""
        return self._reduce(partial(_expected_statistics, mixture, origins))

    def cluster_statistics(self, covariance_type: str, clusters: KMeans, origins: np.ndarray) -> Statistics:
        """Summarise the rows with each given wholly to its nearest centre."""
        return self._reduce(partial(_cluster_statistics, covariance_type, clusters, origins))

    def random_statistics(
        self, covariance_type: str, random: "np.random.RandomState", origins: np.ndarray
    ) -> Statistics:
        """Summarise the rows with random responsibilities, which are drawn in the order of the rows."""
        read, unit = self._read, self._weight_unit
        statistics, advanced = self.data.fold(
            lambda state, X, weights: _add_at_random(state[0], state[1], _read_chunk(read, unit, X, weights)),
            (Statistics(covariance_type, origins), random),
        )
        random.set_state(advanced.get_state(legacy=False))
        return statistics

    def _reduce(self, summarise: Callable[[_Chunk], Statistics]) -> Statistics:
        read, unit = self._read, self._weight_unit  # so that Dask's workers are not sent the dataset
        return self.data.reduce(lambda X, weights: summarise(_read_chunk(read, unit, X, weights)), Statistics.merge)


def _read_chunk(read: Callable[[Any], np.ndarray], weight_unit: float, X: Any, sample_weight: Any) -> _Chunk:
    matrix = read(X)
    return _Chunk(matrix, check_weights(sample_weight, len(matrix), allow_zeros=True), weight_unit)


@np.errstate(over="ignore")
def _totals(read: Callable[[Any], np.ndarray], X: Any, sample_weight: Any) -> _Totals:
    matrix, weights, _ = _read_chunk(read, 1, X, sample_weight)
    if weights is None:
        return _Totals(len(matrix), len(matrix), 1, 1, matrix[0].astype(np.float64))
    least, heaviest = float(weights.min(where=weights > 0, initial=math.inf)), weights.argmax()
    return _Totals(len(matrix), float(weights.sum()), least, weights[heaviest], matrix[heaviest].astype(np.float64))


def _expected_statistics(mixture: Mixture, origins: np.ndarray, chunk: _Chunk) -> Statistics:
    gaussians = mixture.gaussians()

    def add(statistics: Statistics, X: np.ndarray, weights: np.ndarray) -> None:
        statistics.log_likelihood = statistics.accumulator().add_expected(X, weights, gaussians)

    return chunk.summarise(mixture.covariance_type, origins, add)


def _cluster_statistics(covariance_type: str, clusters: KMeans, origins: np.ndarray, chunk: _Chunk) -> Statistics:
    def add(statistics: Statistics, X: np.ndarray, weights: np.ndarray) -> None:
        responsibilities = np.zeros((len(X), len(origins)))
        responsibilities[np.arange(len(X)), clusters.predict(X)] = 1
        statistics.accumulator().add_given(X, weights, responsibilities)

    return chunk.summarise(covariance_type, origins, add)


def _add_at_random(
    earlier: Statistics, random: "np.random.RandomState", chunk: _Chunk
) -> tuple[Statistics, "np.random.RandomState"]:
    """Return the statistics with this chunk's rows too, and a copy of the generator after its draws."""
    statistics, random, k = copy.deepcopy(earlier), copy.deepcopy(random), len(earlier.origins)
    accumulator = statistics.accumulator()
    for rows in row_blocks(chunk.X, statistics.covariance_type, k):
        checkpoint()
        draws = random.uniform(size=(rows.stop - rows.start, k))
        accumulator.add_given(*chunk.block(rows), draws / draws.sum(axis=1, keepdims=True))
    return statistics, random
