"""The `TrainingSet` for Dask."""

import numpy as np

from ..._core.data.dask import DaskDataset
from ..._core.data.moments import Moments
from ._distributed_partition import DistributedPartition
from ._distributed_points import DistributedPoints
from ._distributed_seeding import kmeans_parallel, random_rows
from ._training_set import TrainingSet


class DistributedTrainingSet(TrainingSet):
    """A `TrainingSet` whose rows stay on Dask's workers. Only centres, sums and a few sampled rows travel."""

    def __init__(self, data: DaskDataset, spherical: bool) -> None:
        self.distributed = DistributedPoints(data, spherical)
        self.X, self.n_rows, self.points = data.X, self.distributed.n_rows, self.distributed.sample

    def moments(self) -> Moments:
        return self.distributed.moments

    def random_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        return random_rows(self.distributed, k, random)

    def plusplus_centres(self, k: int, random: "np.random.RandomState") -> np.ndarray:
        return kmeans_parallel(self.distributed, k, random)

    def partition(self, k: int) -> DistributedPartition:
        return DistributedPartition(self.distributed, k)
