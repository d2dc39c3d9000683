"""Every candidate on every split, with the work that they have in common done once.

Candidates form a tree by their pipelines' first steps. Each distinct prefix is fitted once for each split, and at
the last step an estimator may answer a whole group from one fit.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import nullcontext
from functools import partial
from typing import Any

import numpy as np

from .._core.compat.bridge import traits_of
from .._core.compat.callbacks import CALLBACKS, NO_TASK, Task
from .._core.config import config_context
from .._core.parallel.jobs import has_remote_workers, run_jobs, wants_workers
from .._core.parallel.machine import thread_count
from .._core.parallel.progress import Progress
from .._core.warn import warn
from ..base import clone
from ..exceptions import FitFailedWarning
from ..pipeline import Pipeline, _is_skipped
from ._data import SplitData
from ._scoring import ONLY
from ._trial import Candidate, Outcome, Rows, Stage, Trial, final_step, runs_only_our_code, shared_parameters


def _identity(value: Any) -> Any:
    """Equal for values that are surely the same setting."""
    return (type(value), value) if isinstance(value, (str, int, float, np.number)) else id(value)


def _values(y: Any) -> Any:
    dtype = getattr(y, "dtype", None)
    return y.to_numpy() if hasattr(y, "iloc") and isinstance(dtype, np.dtype) and dtype.kind in "biuf" else y


def _is_pairwise(estimator: Any) -> bool:
    """A pipeline's first step decides, and the others may be slow to ask."""
    steps = estimator._named_steps().values() if type(estimator) is Pipeline else [estimator]
    return traits_of(next((step for step in steps if not _is_skipped(step)), None)).pairwise


def _is_open_pipeline(candidate: Candidate) -> bool:
    """Whether it is a sound pipeline of our own class, whose steps can be fitted one by one."""
    if type(candidate.estimator) is not Pipeline or candidate.estimator.transform_input is not None:
        return False
    if hasattr(candidate.estimator, CALLBACKS):
        return False
    try:
        candidate.estimator._check_steps()
    except (TypeError, ValueError):
        return False
    return True


class _Tree:
    def __init__(self, candidates: list[Candidate], is_routed: bool, is_watched: bool) -> None:
        """Only a whole pipeline can route metadata to its steps, and callbacks must see each candidate's own fit."""
        self.open = {one.position for one in candidates if not (is_routed or is_watched) and _is_open_pipeline(one)}
        self.keys = {one.position: [one.position] if is_watched else self._keys(one) for one in candidates}

    def _keys(self, candidate: Candidate) -> list[Hashable]:
        """For each step, what candidates must agree on to share it."""
        estimator, settings = candidate.estimator, candidate.settings
        if candidate.position in self.open:
            names = [name for name, _ in estimator.steps]
            owners = {key: key.partition("__")[0] for key in settings}
            shared = {f"{names[-1]}__{name}" for name in shared_parameters(estimator._final)}
        else:
            names, owners, shared = [""], dict.fromkeys(settings, ""), set(shared_parameters(estimator))
        keys: list[Hashable] = [
            frozenset(
                (key, _identity(value))
                for key, value in settings.items()
                if key not in shared and (owners[key] == name or owners[key] not in names)
            )
            for name in names
        ]
        return keys if shared else [*keys[:-1], candidate.position]

    def leaves(self, members: list[Candidate], stage: Stage) -> Iterator[tuple[list[Candidate], Stage]]:
        depth, groups = len(stage.prefix), dict[Hashable, list[Candidate]]()
        for member in members:
            groups.setdefault(self.keys[member.position][depth], []).append(member)
        for group in groups.values():
            if len(group) == 1 or depth == len(self.keys[group[0].position]) - 1:
                yield group, stage
                continue
            name, step = group[0].estimator.steps[depth]
            try:
                deeper = stage.through(name, step, len(group))
            except Exception:  # alone, each candidate meets the error where it would have: in fitting or in scoring
                yield from (([member], stage) for member in group)
            else:
                yield from self.leaves(group, deeper)


class Evaluation:
    def __init__(self, trial: Trial, data: SplitData, scores_train: bool, verbose: int) -> None:
        self.trial, self.data, self.scores_train, self.verbose = trial, data, scores_train, verbose

    def _first_stage(self, split: int, pairwise: bool, is_shared: bool, tasks: tuple[Task, ...]) -> Stage:
        train, test = self.data.splits[split]
        scored = {}
        for part, rows in [("test", test)] + [("train", train)] * self.scores_train:
            X, y = self.data.rows(rows, train, pairwise)
            metadata = {name: self.data.params_for(rows, own) for name, own in self.data.metadata.score.items()}
            scored[part] = Rows(X, X, y, _values(y), metadata)
        X, y = self.data.rows(train, train, pairwise)
        return Stage(split, X, y, self.data.params_for(train, self.data.metadata.fit), scored, is_shared, tasks=tasks)

    def run(
        self,
        estimator: Any,
        settings: list[dict[str, Any]],
        n_jobs: int | None,
        pre_dispatch: Any,
        task: Task = NO_TASK,
    ) -> list[list[Outcome]]:
        """The outcomes by candidate, and then by split."""
        candidates = [
            Candidate(position, own, clone(estimator).set_params(**clone(own, safe=False)) if own else estimator)
            for position, own in enumerate(settings)
        ]
        is_watched = task.context is not None
        tree, by_input = _Tree(candidates, self.data.metadata.is_routed, is_watched), dict[bool, list[Candidate]]()
        for candidate in candidates:
            by_input.setdefault(_is_pairwise(candidate.estimator), []).append(candidate)
        outcomes: list[Outcome] = []
        n_splits = len(self.data.splits)
        # All are made first, since a task goes to its worker with its siblings.
        tasks = [
            task.part("candidate-split-evaluation", task_id=number)
            for number in range(len(candidates) * n_splits if is_watched else 0)
        ]
        is_remote = wants_workers(n_jobs) and has_remote_workers()
        by_split = wants_workers(n_jobs) and _is_better_by_split(candidates[0].estimator, n_splits, n_jobs)

        def jobs(progress: Progress) -> Iterator[Callable[[], list[Outcome]]]:
            """Estimators that share work bring their own threads, so they run here, unless there is a cluster."""
            n_begun = 0
            for split in range(n_splits):
                for pairwise, members in by_input.items():
                    first = self._first_stage(split, pairwise, len(members) > 1, tuple(tasks[split::n_splits]))
                    if by_split:
                        progress.reach(split * len(candidates))
                        yield partial(_run_split, self.trial, tree, members, first, self.verbose, n_splits)
                        continue
                    for group, stage in tree.leaves(members, first):
                        progress.reach(n_begun)
                        n_begun += len(group)
                        job = partial(_run, self.trial, group, stage, self.verbose, n_splits)
                        if is_remote or not shared_parameters(final_step(group[0].estimator)):
                            yield job
                            continue
                        with nullcontext() if n_jobs is None else config_context(n_threads=thread_count(n_jobs)):
                            outcomes.extend(job())

        with Progress("Cross-validating", len(candidates) * n_splits) as progress:
            for finished in run_jobs(jobs(progress), n_jobs, pre_dispatch):
                outcomes.extend(finished)
        outcomes.sort(key=lambda outcome: (outcome.position, outcome.split))
        return [outcomes[first : first + n_splits] for first in range(0, len(outcomes), n_splits)]


def _is_better_by_split(estimator: Any, n_splits: int, n_jobs: int | None) -> bool:
    """Others' transformers may be slow and serial. Then each worker takes whole splits, if there are enough."""
    if type(estimator) is not Pipeline or all(runs_only_our_code(step) for _, step in estimator.steps[:-1]):
        return False
    return bool(shared_parameters(estimator._final)) or n_splits >= thread_count(n_jobs)


def _run_split(trial: Trial, tree: _Tree, members: list[Candidate], first: Stage, *reporting: int) -> list[Outcome]:
    return [
        outcome for group, stage in tree.leaves(members, first) for outcome in _run(trial, group, stage, *reporting)
    ]


def _run(trial: Trial, group: list[Candidate], stage: Stage, verbose: int, n_splits: int) -> list[Outcome]:
    outcomes = trial.run(group, stage)
    for candidate, outcome in zip(group, outcomes, strict=True) if verbose > 1 else ():
        details = [", ".join(f"{name}={value}" for name, value in sorted(candidate.settings.items()))]
        if verbose > 2 and "test" in outcome.scores:
            details += [_shown_score(name, outcome) for name in outcome.scores["test"].values]
        details.append(f"total time={outcome.fit_time + outcome.score_time:.1f}s")
        print(f"[CV {stage.split + 1}/{n_splits}] END", "; ".join(filter(None, details)))
    return outcomes


def _shown_score(name: str, outcome: Outcome) -> str:
    shown = {part: f"{scores.values.get(name, np.nan):.3f}" for part, scores in outcome.scores.items()}
    value = f"(train={shown['train']}, test={shown['test']})" if "train" in shown else shown["test"]
    return f"{name or 'score'}={value}"


def _digest(what: str, failures: list[str]) -> str:
    return "\n".join(
        f"{count} {what} failed with the following error:\n{text}" for text, count in Counter(failures).most_common(5)
    )


def tabulate(
    outcomes: list[list[Outcome]], trial: Trial, parts: list[str], error_score: Any
) -> dict[str, dict[str, np.ndarray]]:
    """By score and then by part, a table of candidates by splits. Failures are reported here."""
    flat = [outcome for row in outcomes for outcome in row]
    failed_fits = [outcome.fit_failure for outcome in flat if outcome.fit_failure]
    if len(failed_fits) == len(flat):
        raise ValueError(
            f"All the {len(flat)} fits failed, so perhaps your model is misconfigured. error_score='raise' stops at "
            f"the first.\n{_digest('fits', failed_fits)}"
        )
    if failed_fits:
        warn(
            f"{len(failed_fits)} fits failed out of a total of {len(flat)}. Their scores are set to {error_score}.\n"
            + _digest("fits", failed_fits),
            FitFailedWarning,
        )
    all_scores = [scores for outcome in flat for scores in outcome.scores.values()]
    if failures := [failure for scores in all_scores for failure in scores.failures]:
        warn(f"Scoring failed. Those scores are set to {error_score}.\n{_digest('scorings', failures)}")

    names = list(trial.scoring.scorers)
    if names == [ONLY]:  # a callable may have returned several
        names = list(dict.fromkeys(name for scores in all_scores for name in scores.values)) or names

    def table(name: str, part: str) -> np.ndarray:
        scores = [
            error_score if outcome.fit_failure else outcome.scores[part].values.get(name, error_score)
            for outcome in flat
        ]
        return np.array(scores, dtype=np.float64).reshape(len(outcomes), -1)

    return {name: {part: table(name, part) for part in parts} for name in names}
