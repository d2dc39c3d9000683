"""Reads handwritten digits with each family of models, beside scikit-learn if that is installed.

The data is bundled with fastml: 1,797 images of 8 x 8 pixels, by Alpaydin and Kaynak.
"""

import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import fastml
from fastml.datasets import load_digits
from fastml.metrics import adjusted_rand_score
from fastml.model_selection import train_test_split

MODULES = [
    "cluster",
    "decomposition",
    "ensemble",
    "linear_model",
    "model_selection",
    "naive_bayes",
    "neighbors",
    "pipeline",
    "svm",
    "tree",
]
Build = Callable[[SimpleNamespace], Any]  # makes a model from one library's modules

CLASSIFIERS: dict[str, Build] = {
    "nearest neighbours": lambda ml: ml.neighbors.KNeighborsClassifier(),
    "support vector machine": lambda ml: ml.svm.SVC(),
    "logistic regression": lambda ml: ml.linear_model.LogisticRegression(max_iter=1000),
    "naive Bayes": lambda ml: ml.naive_bayes.MultinomialNB(),
    "decision tree": lambda ml: ml.tree.DecisionTreeClassifier(random_state=0),
    "random forest": lambda ml: ml.ensemble.RandomForestClassifier(random_state=0),
    "histogram boosting": lambda ml: ml.ensemble.HistGradientBoostingClassifier(max_iter=30),
    "grid search: PCA, neighbours": lambda ml: ml.model_selection.GridSearchCV(
        ml.pipeline.Pipeline([("pca", ml.decomposition.PCA()), ("knn", ml.neighbors.KNeighborsClassifier())]),
        {"pca__n_components": [20, 40], "knn__n_neighbors": range(1, 9)},
    ),
}
CLUSTERERS: dict[str, Build] = {
    "K-Means": lambda ml: ml.cluster.KMeans(10, n_init=10, random_state=0),
    "Ward's linkage": lambda ml: ml.cluster.AgglomerativeClustering(10),
    "spectral clustering": lambda ml: ml.cluster.SpectralClustering(10, affinity="nearest_neighbors", random_state=0),
}

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0)


def classify(model: Any) -> float:
    return model.fit(X_train, y_train).score(X_test, y_test)


def cluster(model: Any) -> float:
    return adjusted_rand_score(y, model.fit_predict(X))


def measure(job: Callable[[Any], float], build: Build, library: SimpleNamespace) -> tuple[float, float]:
    """Return the score and the least seconds of two or three runs, since a first call also loads code."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 3 and sum(times) < 0.2):
        model = build(library)
        start = time.perf_counter()
        score = job(model)
        times.append(time.perf_counter() - start)
    return score, min(times)


def compare(job: Callable[[Any], float], models: dict[str, Build], libraries: dict[str, SimpleNamespace]) -> None:
    """Print a row for each model, with each library's score and time."""
    is_compared = len(libraries) > 1
    print(" " * 30 + "".join(f"{name:>20}" for name in libraries) + "  speed-up" * is_compared)
    for name, build in models.items():
        results = [measure(job, build, library) for library in libraries.values()]
        cells = "".join(f"{score:9.3f}{1000 * seconds:8.1f} ms" for score, seconds in results)
        print(f"  {name:28}{cells}" + f"{results[-1][1] / results[0][1]:9.1f}x" * is_compared, flush=True)


def load(package: str) -> SimpleNamespace:
    return SimpleNamespace(**{name: import_module(f"{package}.{name}") for name in MODULES})


fastml.show_config()
libraries = {"fastml": load("fastml")} | ({"scikit-learn": load("sklearn")} if find_spec("sklearn") else {})

print(f"\nReading handwritten digits: learn from {len(X_train):,} images, then read {len(X_test)} others.")
print("The score is the share read correctly. Guessing would get 0.1.\n")
compare(classify, CLASSIFIERS, libraries)

print(f"\nSorting all {len(X):,} images into ten groups, without their labels.")
print("The score is the adjusted Rand index: 1 for the true digits, 0 for chance.\n")
compare(cluster, CLUSTERERS, libraries)

print("\nTimes include fitting. This data is small; `make bench` times larger jobs.")
if "scikit-learn" in libraries:
    print("Scores can differ where the libraries break ties or draw columns differently.")
else:
    print(f"To see scikit-learn beside fastml, run: {sys.executable} -m pip install scikit-learn")
