"""Metrics, the exact tile, the screens that come before it, the kd-tree, and the collectors that receive distances."""

from .. import add_level_folders

add_level_folders(__path__)
