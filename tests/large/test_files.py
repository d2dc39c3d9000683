"""Memory-mapped files are streamed."""

import sys

import numpy as np
import pytest

from fastml._core import mapped
from fastml._distances import streamed
from fastml._distances.streamed import StreamedIndex
from fastml.neighbors import KNeighborsClassifier, NearestNeighbors, _supervised
from tests.programs import run


def as_file(folder, values):
    np.save(folder / "X.npy", values)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("dtype", ["u1", ">f4", "f8"])
@pytest.mark.parametrize("n_features", [2, 20])
def test_a_file_too_large_to_index_gives_the_same_neighbours(rng, tmp_path, monkeypatch, n_features, dtype):
    X, y = rng.integers(0, 5, (3001, n_features)), rng.integers(0, 3, 3001)
    file, expected = as_file(tmp_path, X.astype(dtype)), NearestNeighbors().fit(X)
    monkeypatch.setattr(mapped, "memory_limit", lambda: 1000)
    monkeypatch.setattr(streamed, "_VALUES_PER_PART", 1000 * n_features)
    monkeypatch.setattr(_supervised, "_NEIGHBOURS_PER_BATCH", 100)
    model = NearestNeighbors().fit(file)
    assert isinstance(model._index, StreamedIndex)
    np.testing.assert_equal(model.kneighbors(file[-200:]), expected.kneighbors(X[-200:]))
    found, wanted = model.radius_neighbors(file[:200], 6), expected.radius_neighbors(X[:200], 6)
    np.testing.assert_equal(list(map(list, found)), list(map(list, wanted)))
    voter = KNeighborsClassifier().fit(X, y)
    np.testing.assert_equal(voter.predict_proba(file[:90]), voter.predict_proba(X[:90]))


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

used = next(1024 * int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmData"))
resource.setrlimit(resource.RLIMIT_DATA, (X.nbytes // 2 + used * (sys.argv[2] == "beyond imports"),) * 2)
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


def stream_under_a_cap(folder, n_rows, cap):
    if sys.platform != "linux":
        pytest.skip("only Linux counts all private memory against RLIMIT_DATA")
    file, rng = np.lib.format.open_memmap(folder / "X.npy", "w+", np.int16, (n_rows, 128)), np.random.default_rng(0)
    for part in np.split(file, 100):
        part[:] = rng.integers(0, 1000, part.shape, np.int16)
    try:
        run("-c", UNDER_A_CAP, folder / "X.npy", cap, FASTML_NUM_THREADS="2", OPENBLAS_NUM_THREADS="1")
    finally:
        (folder / "X.npy").unlink()


def test_a_file_twice_the_size_of_the_memory_that_is_left(tmp_path):
    stream_under_a_cap(tmp_path, 1_000_000, "beyond imports")
