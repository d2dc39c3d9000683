"""K-Means: seeding, assigning rows to centres, and summing clusters."""

from .. import add_level_folders

add_level_folders(__path__)
