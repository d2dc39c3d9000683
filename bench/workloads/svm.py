"""Support vector machines."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastml import to_sklearn
from fastml.datasets import load_iris
from fastml.preprocessing import StandardScaler
from fastml.svm import SVC

from ..options.tables import table
from ..public_data import data_file, fashion_images, fashion_labels, newsgroups_labels, newsgroups_tfidf
from ..workload import Library, Workload, sized

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def split(X: np.ndarray, y: np.ndarray) -> Split:
    """Return nine tenths of the rows and their targets, and then the rest."""
    cut = len(y) * 9 // 10
    return X[:cut], y[:cut], X[cut:], y[cut:]


def adult(share: float) -> Split:
    import pandas as pd

    rows = pd.read_csv(data_file("adult/adult.data.gz"), skipinitialspace=True)
    rows = rows[: sized(len(rows), share)]
    for name in rows.select_dtypes(exclude="number"):
        rows[name] = pd.factorize(rows[name], sort=True)[0]
    values = rows.to_numpy(float)
    return split(np.ascontiguousarray(StandardScaler().fit_transform(values[:, :-1])), values[:, -1])


def fashion(share: float) -> Split:
    n_rows = sized(12_000, share)
    return split(fashion_images("train")[:n_rows].astype(np.float64) / 255, fashion_labels("train")[:n_rows])


def diamonds(share: float) -> Split:
    data = table("dense", sized(30_000, share))
    return split(StandardScaler().fit_transform(data.X), data.targets)


def posts(share: float) -> Split:
    order = np.random.default_rng(0).permutation(len(newsgroups_labels()))[: sized(20_000, share)]
    return split(newsgroups_tfidf()[order], newsgroups_labels()[order])


def same_score(ours: Any, theirs: Any, X: np.ndarray, y: np.ndarray, X_test: np.ndarray, y_test: np.ndarray) -> None:
    assert abs(ours.score(X_test, y_test) - theirs.score(X_test, y_test)) <= 0.01


def fitting(name: str, work: str, data: Callable[[float], Split], estimator: str) -> Workload:
    def fit(library: Library, X: np.ndarray, y: np.ndarray, *held_out: np.ndarray) -> Any:
        return getattr(library.svm, estimator)().fit(X, y)

    return Workload(name, work, data, fit, same_score, () if estimator.startswith("Linear") else ("intelex",))


def fitted_on_fashion(share: float) -> tuple[dict[str, Any], np.ndarray]:
    """Return one model in both libraries, and the rows to predict."""
    X, y, X_test, _ = fashion(share)
    model = SVC().fit(X, y)
    return {"fastml": model, "sklearn": to_sklearn(model)}, X_test


def search(library: Library, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    grid = {"C": np.logspace(-2, 3, 6), "gamma": np.logspace(-3, 1, 5)}
    return library.model_selection.GridSearchCV(library.svm.SVC(), grid).fit(X, y).cv_results_["mean_test_score"]


WORKLOADS = [
    fitting("svc_adult", "`SVC()` on 29,304 rows of Adult, standardised", adult, "SVC"),
    fitting("svc_fashion", "`SVC()` on 10,800 Fashion-MNIST images over 255", fashion, "SVC"),
    Workload(
        "svc_predict",
        "that model's `predict` of 1,200 images",
        fitted_on_fashion,
        lambda library, models, X: models[library.package].predict(X),
        lambda ours, theirs, *data: np.testing.assert_array_equal(ours, theirs),
    ),
    fitting("svr_diamonds", "`SVR()` on the log price of 27,000 diamonds, 21 standardised columns", diamonds, "SVR"),
    fitting("svc_text", "`LinearSVC()` on 20 Newsgroups as TF-IDF", posts, "LinearSVC"),
    fitting("svc_linear_adult", "`LinearSVC()` on 29,304 rows of Adult, standardised", adult, "LinearSVC"),
    Workload(
        "svc_grid",
        "`GridSearchCV` over 30 pairs of `C` and `gamma`, on iris",
        lambda share: load_iris(return_X_y=True),
        search,
        lambda ours, theirs, *data: np.testing.assert_allclose(ours, theirs, atol=0.01),
    ),
]
