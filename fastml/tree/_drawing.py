"""A tree drawn with matplotlib alone."""

from typing import Any

import numpy as np

from .._core.validation.constraints import NONE, constrained, real
from ._captions import CAPTION_OPTIONS, Captions, Notation
from ._pyplot import LITERAL, import_pyplot

_MOST_NODES = 20_000  # far past what can be read, and already minutes of drawing


def _columns(parents: dict[int, int]) -> dict[int, float]:
    """Sibling subtrees are pushed together until they are one column apart on some level. Nodes come in preorder."""
    outlines: dict[int, list[tuple[int, np.ndarray]]] = {node: [] for node in [-1, *parents]}
    shifts = {0: 0.0}
    for node in reversed(parents):
        outline = np.zeros((1, 2))  # the leftmost and rightmost column on each level, from this node's
        if children := outlines.pop(node):
            (right, right_outline), (left, left_outline) = children
            shared = min(len(left_outline), len(right_outline))
            half = (1 + (left_outline[:shared, 1] - right_outline[:shared, 0]).max()) / 2
            shifts[left], shifts[right] = -half, half
            below = left_outline - half if len(left_outline) > shared else right_outline + half
            below[:shared, 0], below[:shared, 1] = left_outline[:shared, 0] - half, right_outline[:shared, 1] + half
            outline = np.concatenate([outline, below])
        outlines[parents[node]].append((node, outline))
    columns = {-1: -outline.min()}
    for node, parent in parents.items():
        columns[node] = columns[parent] + shifts[node]
    return columns


def _fit_text(ax: Any, annotations: list[Any], n_columns: float, n_levels: int) -> None:
    from matplotlib.text import Text

    area, size = ax.get_window_extent(), annotations[0].get_fontsize()
    padding = 0.8 * size * ax.figure.dpi / 72
    boxes = [Text.get_window_extent(annotation) for annotation in annotations]
    across = area.width / n_columns / (max(box.width for box in boxes) + padding)
    down = area.height / n_levels / (max(box.height for box in boxes) + 3 * padding)
    for annotation in annotations:
        annotation.set_fontsize(max(size * min(across, down, 2), 1))


@constrained(fontsize=[real(0, np.inf), NONE], **CAPTION_OPTIONS)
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
    """Draw a fitted tree. Names appear as typed, given a font that has them.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    max_depth : int, default=None
        Deeper branches are drawn as "(...)". At most 20,000 nodes are drawn.
    feature_names : list of str, default=None
    class_names : list of str or True, default=None
        In the order of `classes_`. True numbers them.
    label : {"all", "root", "none"}, default="all"
        The nodes whose figures are named.
    filled : bool, default=False
        Colour a node by its class and purity, or by its value.
    impurity : bool, default=True
    node_ids : bool, default=False
    proportion : bool, default=False
        Give shares in place of counts.
    rounded : bool, default=False
    precision : int or None, default=3
    ax : matplotlib axes, default=None
        They are cleared. None means the current ones.
    fontsize : float, default=None
        None fits the text to the axes.

    Returns
    -------
    list of matplotlib annotations

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> boxes = plot_tree(DecisionTreeClassifier().fit([[1], [9]], [0, 1]), feature_names=["age"])
    >>> boxes[0].get_text().splitlines()[0]
    'age <= 5.0'
    """
    captions = Captions(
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
    nodes = list(captions.nodes())
    if len(nodes) > _MOST_NODES:
        raise ValueError(f"plot_tree draws at most {_MOST_NODES:,} nodes, and this is {len(nodes):,}. Set max_depth.")
    ax = import_pyplot().gca() if ax is None else ax
    ax.clear()
    ax.set_axis_off()
    columns = _columns({node: parent for node, parent, _, _ in nodes})
    n_columns, n_levels = max(columns.values()) + 1, max(depth for _, _, depth, _ in nodes) + 1
    text = {"xycoords": "axes fraction", "fontsize": fontsize, **LITERAL}
    boxes: dict[int, Any] = {}
    places, annotations = {}, []
    for node, parent, depth, is_hidden in nodes:
        place = places[node] = np.array([(columns[node] + 0.5) / n_columns, 1 - (depth + 0.5) / n_levels])
        fill = "grey" if is_hidden else captions.colour(node) if filled else ax.get_facecolor()
        box = boxes[node] = ax.annotate(
            "\n  (...)  \n" if is_hidden else "\n".join(captions.lines(node)),
            places.get(parent, place),
            place,
            ha="center",
            va="center",
            bbox={"boxstyle": "round" if rounded else "square", "facecolor": fill},
            arrowprops=None if parent < 0 else {"arrowstyle": "<-", "color": boxes[0].get_color()},
            zorder=3 + n_levels - depth,  # so that a parent covers the tails of its arrows
            **text,
        )
        annotations.append(box)
        if parent == 0 and not is_hidden:
            word, side = ("True  ", "right") if node == captions.tree.children_left[0] else ("  False", "left")
            annotations.append(ax.annotate(word, (places[0] + place) / 2, ha=side, zorder=4 + n_levels, **text))
    if fontsize is None:
        _fit_text(ax, annotations, n_columns, n_levels)
    return annotations
