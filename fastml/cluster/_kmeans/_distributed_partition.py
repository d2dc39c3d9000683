"""The `Partition` for Dask. Each chunk is a `LocalPartition`, whose labels and bounds stay on its worker."""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ..._core.data.tasks import Delayed, persist
from ..._distances.cluster_sums import ClusterSums
from ._assignment import AssignmentState
from ._distributed_points import DistributedPoints
from ._partition import FarthestRows, LocalPartition
from ._points import Points
from ._screens import Screens

Summary = TypeVar("Summary")


class DistributedPartition:
    """A `Partition` whose every method is one round of tasks.

    Arrays that the caller will overwrite are copied, since Dask may run a task again at any later time.
    """

    labels = None

    def __init__(self, distributed: DistributedPoints, k: int) -> None:
        self.distributed, self.points, self.k = distributed, distributed.sample, k
        self.first_rows = np.cumsum([0, *distributed.data.sizes[:-1]]).tolist()
        self.last_results: Sequence[Delayed | None] = [None] * distributed.n_chunks
        self.checkpoint: _Checkpoint | None = None
        self.sums: ClusterSums | None = None

    def reassign(
        self, centres: np.ndarray, drifts: np.ndarray | None, origins: np.ndarray | None, is_first: bool
    ) -> tuple[int, ClusterSums]:
        centres, drifts = centres.copy(), None if drifts is None else drifts.copy()
        step = partial(LocalPartition.reassign, centres=centres, drifts=drifts, origins=origins, is_first=is_first)
        n_changed, change = self._run_round(step, _merge_changes)  # a chunk's sums start from zero in each round
        self.sums, self.checkpoint = self.sums.merge(change) if self.sums else change, _Checkpoint(centres)
        return n_changed, self.sums

    def recompute_sums(self, origins: np.ndarray | None, rows: np.ndarray, labels: np.ndarray) -> ClusterSums:
        assert self.checkpoint is not None
        step = partial(LocalPartition.recompute_sums, origins=origins, rows=rows, labels=labels)
        self.sums = self._run_round(step, ClusterSums.merge)
        self.checkpoint = self.checkpoint.relabelled(rows, labels)
        return self.sums

    def farthest_rows(self, centres: np.ndarray) -> FarthestRows:
        step = partial(LocalPartition.farthest_rows, centres=centres.copy())
        return self._run_round(step, partial(_merge_farthest, self.k))

    def potential(self, centres: np.ndarray) -> float:
        return self._run_round(partial(LocalPartition.potential, centres=centres.copy()), operator.add)

    def assign_final(self, centres: np.ndarray, drifts: np.ndarray | None) -> tuple[float, np.ndarray]:
        return self._run_round(partial(LocalPartition.assign_final, centres=centres, drifts=drifts), _add_pairs)

    def _run_round(
        self, step: Callable[[LocalPartition], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        """Call `step` on each chunk's partition, and merge what it returns."""
        run_step = partial(_run_step, step, self.k, self.checkpoint)
        self.last_results = results = persist(self.distributed.map(run_step, self.last_results, self.first_rows))
        return self.distributed.data.merge(results, partial(_merge_results, merge)).summary


class _Checkpoint(NamedTuple):
    """Enough to rebuild every label: each row has the nearest of `centres`, except that `rows` have `labels`."""

    centres: np.ndarray
    rows: np.ndarray = np.zeros(0, np.int64)
    labels: np.ndarray = np.zeros(0, np.int64)

    def relabelled(self, rows: np.ndarray, labels: np.ndarray) -> "_Checkpoint":
        return _Checkpoint(self.centres, np.append(self.rows, rows), np.append(self.labels, labels))


class _StepResult(Generic[Summary]):
    """A step's summary, with the labels and bounds that the chunk's next task takes over.

    That state only saves time, so it is neither copied nor pickled: a task that finds none rebuilds it from the
    checkpoint. It is also hidden from Dask's measure of size. Otherwise Dask would overestimate the network's speed,
    and move whole chunks between workers.
    """

    def __init__(self, summary: Summary, state: AssignmentState | None = None) -> None:
        self.summary, self.state = summary, state

    def take_state(self) -> AssignmentState | None:
        """Return the state to the first caller only, since the caller modifies it."""
        return vars(self).pop("state", None)

    def __reduce__(self) -> tuple[type, tuple[Summary]]:
        return _StepResult, (self.summary,)


def _run_step(
    step: Callable[[LocalPartition], Summary],
    k: int,
    checkpoint: _Checkpoint | None,
    points: Points,
    last_result: _StepResult[object] | None,
    first_row: int,
) -> _StepResult[Summary]:
    """Restore a chunk's partition as the last round left it, and call `step` on it."""
    partition = LocalPartition(points, k, Screens(points, may_copy=False), first_row)
    if last_result is not None and (state := last_result.take_state()):
        partition.assignment.resume(state)
    elif checkpoint is not None:
        partition.assignment.set_centres(checkpoint.centres)
        partition.assignment.assign_all()
        partition.relabel(checkpoint.rows, checkpoint.labels)
    return _StepResult(step(partition), partition.assignment.state())


def _merge_results(
    merge: Callable[[Summary, Summary], Summary], first: _StepResult[Summary], second: _StepResult[Summary]
) -> _StepResult[Summary]:
    return _StepResult(merge(first.summary, second.summary))


def _merge_changes(first: tuple[int, ClusterSums], second: tuple[int, ClusterSums]) -> tuple[int, ClusterSums]:
    return first[0] + second[0], first[1].merge(second[1])


def _add_pairs(first: tuple[Any, Any], second: tuple[Any, Any]) -> tuple[Any, Any]:
    return first[0] + second[0], first[1] + second[1]


def _merge_farthest(count: int, first: FarthestRows, second: FarthestRows) -> FarthestRows:
    return FarthestRows(*map(np.append, first, second)).top(count)
