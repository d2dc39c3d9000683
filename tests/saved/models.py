"""A small fitted model of every estimator. `python -m tests.saved.models` saves those that are not saved yet."""

import pickle
from pathlib import Path

import numpy as np
from scipy import sparse

from fastml import neighbors
from fastml.base import _FORMAT

X = np.arange(90.0).reshape(30, 3) ** 2 % 17
LABELS = np.array(["a", "b", "c"])[np.arange(30) % 3]
TARGETS = X @ [1, -2, 0.5]

# Each model, and the method whose answer for X is saved beside it.
MODELS = {
    "NearestNeighbors": (lambda: neighbors.NearestNeighbors(metric="cosine").fit(sparse.csr_matrix(X)), "kneighbors"),
    "KNeighborsClassifier": (lambda: neighbors.KNeighborsClassifier(algorithm="kd_tree").fit(X, LABELS), "predict"),
    "KNeighborsRegressor": (
        lambda: neighbors.KNeighborsRegressor(p=3, metric_params={"w": [1, 2, 3]}).fit(X, TARGETS),
        "predict",
    ),
}
FOLDER = Path(__file__).parent

if __name__ == "__main__":
    for name, (fit, method) in MODELS.items():
        path = FOLDER / f"format-{_FORMAT}" / f"{name}.pickle"
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            model = fit()
            path.write_bytes(pickle.dumps((model, method, getattr(model, method)(X)), protocol=5))
