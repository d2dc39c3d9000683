"""Kernels of the distance engine: metrics, exact scans, screens, the kd-tree, the inverted index and collectors."""

from .. import add_level_folders

add_level_folders(__path__)
