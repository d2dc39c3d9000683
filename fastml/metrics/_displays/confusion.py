"""The confusion matrix, drawn."""

from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import traits_of
from ..._core.compat.state import SavedState
from ..._core.pyplot import LITERAL
from .._classification import confusion_matrix
from .._labels import Predictions, refuse_continuous
from .drawing import axes_or_new, merge_styles


def _format_value(value: Any, number_format: str | None) -> str:
    if number_format is not None:
        return format(value, number_format)
    rounded = format(value, ".2g")
    return min(rounded, format(value, "d"), key=len) if isinstance(value, int) else rounded


def _write_values(image: Any, matrix: np.ndarray, number_format: str | None, given: Any) -> np.ndarray:
    """Write each cell's value in the colour from the far end of the colour map, and return the texts."""
    from matplotlib.text import Text

    texts, middle = np.empty(matrix.shape, object), (matrix.min() + matrix.max()) / 2
    centred = {"horizontalalignment": "center", "verticalalignment": "center", **LITERAL}
    for_low, for_high = (merge_styles(centred | {"color": image.cmap(end)}, given, Text) for end in (1.0, 0.0))
    for row, column in np.ndindex(matrix.shape):
        value = matrix.item(row, column)
        style = for_low if value < middle else for_high
        texts[row, column] = image.axes.text(column, row, _format_value(value, number_format), **style)
    return texts


class ConfusionMatrixDisplay(SavedState):
    """A confusion matrix, and its drawing as a heat map.

    Make one with `from_estimator` or `from_predictions`, which draw at once. `plot` draws it again without computing
    anything. Rows are true classes and columns are predicted ones. Drawing needs matplotlib.

    Parameters
    ----------
    confusion_matrix : array-like of shape (n_classes, n_classes)
        The matrix.
    display_labels : array-like of shape (n_classes,), default=None
        The name of each class, which is drawn as typed, never as mathtext. None numbers the classes from 0.

    Attributes
    ----------
    im_ : matplotlib.image.AxesImage
        The heat map.
    text_ : ndarray of shape (n_classes, n_classes), or None
        The matplotlib `Text` in each cell, if the values were written.
    ax_ : matplotlib.axes.Axes
        The axes that were drawn on.
    figure_ : matplotlib.figure.Figure
        Their figure.

    See Also
    --------
    confusion_matrix : Compute the matrix.
    fastml.plot.confusion_matrix : A drawing that sizes its figure and text to the number of classes.

    Examples
    --------
    >>> from fastml.metrics import ConfusionMatrixDisplay
    >>> ConfusionMatrixDisplay.from_predictions(["cat", "dog", "dog"], ["cat", "cat", "dog"]).confusion_matrix
    array([[1, 0],
           [1, 1]])
    """

    _unsaved = ("im_", "text_", "ax_", "figure_")  # matplotlib's pickles do not load in its later releases

    def __init__(self, confusion_matrix: Any, *, display_labels: Any = None) -> None:
        self.confusion_matrix = confusion_matrix
        self.display_labels = display_labels

    def plot(
        self,
        *,
        include_values: bool = True,
        cmap: Any = "viridis",
        xticks_rotation: Any = "horizontal",
        values_format: str | None = None,
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Any = None,
        text_kw: Any = None,
    ) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        include_values : bool, default=True
            Whether to write each cell's value in it.
        cmap : str or matplotlib.colors.Colormap, default="viridis"
            The colour map of the cells.
        xticks_rotation : {"horizontal", "vertical"} or float, default="horizontal"
            The angle of the predicted classes' names, in degrees.
        values_format : str, default=None
            The format of the values, such as ".1%". None takes the shorter of "d" and ".2g".
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        colorbar : bool, default=True
            Whether to add a colour bar.
        im_kw : dict, default=None
            Options for matplotlib's `imshow`.
        text_kw : dict, default=None
            Options for matplotlib's `text`, for the values.

        Returns
        -------
        ConfusionMatrixDisplay
            This display.
        """
        matrix = np.asarray(self.confusion_matrix)
        if matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
            raise ValueError(f"A confusion matrix must be square, but this one has shape {matrix.shape}.")
        positions = range(len(matrix))
        names = [str(name) for name in (positions if self.display_labels is None else self.display_labels)]
        if len(names) not in (0, len(matrix)):
            raise ValueError(f"display_labels has {len(names)} names for {len(matrix)} classes.")
        self.ax_ = ax = axes_or_new(ax)
        self.figure_ = ax.figure
        self.im_ = ax.imshow(matrix, **{"interpolation": "nearest", "cmap": cmap, **(im_kw or {})})
        self.text_ = _write_values(self.im_, matrix, values_format, text_kw) if include_values else None
        if colorbar:
            ax.figure.colorbar(self.im_, ax=ax)
        ax.set_xticks(positions, names, rotation=xticks_rotation, **LITERAL)
        ax.set_yticks(positions, names, **LITERAL)
        ax.set(xlabel="Predicted label", ylabel="True label", ylim=(len(matrix) - 0.5, -0.5))
        return self

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: str | None = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: Any = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Any = None,
        text_kw: Any = None,
    ) -> Self:
        """Draw the confusion matrix of a fitted classifier.

        Parameters
        ----------
        estimator : estimator
            A fitted classifier, or a pipeline or search that ends in one.
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows to predict.
        y : array-like of shape (n_samples,)
            The true class of each row.
        labels : array-like of shape (n_classes,), default=None
            The classes to show, in order. None shows every class that is true or predicted, sorted.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        normalize : {"true", "pred", "all"}, default=None
            Show fractions that sum to 1 in each row ("true"), in each column ("pred") or over all cells ("all"). None
            shows counts.
        display_labels : array-like of shape (n_classes,), default=None
            The name to write for each class. None writes the classes themselves.
        include_values : bool, default=True
            Whether to write each cell's value in it.
        xticks_rotation : {"horizontal", "vertical"} or float, default="horizontal"
            The angle of the predicted classes' names, in degrees.
        values_format : str, default=None
            The format of the values, such as ".1%". None takes the shorter of "d" and ".2g".
        cmap : str or matplotlib.colors.Colormap, default="viridis"
            The colour map of the cells.
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        colorbar : bool, default=True
            Whether to add a colour bar.
        im_kw : dict, default=None
            Options for matplotlib's `imshow`.
        text_kw : dict, default=None
            Options for matplotlib's `text`, for the values.

        Returns
        -------
        ConfusionMatrixDisplay
            The display, already drawn.
        """
        if traits_of(estimator).kind != "classifier":
            raise ValueError(f"{cls.__name__}.from_estimator only supports classifiers. Got {estimator!r}.")
        return cls.from_predictions(
            y,
            estimator.predict(X),
            labels=labels,
            sample_weight=sample_weight,
            normalize=normalize,
            display_labels=display_labels,
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: str | None = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: Any = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: Any = None,
        colorbar: bool = True,
        im_kw: Any = None,
        text_kw: Any = None,
    ) -> Self:
        """Draw the confusion matrix of predictions that are already made.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The true class of each sample.
        y_pred : array-like of shape (n_samples,)
            The predicted class of each sample.
        labels : array-like of shape (n_classes,), default=None
            The classes to show, in order. None shows every class that is true or predicted, sorted.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each sample. None weights them equally.
        normalize : {"true", "pred", "all"}, default=None
            Show fractions that sum to 1 in each row ("true"), in each column ("pred") or over all cells ("all"). None
            shows counts.
        display_labels : array-like of shape (n_classes,), default=None
            The name to write for each class. None writes the classes themselves.
        include_values : bool, default=True
            Whether to write each cell's value in it.
        xticks_rotation : {"horizontal", "vertical"} or float, default="horizontal"
            The angle of the predicted classes' names, in degrees.
        values_format : str, default=None
            The format of the values, such as ".1%". None takes the shorter of "d" and ".2g".
        cmap : str or matplotlib.colors.Colormap, default="viridis"
            The colour map of the cells.
        ax : matplotlib.axes.Axes, default=None
            The axes to draw on. None makes a new figure.
        colorbar : bool, default=True
            Whether to add a colour bar.
        im_kw : dict, default=None
            Options for matplotlib's `imshow`.
        text_kw : dict, default=None
            Options for matplotlib's `text`, for the values.

        Returns
        -------
        ConfusionMatrixDisplay
            The display, already drawn.
        """
        for name, y in [("y_true", y_true), ("y_pred", y_pred)]:
            refuse_continuous(y, name, "Mix type of y not allowed, got types that include continuous.")
        matrix = confusion_matrix(y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize)
        if display_labels is None:
            display_labels = Predictions(y_true, y_pred, None).classes() if labels is None else labels
        return cls(matrix, display_labels=display_labels).plot(
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )
