"""The rows of a fit, in memory or on Dask, behind one interface."""

from typing import Any

import numpy as np

from .._core.data.dask import DaskDataset
from .._core.data.moments import Moments, column_moments
from .._distances.centroids import Points
from ._chunked import ChunkedMembers, ChunkedPoints
from ._members import Members
from ._parallel_seeding import parallel_seeds, random_rows
from ._seeding import greedy_seeds, random_seeds


class InMemory:
    def __init__(self, points: Points) -> None:
        self.X, self.n_rows, self.points = points.X, points.n_rows, points

    def moments(self) -> Moments:
        return column_moments(self.X)

    def seeds(self, init: str, k: int, random: Any) -> np.ndarray:
        return self.points.dense_rows((random_seeds if init == "random" else greedy_seeds)(self.points, k, random))

    def members(self, k: int) -> Members:
        return Members(self.points, k)


class OnDask:
    """Its `points` are a sample, with the layout, type and unit of all."""

    def __init__(self, X: Any, chunks: DaskDataset, spherical: bool) -> None:
        self.chunked = ChunkedPoints(chunks, spherical)
        self.X, self.n_rows, self.points = X, self.chunked.n_rows, self.chunked.sample

    def moments(self) -> Moments:
        return self.chunked.moments

    def seeds(self, init: str, k: int, random: Any) -> np.ndarray:
        return (random_rows if init == "random" else parallel_seeds)(self.chunked, k, random)

    def members(self, k: int) -> ChunkedMembers:
        return ChunkedMembers(self.chunked, k)


Source = InMemory | OnDask
