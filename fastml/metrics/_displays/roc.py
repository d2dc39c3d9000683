"""The ROC curve, drawn."""

from typing import Any, Self

import numpy as np

from ..._core.compat.state import SavedState
from .._curves import auc, roc_curve
from .drawing import CHANCE, as_lists, axes_or_new, draw_curves, draw_line, finish_axes, one_or_all
from .responses import Responses, estimator_scores, fold_responses, given_responses


def _measure(responses: Responses, drop_intermediate: bool) -> tuple[np.ndarray, np.ndarray, float]:
    fpr, tpr, _ = roc_curve(**responses._asdict(), drop_intermediate=drop_intermediate)
    return fpr, tpr, auc(fpr, tpr)


class RocCurveDisplay(SavedState):
    """The ROC curve of a binary classifier, or several such curves, and their drawing.

    Make one with `from_estimator`, `from_predictions` or `from_cv_results`, which draw at once. `plot` draws it again
    without computing anything. Drawing needs matplotlib.

    Parameters
    ----------
    fpr : ndarray or list of ndarray
        The false positive rates of the curve, or of each curve.
    tpr : ndarray or list of ndarray
        The true positive rates.
    roc_auc : float or list of float, default=None
        The area under each curve, for the legend.
    name : str or list of str, default=None
        The name in the legend, or one for each curve. It is drawn as typed, never as mathtext.
    pos_label : int, float, bool or str, default=None
        The positive class, which the axes' titles name unless it is None.

    Attributes
    ----------
    line_ : matplotlib.lines.Line2D or list of them
        The curve, or the curves.
    chance_level_ : matplotlib.lines.Line2D or None
        The diagonal, if it was drawn.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    See Also
    --------
    roc_curve : Compute the points.
    PrecisionRecallDisplay : A curve that tells more when positives are rare.

    Examples
    --------
    >>> from fastml.metrics import RocCurveDisplay
    >>> RocCurveDisplay.from_predictions([0, 1, 0, 1], [0.2, 0.3, 0.6, 0.9]).line_.get_label()
    'Classifier (AUC = 0.75)'
    """

    _unsaved = ("line_", "chance_level_", "ax_", "figure_")  # matplotlib's pickles do not load in its later releases

    def __init__(self, *, fpr: Any, tpr: Any, roc_auc: Any = None, name: Any = None, pos_label: Any = None) -> None:
        self.fpr = fpr
        self.tpr = tpr
        self.roc_auc = roc_auc
        self.name = name
        self.pos_label = pos_label

    def plot(
        self,
        ax: Any = None,
        *,
        name: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kw: Any = None,
        despine: bool = False,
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

        Returns
        -------
        RocCurveDisplay
            This display.
        """
        fpr, tpr, areas, names = as_lists(
            type(self).__name__,
            {"fpr": self.fpr, "tpr": self.tpr},
            {"roc_auc": self.roc_auc},
            self.name if name is None else name,
        )
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        self.line_ = one_or_all(
            draw_curves(ax, list(zip(fpr, tpr, strict=True)), names, "AUC", areas, {}, curve_kwargs)
        )
        style = CHANCE | {"label": "Chance level (AUC = 0.5)"}
        self.chance_level_ = draw_line(ax, (0, 1), (0, 1), style, chance_level_kw) if plot_chance_level else None
        finish_axes(ax, ("False Positive Rate", "True Positive Rate"), self.pos_label, "lower right", despine)
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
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
        chance_level_kw: Any = None,
        despine: bool = False,
    ) -> Self:
        """Draw the ROC curve of a fitted binary classifier.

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
        drop_intermediate : bool, default=True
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

        Returns
        -------
        RocCurveDisplay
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
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any = None,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        pos_label: Any = None,
        name: Any = None,
        ax: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kw: Any = None,
        despine: bool = False,
    ) -> Self:
        """Draw the ROC curve of scores that are already computed.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true class of each sample.
        y_score : array-like of shape (n_samples,), default=None
            A number for each sample that rises with `pos_label`, such as its probability. It is required.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        drop_intermediate : bool, default=True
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

        Returns
        -------
        RocCurveDisplay
            The display, already drawn.
        """
        responses = given_responses(y_true, y_score, pos_label, sample_weight)
        fpr, tpr, area = _measure(responses, drop_intermediate)
        name = "Classifier" if name is None else name
        return cls(fpr=fpr, tpr=tpr, roc_auc=area, name=name, pos_label=responses.pos_label).plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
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
        ax: Any = None,
        name: Any = None,
        curve_kwargs: Any = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: Any = None,
        despine: bool = False,
    ) -> Self:
        """Draw a ROC curve for each split of a cross-validation, from its test rows.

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
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        name : str or list of str, default=None
            The name in the legend. A name for each curve needs a list of `curve_kwargs`.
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
        RocCurveDisplay
            The display, already drawn.
        """
        folds = fold_responses(cv_results, X, y, sample_weight, response_method, pos_label)
        fpr, tpr, areas = map(list, zip(*(_measure(fold, drop_intermediate) for fold in folds), strict=True))
        display = cls(fpr=fpr, tpr=tpr, roc_auc=areas, name=name, pos_label=folds[0].pos_label)
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kwargs,
            despine=despine,
        )
