"""The scores of a model's predictions."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from ..workload import Library
from .case import Case, mean_size, written
from .tables import diamonds, table

N_ROWS = 50_000
Arguments = tuple[Any, Any]


@functools.cache
def probabilities() -> np.ndarray:
    """Return a rough model's probabilities for the diamonds' cuts."""
    X, labels, _ = table("dense", N_ROWS)
    design = np.column_stack([X, np.square(X[:, :3])])
    return special.softmax(4 * design @ np.linalg.lstsq(design, np.eye(5)[labels])[0], axis=1)


def classes() -> Arguments:
    return table("dense", N_ROWS).labels, probabilities().argmax(axis=1)


def class_names() -> Arguments:
    true, predicted = (np.unique(diamonds()["cut"])[codes[:10_000]] for codes in classes())
    return pd.Series(true), predicted


def indicators() -> Arguments:
    return np.eye(5, dtype=int)[classes()[0]], (probabilities() > 0.25).astype(int)


def words() -> Arguments:
    """Return the words of each post as labels, and its weightier words as the predictions."""
    X = table("sparse", 2000).X
    return sparse.csr_matrix(X > 0, dtype=int), sparse.csr_matrix(X > 0.1, dtype=int)


def prices(n_outputs: int) -> Arguments:
    X, _, target = table("dense", N_ROWS)
    true = np.column_stack([target, X[:, :2]])[:, :n_outputs].squeeze()
    return true, X[:, 3:] @ np.linalg.lstsq(X[:, 3:], true)[0]


def amounts(n_outputs: int) -> Arguments:
    true, predicted = prices(n_outputs)
    return np.abs(true) + 1, np.abs(predicted) + 1


def in_pandas(arguments: Arguments) -> Arguments:
    true, predicted = arguments
    return (pd.Series if true.ndim == 1 else pd.DataFrame)(true), predicted


INPUTS: dict[str, Callable[[], Arguments]] = {
    "dense": classes,
    "dense, binary": lambda: (classes()[0] == 2, classes()[1] == 2),
    "series of text": class_names,
    "dense, multilabel": indicators,
    "frame, multilabel": lambda: in_pandas(indicators()),
    "sparse, multilabel": words,
    "dense, binary scores": lambda: (classes()[0] == 2, probabilities()[:, 2]),
    "dense probabilities": lambda: (classes()[0], probabilities()),
    "series of text, probabilities": lambda: (class_names()[0], probabilities()[:10_000]),
    "dense, multilabel scores": lambda: (indicators()[0], probabilities()),
    "100 rows of multilabel scores": lambda: (indicators()[0][:100], probabilities()[:100]),
    "dense targets": lambda: prices(1),
    "series of targets": lambda: in_pandas(prices(1)),
    "dense, three targets": lambda: prices(3),
    "frame, three targets": lambda: in_pandas(prices(3)),
    "dense amounts": lambda: amounts(1),
    "frame, three amounts": lambda: in_pandas(amounts(3)),
    "dense, many clusters": lambda: tuple(diamonds()[name].round(2).factorize()[0][:N_ROWS] for name in ("carat", "x")),
    "points of a curve": lambda: (np.sort(probabilities()[:, 2]), probabilities()[:, 0]),
    "dense rows": lambda: table("dense", N_ROWS)[:2],
    "frame of rows": lambda: table("frame", N_ROWS)[:2],
}
SINGLE_LABEL = ["dense", "series of text"]
MULTILABEL = ["dense, multilabel", "frame, multilabel", "sparse, multilabel"]
TARGETS = ["dense targets", "series of targets", "dense, three targets", "frame, three targets"]
AMOUNTS = ["dense amounts", "frame, three amounts"]
WEIGHTED = {"sample_weight": "carats"}


def cases(names: str, option_sets: list[dict[str, Any]], forms: list[str]) -> list[Case]:
    def prepare(name: str, options: dict[str, Any], form: str, library: Library) -> Callable[[], Any]:
        arguments = INPUTS[form]()
        if "sample_weight" in options:
            options = options | {"sample_weight": diamonds()["carat"].to_numpy()[: arguments[0].shape[0]]}
        return functools.partial(getattr(library.metrics, name), *arguments, **options)

    def figure(answer: Any) -> float:
        return sum(map(ord, answer)) if isinstance(answer, str) else mean_size(answer)

    return [
        Case(name, written(options), form, functools.partial(prepare, name, options, form), figure)
        for name in names.split()
        for options in option_sets
        for form in forms
    ]


def averages(*names: str | None) -> list[dict[str, Any]]:
    return [{"average": name} for name in names]


CASES = [
    *cases("accuracy_score", [{}, WEIGHTED], SINGLE_LABEL + MULTILABEL),
    *cases("balanced_accuracy_score confusion_matrix matthews_corrcoef", [{}, WEIGHTED], SINGLE_LABEL),
    *cases("precision_score recall_score f1_score jaccard_score", [{}], ["dense, binary"]),
    *cases("fbeta_score", [{"beta": 2}], ["dense, binary"]),
    *cases("f1_score", [*averages("micro", "macro"), {"average": "weighted", **WEIGHTED}], SINGLE_LABEL + MULTILABEL),
    *cases("f1_score jaccard_score", averages("samples"), MULTILABEL),
    *cases("precision_recall_fscore_support classification_report", [{}], [*SINGLE_LABEL, "sparse, multilabel"]),
    *cases("roc_auc_score", [{}, WEIGHTED, {"max_fpr": 0.1}], ["dense, binary scores"]),
    *cases(
        "roc_auc_score",
        [{"multi_class": "ovr"}, {"multi_class": "ovo"}],
        ["dense probabilities", "series of text, probabilities"],
    ),
    *cases("average_precision_score", [{}], ["dense, binary scores", "dense probabilities"]),
    *cases("roc_auc_score average_precision_score", averages("micro", "weighted"), ["dense, multilabel scores"]),
    *cases("roc_auc_score average_precision_score", averages("samples"), ["100 rows of multilabel scores"]),
    *cases(
        "log_loss",
        [{}],
        ["dense, binary scores", "dense probabilities", "series of text, probabilities", "dense, multilabel scores"],
    ),
    *cases("mean_squared_error mean_absolute_error r2_score", [{}, WEIGHTED], TARGETS),
    *cases("root_mean_squared_error", [{}], TARGETS),
    *cases("adjusted_rand_score rand_score fowlkes_mallows_score", [{}], SINGLE_LABEL),
    *cases(
        "roc_curve precision_recall_curve",
        [{"drop_intermediate": True}, {"drop_intermediate": False}, WEIGHTED],
        ["dense, binary scores"],
    ),
    *cases("auc", [{}], ["points of a curve"]),
    *cases("cohen_kappa_score", [{}, {"weights": "quadratic", **WEIGHTED}], SINGLE_LABEL),
    *cases("class_likelihood_ratios", [{}], ["dense, binary"]),
    *cases("top_k_accuracy_score", [{}], ["dense probabilities", "series of text, probabilities"]),
    *cases("brier_score_loss d2_brier_score d2_log_loss_score", [{}], ["dense, binary scores", "dense probabilities"]),
    *cases("explained_variance_score d2_absolute_error_score median_absolute_error", [{}, WEIGHTED], AMOUNTS),
    *cases("mean_absolute_percentage_error mean_squared_log_error root_mean_squared_log_error", [{}], AMOUNTS),
    *cases("max_error mean_poisson_deviance mean_gamma_deviance", [{}], ["dense amounts"]),
    *cases("homogeneity_score completeness_score v_measure_score", [{}], ["dense"]),
    *cases(
        "mutual_info_score normalized_mutual_info_score adjusted_mutual_info_score",
        [{}],
        ["series of text", "dense, many clusters"],
    ),
    *cases("calinski_harabasz_score davies_bouldin_score", [{}], ["dense rows", "frame of rows"]),
]
