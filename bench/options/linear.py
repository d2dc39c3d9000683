"""Linear models and naive Bayes."""

import functools
from typing import Any

import numpy as np

from .case import estimator_cases
from .tables import Data, table

N_ROWS = 5000
DENSE, ARRAYS = ("dense",), ("dense", "sparse")
EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}


def each(name: str, *values: Any) -> list[dict[str, Any]]:
    return [{name: value} for value in values]


@functools.cache
def fewer_words(form: str, n_rows: int) -> Data:
    """The same rows, but only the 300 commonest words, for methods whose cost grows quickly with the columns."""
    data = table(form, n_rows)
    return data._replace(X=data.X[:, np.argsort(data.X.getnnz(axis=0))[-300:]]) if form == "sparse" else data


@functools.cache
def two_classes(form: str, n_rows: int) -> Data:
    data = fewer_words(form, n_rows)
    return data._replace(labels=data.labels > 2)


@functools.cache
def other_type(form: str, n_rows: int) -> Data:
    data = table("dense", n_rows)
    return data._replace(X=data.X.astype(np.float32) if form == "float32" else np.rint(9 * data.X).astype(int))


regressor = functools.partial(estimator_cases, n_rows=N_ROWS, target="targets")
classifier = functools.partial(estimator_cases, n_rows=N_ROWS, target="labels")
FIT_AND_PREDICT = ("fit", "predict")
SGD_OPTIONS = [
    *each("penalty", "l1", "elasticnet"),
    *each("learning_rate", "adaptive"),
    {"average": True},
    {"early_stopping": True},
]

CASES = [
    *regressor("linear_model.LinearRegression", [{}], methods=FIT_AND_PREDICT, data=fewer_words),
    *regressor("linear_model.LinearRegression", [{"positive": True}], forms=("dense", "frame")),
    *regressor("linear_model.Ridge", [{}], methods=FIT_AND_PREDICT),
    *regressor("linear_model.Ridge", [{}], forms=("float32",), data=other_type),
    *regressor("linear_model.Ridge", [{"solver": "lsqr"}, {"positive": True}], forms=ARRAYS),
    *regressor("linear_model.Ridge", each("solver", "svd", "sparse_cg", "sag", "saga"), forms=DENSE),
    *classifier("linear_model.LogisticRegression", [{}], methods=("fit", "predict_proba"), n_rows=2000),
    *classifier(
        "linear_model.LogisticRegression",
        [
            *each("solver", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag"),
            {"solver": "liblinear", "dual": True},
            {"solver": "liblinear", "l1_ratio": 1},
            {"solver": "saga", "l1_ratio": 0.5},
        ],
        forms=ARRAYS,
        data=two_classes,
    ),
    *regressor("linear_model.SGDRegressor", [{}], methods=FIT_AND_PREDICT, fixed=EPOCHS),
    *regressor("linear_model.SGDRegressor", [{"loss": "huber"}, *SGD_OPTIONS], forms=ARRAYS, fixed=EPOCHS),
    *classifier("linear_model.SGDClassifier", [{}], methods=FIT_AND_PREDICT, fixed=EPOCHS),
    *classifier(
        "linear_model.SGDClassifier", [{"loss": "log_loss"}, *SGD_OPTIONS], forms=ARRAYS, fixed=EPOCHS | {"eta0": 0.1}
    ),
    *classifier("linear_model.Perceptron", [{}], fixed=EPOCHS),
    *classifier("naive_bayes.GaussianNB", [{}], methods=("fit", "predict_proba"), forms=("dense", "frame")),
    *classifier(
        "naive_bayes.CategoricalNB", [{}], methods=("fit", "predict_proba"), forms=("integers",), data=other_type
    ),
    *(
        case
        for name in ("MultinomialNB", "ComplementNB", "BernoulliNB")
        for case in classifier(f"naive_bayes.{name}", [{}], methods=("fit", "predict_proba"))
    ),
]
