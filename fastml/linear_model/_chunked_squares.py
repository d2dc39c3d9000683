"""Least squares on Dask: the tall route, on summaries that each chunk makes as one machine would."""

import functools
from typing import Any

import numpy as np

from .._core.parallel.blas import one_blas_thread
from .._core.parallel.machine import require_memory
from .._core.validation.arrays import check_finite
from ._careful import Careful
from ._chunked import Chunk, ChunkedRows
from ._problem import Problem
from ._summaries import (
    Centre,
    centre_triangle,
    centred_gram,
    merged_grams,
    origin_of,
    raw_triangle,
    total_weight,
    triangle_of,
)
from ._tall import Tall


def _problem_of(chunk: Chunk, has_intercept: bool, columns: Any = None) -> Problem:
    return Problem(chunk.X, chunk.Y, chunk.weights, has_intercept, False, False, None, columns)


def _gram(has_intercept: bool, columns: Any, chunk: Chunk) -> tuple[np.ndarray, Centre] | None:
    problem, size = _problem_of(chunk, has_intercept, columns), chunk.X.shape[1] + chunk.Y.shape[1]
    if total_weight(problem):
        return centred_gram(problem)
    check_finite(chunk.X, "X", columns=columns)
    return np.zeros((size, size)), Centre(np.zeros(size), np.zeros(size), 0)


def survey_with_gram(rows: ChunkedRows, has_intercept: bool, columns: Any) -> None:
    d = rows.chunks.n_features
    what = f"Least squares on Dask, with a square summary of {d:,} columns,"
    require_memory(48 * d * d, what, "Use SGDRegressor, or fewer columns.")
    rows.survey(None, functools.partial(_gram, has_intercept, columns), merged_grams)


def _origin(has_intercept: bool, chunk: Chunk) -> tuple[float, np.ndarray | None]:
    weight = total_weight(problem := _problem_of(chunk, has_intercept))
    return weight, origin_of(problem) if weight else None


def _heavier(first: tuple[float, Any], second: tuple[float, Any]) -> tuple[float, Any]:
    return second if second[0] > first[0] else first


def _triangle(has_intercept: bool, origin: np.ndarray, chunk: Chunk) -> np.ndarray:
    with one_blas_thread:
        return raw_triangle(_problem_of(chunk, has_intercept), origin)


def _merged_triangles(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    with one_blas_thread:
        return triangle_of(np.vstack([first, second]))


class ChunkedTall(Tall):
    def __init__(self, problem: Problem) -> None:
        self.problem, self.d, self.summary = problem, problem.X.shape[1], problem.X.summary

    @functools.cached_property
    def careful(self) -> Careful:
        rows, has_intercept = self.problem.X, self.problem.has_intercept
        if self.summary is None:
            origin = rows.reduce(functools.partial(_origin, has_intercept), _heavier)[1]
        else:
            origin = self.summary[1].origin
        triangle = rows.reduce(functools.partial(_triangle, has_intercept, origin), _merged_triangles)
        return Careful(self.problem, *centre_triangle(self.problem, origin, triangle))
