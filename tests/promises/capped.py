"""A file of 1.5 GB under a cap on memory. Too slow for `make test`: `make huge`."""

import sys

import numpy as np
import pytest

from tests.programs import run

UNDER_A_CAP = """
import resource, sys, warnings
import numpy as np
from fastml import cluster, linear_model, naive_bayes, neighbors, preprocessing

warnings.simplefilter("ignore")
X = np.load(sys.argv[1], mmap_mode="r")
y = (X[:, 0] > X[:, 1]).view(np.uint8)
models = [
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(),
    linear_model.LinearRegression(),
    linear_model.Ridge(),
    linear_model.SGDClassifier(max_iter=1, tol=None),
    naive_bayes.GaussianNB(),
    naive_bayes.MultinomialNB(),
    cluster.KMeans(3, max_iter=2, random_state=0),
]
small = neighbors.KNeighborsClassifier(1).fit(np.array(X[:8]), y[:8])
for model in models:  # so that libraries, threads and their buffers are in place
    model.fit(np.array(X[:20_000]), y[:20_000])

resource.setrlimit(resource.RLIMIT_DATA, (X.nbytes // 2,) * 2)
try:
    np.array(X)
    sys.exit("The cap does not hold.")
except MemoryError:
    pass
for model in models:
    model.fit(X, y)
    assert not hasattr(model, "predict") or len(model.predict(X)) == len(X)
assert models[2].score(X, y) > 0.6
assert (small.predict(X)[:8] == y[:8]).all()
assert neighbors.NearestNeighbors().fit(X).kneighbors(X[-2:], 1)[1].ravel().tolist() == [len(X) - 2, len(X) - 1]
"""


def test_a_file_twice_the_size_of_a_cap_on_the_whole_process(tmp_path):
    if sys.platform != "linux":
        pytest.skip("only Linux counts all private memory against RLIMIT_DATA")
    file, rng = (
        np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int16, (6_000_000, 128)),
        np.random.default_rng(0),
    )
    for part in np.split(file, 100):
        part[:] = rng.integers(0, 1000, part.shape, np.int16)
    try:
        run("-c", UNDER_A_CAP, tmp_path / "X.npy", FASTML_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1")
    finally:
        (tmp_path / "X.npy").unlink()
