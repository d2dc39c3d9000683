import os
import signal
from functools import partial

import dask.array as da
import numpy as np
import pytest

from fastml.cluster import KMeans
from fastml.datasets import make_blobs
from fastml.preprocessing import StandardScaler

X = make_blobs(4000, 5, centers=9, cluster_std=4, random_state=0)[0]


def die_on_one_reading(folder, fatal_reading, chunk):
    """Kills its worker in the middle of a task, once."""
    for reading in range(1000):
        try:
            (folder / str(reading)).touch(exist_ok=False)
        except FileExistsError:
            continue
        if reading == fatal_reading:
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk


@pytest.mark.parametrize(
    ("model", "attribute", "fatal_reading"),
    [(KMeans(6, init=X[:6], max_iter=4, tol=0), "cluster_centers_", 17), (StandardScaler(), "var_", 3)],
)
def test_a_killed_worker_changes_no_bit(client, tmp_path, model, attribute, fatal_reading):
    rows = da.from_array(X, (800, 5))
    expected, workers = getattr(model.fit(rows), attribute), set(client.run(os.getpid).values())
    model.fit(rows.map_blocks(partial(die_on_one_reading, tmp_path, fatal_reading), meta=X[:0]))
    np.testing.assert_array_equal(getattr(model, attribute), expected)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != workers
