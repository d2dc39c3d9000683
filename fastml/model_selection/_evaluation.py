"""Scheduling every candidate on every split, in this process or on joblib's workers."""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from .._composite import is_passthrough
from .._core.compat.bridge import traits_of
from .._core.compat.callbacks import NO_TASK, Task
from .._core.config import overridden
from .._core.parallel.jobs import has_remote_workers, run_jobs, wants_workers
from .._core.parallel.machine import thread_count
from .._core.parallel.progress import Progress
from .._core.splitters import Split
from ..base import clone
from ..pipeline import Pipeline
from ._fit_and_score import FitAndScore, FitResult
from ._sharing import Candidate, PrefixTree, final_step, shared_parameters
from ._split_data import SplitData
from ._transformed_split import ScoringSet, TransformedSplit, runs_only_fastml_code


class Evaluation:
    """The cross-validation of one or more candidates on the same splits."""

    def __init__(self, fit_and_score: FitAndScore, data: SplitData, score_train: bool, verbose: int) -> None:
        self.fit_and_score, self.data, self.score_train, self.verbose = fit_and_score, data, score_train, verbose

    def run(
        self,
        estimator: Any,
        candidate_params: list[dict[str, Any]],
        n_jobs: int | None,
        pre_dispatch: int | str,
        task: Task = NO_TASK,
    ) -> list[list[FitResult]]:
        """Return the results by candidate, and then by split."""
        candidates = [
            Candidate(
                position, params, clone(estimator).set_params(**clone(params, safe=False)) if params else estimator
            )
            for position, params in enumerate(candidate_params)
        ]
        has_callbacks = task.context is not None
        tree = PrefixTree(candidates, self.data.metadata.is_routed, has_callbacks)
        by_pairwise: dict[bool, list[Candidate]] = {}
        for candidate in candidates:
            by_pairwise.setdefault(_is_pairwise(candidate.estimator), []).append(candidate)
        results: list[FitResult] = []
        if self.verbose > 1:
            self.data.splits.require_count()
        n_splits = self.data.splits.count or 0  # a splitter's word, so no result depends on it
        # Every callback task is made before any runs, since a task is pickled for its worker along with its siblings.
        tasks = [
            task.part("candidate-split-evaluation", task_id=number)
            for number in range(len(candidates) * n_splits if has_callbacks else 0)
        ]
        is_remote = wants_workers(n_jobs) and has_remote_workers()
        job_per_split = wants_workers(n_jobs) and _prefers_job_per_split(candidates[0].estimator, n_splits, n_jobs)

        def jobs(progress: Progress) -> Iterator[Callable[[], list[FitResult]]]:
            """Yield the jobs for joblib. Estimators that share fits have threads, so only a cluster is sent them."""
            n_started = 0
            for index, rows in enumerate(self.data.splits):
                split_tasks = tuple(tasks[index::n_splits]) if index < n_splits else ()
                for pairwise, members in by_pairwise.items():
                    root = self._take_split(index, rows, pairwise, len(members) > 1, split_tasks)
                    if job_per_split:
                        progress.reach(index * len(candidates))
                        yield partial(_run_split, self.fit_and_score, tree, members, root, self.verbose, n_splits)
                        continue
                    for group, split in tree.leaves(members, root):
                        progress.reach(n_started)
                        n_started += len(group)
                        job = partial(_run_group, self.fit_and_score, group, split, self.verbose, n_splits)
                        if is_remote or not shared_parameters(final_step(group[0].estimator)):
                            yield job
                            continue
                        with nullcontext() if n_jobs is None else overridden({"n_threads": thread_count(n_jobs)}):
                            results.extend(job())

        with Progress("Cross-validating", len(candidates) * n_splits) as progress:
            for finished in run_jobs(jobs(progress), n_jobs, pre_dispatch):
                results.extend(finished)
        results.sort(key=lambda result: (result.position, result.split))
        n_drawn = len(results) // len(candidates)
        return [results[first : first + n_drawn] for first in range(0, len(results), n_drawn)]

    def _take_split(
        self, index: int, split: Split, pairwise: bool, is_shared: bool, tasks: tuple[Task, ...]
    ) -> TransformedSplit:
        """Return a split's data before any step has transformed it."""
        train, test = split
        scoring_sets = {}
        for subset, rows in [("test", test)] + [("train", train)] * self.score_train:
            X, y = self.data.take(rows, train, pairwise)
            metadata = {name: self.data.take_params(rows, params) for name, params in self.data.metadata.score.items()}
            scoring_sets[subset] = ScoringSet(X, X, y, _unwrap_series(y), metadata)
        X, y = self.data.take(train, train, pairwise)
        fit_params = self.data.take_params(train, self.data.metadata.fit)
        return TransformedSplit(index, X, y, fit_params, scoring_sets, is_shared, tasks=tasks)


def _unwrap_series(y: Any) -> Any:
    """Return a numeric pandas series as an array, and anything else unchanged."""
    dtype = getattr(y, "dtype", None)
    return y.to_numpy() if hasattr(y, "iloc") and isinstance(dtype, np.dtype) and dtype.kind in "biuf" else y


def _is_pairwise(estimator: Any) -> bool:
    """Return whether X is a pairwise matrix. Only a pipeline's first step is asked, as reading tags can be slow."""
    steps = estimator._steps_by_name().values() if type(estimator) is Pipeline else [estimator]
    return traits_of(next((step for step in steps if not is_passthrough(step)), None)).pairwise


def _prefers_job_per_split(estimator: Any, n_splits: int, n_jobs: int | None) -> bool:
    """Return whether each worker should take whole splits, and so fit their shared transformers too.

    That helps when a transformer runs code from outside fastml, which may be slow and serial. There must be a split for
    every worker, unless the last step would otherwise stay in this process.
    """
    if type(estimator) is not Pipeline or all(runs_only_fastml_code(step) for _, step in estimator.steps[:-1]):
        return False
    return bool(shared_parameters(estimator._final_estimator)) or n_splits >= thread_count(n_jobs)


def _run_split(
    fit_and_score: FitAndScore,
    tree: PrefixTree,
    candidates: list[Candidate],
    root: TransformedSplit,
    verbose: int,
    n_splits: int,
) -> list[FitResult]:
    return [
        result
        for group, split in tree.leaves(candidates, root)
        for result in _run_group(fit_and_score, group, split, verbose, n_splits)
    ]


def _run_group(
    fit_and_score: FitAndScore, group: list[Candidate], split: TransformedSplit, verbose: int, n_splits: int
) -> list[FitResult]:
    results = fit_and_score.run(group, split)
    if verbose > 1:
        for candidate, result in zip(group, results, strict=True):
            print(f"[CV {split.index + 1}/{n_splits}] END", _format_result(candidate, result, with_scores=verbose > 2))
    return results


def _format_result(candidate: Candidate, result: FitResult, with_scores: bool) -> str:
    details = [", ".join(f"{name}={value}" for name, value in sorted(candidate.parameters.items()))]
    if with_scores and "test" in result.scores:
        details += [_format_score(name, result) for name in result.scores["test"].values]
    details.append(f"total time={result.fit_time + result.score_time:.1f}s")
    return "; ".join(filter(None, details))


def _format_score(name: str, result: FitResult) -> str:
    texts = {subset: f"{scores.values.get(name, np.nan):.3f}" for subset, scores in result.scores.items()}
    value = f"(train={texts['train']}, test={texts['test']})" if "train" in texts else texts["test"]
    return f"{name or 'score'}={value}"
