"""Noticing that a program has edited a fitted attribute in place."""

import functools
import weakref
import zlib
from typing import Any

import numpy as np

from .._conversion.converter import fitted_attributes
from .._conversion.counterparts import SKLEARN, member_of

# The attributes of scikit-learn's `Tree` that are views of its memory.
_TREE_VIEWS = (
    *("children_left", "children_right", "feature", "threshold", "impurity", "missing_go_to_left"),
    *("n_node_samples", "weighted_n_node_samples", "value"),
)


class _WatchedTree:
    """Counts the edits to one of scikit-learn's trees, which can be made only through a view of its memory.

    Its checksum is taken when a first view is handed out, and compared at each call until no view is left. So a forest
    whose trees were once read does not sum all their nodes for every prediction.
    """

    _genuine: Any
    _n_edits = 0
    _before: Any = None  # the checksum, while there may be an edit that has not been counted
    _views: "weakref.WeakValueDictionary[int, np.ndarray]"

    def _checksum(self) -> Any:
        return checksum(self._genuine.__getstate__(self))

    def _hand_out(self, view: np.ndarray) -> np.ndarray:
        if self._before is None:
            self._views, self._before = weakref.WeakValueDictionary(), self._checksum()
        root = view.base if isinstance(view.base, np.ndarray) else view  # NumPy makes it the base of further views
        self._views[id(root)] = root
        return view

    def count_edits(self) -> int:
        if (before := self._before) is not None:
            has_views, now = bool(self._views), self._checksum()
            self._n_edits += now != before
            self._before = now if has_views else None
        return self._n_edits

    def __getstate__(self) -> dict[str, Any]:
        state = self._genuine.__getstate__(self)
        return state | {name: self._hand_out(state[name]) for name in ("nodes", "values")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._n_edits += 1
        self._genuine.__setstate__(self, state)


@functools.cache
def _watched_class() -> type:
    """Return the subclass of scikit-learn's `Tree`. It pickles and copies as the genuine class."""
    genuine = member_of(SKLEARN, "tree._tree", "Tree")

    def watched(name: str) -> property:
        return property(lambda tree: tree._hand_out(getattr(genuine, name).__get__(tree)))

    namespace = {"_genuine": genuine, "__module__": genuine.__module__, **{name: watched(name) for name in _TREE_VIEWS}}
    return type("Tree", (_WatchedTree, genuine), namespace)


def with_watched_trees(value: Any) -> Any:
    """Return a converted attribute in which each tree is a watched copy. Estimators are changed in place."""
    if type(value).__name__ == "Tree" and not isinstance(value, _WatchedTree):
        watched = _watched_class()(value.n_features, value.n_classes, value.n_outputs)
        watched.__setstate__(value.__getstate__())
        return watched
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
        for item in value:
            with_watched_trees(item)
    elif "tree_" in getattr(value, "__dict__", ()):
        vars(value)["tree_"] = with_watched_trees(value.tree_)
    return value


def checksum(value: Any) -> Any:
    """Return a summary of a fitted attribute that changes if it is edited in place."""
    tree = getattr(value, "__dict__", {}).get("tree_", value)  # an ensemble predicts from no more of its estimators
    if isinstance(tree, _WatchedTree):
        return tree, tree.count_edits()
    if isinstance(value, np.ndarray):
        items = value.ravel()
        return checksum(list(items)) if value.dtype == object else zlib.crc32(items.view(np.uint8).data)
    if isinstance(value, (dict, list)):
        return tuple(map(checksum, value.values() if isinstance(value, dict) else value))
    if hasattr(value, "fit"):
        return checksum(fitted_attributes(value))
    return value if isinstance(value, int) else id(value)
