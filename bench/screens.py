"""What a screen costs on data that defeats it: python -m bench.screens [--docs]"""

import sys
import time
from unittest import mock

import numpy as np

from fastml._distances import brute
from fastml.neighbors import NearestNeighbors

from .report import duration, publish

ROUNDS = 7


def seconds(X: np.ndarray, queries: np.ndarray, metric: str, screens: list[brute.ScreenKind]) -> float:
    declining = [kind if kind in screens else kind._replace(build=lambda *rows: None) for kind in brute.SCREENS]
    with mock.patch.object(brute, "SCREENS", declining):
        start = time.perf_counter()
        NearestNeighbors(n_neighbors=10, metric=metric).fit(X).kneighbors(queries)
        return time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((101_000, 64), np.float32)
    clustered = normal + np.float32(30) * rng.standard_normal((3, 64), np.float32)[rng.integers(0, 3, len(normal))]
    tight = normal + np.float32(1e5) * rng.integers(0, 3, (len(normal), 1)).astype(np.float32)
    wide = rng.standard_normal((61_000, 512), np.float32)
    cases = {  # with the number of queries, and the first screen that serves
        "512 columns of noise": (wide, 1000, "euclidean", 1),
        "clusters finer than the grid": (clustered, 1000, "euclidean", 2),
        "the same, Manhattan": (clustered * np.r_[20, np.ones(63)].astype(np.float32), 1000, "manhattan", 2),
        "clusters finer than float32's sums": (tight, 1000, "euclidean", 3),
        "four queries": (normal, 4, "euclidean", 3),
    }
    text = "| data | without the screens that fail | extra with them |\n|---|--:|--:|\n"
    for name, (rows, n_queries, metric, first) in cases.items():
        search = rows[1000:], rows[:n_queries], metric
        rounds = [[seconds(*search, brute.SCREENS[start:]) for start in (0, first)] for _ in range(ROUNDS)]
        whole, plain = np.min(rounds, axis=0)
        text += f"| {name} | {duration(plain)} | {100 * (whole / plain - 1):+.0f} % |\n"
    print(text)
    if "--docs" in sys.argv:
        publish("screens", text)


if __name__ == "__main__":
    main()
