"""The classification report: each class's precision, recall and F1 score, as text or as a dict."""

from collections.abc import Iterable
from typing import Any

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, instance_of, integer
from .._core.warn import warn
from ._class_scores import SCORE_NAMES, ZERO_DIVISION, precision_recall_fscore
from ._labels import Predictions

_HEADINGS = ("precision", "recall", "f1-score", "support")
_Line = tuple[str, tuple[Any, ...]]  # the name of a class or an average, and a number for each heading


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
    """Tabulate the precision, recall, F1 score and support of each class, and their averages.

    A class's precision is the fraction of the predictions of it that are correct, its recall is the fraction of its
    samples that are found, and F1 is their harmonic mean. All three range from 0 to 1, and greater is better. The
    support is the number of its samples in `y_true`.

    Below the classes come the accuracy, the mean over classes ("macro avg") and the mean weighted by support ("weighted
    avg"). If the data are multilabel or `labels` leaves a class out, the scores of the pooled counts ("micro avg")
    replace the accuracy. Multilabel data also get the mean over samples ("samples avg").

    Parameters
    ----------
    y_true : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The true class of each sample, or for multilabel data an indicator matrix of 0 and 1.
    y_pred : array-like or sparse matrix of shape (n_samples,) or (n_samples, n_labels)
        The predictions, in the same form as `y_true`.
    labels : array-like of shape (n_classes,), default=None
        The classes to score, in order: for an indicator matrix, column numbers. None means every class in `y_true` or
        `y_pred`, sorted.
    target_names : array-like of shape (n_classes,), default=None
        The names to show for the classes, in the same order. None shows the labels themselves.
    sample_weight : array-like of shape (n_samples,), default=None
        The weight of each sample. None weights them equally.
    digits : int, default=2
        The number of decimal places in the text.
    output_dict : bool, default=False
        If True, return the unrounded numbers in a dict instead of text.
    zero_division : {"warn", 0, 1, np.nan}, default="warn"
        The score whose denominator is zero, such as the precision of a class that is never predicted. "warn" gives 0
        and an `UndefinedMetricWarning`. Averages leave NaN out.

    Returns
    -------
    str or dict
        The table. As a dict, it maps the name of each line to a dict with the keys "precision", "recall", "f1-score"
        and "support", except that "accuracy" maps to one float.

    See Also
    --------
    precision_recall_fscore_support : The same numbers as arrays.
    confusion_matrix : Which classes are mistaken for which.

    Examples
    --------
    >>> from fastml.metrics import classification_report
    >>> print(classification_report(["a", "b", "b"], ["a", "a", "b"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
               a       0.50      1.00      0.67         1
               b       1.00      0.50      0.67         2
    <BLANKLINE>
        accuracy                           0.67         3
       macro avg       0.75      0.75      0.67         3
    weighted avg       0.83      0.67      0.67         3
    >>> classification_report(["a", "b", "b"], ["a", "a", "b"], output_dict=True)["b"]["recall"]
    0.5
    """
    predictions = Predictions(y_true, y_pred, sample_weight)
    classes = predictions.select_classes(labels)
    names = [str(name) for name in (classes if target_names is None else target_names)]
    if len(names) != len(classes):
        problem = f"{len(classes)}, does not match size of target_names, {len(names)}."
        if labels is None:
            raise ValueError(f"Number of classes, {problem} Try specifying the labels parameter")
        warn(f"labels size, {problem}")

    *scores, support = precision_recall_fscore(predictions, classes, None, zero_division, SCORE_NAMES)
    if not predictions.is_multilabel and not predictions.is_correct().any():
        support = support.astype(float)  # scikit-learn prints it as a float when no prediction is correct
    by_class = list(zip(names, zip(*scores, support, strict=True), strict=False))
    # Over all classes of single-label data, the three micro averages equal the accuracy.
    has_accuracy = not predictions.is_multilabel and set(classes.tolist()) >= set(predictions.classes().tolist())
    averages = {}
    for average in ["micro", "macro", "weighted"] + ["samples"] * predictions.is_multilabel:
        warn_for = SCORE_NAMES if average == "samples" else ()  # the classes have had their warnings above
        means = precision_recall_fscore(predictions, classes, average, zero_division, warn_for)[:3]
        averages["accuracy" if average == "micro" and has_accuracy else f"{average} avg"] = (*means, support.sum())

    if output_dict:
        lines = [*by_class, *averages.items()]
        report: dict[str, Any] = {name: dict(zip(_HEADINGS, map(float, line), strict=True)) for name, line in lines}
        return report | {"accuracy": averages["accuracy"][0]} if has_accuracy else report
    return _format_table(by_class, list(averages.items()), max(map(len, names)), digits)


def _format_table(by_class: list[_Line], averages: list[_Line], name_width: int, digits: int) -> str:
    """Lay out the headings, the classes and the averages, with a blank line between them."""
    width = max(name_width, len("weighted avg"), digits)

    def format_cells(name: str, cells: Iterable[Any]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def format_line(name: str, values: tuple[Any, ...], n_blank: int = 0) -> str:
        *scores, support = values
        return format_cells(name, [""] * n_blank + [f"{score:.{digits}f}" for score in scores[n_blank:]] + [support])

    return "\n".join(
        [
            format_cells("", _HEADINGS),
            "".join(format_line(name, values) for name, values in by_class),
            "".join(format_line(name, values, n_blank=2 if name == "accuracy" else 0) for name, values in averages),
        ]
    )
