"""Views of fitted models. Each function draws on `ax`, or on a new figure, and returns the axes.

They follow matplotlib's `rcParams`, fonts included, and draw labels as typed.
"""

from ._confusion import confusion_matrix
from ._search import grid_search

__all__ = ["confusion_matrix", "grid_search"]
