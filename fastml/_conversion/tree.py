"""Decision trees, whose nodes scikit-learn keeps as records and walks on values rounded to float32."""

from typing import Any

import numpy as np

from ..tree._tree import LEAF, Tree
from .counterparts import SKLEARN, member_of
from .rule import Rule, refuse

# The fields of scikit-learn's node record, by the name of the array that both libraries offer.
_FIELDS = {
    "children_left": "left_child",
    "children_right": "right_child",
    **{name: name for name in ("feature", "threshold", "impurity", "missing_go_to_left")},
    **{name: name for name in ("n_node_samples", "weighted_n_node_samples")},
}


def unrounded_thresholds(thresholds: np.ndarray) -> np.ndarray:
    """Return, for each threshold t, the u for which `x <= u` exactly where `float32(x) <= t`."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        midpoints = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(midpoints.astype(np.float32) > below, np.nextafter(midpoints, -np.inf), midpoints)


def _tree_to_sklearn(source: Tree) -> Any:
    source._check()  # scikit-learn trusts the links
    nodes = np.zeros(source.node_count, member_of(SKLEARN, "tree._tree", "NODE_DTYPE"))
    for name, field in _FIELDS.items():
        nodes[field] = getattr(source, name)
    target = member_of(SKLEARN, "tree._tree", "Tree")(source.n_features, source.n_classes, source.n_outputs)
    values = np.ascontiguousarray(source.value, np.float64)
    target.__setstate__({"max_depth": source.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values})
    return target


def _tree_from_sklearn(source: Any) -> Tree:
    arrays = {name: np.array(getattr(source, name)) for name in [*_FIELDS, "n_classes", "value"]}
    inner = arrays["children_left"] != LEAF
    arrays["threshold"][inner] = unrounded_thresholds(arrays["threshold"][inner])
    return Tree(
        n_features=source.n_features,
        max_depth=source.max_depth,
        category_offsets=np.zeros(source.node_count + 1, np.int64),
        category_codes=np.zeros(0, np.int32),
        **arrays,
    )


def convert_tree(source: Any) -> Any:
    """Return the other library's `tree_`."""
    return _tree_to_sklearn(source) if isinstance(source, Tree) else _tree_from_sklearn(source)


def _to_sklearn(source: Any, target: Any) -> None:
    if source.categories_ is not None:
        refuse(source, "categorical splits in a decision tree. Encode those columns instead of categorical_features")


def _from_sklearn(source: Any, target: Any) -> None:
    target.categories_ = None


RULES = dict.fromkeys(
    ("DecisionTreeClassifier", "DecisionTreeRegressor"), Rule(_to_sklearn, _from_sklearn, ("categories_",))
)
