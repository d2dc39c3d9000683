"""Linear models."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from ..public_data import data_file, newsgroups_labels, newsgroups_tfidf
from ..workload import Library, Workload, sized
from .tree import first_rows


def regression(n_rows: int, n_features: int = 100) -> Callable[[float], tuple[Any, ...]]:
    def data(share: float) -> tuple[Any, ...]:
        rng = np.random.default_rng(0)
        X = rng.standard_normal((sized(n_rows, share, 200), n_features))
        return X, X @ rng.standard_normal(n_features) + rng.standard_normal(len(X))

    return data


def noisy_classes(share: float) -> tuple[Any, ...]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((sized(500_000, share, 1000), 100))
    return X, (X @ rng.normal(0, 0.3, (100, 10)) + rng.gumbel(size=(len(X), 10))).argmax(axis=1)


def two_classes(share: float) -> tuple[Any, ...]:
    X, y = noisy_classes(share)
    return X, y < 5


def text(share: float) -> tuple[Any, ...]:
    order = np.random.default_rng(0).permutation(len(newsgroups_labels()))
    return first_rows(newsgroups_tfidf()[order], newsgroups_labels()[order], share)


def adult_one_hot(share: float) -> tuple[Any, ...]:
    import pandas as pd

    from fastml.preprocessing import OneHotEncoder

    table = pd.concat([pd.read_csv(data_file("adult/adult.data.gz"), skipinitialspace=True)] * 10)
    X = OneHotEncoder().fit_transform(table.iloc[:, :-1].drop(columns="fnlgwt"))
    return first_rows(X, table.iloc[:, -1].str.startswith(">").to_numpy(int), share)


def fit(name: str, **options: Any) -> Callable[..., Any]:
    return lambda library, X, y: getattr(library.linear_model, name)(**options).fit(X, y)


def same_coefficients(within: float) -> Callable[..., None]:
    def check(ours: Any, theirs: Any, *data: Any) -> None:
        assert_allclose(ours.coef_, theirs.coef_, atol=within * abs(ours.coef_).max())

    return check


def same_hinge_loss(ours: Any, theirs: Any, X: Any, y: np.ndarray) -> None:
    """Compare the losses. Classes after the first see the rows in another order, which matters more with few rows."""
    signs = np.where(y[:, None] == ours.classes_, 1, -1)
    own, other = ((1 - signs * model.decision_function(X)).clip(0).mean() for model in (ours, theirs))
    assert_allclose(own, other, rtol=0.01 if len(y) > 10_000 else 0.3)


def same_log_loss(ours: Any, theirs: Any, X: Any, y: np.ndarray) -> None:
    codes = np.arange(len(y)), np.searchsorted(ours.classes_, y)
    own, other = (np.log(model.predict_proba(X)[codes]).mean() for model in (ours, theirs))
    assert_allclose(own, other, rtol=1e-3)


def adam(library: Library, X: np.ndarray, y: np.ndarray) -> Any:
    """scikit-learn has Adam only in its neural network, which with no hidden layer is the same model."""
    options = {"batch_size": 32, "max_iter": 5, "alpha": 0, "random_state": 0}
    if library.package == "fastml":
        rule = {"optimizer": "adam", "learning_rate": "constant", "eta0": 0.001, "tol": None}
        return library.linear_model.SGDRegressor(**rule, **options).fit(X, y)
    return library.neural_network.MLPRegressor(hidden_layer_sizes=(), **options).fit(X, y)


def same_squared_error(ours: Any, theirs: Any, X: np.ndarray, y: np.ndarray) -> None:
    """Compare the errors. The network starts from random weights, which matters more with few rows."""
    own, other = (np.mean((model.predict(X) - y) ** 2) for model in (ours, theirs))
    assert_allclose(own, other, rtol=0.01 if len(y) > 100_000 else 0.3)


def ridge_search(library: Library, X: np.ndarray, y: np.ndarray) -> np.ndarray:
    search = library.model_selection.GridSearchCV(library.linear_model.Ridge(), {"alpha": np.logspace(-2, 5, 15)})
    return search.fit(X, y).cv_results_["mean_test_score"]


EPOCHS: dict[str, Any] = {"tol": None, "random_state": 0}
WORKLOADS = [
    Workload(
        "least_squares",
        "1,000,000 x 100 float64",
        regression(1_000_000),
        fit("LinearRegression"),
        same_coefficients(1e-10),
        drop_in_peers=("intelex",),
    ),
    Workload("ridge_wide", "2,000 x 10,000 float64", regression(2000, 10_000), fit("Ridge"), same_coefficients(1e-10)),
    Workload(
        "ridge_text",
        "20 Newsgroups as TF-IDF, one target; `tol=1e-6`",
        text,
        fit("Ridge", tol=1e-6),
        same_coefficients(1e-4),
    ),
    Workload(
        "ridge_search",
        "15 alphas in 5 folds of 100,000 x 100",
        regression(100_000),
        ridge_search,
        lambda ours, theirs, *data: assert_allclose(ours, theirs, atol=1e-10),
    ),
    Workload(
        "sgd",
        "`SGDRegressor`, 1,000,000 x 100 float64; 5 shuffled epochs",
        regression(1_000_000),
        fit("SGDRegressor", max_iter=5, **EPOCHS),
        same_coefficients(1e-10),
    ),
    Workload(
        "sgd_adam", "200,000 rows, 5 epochs of Adam in batches of 32", regression(200_000), adam, same_squared_error
    ),
    Workload(
        "sgd_multiclass",
        "`SGDClassifier`, 500,000 x 100, 10 classes; 3 epochs",
        noisy_classes,
        fit("SGDClassifier", max_iter=3, n_jobs=-1, **EPOCHS),
        same_hinge_loss,
    ),
    Workload(
        "sgd_text",
        "20 Newsgroups as TF-IDF; 10 epochs",
        text,
        fit("SGDClassifier", max_iter=10, n_jobs=-1, **EPOCHS),
        same_hinge_loss,
    ),
    Workload(
        "logistic",
        "500,000 x 100 float64, 10 classes, noisy labels",
        noisy_classes,
        fit("LogisticRegression"),
        same_log_loss,
        drop_in_peers=("intelex",),
    ),
    Workload(
        "logistic_l1",
        "100,000 of those rows, two classes, an L1 penalty; against SAGA",
        lambda share: two_classes(share / 5),
        fit("LogisticRegression", l1_ratio=1, C=0.01, solver="saga", random_state=0),
        same_log_loss,
    ),
    Workload("logistic_text", "20 Newsgroups as TF-IDF", text, fit("LogisticRegression"), same_log_loss),
]
ONE_HOT_WORKLOADS = [
    Workload(
        "logistic_one_hot",
        "Adult ten times over, with all but `fnlgwt` one-hot and sparse; to convergence",
        adult_one_hot,
        fit("LogisticRegression", max_iter=1000),
        same_log_loss,
    ),
]
