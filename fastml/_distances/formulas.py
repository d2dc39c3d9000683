"""Named metrics that have no kernel. Numba compiles each on first use, as it does a user's own."""

import math

import numba
import numpy as np


def braycurtis(x: np.ndarray, y: np.ndarray) -> float:
    differences = sums = 0.0
    for i in range(len(x)):
        differences += abs(x[i] - y[i])
        sums += abs(x[i] + y[i])
    return differences / sums if differences else 0.0


def canberra(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        if x[i] != y[i]:
            total += abs(x[i] - y[i]) / (abs(x[i]) + abs(y[i]))
    return total


@numba.njit
def _shifted_mean_and_scale(x: np.ndarray) -> tuple[float, float]:
    """Return the mean and the largest absolute value of `x - x[0]`. Both are exactly 0 for a constant row."""
    total = scale = 0.0
    for value in x:
        total += value - x[0]
        scale = max(scale, abs(value - x[0]))
    return total / len(x), scale


def correlation(x: np.ndarray, y: np.ndarray) -> float:
    (x_centre, x_scale), (y_centre, y_scale) = _shifted_mean_and_scale(x), _shifted_mean_and_scale(y)
    xy = xx = yy = 0.0
    for i in range(len(x)):
        a, b = (x[i] - x[0] - x_centre) / x_scale, (y[i] - y[0] - y_centre) / y_scale
        xy, xx, yy = xy + a * b, xx + a * a, yy + b * b
    return 1 - np.minimum(np.maximum(xy / math.sqrt(xx * yy), -1.0), 1.0)


def haversine(x: np.ndarray, y: np.ndarray) -> float:
    north, east = math.sin((x[0] - y[0]) / 2), math.sin((x[1] - y[1]) / 2)
    square = north * north + math.cos(x[0]) * math.cos(y[0]) * east * east
    return 2 * math.asin(math.sqrt(np.minimum(np.maximum(square, 0.0), 1.0)))


def mahalanobis(x: np.ndarray, y: np.ndarray, VI: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        line = 0.0
        for j in range(len(x)):
            line += VI[i, j] * (x[j] - y[j])
        total += line * (x[i] - y[i])
    return math.sqrt(total)


def nan_euclidean(x: np.ndarray, y: np.ndarray, squared: bool = False, missing_values: float = math.nan) -> float:
    total, n_shared = 0.0, 0
    for i in range(len(x)):
        if not (math.isnan(x[i]) or math.isnan(y[i]) or x[i] == missing_values or y[i] == missing_values):
            total += (x[i] - y[i]) * (x[i] - y[i])
            n_shared += 1
    total *= len(x) / n_shared
    return total if squared else math.sqrt(total)


@numba.njit
def _contingency(x: np.ndarray, y: np.ndarray) -> tuple[int, int, int]:
    """Return how many features are non-zero in both rows, in x alone, and in y alone."""
    both = in_x = in_y = 0
    for i in range(len(x)):
        both += (x[i] != 0) & (y[i] != 0)
        in_x += x[i] != 0
        in_y += y[i] != 0
    return both, in_x - both, in_y - both


def jaccard(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _contingency(x, y)
    return (only_x + only_y) / max(both + only_x + only_y, 1)


def dice(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _contingency(x, y)
    return (only_x + only_y) / max(2 * both + only_x + only_y, 1)


def rogerstanimoto(x: np.ndarray, y: np.ndarray) -> float:
    _, only_x, only_y = _contingency(x, y)
    return 2 * (only_x + only_y) / (len(x) + only_x + only_y)


def russellrao(x: np.ndarray, y: np.ndarray) -> float:
    return (len(x) - _contingency(x, y)[0]) / len(x)


def sokalsneath(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _contingency(x, y)
    return 2 * (only_x + only_y) / max(both + 2 * (only_x + only_y), 1)


def yule(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _contingency(x, y)
    return 2 * only_x * only_y / max(both * (len(x) - both - only_x - only_y) + only_x * only_y, 1)
