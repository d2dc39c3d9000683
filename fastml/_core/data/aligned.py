"""Arrays that start on a cache line, so that no vector straddles two. NumPy aligns only to 16 bytes."""

import math

import numpy as np

CACHE_LINE = 64


def aligned_empty(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    return _within(np.empty(math.prod(shape) + CACHE_LINE, dtype), shape)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    return _within(np.zeros(math.prod(shape) + CACHE_LINE), shape)


def _within(memory: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return np.ndarray(shape, memory.dtype, memory, -memory.ctypes.data % CACHE_LINE)
