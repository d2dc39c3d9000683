"""The diagram of a decision tree."""

from typing import Any

from ..tree import plot_tree
from ._axes import axes_or_new


def tree(decision_tree: Any, *, ax: Any = None, **options: Any) -> Any:
    """Draw a fitted decision tree, with a box for each node.

    It draws what `fastml.tree.plot_tree` does, but returns the axes as the other plots do.

    Parameters
    ----------
    decision_tree : estimator
        A fitted `DecisionTreeClassifier` or `DecisionTreeRegressor`.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on. None makes a new figure.
    **options : dict
        Keyword arguments for `fastml.tree.plot_tree`, such as `max_depth`, `feature_names`, `class_names` and `filled`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> ax = tree(DecisionTreeClassifier().fit([[1], [9]], [0, 1]), filled=True)
    """
    ax = axes_or_new(ax)
    plot_tree(decision_tree, ax=ax, **options)
    return ax
