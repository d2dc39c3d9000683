"""Named metrics that have no kernel. Numba compiles each on first use, as it does a user's own."""

import math

import numba
import numpy as np


def braycurtis(x: np.ndarray, y: np.ndarray) -> float:
    apart = together = 0.0
    for i in range(len(x)):
        apart += abs(x[i] - y[i])
        together += abs(x[i] + y[i])
    return apart / together if apart else 0.0


def canberra(x: np.ndarray, y: np.ndarray) -> float:
    total = 0.0
    for i in range(len(x)):
        if x[i] != y[i]:
            total += abs(x[i] - y[i]) / (abs(x[i]) + abs(y[i]))
    return total


@numba.njit
def _centre_and_reach(x: np.ndarray) -> tuple[float, float]:
    """The mean and the largest size of `x - x[0]`, which is exactly 0 for a constant row."""
    total = reach = 0.0
    for value in x:
        total += value - x[0]
        reach = max(reach, abs(value - x[0]))
    return total / len(x), reach


def correlation(x: np.ndarray, y: np.ndarray) -> float:
    (x_centre, x_reach), (y_centre, y_reach) = _centre_and_reach(x), _centre_and_reach(y)
    xy = xx = yy = 0.0
    for i in range(len(x)):
        a, b = (x[i] - x[0] - x_centre) / x_reach, (y[i] - y[0] - y_centre) / y_reach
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
def _overlap(x: np.ndarray, y: np.ndarray) -> tuple[int, int, int]:
    """How many features are non-zero in both rows, in x alone, and in y alone."""
    both = in_x = in_y = 0
    for i in range(len(x)):
        both += (x[i] != 0) & (y[i] != 0)
        in_x += x[i] != 0
        in_y += y[i] != 0
    return both, in_x - both, in_y - both


def jaccard(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _overlap(x, y)
    return (only_x + only_y) / max(both + only_x + only_y, 1)


def dice(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _overlap(x, y)
    return (only_x + only_y) / max(2 * both + only_x + only_y, 1)


def rogerstanimoto(x: np.ndarray, y: np.ndarray) -> float:
    _, only_x, only_y = _overlap(x, y)
    return 2 * (only_x + only_y) / (len(x) + only_x + only_y)


def russellrao(x: np.ndarray, y: np.ndarray) -> float:
    return (len(x) - _overlap(x, y)[0]) / len(x)


def sokalsneath(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _overlap(x, y)
    return 2 * (only_x + only_y) / max(both + 2 * (only_x + only_y), 1)


def yule(x: np.ndarray, y: np.ndarray) -> float:
    both, only_x, only_y = _overlap(x, y)
    return 2 * only_x * only_y / max(both * (len(x) - both - only_x - only_y) + only_x * only_y, 1)
