"""Plots of fitted models. Each function draws on `ax`, or on a new figure, and returns the axes.

They follow matplotlib's `rcParams`, fonts included, and draw labels literally, never as mathtext or TeX.
"""

from .._core.compat.public import publish
from ._boundary import decision_boundary
from ._clusters import clusters
from ._coefficients import coefficient_path
from ._confusion import confusion_matrix
from ._dendrogram import dendrogram
from ._descent import descent_path, loss_curve
from ._elbow import elbow
from ._explained_variance import explained_variance
from ._k_distance import k_distance
from ._search import grid_search
from ._tree import tree

__all__ = [
    "clusters",
    "coefficient_path",
    "confusion_matrix",
    "decision_boundary",
    "dendrogram",
    "descent_path",
    "elbow",
    "explained_variance",
    "grid_search",
    "k_distance",
    "loss_curve",
    "tree",
]

publish(__name__)
