"""Dense linear algebra that reads its rows where they lie."""

from .. import add_level_folders

add_level_folders(__path__)
