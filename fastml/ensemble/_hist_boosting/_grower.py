"""Grows the trees of one round after another, and keeps the predictions and the losses up to date."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import available_threads, checkpoint, start_helpers
from ..._kernels.boosting.gradients import Gradients
from ..._kernels.boosting.grower import Grower
from ..._kernels.boosting.partition import Partition
from ..._kernels.common.team import Team
from .._losses import Loss
from ._binning import Bins, bin_rows, binned_table
from ._columns import Part

_SERIAL_NANOSECONDS = 8192  # a shorter step does not repay moving its data between cores
_VALUES_PER_BLOCK = 1 << 15  # of the table, for each thread that is to help
_ROWS_PER_BIN = 4  # the search of a bin takes about as long as summing this many values


class GrowthParameters(NamedTuple):
    """What shapes a tree. The limits are no larger than the number of rows."""

    learning_rate: float
    l2_regularization: float
    max_leaf_nodes: int
    max_depth: int
    min_samples_leaf: int
    max_features: float
    random: "np.random.BitGenerator"
    directions: np.ndarray | None
    max_features_per_path: int
    interaction_groups: np.ndarray | None


class Subset(NamedTuple):
    """The rows for training or those for validation."""

    X: Any  # the whole, as the user holds it
    parts: list[Part]  # its columns
    rows: np.ndarray  # of X, in order
    y: np.ndarray  # of those rows, as are the weights
    weights: np.ndarray | None

    def restricted(self, rows: np.ndarray) -> "Subset":
        """Return some of these rows, by position."""
        rows = np.sort(rows)
        return self._replace(
            rows=self.rows[rows], y=self.y[rows], weights=None if self.weights is None else self.weights[rows]
        )

    @property
    def total_weight(self) -> float:
        return len(self.rows) if self.weights is None else float(self.weights.sum())


class Booster:
    """The state of a fit. The subsets are the training rows and perhaps validation rows, each with raw predictions."""

    def __init__(
        self, subsets: list[Subset], raws: list[np.ndarray], bins: Bins, loss: Loss, parameters: GrowthParameters
    ) -> None:
        codes = [bin_rows(subset.parts, subset.rows, bins) for subset in subsets]
        size = codes[0].size + _ROWS_PER_BIN * int(bins.counts.sum())
        n_workers = min(available_threads(None), 1 + size // _VALUES_PER_BLOCK)
        self._team = team = Team(n_workers, _SERIAL_NANOSECONDS, checkpoint)
        self._gradients = [
            Gradients(team, loss, subset.y, raw, subset.weights, subset is subsets[0])
            for subset, raw in zip(subsets, raws, strict=True)
        ]
        training, *validation = (Partition(team, *arrays) for arrays in zip(codes, raws, strict=True))
        table = binned_table(codes[0], bins, n_workers)
        self._grower = Grower(table, self._gradients[0], training, validation[0] if validation else None, parameters)
        self._total_weights = [subset.total_weight for subset in subsets]
        self._n_outputs = loss.n_outputs
        self.raws = raws
        self.grown: list[tuple[bytes, bytes]] = []
        self.losses: list[list[float]] = []  # of each subset, before the first round and after each

    def run(self, n_rounds: int, should_stop: Callable[[], bool]) -> None:
        """Boost for up to this many rounds. `should_stop` is called before the first, and after each."""
        try:
            start_helpers(self._team.assist, self._team.n_workers - 1)
            self._evaluate()
            while not should_stop() and len(self.losses) <= n_rounds:
                self.grown += [self._grower.grow(output) for output in range(self._n_outputs)]
                self._evaluate()
        finally:
            self._team.dismiss()

    def _evaluate(self) -> None:
        """Record the losses, and renew the gradients."""
        losses = [part.evaluate() / total for part, total in zip(self._gradients, self._total_weights, strict=True)]
        if not math.isfinite(losses[0]):
            raise ValueError(
                f"The loss or its gradient overflowed in round {len(self.losses)}. Scale y or the weights down, or "
                "lower learning_rate."
            )
        self.losses.append(losses)
