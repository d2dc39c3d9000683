"""Decision trees, their exports, and the measures that explain a split."""

from .._core.compat.public import publish
from ._classifier import DecisionTreeClassifier
from ._graphviz import export_graphviz
from ._impurity import entropy, gini, gini_index, information_gain
from ._plotting import plot_tree
from ._regressor import DecisionTreeRegressor
from ._text import export_text
from ._tree import Tree as Tree  # pickles look for it here

__all__ = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "entropy",
    "export_graphviz",
    "export_text",
    "gini",
    "gini_index",
    "information_gain",
    "plot_tree",
]

publish(__name__)
