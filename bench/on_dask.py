"""Fits on a local Dask cluster, beside dask-ml and beside the same fit in memory: python -m bench.on_dask [--docs]"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, wait
from numpy.testing import assert_allclose

from fastml import set_config
from fastml._core.parallel.machine import core_count
from fastml.cluster import KMeans
from fastml.datasets import make_blobs
from fastml.linear_model import LinearRegression

from .report import duration, publish, times
from .workload import sized

CHUNK_BYTES = 100e6
ITERATIONS = 10
ROUNDS = 4
WARMING_ROWS = 500  # of each chunk, so that every worker has imported and compiled what dask-ml needs


def timed(fits: list[Callable[[], np.ndarray]], rounds: int) -> list[tuple[float, np.ndarray]]:
    """Return each fit's least time and its answer. The fits take turns, so that noise affects them alike."""

    def once(fit: Callable[[], np.ndarray]) -> tuple[float, np.ndarray]:
        start, answer = time.perf_counter(), fit()
        return time.perf_counter() - start, answer

    turns = [[once(fit) for fit in fits] for _ in range(rounds)]
    return [min(runs, key=lambda run: run[0]) for runs in zip(*turns, strict=True)]


def persisted(array: Any) -> Any:
    wait(array := array.persist())
    return array


def sent(values: np.ndarray, n_rows: int, client: Client) -> Any:
    """Send the chunks to the workers in turn. They stay in the buffers of their messages, which are not aligned."""
    workers, parts = list(client.scheduler_info()["workers"]), np.split(values, range(n_rows, len(values), n_rows))
    futures = [client.scatter(part, workers=workers[at % len(workers)], hash=False) for at, part in enumerate(parts)]
    chunks = [da.from_delayed(future, part.shape, part.dtype) for future, part in zip(futures, parts, strict=True)]
    return persisted(da.concatenate(chunks))


def compare(name: str, ours: Callable[..., Any], theirs: Callable[..., Any], data: list[Any], client: Client) -> str:
    n_rows = min(int(CHUNK_BYTES / data[0][0].nbytes), -(-len(data[0]) // 2))
    received = [sent(values, n_rows, client) for values in data]
    made = [persisted(array.map_blocks(np.copy)) for array in received]  # as if the workers had read them from files
    (in_memory, expected), *on_dask = timed([partial(ours, *form) for form in (data, made, received)], ROUNDS)
    theirs(*(array.map_blocks(lambda chunk: chunk[:WARMING_ROWS]).compute_chunk_sizes() for array in made))
    ((peer, peers_answer),) = timed([partial(theirs, *made)], 1)
    assert_allclose(peers_answer, expected, atol=1e-5 * abs(expected).max())
    text = ""
    for chunks, (seconds, answer) in zip(("made on the workers", "sent to them"), on_dask, strict=True):
        assert_allclose(answer, expected, atol=1e-10 * abs(expected).max())
        text += f"| {name} | {chunks} | {duration(seconds)} | {seconds / in_memory:.2f} | {times(peer / seconds)} |\n"
    return text


def kmeans(share: float, client: Client) -> str:
    from dask_ml import cluster

    X = make_blobs(sized(3_125_000, share), 32, centers=32, cluster_std=6, random_state=0)[0]
    options: dict[str, Any] = {"n_clusters": 32, "init": X[:32].copy(), "max_iter": ITERATIONS, "tol": 0}
    return compare(
        f"K-Means, {len(X):,} × 32, k=32, {ITERATIONS} iterations",
        lambda X: KMeans(**options).fit(X).cluster_centers_,
        lambda X: cluster.KMeans(**options).fit(X).cluster_centers_,
        [X],
        client,
    )


def least_squares(share: float, client: Client) -> str:
    from dask_ml import linear_model

    rng = np.random.default_rng(0)
    X = rng.standard_normal((sized(2_000_000, share, 1000), 100))
    return compare(
        f"least squares, {len(X):,} × 100",
        lambda X, y: LinearRegression().fit(X, y).coef_,
        lambda X, y: linear_model.LinearRegression(solver="newton").fit(X, y).coef_,
        [X, X @ rng.standard_normal(100) + rng.standard_normal(len(X))],
        client,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1, help="share of the full size")
    parser.add_argument("--docs", action="store_true", help="write into docs/ as well as printing")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    set_config(n_threads=core_count())  # or the fit in memory would obey the cluster's OMP_NUM_THREADS=1
    text = "| fit, in float64 | chunks | time | times that in memory | against dask-ml |\n|---|---|--:|--:|--:|\n"
    with Client(
        n_workers=core_count(), threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        for job in (kmeans, least_squares):
            text += job(arguments.size, client)
    print(text)
    if arguments.docs:
        publish("dask", text, "large-data.md")


if __name__ == "__main__":
    main()
