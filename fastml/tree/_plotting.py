"""Draws a tree with matplotlib, without Graphviz."""

from typing import Any

import numpy as np

from .._core.pyplot import LITERAL, import_pyplot
from .._core.validation.constraints import NONE, constrained, real
from ._node_labels import LABEL_CONSTRAINTS, NodeLabels, Notation

_MAX_NODES = 20_000  # far more than is legible, and already minutes of drawing


def _layout(parents: dict[int, int]) -> dict[int, float]:
    """Return the horizontal position of each node, given the parent of each in preorder.

    As in the Reingold-Tilford layout, sibling subtrees move together until they are one column apart on some level.
    """
    contours: dict[int, list[tuple[int, np.ndarray]]] = {node: [] for node in [-1, *parents]}
    shifts = {0: 0.0}
    for node in reversed(parents):
        contour = np.zeros((1, 2))  # the subtree's leftmost and rightmost column on each level, relative to its root
        if children := contours.pop(node):
            (right, right_contour), (left, left_contour) = children
            shared = min(len(left_contour), len(right_contour))
            half = (1 + (left_contour[:shared, 1] - right_contour[:shared, 0]).max()) / 2
            shifts[left], shifts[right] = -half, half
            below = left_contour - half if len(left_contour) > shared else right_contour + half
            below[:shared, 0], below[:shared, 1] = left_contour[:shared, 0] - half, right_contour[:shared, 1] + half
            contour = np.concatenate([contour, below])
        contours[parents[node]].append((node, contour))
    columns = {-1: -contour.min()}
    for node, parent in parents.items():
        columns[node] = columns[parent] + shifts[node]
    return columns


def _fit_text(ax: Any, annotations: list[Any], n_columns: float, n_levels: int) -> None:
    """Set the font size at which the largest box fits its cell of the layout."""
    from matplotlib.text import Text

    area, size = ax.get_window_extent(), annotations[0].get_fontsize()
    padding = 0.8 * size * ax.figure.dpi / 72
    boxes = [Text.get_window_extent(annotation) for annotation in annotations]
    across = area.width / n_columns / (max(box.width for box in boxes) + padding)
    down = area.height / n_levels / (max(box.height for box in boxes) + 3 * padding)
    for annotation in annotations:
        annotation.set_fontsize(max(size * min(across, down, 2), 1))


@constrained(fontsize=[real(0, np.inf), NONE], **LABEL_CONSTRAINTS)
def plot_tree(
    decision_tree: Any,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int | None = 3,
    ax: Any = None,
    fontsize: float | None = None,
) -> list[Any]:
    """Draw a fitted decision tree with matplotlib.

    Each box shows a node's condition, impurity, number of rows and value. Rows that meet the condition go left. Names
    appear as typed, given a font that has their characters. At most 20,000 nodes are drawn, so set `max_depth` for a
    larger tree.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree. scikit-learn's trees are accepted too, including those of its forests.
    max_depth : int, default=None
        The depth of the deepest nodes that are shown. Each branch below is drawn as "(...)". None shows the whole tree.
    feature_names : array-like of str, default=None
        A name for each feature. None gives "x[0]", "x[1]" and so on.
    class_names : array-like of str or bool, default=None
        A name for each class, in the order of `classes_`, to show each node's majority class. True gives "y[0]", "y[1]"
        and so on. It applies only to a classifier with one output.
    label : {"all", "root", "none"}, default="all"
        The nodes in which figures are preceded by their names, such as "samples = ".
    filled : bool, default=False
        Whether to colour each node: by its majority class and that class's margin, by its predicted value, or for
        several outputs by its purity.
    impurity : bool, default=True
        Whether to show each node's impurity.
    node_ids : bool, default=False
        Whether to show each node's number.
    proportion : bool, default=False
        Whether to show a node's rows as a percentage of all rows, and its classes as shares, in place of counts.
    rounded : bool, default=False
        Whether the boxes have rounded corners.
    precision : int or None, default=3
        The number of decimals in thresholds, impurities and values. None does not round them.
    ax : matplotlib.axes.Axes, default=None
        The axes to draw on, which are cleared first. None uses the current axes.
    fontsize : float, default=None
        The size of the text in points. None chooses a size at which the boxes fit the axes.

    Returns
    -------
    list of matplotlib.text.Annotation
        The boxes in preorder, and among them the labels "True" and "False" of the root's edges.

    See Also
    --------
    export_text : Write the rules of a tree as indented text.
    export_graphviz : Describe a tree for Graphviz to draw.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> boxes = plot_tree(DecisionTreeClassifier().fit([[1], [9]], [0, 1]), feature_names=["age"])
    >>> boxes[0].get_text().splitlines()[0]
    'age <= 5.0'
    """
    labels = NodeLabels(
        decision_tree,
        max_depth,
        feature_names,
        class_names,
        label,
        impurity,
        node_ids,
        proportion,
        precision,
        Notation(),
    )
    nodes = list(labels.nodes())
    if len(nodes) > _MAX_NODES:
        raise ValueError(f"plot_tree draws at most {_MAX_NODES:,} nodes, and this is {len(nodes):,}. Set max_depth.")
    ax = import_pyplot().gca() if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    columns = _layout({node: parent for node, parent, _, _ in nodes})
    n_columns, n_levels = max(columns.values()) + 1, max(depth for _, _, depth, _ in nodes) + 1
    text = {"xycoords": "axes fraction", "fontsize": fontsize, **LITERAL}
    boxes: dict[int, Any] = {}
    positions, annotations = {}, []
    for node, parent, depth, is_hidden in nodes:
        position = positions[node] = np.array([(columns[node] + 0.5) / n_columns, 1 - (depth + 0.5) / n_levels])
        fill = "grey" if is_hidden else labels.colour(node) if filled else ax.get_facecolor()
        box = boxes[node] = ax.annotate(
            "\n  (...)  \n" if is_hidden else "\n".join(labels.lines(node)),
            positions.get(parent, position),
            position,
            ha="center",
            va="center",
            bbox={"boxstyle": "round" if rounded else "square", "facecolor": fill},
            arrowprops=None if parent < 0 else {"arrowstyle": "<-", "color": boxes[0].get_color()},
            zorder=3 + n_levels - depth,  # so that a parent covers the tails of its arrows
            **text,
        )
        annotations.append(box)
        if parent == 0 and not is_hidden:
            word, side = ("True  ", "right") if node == labels.tree.children_left[0] else ("  False", "left")
            annotations.append(ax.annotate(word, (positions[0] + position) / 2, ha=side, zorder=4 + n_levels, **text))
    if fontsize is None:
        _fit_text(ax, annotations, n_columns, n_levels)
    return annotations
