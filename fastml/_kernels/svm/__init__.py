"""Support vector machines: kernel matrices, the dual problem, and the votes and probabilities of pairs of classes."""

from .. import add_level_folders

add_level_folders(__path__)
