"""Linear algebra that reads its rows in place, without a converted copy."""

from .. import add_level_folders

add_level_folders(__path__)
