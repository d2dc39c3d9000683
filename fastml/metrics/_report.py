"""Precision, recall and F1 as a table."""

from typing import Any

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, instance_of, integer
from .._core.warn import warn
from ._labels import Predictions
from ._precision_recall import NAMES, ZERO_DIVISION, score_classes

_HEADINGS = ("precision", "recall", "f1-score", "support")


@constrained(
    labels=[ARRAY, NONE],
    target_names=[ARRAY, instance_of(dict), NONE],
    digits=[integer(0)],
    output_dict=[BOOL],
    zero_division=ZERO_DIVISION,
)
def classification_report(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Any = None,
    target_names: Any = None,
    sample_weight: Any = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: Any = "warn",
) -> Any:
    """Each class's precision, recall, F1 and size, and their averages.

    Parameters
    ----------
    y_true, y_pred, labels, sample_weight, zero_division
        As for `precision_recall_fscore_support`.
    target_names : array-like, default=None
        What to call the classes.
    digits : int, default=2
    output_dict : bool, default=False
        Whether to return the unrounded numbers in a dictionary instead of text.

    Examples
    --------
    >>> print(classification_report(["a", "b", "b"], ["a", "a", "b"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
               a       0.50      1.00      0.67         1
               b       1.00      0.50      0.67         2
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    """
    rows = Predictions(y_true, y_pred, sample_weight)
    classes = rows.select_classes(labels)
    names = [str(name) for name in (classes if target_names is None else target_names)]
    if len(names) != len(classes):
        problem = f"{len(classes)}, does not match size of target_names, {len(names)}."
        if labels is None:
            raise ValueError(f"Number of classes, {problem} Try specifying the labels parameter")
        warn(f"labels size, {problem}")

    *scores, support = score_classes(rows, classes, None, zero_division, NAMES)
    if not rows.is_multilabel and not (rows.true == rows.predicted).any():
        support = support.astype(float)  # as scikit-learn prints it
    by_class = list(zip(names, zip(*scores, support, strict=True), strict=False))
    covers_all = not rows.is_multilabel and set(classes.tolist()) >= set(rows.classes().tolist())
    averages = {}
    for average in ["micro", "macro", "weighted"] + ["samples"] * rows.is_multilabel:
        means = score_classes(rows, classes, average, zero_division, NAMES if average == "samples" else ())[:3]
        averages["accuracy" if average == "micro" and covers_all else f"{average} avg"] = (*means, support.sum())

    if output_dict:
        lines = [*by_class, *averages.items()]
        report: dict[str, Any] = {name: dict(zip(_HEADINGS, map(float, line), strict=True)) for name, line in lines}
        return report | {"accuracy": averages["accuracy"][0]} if covers_all else report

    width = max(*map(len, names), len("weighted avg"), digits)

    def line(name: str, cells: Any) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def figures(name: str, values: tuple[Any, ...], n_blank: int = 0) -> str:
        return line(name, [""] * n_blank + [f"{value:.{digits}f}" for value in values[n_blank:3]] + [values[3]])

    return "\n".join(
        [
            line("", _HEADINGS),
            "".join(figures(name, values) for name, values in by_class),
            "".join(figures(name, values, 2 * (name == "accuracy")) for name, values in averages.items()),
        ]
    )
