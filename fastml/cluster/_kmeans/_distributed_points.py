"""Dask's chunks as `Points` that share one scaling."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._core.data.dask import DaskDataset, refuse_sparse_chunk
from ..._core.data.fingerprint import check_unchanged, fingerprint
from ..._core.data.moments import ChunkMoments
from ..._core.data.tasks import Delayed
from ..._core.validation.arrays import check_matrix, check_shape, check_weights
from ._points import Points, Scaling, scaling_for

Result = TypeVar("Result")

_SAMPLE_ROWS = 32


class DistributedPoints:
    """Weighted rows on Dask. Creating it takes one pass, which checks every chunk and finds their common scaling."""

    def __init__(self, data: DaskDataset, spherical: bool) -> None:
        check_shape(data.template.shape, data.name)  # a wrong shape or type of column is refused before any work
        self.data, self.n_chunks = data, len(data.chunks)
        summary = data.merge(data.map(_summarise_chunk, range(self.n_chunks)), _Summary.merge)
        sizes, self.fingerprints = zip(*(summary.chunks.get(at, (0, "")) for at in range(self.n_chunks)), strict=True)
        data.known_sizes = list(sizes)  # which saves a pass to count them
        self.n_rows, self.moments = summary.moments.n_rows, summary.moments.finish()
        extremes = np.array([self.moments.least, self.moments.greatest])
        self.scaling = scaling_for(extremes, summary.moments.largest_weight)
        self.sample = Points(summary.sample, None, spherical, self.scaling)  # has the layout, type and scaling of all

    def map(self, function: Callable[..., object], *by_chunk: Sequence[object]) -> list[Delayed]:
        """Return a task for each chunk that calls `function(points, *by_chunk)`."""
        call = partial(_call_on_points, function, self.sample.spherical, self.scaling)
        return self.data.map(call, self.fingerprints, *by_chunk)


class _Summary(NamedTuple):
    """What the first pass learns of some chunks."""

    chunks: dict[int, tuple[int, str]]  # the size and fingerprint of each, by position
    moments: ChunkMoments
    sample: np.ndarray  # a few rows of one of them

    def merge(self, other: "_Summary") -> "_Summary":
        sample = max(self.sample, other.sample, key=len)
        return _Summary(self.chunks | other.chunks, self.moments.merge(other.moments), sample)


def _summarise_chunk(chunk: Any, sample_weight: Any, position: int) -> _Summary:
    refuse_sparse_chunk(chunk, "KMeans")
    X = check_matrix(chunk, convert=False)
    n_rows, moments = X.shape[0], ChunkMoments.of(X, sample_weight, weighted=False)
    return _Summary({position: (n_rows, fingerprint(chunk))}, moments, X[:: -(-n_rows // _SAMPLE_ROWS)].copy())


def _call_on_points(
    function: Callable[..., Result],
    spherical: bool,
    scaling: Scaling,
    chunk: Any,
    sample_weight: Any,
    expected_fingerprint: str,
    *arguments: object,
) -> Result:
    check_unchanged(chunk, expected_fingerprint)
    X = check_matrix(chunk, finite=False, convert=False)
    weights = check_weights(sample_weight, X.shape[0], allow_zeros=True)
    return function(Points(X, weights, spherical, scaling), *arguments)
