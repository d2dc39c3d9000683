"""Kernels that reduce the pairs of rows within a radius as they are found, without storing them."""

from .. import add_level_folders

add_level_folders(__path__)
