"""The machine's limits, and the least work that each headline workload would take at them."""

import ctypes
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from fastml._core.parallel.machine import core_count

from .compiler import load_c

BYTES_PER_CORE = 1 << 28  # well beyond any cache


class Work(NamedTuple):
    limit: str  # a function in limits.c
    amount: float
    counted: str


PAIRS = 100_000 * 2000 * 64
WORK = {
    "knn_euclidean": Work("byte_products", PAIRS, "every pair of values"),
    "knn_manhattan": Work("byte_gap_sums", PAIRS, "every pair of values"),
    "knn_chebyshev": Work("byte_largest_gaps", PAIRS, "every pair of values"),
    "knn_fashion": Work("byte_products", 60_000 * 2000 * 784, "every pair; the projection skips most"),
    "kmeans_tall": Work("float32_products", 31 * 1_000_000 * 64 * 16, "every pair; bounds skip some"),
    "kmeans_wide": Work("float32_products", 31 * 100_000 * 256 * 128, "every pair; bounds skip most"),
    "silhouette": Work("float64_products", 30_000**2 / 2 * 32, "each pair once"),
    "least_squares": Work("float64_products", 1_000_000 * 101 * 102 / 2, "half of the Gram matrix"),
    "sgd": Work("memory_reads", 5 * 8e8, "X five times"),
    "bayes_gaussian": Work("memory_reads", 2 * 4e8, "X twice"),
    "bayes_multinomial": Work("memory_reads", 2 * 8e8, "X twice"),
    "scaler": Work("memory_reads", 3 * 8e8, "X twice, and the output"),
}


def measure_limits() -> dict[str, float]:
    """Each limit's rate in a second, on all cores."""
    library = load_c("limits.c")
    parts = np.full((core_count(), BYTES_PER_CORE // 4), 1e-3, np.float32)
    sinks = np.empty((len(parts), 4096), np.uint8)

    def rate(name: str) -> float:
        function = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)((name, library))
        calls = [
            (part.ctypes.data, part.nbytes, -sink.ctypes.data % 64 + sink.ctypes.data)
            for part, sink in zip(parts, sinks, strict=True)
        ]
        with ThreadPoolExecutor(len(parts)) as pool:
            start = time.perf_counter()
            return sum(pool.map(lambda call: function(*call), calls)) / (time.perf_counter() - start)

    return {name: max(rate(name) for _ in range(7)) for name in sorted({work.limit for work in WORK.values()})}
