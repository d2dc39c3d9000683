"""Decision trees."""

from typing import Any

from ..tree import plot_tree
from ._axes import axes_or_new


def tree(decision_tree: Any, *, ax: Any = None, **options: Any) -> Any:
    """`fastml.tree.plot_tree`, with the same options, returning the axes as the other plots do.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> ax = tree(DecisionTreeClassifier().fit([[1], [9]], [0, 1]), filled=True)
    """
    ax = axes_or_new(ax)
    plot_tree(decision_tree, ax=ax, **options)
    return ax
