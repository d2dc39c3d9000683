"""Hierarchical clustering: spanning trees, the search for clusters to merge, and dendrograms."""

from .. import add_level_folders

add_level_folders(__path__)
