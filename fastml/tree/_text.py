"""Exports a tree as indented text."""

import math
import sys
from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, integer
from ._node_labels import TREE_MODEL, category_conditions, get_tree
from ._tree import LEAF, Tree


def _names_by_output(tree: Tree, class_names: Any) -> list[list[Any]]:
    """Check `class_names`, and return a list of names for each output."""
    names = [class_names] if tree.n_outputs == 1 else list(class_names)
    if len(names) != tree.n_outputs or not all(map(ARRAY.accepts, names)):
        raise ValueError(
            f"The tree has {tree.n_outputs} outputs, so `class_names` should hold a list of names for each, as "
            "`decision_tree.classes_` does."
        )
    for output, (output_names, count) in enumerate(zip(names, tree.n_classes, strict=True)):
        if len(output_names) != count:
            raise ValueError(
                "When `class_names` is an array, it should contain as many items as `decision_tree.classes_`. Got "
                f"{len(output_names)} while the tree was fitted with {count} classes"
                + ("." if tree.n_outputs == 1 else f" in output {output}.")
            )
    return list(map(list, names))


def _leaf_text(model: Any, tree: Tree, node: int, class_names: Any, number_format: str, show_weights: bool) -> str:
    """Return the text of what a leaf predicts."""

    def listed(values: np.ndarray) -> str:
        return f"[{', '.join(format(value, number_format) for value in values.tolist())}]"

    if not hasattr(model, "classes_"):
        return f"value: {listed(tree.value[node, :, 0])}"
    shares = [tree.value[node, output, :count] for output, count in enumerate(tree.n_classes.tolist())]
    predicted = ", ".join(str(names[share.argmax()]) for names, share in zip(class_names, shares, strict=True))
    if not show_weights:
        return f"class: {predicted}"
    weights = ", ".join(listed(share * tree.weighted_n_node_samples[node]) for share in shares)
    return f"weights: {weights} class: {predicted}"


@constrained(
    decision_tree=[TREE_MODEL],
    feature_names=[ARRAY, NONE],
    class_names=[ARRAY, NONE],
    max_depth=[integer(0), NONE],
    spacing=[integer(1)],
    decimals=[integer(0), NONE],
    show_weights=[BOOL],
)
def export_text(
    decision_tree: Any,
    *,
    feature_names: Any = None,
    class_names: Any = None,
    max_depth: int | None = 10,
    spacing: int = 3,
    decimals: int | None = 2,
    show_weights: bool = False,
) -> str:
    """Return the rules of a fitted decision tree as indented text.

    Each split gives two conditions, and below each is the subtree of the rows that meet it. It needs no plotting
    library. Of more than 8 categories in a condition, it writes the first 4 and how many others there are.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
        A fitted tree. scikit-learn's trees are accepted too, including those of its forests.
    feature_names : array-like of str, default=None
        A name for each feature. None gives "feature_0", "feature_1" and so on.
    class_names : array-like of str, default=None
        A name for each class, in the order of `classes_`. Several outputs need a list each. None uses `classes_`. A
        regressor ignores it.
    max_depth : int or None, default=10
        The depth of the deepest splits that are written, counting the root as 0. A branch below is summarised by its
        depth. None writes the whole tree.
    spacing : int, default=3
        The width of the indentation for each level.
    decimals : int or None, default=2
        The number of decimals in thresholds, values and weights. None does not round them.
    show_weights : bool, default=False
        Whether each leaf of a classifier also shows the training weight of each class.

    Returns
    -------
    str
        The rules, with one line for each condition and each leaf.

    See Also
    --------
    plot_tree : Draw a tree with matplotlib.
    export_graphviz : Describe a tree for Graphviz to draw.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> print(export_text(DecisionTreeClassifier().fit([[1], [9]], ["low", "high"]), feature_names=["age"]))
    |--- age <= 5.00
    |   |--- class: low
    |--- age >  5.00
    |   |--- class: high
    """
    tree, classes = get_tree(decision_tree), getattr(decision_tree, "classes_", None)
    names = [f"feature_{i}" for i in range(tree.n_features)] if feature_names is None else list(feature_names)
    if len(names) != tree.n_features:
        raise ValueError(f"feature_names must contain {tree.n_features} elements, got {len(names)}")
    if classes is not None:
        class_names = _names_by_output(tree, classes if class_names is None else class_names)
    number_format = "" if decimals is None else f".{decimals}f"
    depth_limit = sys.maxsize if max_depth is None else max_depth
    nodes, depths = tree._preorder()
    depths = depths[nodes]
    places = np.flatnonzero(depths - 1 <= depth_limit)
    # In preorder a truncated branch runs up to the next node that is shown.
    heights = np.maximum.reduceat(depths, places) - depths[places] + 1
    nodes, lines = nodes[places], []
    parents = tree._parents()[nodes]

    def write(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    for node, parent, depth, height in np.column_stack([nodes, parents, depths[places], heights]).tolist():
        if parent >= 0:
            threshold, is_right = float(tree.threshold[parent]), node != int(tree.children_left[parent])
            if math.isnan(threshold):
                condition = category_conditions(decision_tree, tree, parent)[is_right]
            else:
                condition = f"{'> ' if is_right else '<='} {threshold:{number_format}}"
            write(depth - 1, f"{names[tree.feature[parent]]} {condition}")
        if tree.children_left[node] == LEAF:
            write(depth, _leaf_text(decision_tree, tree, node, class_names, number_format, show_weights))
        elif depth > depth_limit:
            write(depth, f"truncated branch of depth {height}")
    return "".join(lines)
