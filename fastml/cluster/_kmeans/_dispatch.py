"""The choice between the algorithms for one machine and those for Dask."""

from ..._core.data.dataset import Dataset, dispatch
from ._distributed import DistributedTrainingSet
from ._training_set import LocalTrainingSet, TrainingSet


def training_set_for(data: Dataset, spherical: bool) -> TrainingSet:
    """Check a dataset of rows and their weights, and return it as a training set."""
    return dispatch(
        data,
        local=lambda rows: LocalTrainingSet.of(rows, spherical),
        distributed=lambda chunks: DistributedTrainingSet(chunks, spherical),
    )
