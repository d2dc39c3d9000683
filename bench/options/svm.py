"""The options of the support vector machines."""

from typing import Any

from fastml.datasets import load_iris, make_blobs

from .case import Case, estimator_cases
from .tables import FORMS, Data, table

KERNELS = [{"kernel": kernel} for kernel in ("rbf", "linear", "poly", "sigmoid")]


def rows(form: str, n_rows: int) -> Data:
    return table(form, n_rows // 3 if form == "sparse" else n_rows)


def products(form: str, n_rows: int) -> Data:
    data = table(form, n_rows)
    return data._replace(X=data.X @ data.X.T)


def iris(form: str, n_rows: int) -> Data:
    X, y = load_iris(return_X_y=True)
    return Data(X, y, y)


def many_classes(form: str, n_rows: int) -> Data:
    X, y = make_blobs(600, 8, centers=100, random_state=0)[:2]
    return Data(X, y, y)


def inner(X: Any, Y: Any) -> Any:
    return X @ Y.T


def classifier(option_sets: list[dict[str, Any]], note: str = "", **options: Any) -> list[Case]:
    defaults: dict[str, Any] = {"data": rows, "forms": FORMS[:2], "fixed": {"random_state": 0}}
    cases = estimator_cases("svm.SVC", option_sets, n_rows=1800, target="labels", **defaults | options)
    return [case._replace(option=case.option + note) for case in cases]


CASES = [
    *classifier([*KERNELS, {"shrinking": False}, {"C": 100}, {"cache_size": 1}]),
    *classifier([{}], forms=["frame"]),
    *classifier([{"probability": True}], methods=["fit", "predict_proba"], forms=["dense"]),
    *classifier(KERNELS[:2], methods=["predict", "decision_function"]),
    *classifier([{"kernel": inner}], methods=["fit", "predict"], forms=["dense"]),
    *classifier([{"kernel": "precomputed"}], methods=["fit", "predict"], forms=["dense"], data=products),
    *classifier([{}, {"probability": True}], " of iris", methods=["fit", "predict"], forms=["dense"], data=iris),
    *classifier([{}], " of 100 classes of 6 rows", methods=["fit", "predict"], forms=["dense"], data=many_classes),
    *estimator_cases(
        "svm.SVR", KERNELS[:3], n_rows=1800, methods=["fit", "predict"], target="targets", data=rows, forms=FORMS[:2]
    ),
    *estimator_cases(
        "svm.LinearSVC",
        [{}, {"loss": "hinge"}, {"penalty": "l1"}, {"dual": True}, {"dual": False}, {"C": 100}],
        n_rows=5000,
        target="labels",
        forms=FORMS[:2],
    ),
    *estimator_cases(
        "svm.LinearSVR", [{}, {"loss": "squared_epsilon_insensitive"}], n_rows=5000, target="targets", forms=FORMS[:2]
    ),
]
