"""Transforms of columns."""

from .. import add_level_folders

add_level_folders(__path__)
