"""Linear models: scores, losses, gradients, and stochastic and coordinate descent."""

from .. import add_level_folders

add_level_folders(__path__)
