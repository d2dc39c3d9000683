"""Kernels for gradient boosting."""

from .. import add_level_folders

add_level_folders(__path__)
