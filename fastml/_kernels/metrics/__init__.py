"""Kernels of the metrics that take only dense rows: their formulas, exact scans, and bounds from other metrics."""

from .. import add_level_folders

add_level_folders(__path__)
