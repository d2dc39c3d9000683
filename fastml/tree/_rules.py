"""A tree as indented text."""

import sys
from typing import Any

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, constrained, integer
from ._captions import TREE_MODEL, category_tests, tree_of
from ._tree import LEAF, Tree


def _names_by_output(tree: Tree, class_names: Any) -> list[list[Any]]:
    names = [class_names] if tree.n_outputs == 1 else list(class_names)
    if len(names) != tree.n_outputs or not all(map(ARRAY.accepts, names)):
        raise ValueError(
            f"The tree has {tree.n_outputs} outputs, so `class_names` should hold a list of names for each, as "
            "`decision_tree.classes_` does."
        )
    for output, (own, count) in enumerate(zip(names, tree.n_classes, strict=True)):
        if len(own) != count:
            raise ValueError(
                "When `class_names` is an array, it should contain as many items as `decision_tree.classes_`. Got "
                f"{len(own)} while the tree was fitted with {count} classes"
                + ("." if tree.n_outputs == 1 else f" in output {output}.")
            )
    return list(map(list, names))


def _outcome(model: Any, tree: Tree, node: int, class_names: Any, number: str, show_weights: bool) -> str:
    def listed(values: np.ndarray) -> str:
        return f"[{', '.join(format(value, number) for value in values)}]"

    if not hasattr(model, "classes_"):
        return f"value: {listed(tree.value[node, :, 0])}"
    shares = [tree.value[node, output, :count] for output, count in enumerate(tree.n_classes)]
    winners = ", ".join(str(own[share.argmax()]) for own, share in zip(class_names, shares, strict=True))
    weights = ", ".join(listed(share * tree.weighted_n_node_samples[node]) for share in shares)
    return f"weights: {weights} class: {winners}" if show_weights else f"class: {winners}"


def _heights(tree: Tree, nodes: np.ndarray) -> list[int]:
    heights, parents = [1] * tree.node_count, tree._parents().tolist()
    for node in nodes[:0:-1].tolist():
        heights[parents[node]] = max(heights[parents[node]], heights[node] + 1)
    return heights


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
    """A fitted tree's rules.

    Parameters
    ----------
    decision_tree : DecisionTreeClassifier or DecisionTreeRegressor
    feature_names : list of str, default=None
    class_names : list of str, default=None
        In the order of `classes_`. Several outputs need a list each.
    max_depth : int or None, default=10
        Deeper branches are only mentioned.
    spacing : int, default=3
    decimals : int or None, default=2
    show_weights : bool, default=False
        Give each class's weight in a leaf.

    Examples
    --------
    >>> from fastml.tree import DecisionTreeClassifier
    >>> print(export_text(DecisionTreeClassifier().fit([[1], [9]], ["low", "high"]), feature_names=["age"]))
    |--- age <= 5.00
    |   |--- class: low
    |--- age >  5.00
    |   |--- class: high
    """
    tree, classes = tree_of(decision_tree), getattr(decision_tree, "classes_", None)
    names = [f"feature_{i}" for i in range(tree.n_features)] if feature_names is None else list(feature_names)
    if len(names) != tree.n_features:
        raise ValueError(f"feature_names must contain {tree.n_features} elements, got {len(names)}")
    if classes is not None:
        class_names = _names_by_output(tree, classes if class_names is None else class_names)
    number, last = "" if decimals is None else f".{decimals}f", sys.maxsize if max_depth is None else max_depth
    nodes, depths = tree._preorder()
    parents, heights, lines = tree._parents(), _heights(tree, nodes), []

    def write(depth: int, text: str) -> None:
        lines.append(f"{('|' + ' ' * spacing) * depth}|{'-' * spacing} {text}\n")

    for node in nodes[depths[nodes] - 1 <= last]:
        if (parent := parents[node]) >= 0:
            threshold = tree.threshold[parent]
            tests = f"<= {threshold:{number}}", f">  {threshold:{number}}"
            tests = category_tests(decision_tree, tree, parent) if np.isnan(threshold) else tests
            write(depths[parent], f"{names[tree.feature[parent]]} {tests[int(node != tree.children_left[parent])]}")
        if tree.children_left[node] == LEAF:
            write(depths[node], _outcome(decision_tree, tree, node, class_names, number, show_weights))
        elif depths[node] > last:
            write(depths[node], f"truncated branch of depth {heights[node]}")
    return "".join(lines)
