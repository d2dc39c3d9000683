"""Chooses the form of the objective, and computes single fits, paths and cross-validations on it."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from ..._core.parallel.blocks import map_blocks
from ..._core.validation.arrays import check_finite
from ..._core.validation.constraints import is_integer
from ..._core.warn import warn
from ..._linalg.centring import Centre
from ..._linalg.gram import Gram
from ...exceptions import ConvergenceWarning
from .._backend import Backend
from .._data import Chunk, TrainingData
from .._design import as_design
from .._tuning import check_alphas, require_split_weights
from ._descent import PROGRESS_LABEL, Objective, OutOfRangeError, Path, Request, Settings, entry_penalties
from ._folds import Fold, fold_grams
from ._gram import GramObjective, gram_errors
from ._rows import RowsObjective, row_errors
from ._working_sets import solve_on_working_sets

# A Gram matrix is worth this many products for each stored value of X, for one alpha and for a path.
_GRAM_PRODUCTS, _PATH_GRAM_PRODUCTS = 400, 1024
_VERY_TALL = 32  # rows for each column, from which a working set would be a large copy
_MAX_GRAM_COLUMNS = 4096
_FEW_COLUMNS, _FEW_PRODUCTS = 256, 1 << 22  # up to which any shape is quickest as a Gram matrix
_GRAM_TOLERANCES = {np.dtype(np.float64): 1e-7, np.dtype(np.float32): 1e-4}  # for checking the user's

Task = tuple[Objective, Request]


def _prefers_gram(data: Chunk, is_path: bool) -> bool:
    (n, d), limit = data.shape, _PATH_GRAM_PRODUCTS if is_path else _GRAM_PRODUCTS
    if d <= _FEW_COLUMNS and n * d * d <= _FEW_PRODUCTS:
        return True
    return d < min(n, _MAX_GRAM_COLUMNS) and n * d * d <= limit * (4 if n >= _VERY_TALL * d else 1) * data.n_values


def make_objectives(
    backend: Backend, data: TrainingData, settings: Settings, given: np.ndarray | None, is_path: bool = False
) -> Sequence[Objective]:
    """Return objectives that hold the targets between them, in order. For a path, one holds them all.

    `given` is the user's Gram matrix, if any.
    """
    if not isinstance(data, Chunk) or (given is None and _prefers_gram(data, is_path)):
        grams = [gram for _, gram in backend.grams(settings.problem, joint=is_path)]
        if not isinstance(data, Chunk) or all(grams):  # the rows can do with a column whose squares underflow
            return [GramObjective(gram, settings) for gram in grams]
    check_finite(data.X, "X", columns=settings.problem.feature_names, n_jobs=data.n_jobs)
    if given is None:
        return [RowsObjective(as_design(data, settings.problem.has_intercept), data.Y, data.weights_or_ones, settings)]
    if (gram := _completed_gram(given, data, settings)) is None:
        return make_objectives(backend, data, settings, None, is_path)
    return [GramObjective(gram, settings)]


def _completed_gram(given: np.ndarray, data: Chunk, settings: Settings) -> Gram | None:
    """Check one row of the user's Gram matrix, and add the targets to it. Return None if it must be computed again.

    As in scikit-learn, it is that of the centred rows, with weights whose mean is 1.
    """
    (n, d), has_intercept = data.shape, settings.problem.has_intercept
    if given.shape != (d, d):
        raise ValueError(f"precompute must have a row and a column for each of {d} features. Got shape {given.shape}.")
    design, shares, probed = as_design(data, False), data.weights_or_ones * (n / data.weight_totals.total), d // 2
    target_means = shares @ data.Y / n * has_intercept
    targets, column = data.Y - target_means, design.take(np.array([probed]), np.ones(n)).T @ np.ones(1)
    products = design.correlate(np.column_stack([np.ones(n), column, targets]) * shares[:, None])
    means, expected, with_targets = products[:, 0] / n * has_intercept, products[:, 1], products[:, 2:]
    if not np.allclose(means, 0):
        warn("Gram matrix was provided but X was centered to fit intercept: recomputing Gram matrix.")
        return None
    errors, norms = abs(given[probed] - expected), np.sqrt(abs(given.diagonal()))
    tolerance = max(_GRAM_TOLERANCES[given.dtype], _GRAM_TOLERANCES[data.dtype])
    if len(wrong := np.flatnonzero(errors > tolerance * norms[probed] * norms + n * abs(means[probed] * means))):
        raise ValueError(
            f"The Gram matrix in precompute did not pass validation: element ({probed}, {wrong[0]}) is "
            f"{given[probed, wrong[0]]}, and X gives {expected[wrong[0]]}."
        )
    if given.dtype != np.float64:  # it has too few digits, and may not be positive semidefinite
        return None
    matrix = np.block([[given, with_targets], [with_targets.T, targets.T * shares @ targets]])
    return Gram(matrix, Centre(np.append(means, target_means), np.zeros(len(matrix)), n))


def solve(tasks: Sequence[Task]) -> list[Path]:
    """Return the path for each request. The objectives must be of one form."""
    if isinstance(tasks[0][0], RowsObjective):
        return solve_on_working_sets(cast("Sequence[tuple[RowsObjective, Request]]", tasks))
    on_grams = cast("Sequence[tuple[GramObjective, Request]]", tasks)
    return map_blocks(lambda task: task[0].solve(task[1]), on_grams, tasks[0][0].settings.n_jobs, PROGRESS_LABEL)


def alpha_grids(objective: Objective, alphas: Any, eps: float, l1_ratios: Sequence[float]) -> np.ndarray:
    """Return a row of decreasing alphas for each ratio, given the alphas or their number.

    A number gives a geometric sequence from the least alpha at which all penalised coefficients are 0.
    """
    if not is_integer(alphas):
        return np.tile(np.sort(check_alphas(alphas))[::-1], (len(l1_ratios), 1))
    if 0 in l1_ratios:
        raise ValueError(
            "Automatic alpha grid generation is not supported for l1_ratio=0. Please supply a grid by providing your "
            "estimator with the appropriate `alphas=` argument."
        )
    settings, least = objective.settings, np.finfo(np.float64).resolution
    correlations = objective.correlations(slice(None))
    entry = entry_penalties(correlations, settings.inverse_factors, settings.problem.is_positive).max()
    if not np.isfinite(entry):
        raise OutOfRangeError
    tops = [entry / (objective.weight * ratio) for ratio in l1_ratios]
    return np.array([np.geomspace(top, top * eps, alphas) if top > least else np.full(alphas, least) for top in tops])


def warn_unless_converged(paths: Iterable[Path]) -> None:
    """Issue one warning, with the figures of the first solution whose duality gap is above the tolerance."""
    for path in paths:
        if len(gaps := path.gaps[path.gaps > path.tolerance]):
            return warn(
                "Objective did not converge. You might want to increase the number of iterations. Scaling the columns "
                f"or a larger alpha also helps. Duality gap: {gaps[0]:.3e}, tolerance: {path.tolerance:.3e}.",
                ConvergenceWarning,
            )


class FoldObjective(NamedTuple):
    train: Objective
    test_errors: Callable[[Path], np.ndarray]


_Batches = Iterator[tuple[Objective, list[FoldObjective]]]  # each with the objective of all the rows


class CrossValidation(NamedTuple):
    whole: Objective
    alphas: np.ndarray  # by ratio and alpha
    errors: np.ndarray  # by ratio, alpha and fold
    unconverged: list[Path]


def cross_validate(
    data: TrainingData,
    settings: Settings,
    folds: Callable[[], Iterator[list[Fold]]],
    grids: Callable[[Objective], np.ndarray],
    l1_ratios: Sequence[float],
) -> CrossValidation:
    """Return each fold's test error along the path for each ratio, on finite rows with one target."""
    if not isinstance(data, Chunk) or _prefers_gram(data, is_path=True):
        try:
            return _test_paths(_gram_batches(data, settings, folds()), grids, l1_ratios)
        except OutOfRangeError:  # the rows can do with a column whose squares underflow
            if not isinstance(data, Chunk):
                raise
    return _test_paths(_row_batches(data, settings, folds()), grids, l1_ratios)


def _test_paths(
    batches: _Batches, grids: Callable[[Objective], np.ndarray], l1_ratios: Sequence[float]
) -> CrossValidation:
    whole, first = next(batches)
    alphas, errors, unconverged = grids(whole), [], list[Path]()
    requests = [Request(slice(0, 1), grid, ratio) for grid, ratio in zip(alphas, l1_ratios, strict=True)]
    for folds in itertools.chain([first], (folds for _, folds in batches)):
        pairs = list(itertools.product(folds, requests))
        paths = solve([(fold.train, request) for fold, request in pairs])
        tests = [functools.partial(fold.test_errors, path) for (fold, _), path in zip(pairs, paths, strict=True)]
        errors += map_blocks(lambda test: test(), tests, whole.settings.n_jobs)
        unconverged = unconverged or [path for path in paths if path.gaps.max() > path.tolerance]
    return CrossValidation(whole, alphas, np.reshape(errors, (-1, *alphas.shape)).transpose(1, 2, 0), unconverged)


def _gram_batches(data: TrainingData, settings: Settings, batches: Iterator[list[Fold]]) -> _Batches:
    for folds in batches:
        whole, trains, tests = fold_grams(data, settings.problem, folds)
        objectives = []
        for train, test in zip(trains, tests, strict=True):
            if train is None or test is None:
                raise OutOfRangeError
            require_split_weights(train.centre.weight, test.centre.weight)
            objectives.append(FoldObjective(GramObjective(train, settings), functools.partial(gram_errors, test)))
        yield GramObjective(whole, settings), objectives


def _row_batches(data: Chunk, settings: Settings, batches: Iterator[list[Fold]]) -> _Batches:
    design, weights = as_design(data, settings.problem.has_intercept), data.weights_or_ones
    whole = RowsObjective(design, data.Y, weights, settings)
    for folds in batches:
        objectives = []
        for fold in folds:
            train, test = (weights * counts for counts in fold.counts(len(weights)))
            require_split_weights(train.sum(), test.sum())
            test_errors = functools.partial(row_errors, design, data.y, test)
            objectives.append(FoldObjective(RowsObjective(design, data.Y, train, settings), test_errors))
        yield whole, objectives
