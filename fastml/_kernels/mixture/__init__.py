"""Gaussian mixtures: the densities of rows, and the sums from which EM estimates the components."""

from .. import add_level_folders

add_level_folders(__path__)
