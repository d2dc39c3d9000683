"""Paths on wide data, by working sets.

A few alphas are solved on a small set of columns. One product with X then shows whether any other column would leave 0.
If none would, the small problem's solution and duality gap are those of the whole. Otherwise the set grows, and that
alpha is solved again. So the choice of the set affects only the time. This is batch screening (Qian et al., 2020).

Reading X costs more than multiplying it by a few vectors. So several paths, such as those of the folds, advance
together and share each product.
"""

import math
from collections.abc import Generator, Sequence

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ._descent import PROGRESS_LABEL, OutOfRangeError, Path, Request, Solutions, descend, entry_penalties
from ._rows import RowsObjective, new_working_set

_MIN_CANDIDATES = 100  # columns of the set whose coefficients are still 0
_MARGIN = 0.92  # a column is a candidate if its correlation is this share of the penalty
_PATH_GROWTH = 0.5  # candidates for each coefficient that is not 0; a single alpha has as many of each
_ROUGH_TOL = 1e-2  # for a set that is known to be too small
_MAX_BATCH_ALPHAS = 32
_MAX_PATHS = 16  # that advance together
_MAX_CORRELATIONS = 1 << 21  # of one path in one product

_Steps = Generator[np.ndarray, np.ndarray, Path]


def solve_on_working_sets(tasks: Sequence[tuple[RowsObjective, Request]]) -> list[Path]:
    """Return the path for each request. The objectives must share their design."""
    return [path for group in spans(len(tasks), _MAX_PATHS) for path in _solve_together(tasks[group])]


def _solve_together(tasks: Sequence[tuple[RowsObjective, Request]]) -> list[Path]:
    design, n_jobs = tasks[0][0].design, tasks[0][0].settings.n_jobs
    steps, paths = [_follow_path(*task) for task in tasks], dict[int, Path]()
    received = dict[int, np.ndarray]()

    def advance(position: int) -> np.ndarray | None:
        try:
            return steps[position].send(received[position]) if received else next(steps[position])
        except StopIteration as end:
            paths[position] = end.value
            return None

    pending = list(range(len(tasks)))
    while True:
        answers = zip(pending, map_blocks(advance, pending, n_jobs, PROGRESS_LABEL), strict=True)
        residuals = {position: answer for position, answer in answers if answer is not None}
        if not residuals:
            return [paths[position] for position in range(len(tasks))]
        correlations = design.correlate(np.vstack(list(residuals.values())).T)
        pending, edges = list(residuals), np.cumsum([len(rows) for rows in residuals.values()])
        received = dict(zip(pending, np.split(correlations.T, edges[:-1]), strict=True))


def _follow_path(objective: RowsObjective, request: Request) -> _Steps:
    """Compute one path. It yields residuals, and must be sent their correlations with every column."""
    settings, alphas = objective.settings, request.alphas
    inverse_factors, l1s = settings.inverse_factors, alphas * (objective.weight * request.l1_ratio)
    working_set = new_working_set(objective, request.targets, len(alphas))
    shape, growth = (len(working_set.targets), len(inverse_factors)), _PATH_GROWTH if len(alphas) > 1 else 1
    max_alphas = min(max(_MAX_CORRELATIONS // (shape[0] * max(shape[1], len(objective.roots))), 1), _MAX_BATCH_ALPHAS)

    def measure(coefficients: np.ndarray) -> Generator[np.ndarray, np.ndarray, np.ndarray]:
        correlations = (yield working_set.residuals(coefficients)).reshape(-1, *shape)
        entries = entry_penalties(correlations, inverse_factors, settings.problem.is_positive)
        if not math.isfinite(entries.max()):
            raise OutOfRangeError
        return entries

    start = np.zeros(shape) if request.start is None else request.start
    working_set.update(np.zeros(0, np.int64), np.flatnonzero(start.any(axis=0) & (inverse_factors > 0)))
    known = start[None, :, working_set.columns]  # the last solution, followed by guesses for the next alphas
    entries = (yield from measure(known))[0]
    finished: list[tuple[np.ndarray, Solutions]] = []
    fitted_loadings = np.empty((len(alphas), shape[0], len(objective.basis)))
    n_done, n_accepted, n_sweeps = 0, 1, np.zeros(len(alphas), np.int64)
    while n_done < len(alphas):
        # The set shrinks only after progress, so that the loop ends.
        kept = np.flatnonzero(known.any(axis=(0, 1))) if n_accepted else np.arange(len(working_set.columns))
        entries[working_set.columns[kept]] = 0
        room = max(_MIN_CANDIDATES, int(growth * max(known.any(axis=(0, 1)).sum(), len(kept) // 2)))
        candidates, n_alphas, is_too_small = _choose_candidates(entries, l1s[n_done : n_done + max_alphas], room)
        kept = np.union1d(kept, np.flatnonzero(np.isin(working_set.columns, candidates)))
        added = np.setdiff1d(candidates, working_set.columns, assume_unique=True)
        working_set.update(kept, added)
        known = np.concatenate([known[..., kept], np.zeros((*known.shape[:2], len(added)))], axis=-1)

        batch = slice(n_done, n_done + n_alphas)
        solutions = descend(
            objective,
            working_set.subproblem(),
            request._replace(alphas=alphas[batch], start=known[0]),
            alphas[n_done - 1] if n_done else math.nan,
            known[1:],
            _ROUGH_TOL if is_too_small else 0,
        )
        n_sweeps[batch] = np.maximum(n_sweeps[batch], solutions.n_sweeps)
        fitted_loadings[batch] = solutions.coefficients @ working_set.loadings

        by_alpha = yield from measure(solutions.coefficients)
        is_optimal = np.delete(by_alpha, working_set.columns, axis=1).max(axis=1, initial=0) <= l1s[batch]
        n_accepted = 0 if is_too_small else int(np.cumprod(is_optimal).sum())
        finished.append((working_set.columns, Solutions(*(part[:n_accepted] for part in solutions))))
        known = np.concatenate([known[:1], solutions.coefficients])[n_accepted:]
        entries, n_done = by_alpha[min(n_accepted, n_alphas - 1) :].max(axis=0), n_done + n_accepted
    columns, coefficients = _on_common_columns([(columns, part.coefficients) for columns, part in finished])
    gaps = np.concatenate([part.gaps for _, part in finished])
    return objective.as_path(request.targets, columns, Solutions(coefficients, gaps, n_sweeps), fitted_loadings)


def _choose_candidates(entries: np.ndarray, l1s: np.ndarray, room: int) -> tuple[np.ndarray, int, bool]:
    """Return up to `room` columns that are nearest to leaving 0, and for how many of the penalties they may suffice.

    The third result is whether they cannot suffice even for the first. Without an L1 penalty, all columns are needed.
    """
    candidates = np.flatnonzero(entries > _MARGIN * l1s[-1])
    if len(candidates) <= room or l1s[0] == 0:
        return candidates, len(l1s), False
    order = np.argsort(-entries[candidates], kind="stable")
    first_left_out = entries[candidates[order[room]]]
    n_alphas = max(int((l1s >= _MARGIN * first_left_out).sum()), 1) if first_left_out <= l1s[0] else 1
    return np.sort(candidates[order[:room]]), n_alphas, bool(first_left_out > l1s[0])


def _on_common_columns(parts: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Join pairs of columns and their coefficients along the alphas, keeping the columns that are ever other than 0."""
    used = [(columns[(mask := values.any(axis=(0, 1)))], values[..., mask]) for columns, values in parts]
    common, joined = np.unique(np.concatenate([columns for columns, _ in used])), []
    for columns, values in used:
        joined.append(np.zeros((*values.shape[:2], len(common))))
        joined[-1][..., np.searchsorted(common, columns)] = values
    return common, np.concatenate(joined)
