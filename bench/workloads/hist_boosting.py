"""Boosting on histograms: fitting on nine tenths of the rows, and predicting."""

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np

from ..public_data import coded_adult, coded_diamonds, fashion_images, fashion_labels
from ..workload import PACKAGES, Library, Workload, sized
from .forest import allowance
from .tree import classes, first_rows

PEERS = ("lightgbm", "xgboost")
LIBRARIES = ("fastml", "scikit-learn", *PEERS)


def new_booster(package: str, kind: str, n_rounds: int) -> Any:
    """Return a "Classifier" or a "Regressor" with trees of 31 leaves, a rate of 0.1 and no early stopping."""
    if package == "lightgbm":
        return getattr(importlib.import_module(package), f"LGBM{kind}")(n_estimators=n_rounds, verbose=-1)
    if package == "xgboost":
        options = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide", "learning_rate": 0.1}
        return getattr(importlib.import_module(package), f"XGB{kind}")(n_estimators=n_rounds, **options)
    booster = getattr(Library(package).ensemble, f"HistGradientBoosting{kind}")
    return booster(max_iter=n_rounds, early_stopping=False, random_state=0)


def in_every_library(name: str, work: str, data: Any, job: Callable[..., Any], check: Callable[..., None]) -> Workload:
    """Return the workload of a job that takes a package's name and the data."""
    peers: dict[str, Callable[..., Any]] = {peer: functools.partial(job, peer) for peer in PEERS}
    return Workload(name, work, data, lambda library, *data: job(library.package, *data), check, other_peers=peers)


def fitting(name: str, work: str, rows: Callable[[float], Any], n_rounds: int, kind: str = "Classifier") -> Workload:
    def data(share: float) -> tuple[Any, ...]:
        X, y = rows(share)
        cut = len(y) * 9 // 10
        return X[:cut], y[:cut], X[cut:], y[cut:]

    def fit(package: str, X: np.ndarray, y: np.ndarray, *held_out: np.ndarray) -> Any:
        return new_booster(package, kind, n_rounds).fit(X, y)

    def scores_as_well(ours: Any, theirs: Any, *data: np.ndarray) -> None:
        assert ours.score(*data[2:]) > theirs.score(*data[2:]) - allowance(len(data[3]))

    return in_every_library(name, work, data, fit, scores_as_well)


def boosters_and_queries(share: float) -> tuple[Any, ...]:
    """Return the booster of each library that is installed, the queries, and their labels."""
    cut = sized(50_000, share)
    X, y = classes(cut + sized(500_000, share), 2)(1)
    packages = filter(importlib.util.find_spec, map(PACKAGES.__getitem__, LIBRARIES))
    return {each: new_booster(each, "Classifier", 100).fit(X[:cut], y[:cut]) for each in packages}, X[cut:], y[cut:]


def predict(package: str, boosters: dict[str, Any], X: np.ndarray, y: np.ndarray) -> np.ndarray:
    return boosters[package].predict_proba(X)


def predicts_as_well(ours: np.ndarray, theirs: np.ndarray, *data: Any) -> None:
    own, other = (np.mean(shares.argmax(axis=1) == data[2]) for shares in (ours, theirs))
    assert own > other - allowance(len(data[2]))


WORKLOADS = [
    fitting("boost_binary", "1,000,000 x 30, 2 classes; 100 rounds", classes(1_000_000, 2), 100),
    fitting("boost_adult", "Adult; 100 rounds", lambda share: first_rows(*coded_adult(), share), 100),
    fitting(
        "boost_diamonds",
        "diamonds, regression on price; 100 rounds",
        lambda share: first_rows(*coded_diamonds(), share),
        100,
        "Regressor",
    ),
    fitting(
        "boost_fashion",
        "Fashion-MNIST, 10 classes; 5 rounds",
        lambda share: first_rows(fashion_images("train"), fashion_labels("train"), share),
        5,
    ),
    in_every_library(
        "boost_predict",
        "`predict_proba` of 500,000 x 30; 100 rounds",
        boosters_and_queries,
        predict,
        predicts_as_well,
    ),
]
