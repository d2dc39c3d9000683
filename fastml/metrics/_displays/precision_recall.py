"""The precision-recall curve, drawn."""

from typing import Any, Self

import numpy as np

from ..._core.compat.state import SavedState
from .._curves import precision_recall_curve
from .drawing import CHANCE, as_lists, axes_or_new, draw_curves, draw_line, finish_axes, legend_label, one_or_all
from .responses import Responses, estimator_scores, fold_responses, given_responses


def _measure(responses: Responses, drop_intermediate: bool) -> tuple[np.ndarray, np.ndarray, float, float]:
    """Return the precision, the recall, the average precision and the positive class's share of the weight."""
    precision, recall, _ = precision_recall_curve(**responses._asdict(), drop_intermediate=drop_intermediate)
    return precision, recall, float(((recall[:-1] - recall[1:]) * precision[:-1]).sum()), float(precision[0])


def _draw_chance_levels(ax: Any, prevalences: list[float], given: Any) -> Any:
    style = CHANCE | {"alpha": 0.3} if len(prevalences) > 1 else CHANCE
    labels = [legend_label("Chance level", "AP", prevalences)] + [None] * (len(prevalences) - 1)
    return one_or_all(
        [
            draw_line(ax, (0, 1), (height, height), style | {"label": label}, given)
            for height, label in zip(prevalences, labels, strict=True)
        ]
    )


def _either(name: str, value: Any, older_name: str, older_value: Any) -> Any:
    """Return an argument that has two names."""
    if isinstance(older_value, str) and older_value == "deprecated":
        return value
    if value is not None:
        raise ValueError(f"`{older_name}` and `{name}` cannot be both specified, being two names for one argument.")
    return older_value


class PrecisionRecallDisplay(SavedState):
    """The precision-recall curve of a binary classifier, or several such curves, and their drawing.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`, which draw at once. `plot` draws it again
    without computing anything. The curve is drawn in steps, so that the area under it is the average precision.
    Drawing needs matplotlib.

    Parameters
    ----------
    precision : ndarray or list of ndarray
        The precision along the curve, or along each curve.
    recall : ndarray or list of ndarray
        The recall.
    average_precision : float or list of float, default=None
        The average precision of each curve, for the legend.
    name : str or list of str, default=None
        The name in the legend, or one for each curve. It is drawn as typed, never as mathtext.
    pos_label : int, float, bool or str, default=None
        The positive class, which the axes' titles name unless it is None.
    prevalence_pos_label : float or list of float, default=None
        The positive class's share of the samples, or of their weight. It is the height of the chance level.
    estimator_name : str, default="deprecated"
        An older name for `name`.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D or list of them
        The curve, or the curves.
    chance_level_ : matplotlib.lines.Line2D, list of them, or None
        The chance level of each curve, if it was drawn.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    See Also
    --------
    precision_recall_curve : Compute the points.
    RocCurveDisplay : A curve that does not depend on how common positives are.

    Examples
    --------
    >>> from fastml.metrics import PrecisionRecallDisplay
    >>> PrecisionRecallDisplay.from_predictions([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9]).line_.get_label()
    'Classifier (AP = 0.83)'
    """

    _unsaved = ("line_", "chance_level_", "ax_", "figure_")  # matplotlib's pickles do not load in its later releases

    def __init__(
        self,
        precision: Any,
        recall: Any,
        *,
        average_precision: Any = None,
        name: Any = None,
        pos_label: Any = None,
        prevalence_pos_label: Any = None,
        estimator_name: Any = "deprecated",
    ) -> None:
        self.precision = precision
        self.recall = recall
        self.average_precision = average_precision
        self.name = _either("name", name, "estimator_name", estimator_name)
        self.pos_label = pos_label
        self.prevalence_pos_label = prevalence_pos_label

    def plot(
        self,
        ax: Any = None,
        *,
        name: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kw: Any = None,
        despine: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        name : str or list of str, default=None
            The name in the legend, or None for the display's own. A list needs a list of `curve_kwargs`.
        curve_kwargs : dict or list of dict, default=None
            Options for matplotlib's `plot`. With a dict for each curve, each has its own entry in the legend.
            Otherwise they share one, which gives the mean and standard deviation of their scores.
        plot_chance_level : bool, default=False
            Whether to draw the line that guessing gives.
        chance_level_kw : dict, default=None
            Options for matplotlib's `plot`, for that line.
        despine : bool, default=False
            Whether to hide the top and right edges of the axes.
        **kwargs : dict
            An older way to pass `curve_kwargs`.

        Returns
        -------
        PrecisionRecallDisplay
            This display.
        """
        if curve_kwargs and kwargs:
            raise ValueError("Cannot provide both `curve_kwargs` and `kwargs`. Put every option in `curve_kwargs`.")
        styles = kwargs or curve_kwargs
        precision, recall, averages, prevalences, names = as_lists(
            type(self).__name__,
            {"precision": self.precision, "recall": self.recall},
            {"average_precision": self.average_precision, "prevalence_pos_label": self.prevalence_pos_label},
            self.name if name is None else name,
        )
        if plot_chance_level and prevalences is None:
            raise ValueError(
                "You must provide prevalence_pos_label when constructing the PrecisionRecallDisplay object in order to "
                "plot the chance level line. Alternatively, you may use PrecisionRecallDisplay.from_estimator or "
                "PrecisionRecallDisplay.from_predictions to automatically set prevalence_pos_label."
            )
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        points = list(zip(recall, precision, strict=True))
        self.line_ = one_or_all(draw_curves(ax, points, names, "AP", averages, {"drawstyle": "steps-post"}, styles))
        self.chance_level_ = _draw_chance_levels(ax, prevalences, chance_level_kw) if plot_chance_level else None
        finish_axes(ax, ("Recall", "Precision"), self.pos_label, "lower left", despine)
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = False,
        response_method: str = "auto",
        pos_label: Any = None,
        name: Any = None,
        ax: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kw: Any = None,
        despine: bool = False,
        **kwargs: Any,
    ) -> Self:
        """Draw the precision-recall curve of a fitted binary classifier.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier, or a pipeline or search that ends in one.
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows to predict.
        y : array-like of shape (n_samples,)
            The true class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        drop_intermediate : bool, default=False
            Whether to leave out points that do not change the curve's shape.
        response_method : {"auto", "predict_proba", "decision_function"}, default="auto"
            The method that gives the scores. "auto" takes the first of the two that the estimator has.
        pos_label : int, float, bool or str, default=None
            The positive class. None means the second of the estimator's `classes_`.
        name : str, default=None
            The name in the legend. None means that of the estimator's class.
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        curve_kwargs : dict, default=None
            Options for matplotlib's `plot`, such as `color`.
        plot_chance_level : bool, default=False
            Whether to draw the line that guessing gives.
        chance_level_kw : dict, default=None
            Options for matplotlib's `plot`, for that line.
        despine : bool, default=False
            Whether to hide the top and right edges of the axes.
        **kwargs : dict
            An older way to pass `curve_kwargs`.

        Returns
        -------
        PrecisionRecallDisplay
            The display, already drawn.
        """
        y_score, pos_label = estimator_scores(estimator, X, response_method, pos_label)
        name = type(estimator).__name__ if name is None else name
        return cls.from_predictions(
            y,
            y_score,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
            pos_label=pos_label,
            name=name,
            ax=ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
            **kwargs,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any = None,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = False,
        pos_label: Any = None,
        name: Any = None,
        ax: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kw: Any = None,
        despine: bool = False,
        y_pred: Any = "deprecated",
        **kwargs: Any,
    ) -> Self:
        """Draw the precision-recall curve of scores that are already computed.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true class of each sample.
        y_score : array-like of shape (n_samples,), default=None
            A number for each sample that rises with `pos_label`, such as its probability. It is required.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        drop_intermediate : bool, default=False
            Whether to leave out points that do not change the curve's shape.
        pos_label : int, float, bool or str, default=None
            The positive class. None means 1, and needs the other label to be 0 or -1.
        name : str, default=None
            The name in the legend. None means "Classifier".
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        curve_kwargs : dict, default=None
            Options for matplotlib's `plot`, such as `color`.
        plot_chance_level : bool, default=False
            Whether to draw the line that guessing gives.
        chance_level_kw : dict, default=None
            Options for matplotlib's `plot`, for that line.
        despine : bool, default=False
            Whether to hide the top and right edges of the axes.
        y_pred : array-like, default="deprecated"
            An older name for `y_score`.
        **kwargs : dict
            An older way to pass `curve_kwargs`.

        Returns
        -------
        PrecisionRecallDisplay
            The display, already drawn.
        """
        responses = given_responses(y_true, _either("y_score", y_score, "y_pred", y_pred), pos_label, sample_weight)
        precision, recall, average, prevalence = _measure(responses, drop_intermediate)
        display = cls(
            precision,
            recall,
            average_precision=average,
            name="Classifier" if name is None else name,
            pos_label=responses.pos_label,
            prevalence_pos_label=prevalence,
        )
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
            **kwargs,
        )

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        response_method: str = "auto",
        pos_label: Any = None,
        name: Any = None,
        ax: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: Any = None,
        despine: bool = False,
    ) -> Self:
        """Draw a precision-recall curve for each split of a cross-validation, from its test rows.

        Parameters
        ----------
        cv_results : dict
            What `cross_validate` returns with `return_estimator=True` and `return_indices=True`.
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            All the rows that were cross-validated.
        y : array-like of shape (n_samples,)
            The true class of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        drop_intermediate : bool, default=True
            Whether to leave out points that do not change the curve's shape.
        response_method : {"auto", "predict_proba", "decision_function"}, default="auto"
            The method that gives the scores. "auto" takes the first of the two that the estimator has.
        pos_label : int, float, bool or str, default=None
            The positive class. None means the second of the estimator's `classes_`.
        name : str or list of str, default=None
            The name in the legend. A name for each curve needs a list of `curve_kwargs`.
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        curve_kwargs : dict or list of dict, default=None
            Options for matplotlib's `plot`. With a dict for each curve, each has its own entry in the legend.
            Otherwise they share one, which gives the mean and standard deviation of their scores.
        plot_chance_level : bool, default=False
            Whether to draw the line that guessing gives.
        chance_level_kwargs : dict, default=None
            Options for matplotlib's `plot`, for that line.
        despine : bool, default=False
            Whether to hide the top and right edges of the axes.

        Returns
        -------
        PrecisionRecallDisplay
            The display, already drawn.
        """
        folds = fold_responses(cv_results, X, y, sample_weight, response_method, pos_label)
        precision, recall, averages, prevalences = map(
            list, zip(*(_measure(fold, drop_intermediate) for fold in folds), strict=True)
        )
        display = cls(
            precision,
            recall,
            average_precision=averages,
            name=name,
            pos_label=folds[0].pos_label,
            prevalence_pos_label=prevalences,
        )
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kwargs,
            despine=despine,
        )
