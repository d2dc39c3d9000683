"""Gradient boosting on histograms.

_columns     reads X where it lies, with categories as codes
_binning     cuts each column at its quantiles, and replaces the values by bins
_grower      grows a round of trees through the kernels in `_kernels/boosting`
_constraints checks the monotonic and the interaction constraints
_stopping    scores the rounds, for early stopping
_trees       holds the fitted trees as plain arrays, and packs them for the ensembles' predictor
_base        is the fit that `_classifier` and `_regressor` share
"""

from ._classifier import HistGradientBoostingClassifier
from ._regressor import HistGradientBoostingRegressor

__all__ = ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"]
