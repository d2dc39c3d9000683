"""Watches the rounds of a fit: it reports them, scores them, and decides on early stopping."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._core.data.indexing import row_count, take_rows
from ..._core.data.sampling import stratified_sample
from ..._core.parallel.progress import Progress
from ...base import is_classifier
from ...metrics import check_scoring
from ._grower import Booster, Subset
from ._trees import NODE

_MAX_SCORED_TRAINING_ROWS = 10_000


class _ScoredRows:
    """Rows as a scorer takes them, and their positions in a subset."""

    def __init__(self, model: Any, subset: Subset, positions: np.ndarray | None) -> None:
        self.positions = slice(None) if positions is None else np.sort(positions)
        subset = subset if positions is None else subset.restricted(positions)
        self.X = subset.X if len(subset.rows) == row_count(subset.X) else take_rows(subset.X, subset.rows)
        self.y = model.classes_[subset.y.astype(np.intp)] if is_classifier(model) else subset.y
        self.options = {} if subset.weights is None else {"sample_weight": subset.weights}


def _training_sample(model: Any, training: Subset, order: np.ndarray) -> np.ndarray | None:
    """Return the positions of the training rows that are scored, drawn as scikit-learn does from the shuffled rows."""
    if len(order) <= _MAX_SCORED_TRAINING_ROWS:
        return None
    random, positions = np.random.RandomState(model._random_seed), training.rows.searchsorted(order)
    if is_classifier(model):
        return positions[stratified_sample(training.y[positions], _MAX_SCORED_TRAINING_ROWS, False, random)]
    return random.permutation(positions)[:_MAX_SCORED_TRAINING_ROWS]


def _scoring_function(model: Any, booster: Booster, subsets: list[Subset], order: np.ndarray) -> Callable[[int], float]:
    """Return a function that gives the present score of a subset, by its number. Higher is better."""
    if isinstance(model.scoring, str) and model.scoring == "loss":
        return lambda which: -booster.losses[-1][which]
    scorer = check_scoring(model, model.scoring)
    samples = [_training_sample(model, subsets[0], order), None]
    scored = [_ScoredRows(model, subset, sample) for subset, sample in zip(subsets, samples, strict=False)]

    def score(which: int) -> float:
        rows = scored[which]
        so_far = model._in_progress(booster.grown, rows.X, booster.raws[which][:, rows.positions])
        return scorer(so_far, rows.X, rows.y, **rows.options)

    return score


class Monitor:
    """Follows a booster for a model whose scores so far, from before a warm start, it continues.

    `order` is the training rows as they were drawn.
    """

    def __init__(self, model: Any, booster: Booster, subsets: list[Subset], order: np.ndarray) -> None:
        self.scores: list[list[float]] = [model.train_score_.tolist(), model.validation_score_.tolist()]
        self._model, self._booster, self._n_subsets, self._n_earlier = model, booster, len(subsets), model.n_iter_
        self._score = _scoring_function(model, booster, subsets, order) if model.do_early_stopping_ else None
        self._time = time.perf_counter()

    def should_stop(self, progress: Progress) -> bool:
        """Take note of the booster's latest round, or of its start, and return whether to stop early."""
        model, n_done = self._model, len(self._booster.losses) - 1
        progress.reach(n_done, self._describe_losses())
        if model.verbose >= 2 and n_done:
            self._print_round(self._n_earlier + n_done)
        if self._score is None:
            return False
        for which in range(self._n_subsets):
            if n_done or not self.scores[which]:
                self.scores[which].append(self._score(which))
        return n_done > 0 and model._should_stop(self.scores[self._n_subsets - 1])

    def _describe_losses(self) -> str:
        named = zip(("loss", "validation loss"), self._booster.losses[-1], strict=False)
        return ", ".join(f"{name} {loss:.5g}" for name, loss in named)

    def _print_round(self, number: int) -> None:
        trees = self._booster.grown[-self._model.n_trees_per_iteration_ :]
        n_leaves = sum(len(records) // NODE.itemsize // 2 + 1 for records, _ in trees)
        start, self._time = self._time, time.perf_counter()
        print(
            f"[{number}/{self._model.max_iter}] {len(trees)} tree{'s' * (len(trees) > 1)}, {n_leaves} leaves, "
            f"{self._describe_losses()}, in {self._time - start:.3f} s"
        )
