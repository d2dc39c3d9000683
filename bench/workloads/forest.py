"""Forests: fitting on nine tenths of the rows, predicting, and isolating outliers."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from ..public_data import coded_adult, coded_diamonds, fashion_images, fashion_labels
from ..workload import PACKAGES, Library, Workload, sized
from .tree import classes, first_rows

CALLS = 200
PEERS = ("intelex",)
Data = Callable[[float], tuple[Any, ...]]


def allowance(n_rows: int) -> float:
    """Return how far two forests' scores on so many rows may differ. Chance exceeds 0.01 only on reduced sizes."""
    return 0.01 if n_rows > 4000 else 2 / n_rows**0.5


def new_forest(library: Library, kind: str, n_trees: int) -> Any:
    return getattr(library.ensemble, kind)(n_trees, n_jobs=-1, random_state=0)


def fitting(name: str, work: str, rows: Data, n_trees: int, kind: str = "RandomForestClassifier") -> Workload:
    def data(share: float) -> tuple[Any, ...]:
        X, y = rows(share)
        cut = len(y) * 9 // 10
        return X[:cut], y[:cut], X[cut:], y[cut:]

    def fit(library: Library, X: np.ndarray, y: np.ndarray, *held_out: np.ndarray) -> Any:
        return new_forest(library, kind, n_trees).fit(X, y)

    def scores_as_well(ours: Any, theirs: Any, *data: np.ndarray) -> None:
        assert ours.score(*data[2:]) > theirs.score(*data[2:]) - allowance(len(data[3]))

    return Workload(name, work, data, fit, scores_as_well, PEERS)


def predicting(name: str, work: str, n_fitted: int, n_queries: int, calls: int = 1) -> Workload:
    def data(share: float) -> tuple[Any, ...]:
        """Return the forest of each library that is installed, the queries of each call, and their labels."""
        cut, count = sized(n_fitted, share), sized(n_queries, share) if calls == 1 else calls
        X, y = classes(cut + count)(1)
        packages = filter(importlib.util.find_spec, (PACKAGES[each] for each in ("fastml", "scikit-learn", *PEERS)))
        forests = {
            each: new_forest(Library(each), "RandomForestClassifier", 100).fit(X[:cut], y[:cut]) for each in packages
        }
        if calls > 1:  # for one row, scikit-learn is quickest on one thread
            forests["sklearn"].set_params(n_jobs=None)
        return forests, np.split(X[cut:], calls), y[cut:]

    def predict(library: Library, forests: dict[str, Any], queries: list[np.ndarray], y: np.ndarray) -> list[Any]:
        return list(map(forests[library.package].predict_proba, queries))

    def scores_as_well(ours: list[Any], theirs: list[Any], *data: Any) -> None:
        own, other = (np.mean(np.concatenate(shares).argmax(axis=1) == data[2]) for shares in (ours, theirs))
        assert own > other - allowance(len(data[2]))

    return Workload(name, work, data, predict, scores_as_well, PEERS, calls=calls)


def isolating(name: str, work: str, rows: Data) -> Workload:
    def data(share: float) -> tuple[Any, ...]:
        return (rows(share)[0].astype(np.float32),)

    def score(library: Library, X: np.ndarray) -> np.ndarray:
        from joblib import parallel_config

        forest = library.ensemble.IsolationForest(n_jobs=-1, random_state=0).fit(X)
        with parallel_config("threading", n_jobs=-1):  # otherwise scikit-learn scores on one thread
            return forest.score_samples(X)

    def ranks_alike(ours: np.ndarray, theirs: np.ndarray, X: np.ndarray) -> None:
        """The mean score of 100 trees moves by 0.0035 from seed to seed, so theirs is held to that of many more."""
        many_trees = Library("fastml").ensemble.IsolationForest(n_estimators=2000, random_state=0).fit(X)
        assert abs(many_trees.score_samples(X[:5000]).mean() - theirs[:5000].mean()) < 0.01
        assert np.corrcoef(ours, theirs)[0, 1] > 0.8

    return Workload(name, work, data, score, ranks_alike)


WORKLOADS = [
    fitting("forest_classes", "100,000 x 30, 4 classes; 40 trees", classes(100_000), 40),
    fitting("forest_adult", "Adult; 100 trees", lambda share: first_rows(*coded_adult(), share), 100),
    fitting(
        "forest_fashion",
        "Fashion-MNIST; 20 trees",
        lambda share: first_rows(fashion_images("train"), fashion_labels("train"), share),
        20,
    ),
    fitting(
        "forest_diamonds",
        "the price of diamonds; 100 trees",
        lambda share: first_rows(*coded_diamonds(), share),
        100,
        "RandomForestRegressor",
    ),
    fitting("extra_trees", "100,000 x 30, 4 classes; 100 trees", classes(100_000), 100, "ExtraTreesClassifier"),
    predicting("forest_predict", "`predict_proba` of 200,000 rows; 100 trees fitted on 50,000", 50_000, 200_000),
    predicting("forest_one_row", "one row a call; 100 trees fitted on 20,000", 20_000, CALLS, calls=CALLS),
    isolating("isolation", "fit and `score_samples`, 500,000 x 30 float32", classes(500_000)),
    isolating("isolation_adult", "fit and `score_samples`, Adult", lambda share: first_rows(*coded_adult(), share)),
]
