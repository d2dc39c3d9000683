"""The Lasso, the elastic net, and the ridge models that classify or choose their own alpha."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..public_data import fashion_images, fashion_labels
from ..workload import Library
from .case import Case
from .linear import ARRAYS, DENSE, FIT_AND_PREDICT, classifier, fewer_words, regressor
from .tables import Data, table

SHORT_PATH = {"alphas": 20, "eps": 0.03}


@functools.cache
def wide(form: str, n_rows: int) -> Data:
    """Fewer Fashion-MNIST images than they have pixels."""
    labels = fashion_labels("t10k")[:400]
    return Data(fashion_images("t10k")[:400] / np.float64(255), labels, labels / 10)


@functools.cache
def several_targets(form: str, n_rows: int) -> Data:
    data = table(form, n_rows)
    return data._replace(targets=np.eye(5)[data.labels])


def path(name: str, data: Callable[[str, int], Data], form: str, library: Library) -> Callable[[], Any]:
    X, _, y = data(form, 2000)
    return lambda: X @ getattr(library.linear_model, name)(X, y - y.mean(axis=0), **SHORT_PATH)[1][..., -1].T


CASES = [
    *regressor("linear_model.Lasso", [{"alpha": 2e-4}], methods=FIT_AND_PREDICT),
    *regressor(
        "linear_model.Lasso",
        [{"positive": True}, {"selection": "random"}, {"precompute": True}],
        forms=ARRAYS,
        fixed={"alpha": 2e-4, "random_state": 0},
    ),
    *regressor("linear_model.Lasso", [{"alpha": 1}], forms=ARRAYS),
    *regressor("linear_model.Lasso", [{"alpha": 0.002}], forms=("wide",), data=wide),
    *regressor("linear_model.ElasticNet", [{"alpha": 2e-4}, {"alpha": 2e-4, "l1_ratio": 0}], forms=ARRAYS),
    *regressor("linear_model.ElasticNet", [{"alpha": 0.01, "l1_ratio": 0.05}], forms=("wide",), data=wide),
    *regressor("linear_model.LassoCV", [{}], forms=("dense", "frame")),
    *regressor("linear_model.LassoCV", [SHORT_PATH], forms=("sparse",), n_rows=2000),
    *regressor("linear_model.LassoCV", [SHORT_PATH], forms=("wide",), data=wide),
    *regressor("linear_model.ElasticNetCV", [{"l1_ratio": [0.1, 0.9]}], forms=DENSE),
    *(
        Case(name, option, form, functools.partial(path, name, data, form))
        for name, option, data in [("lasso_path", "one target", table), ("enet_path", "five targets", several_targets)]
        for form in ARRAYS
    ),
    *regressor("linear_model.RidgeCV", [{}, {"cv": 5}], data=fewer_words),
    *regressor("linear_model.RidgeCV", [{"gcv_mode": "svd"}, {"scoring": "r2"}], forms=DENSE),
    *regressor("linear_model.RidgeCV", [{}], forms=("wide",), data=wide),
    *regressor("linear_model.RidgeCV", [{"alphas": [1, 3]}], forms=("sparse",), n_rows=800),
    *classifier("linear_model.RidgeClassifier", [{}], methods=FIT_AND_PREDICT),
    *classifier("linear_model.RidgeClassifierCV", [{}, {"cv": 5}], forms=DENSE),
]
