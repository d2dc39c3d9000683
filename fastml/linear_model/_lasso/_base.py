"""What the estimators that run coordinate descent share: their settings, and keeping a solution."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._core.parallel.blas import one_blas_thread
from ..._core.parallel.machine import require_memory
from ..._core.validation.arrays import as_array, check_finite, to_floats
from ..._core.validation.constraints import (
    ARRAY,
    BOOL,
    NONE,
    SEED,
    integer,
    is_integer,
    one_of,
    random_state_from,
    real,
)
from .._base import _LinearRegressor
from .._data import TrainingData
from .._problem import Problem
from ._descent import Path, Request, Settings
from ._fitting import alpha_grids, make_objectives, solve, warn_unless_converged


class _CoordinateDescent(_LinearRegressor):
    dual_gap_: Any
    n_iter_: Any

    _constraints = {
        "fit_intercept": [BOOL],
        "max_iter": [integer(1), NONE],
        "tol": [real(0.0, math.inf)],
        "copy_X": [BOOL],
        "positive": [BOOL],
        "random_state": SEED,
        "selection": [one_of("cyclic", "random")],
        "penalty_factor": [ARRAY, NONE],
    }

    max_iter: int | None
    tol: float
    positive: bool
    random_state: Any
    selection: str
    penalty_factor: Any

    def _settings(self) -> Settings:
        """Return the settings of a fit, once the columns of X are recorded."""
        names = vars(self).get("feature_names_in_")
        problem = Problem(bool(self.fit_intercept), bool(self.positive), False, self.tol, self.max_iter, names)
        seed = 0 if self.selection == "cyclic" else int(random_state_from(self.random_state).randint(1, 2**31))
        return Settings(problem, self._penalty_factors(), seed, vars(self).get("n_jobs"))

    def _penalty_factors(self) -> np.ndarray:
        if self.penalty_factor is None:
            return np.ones(self.n_features_in_)
        factors = to_floats(as_array(self.penalty_factor, "penalty_factor"), "penalty_factor").astype(np.float64)
        if factors.shape != (self.n_features_in_,):
            raise ValueError(
                f"penalty_factor must have a value for each of {self.n_features_in_} columns. Got shape "
                f"{factors.shape}."
            )
        if len(wrong := np.flatnonzero(~(factors >= 0))):
            raise ValueError(f"penalty_factor[{wrong[0]}] is {factors[wrong[0]]}, and must be at least 0.")
        if self.positive and not factors.all():
            raise ValueError("With positive=True, every penalty_factor must be above 0. Use a small one in place of 0.")
        return factors

    def _compute_path(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        l1_ratio: float,
        alphas: Any,
        eps: float = 1,
        precompute: Any = False,
        coef_init: Any = None,
    ) -> tuple[np.ndarray, Path, TrainingData]:
        """Return the alphas in decreasing order, the path along them, and the data. Targets are fitted together."""
        backend = self._choose_backend(X, y, sample_weight, finite=False)
        settings = self._settings()
        data = backend.read_least_squares(settings.problem)
        if self.positive and data.target_shape:
            raise ValueError("positive=True is not allowed for multi-output (y.ndim != 1).")
        shape = math.prod(data.target_shape), data.shape[1]
        start = None if coef_init is None else check_start(coef_init, shape, "coef_init")
        require_memory(
            16 * (alphas if is_integer(alphas) else len(alphas)) * math.prod(shape), "The path", "Use fewer alphas."
        )
        with one_blas_thread, np.errstate(all="ignore"):  # descent looks for overflow in its results
            (objective,) = make_objectives(backend, data, settings, given_gram(precompute), is_path=True)
            (grid,) = alpha_grids(objective, alphas, eps, [l1_ratio])
            (path,) = solve([(objective, Request(slice(None), grid, l1_ratio, start))])
        warn_unless_converged([path])
        return grid, path, data

    def _set_solution(self, paths: Sequence[Path], data: TrainingData) -> None:
        """Keep the solutions, given a path of one alpha for each target."""
        coefficients = np.vstack([path.all_coefficients(data.shape[1])[0] for path in paths])
        intercepts = np.concatenate([path.intercepts[0] for path in paths])
        self._set_coefficients(coefficients, intercepts, data.dtype, len(paths) == 1)
        gaps = np.array([path.gaps[0] for path in paths], data.dtype)
        n_sweeps = [int(path.n_sweeps[0]) for path in paths]
        self.dual_gap_, self.n_iter_ = (gaps[0], n_sweeps[0]) if len(paths) == 1 else (gaps, n_sweeps)


def given_gram(precompute: Any) -> np.ndarray | None:
    """Return the matrix in a `precompute` argument, or None if it is only a hint."""
    if not ARRAY.accepts(precompute):
        return None
    gram = to_floats(as_array(precompute, "precompute"), "precompute")
    check_finite(np.atleast_1d(gram), "precompute")
    return gram


def check_start(coefficients: Any, shape: tuple[int, int], name: str) -> np.ndarray:
    """Return the coefficients from which descent starts, with a row for each target."""
    start = np.atleast_2d(to_floats(as_array(coefficients, name), name)).astype(np.float64)
    if start.shape != shape:
        raise ValueError(
            f"{name} has shape {np.shape(coefficients)}, and cannot start a fit with {shape[0]} target(s) and "
            f"{shape[1]} features."
        )
    check_finite(start, name)
    return start
