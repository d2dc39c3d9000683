"""Ensembles of decision trees."""

from .._core.compat.public import publish
from ._packed_trees import PackedTrees as PackedTrees  # pickles look for it here

__all__: list[str] = []

publish(__name__)
