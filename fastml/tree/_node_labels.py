"""The text and colour of each node in a drawing. The wording matches scikit-learn's, since programs parse it."""

import colorsys
import math
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._core.validation.constraints import ARRAY, BOOL, NONE, Constraint, Constraints, integer, one_of
from .._core.validation.fitting import check_fitted
from ._tree import LEAF, Tree, damaged_tree_error

TREE_MODEL = Constraint(
    "a decision tree", lambda model: isinstance(model, Tree) or (hasattr(model, "fit") and hasattr(model, "get_depth"))
)
LABEL_CONSTRAINTS: Constraints = {
    "decision_tree": [TREE_MODEL],
    "max_depth": [integer(0), NONE],
    "feature_names": [ARRAY, NONE],
    "class_names": [ARRAY, BOOL, NONE],
    "label": [one_of("all", "root", "none")],
    "precision": [integer(0), NONE],
    **dict.fromkeys(("filled", "impurity", "node_ids", "proportion", "rounded"), (BOOL,)),
}

_MAX_LISTED_CATEGORIES = 8  # a longer list is cut to a few names and a count
_FEW_CATEGORIES = 4
_MAX_CATEGORY_LENGTH = 40  # in characters
_CATEGORIES_WIDTH = 24  # of a line of categories in a box, which is then about as wide as its other lines
_LINE_WIDTH = 75  # scikit-learn wraps a node's values as NumPy prints them in an array of bytes


class Notation(NamedTuple):
    """How an output format writes names and symbols."""

    escape: Callable[[str], str] = str  # applied to names that the user supplied
    indexed: str = "{}[{}]"
    at_most: str = "<="
    number: str = "#"


def get_tree(model: Any) -> Tree:
    """Return a model's `Tree`. A scikit-learn tree, such as one from its forests, is converted."""
    if isinstance(model, Tree):
        return model
    check_fitted(model)
    if isinstance(model.tree_, Tree):
        return model.tree_
    arrays = {field.name: getattr(model.tree_, field.name, None) for field in fields(Tree)}
    offsets = np.zeros(model.tree_.node_count + 1, np.int64)
    return Tree(**arrays | {"category_offsets": offsets, "category_codes": offsets[:0]})  # type: ignore[arg-type]


def _list_categories(names: np.ndarray, width: int) -> str:
    """Return a few of the names and a count of the rest, with line breaks between names to keep within `width`."""
    shown = [str(name) for name in (names if len(names) <= _MAX_LISTED_CATEGORIES else names[:_FEW_CATEGORIES])]
    words = [name if len(name) <= _MAX_CATEGORY_LENGTH else f"{name[: _MAX_CATEGORY_LENGTH - 3]}..." for name in shown]
    words[:-1] = [f"{word}," for word in words[:-1]]
    if len(shown) < len(names):
        words.append(f"and {len(names) - len(shown):,} more")
    lines = words[:1]
    for word in words[1:]:
        if len(lines[-1]) + len(word) < width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return "\n".join(lines)


def _array_text(values: np.ndarray) -> str:
    """Return a list, or a list of lists, in brackets and wrapped into lines."""
    rows = [_wrapped(row, values.ndim) for row in np.atleast_2d(values).tolist()]
    return rows[0] if values.ndim == 1 else "[" + "\n".join(rows) + "]"


def _wrapped(numbers: list[float], n_brackets: int) -> str:
    """Return a list of numbers as text. NumPy writes each as b'...' and a space, and keeps room for the brackets."""
    lines: list[list[str]] = [[]]
    room = _LINE_WIDTH - 2 * n_brackets + 1
    for word in map(str, numbers):
        if len(word) + 4 > room:
            lines.append([])
            room = _LINE_WIDTH - 2 * n_brackets + 1
        lines[-1].append(word)
        room -= len(word) + 4
    return "[" + ("\n" + " " * (n_brackets - 1)).join(map(", ".join, lines)) + "]"


def category_conditions(model: Any, tree: Tree, node: int, width: int = sys.maxsize) -> tuple[str, str]:
    """Return the conditions that send a row left and right at a categorical split, as text."""
    codes = tree.category_codes[tree.category_offsets[node] : tree.category_offsets[node + 1]]
    names = codes
    if hasattr(model, "categories_"):
        known = None if model.categories_ is None else model.categories_[tree.feature[node]]
        if known is None or codes.min() < 0 or codes.max() >= len(known):
            raise damaged_tree_error(f"node {node} parts categories that its feature does not have")
        names = known[codes]
    listed = f"in {{{_list_categories(names, width)}}}"
    return (f"not {listed}", listed) if tree.missing_go_to_left[node] else (listed, f"not {listed}")


@dataclass
class NodeLabels:
    """Formats the nodes of a tree, with the options that `plot_tree` and `export_graphviz` share."""

    model: Any  # a fitted tree of fastml or scikit-learn, or a `Tree`
    max_depth: int | None
    feature_names: Any
    class_names: Any
    label: str
    impurity: bool
    node_ids: bool
    proportion: bool
    precision: int | None
    notation: Notation

    def __post_init__(self) -> None:
        tree = self.tree = get_tree(self.model)
        self.has_classes = tree.n_classes[0] > 1
        if self.feature_names is not None:
            self.feature_names = list(map(str, self.feature_names))
            if len(self.feature_names) != tree.n_features:
                raise ValueError(
                    f"Length of feature_names, {len(self.feature_names)} does not match number of features, "
                    f"{tree.n_features}"
                )
        if not self.has_classes or tree.n_outputs > 1 or self.class_names is None:
            self.class_names = None
        elif isinstance(self.class_names, (bool, np.bool_)):
            names = [self.notation.indexed.format("y", code) for code in range(tree.n_classes[0])]
            self.class_names = names if self.class_names else None
        else:
            self.class_names = [self.notation.escape(str(name)) for name in self.class_names]
            if len(self.class_names) < tree.n_classes[0]:
                raise ValueError(f"class_names has {len(self.class_names)} names, for {tree.n_classes[0]} classes.")

    def nodes(self) -> Iterator[tuple[int, int, int, bool]]:
        """Yield (node, parent, depth, is_hidden) in preorder. A hidden node stands for a branch below `max_depth`."""
        last = sys.maxsize if self.max_depth is None else self.max_depth
        nodes, depths = self.tree._preorder()
        nodes = nodes[depths[nodes] - 1 <= last]
        parents = self.tree._parents()
        for node, parent, depth in zip(nodes.tolist(), parents[nodes].tolist(), depths[nodes].tolist(), strict=True):
            yield node, parent, depth, depth > last

    def _rounded(self, value: float) -> str:
        """Round as NumPy and so scikit-learn do, which Python's `round` does not at every tie, but much faster."""
        if self.precision is None:
            return str(value)
        scale = 10.0 ** min(self.precision, sys.float_info.max_10_exp)
        scaled = float(value) * scale
        return str(math.copysign(round(scaled), scaled) / scale if math.isfinite(scaled) else value)

    def _condition(self, node: int) -> str:
        tree, notation = self.tree, self.notation
        feature, threshold = tree.feature[node], tree.threshold[node]
        name = notation.indexed.format("x", feature)
        if self.feature_names is not None:
            name = notation.escape(self.feature_names[feature])
        if math.isnan(threshold):
            return f"{name} {notation.escape(category_conditions(self.model, tree, node, _CATEGORIES_WIDTH)[0])}"
        return f"{name} {notation.at_most} {self._rounded(threshold)}"

    def _value(self, node: int) -> str:
        tree = self.tree
        value = tree.value[node, 0] if tree.n_outputs == 1 else tree.value[node]
        if value.size == 1:
            return self._rounded(value.flat[0])
        if self.has_classes and not self.proportion:
            value = value * tree.weighted_n_node_samples[node]
            if all(count < 2**53 and abs(count - round(count)) <= 1e-13 * count for count in value.ravel().tolist()):
                return _array_text(np.rint(value).astype(np.int64))
        return _array_text(value if self.precision is None else value.round(self.precision))

    def lines(self, node: int) -> list[str]:
        """Return the lines of text in a node's box."""
        tree, is_labelled = self.tree, self.label == "all" or (self.label == "root" and node == 0)
        count = tree.n_node_samples[node]
        parts = []
        if self.node_ids:
            parts.append(("node ", f"{self.notation.number}{node}"))
        if tree.children_left[node] != LEAF:
            parts.append(("", self._condition(node)))
        if self.impurity:
            parts.append((f"{getattr(self.model, 'criterion', 'impurity')} = ", self._rounded(tree.impurity[node])))
        samples = f"{round(100.0 * count / tree.n_node_samples[0], 1)}%" if self.proportion else str(count)
        parts += [("samples = ", samples), ("value = ", self._value(node))]
        if self.class_names is not None:
            parts.append(("class = ", self.class_names[tree.value[node, 0].argmax()]))
        return "\n".join(name * is_labelled + text for name, text in parts).split("\n")

    @cached_property
    def _colour_intensities(self) -> np.ndarray:
        """The intensity of each node's colour, from 0 to 1.

        It shows the majority class's margin, the predicted value, or for several outputs the purity.
        """
        tree = self.tree
        if self.has_classes and tree.n_outputs == 1:
            second, first = np.sort(tree.value[:, 0], axis=1)[:, -2:].T
            return (first - second) / (1 - second)
        levels = tree.value[:, 0, 0] if tree.n_outputs == 1 else -tree.impurity
        return (levels - levels.min()) / (np.ptp(levels) or 1)

    def colour(self, node: int) -> str:
        """Return a node's colour as "#rrggbb". The classes have evenly spaced hues, starting from orange."""
        code = self.tree.value[node, 0].argmax() if self.tree.n_outputs == 1 else 0
        hue = int(25 + code * 360 / self.tree.n_classes[0]) % 360 / 360
        full = (int(255 * channel) for channel in colorsys.hsv_to_rgb(hue, 0.75, 0.9))
        intensity = float(self._colour_intensities[node])
        return "#" + "".join(f"{round(255 - intensity * (255 - channel)):02x}" for channel in full)
