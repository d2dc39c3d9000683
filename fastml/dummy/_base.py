"""What the two baselines share: of X they read only the shape and the column names."""

from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.indexing import row_count
from .._core.validation.arrays import check_same_length, check_weights
from ..base import BaseEstimator

NO_CONSTANT = "Constant target value has to be specified when the constant strategy is used."


class _Dummy(BaseEstimator):
    """Base class of estimators that take any X with a row for each target."""

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True, multi_output=True, no_validation=True, poor_score=True)

    def _read_rows(self, X: Any, n_targets: int, sample_weight: Any) -> np.ndarray | None:
        """Record the columns of X if it has any, and return the checked weights. X may be None."""
        vars(self).pop("n_features_in_", None)
        vars(self).pop("feature_names_in_", None)
        if X is not None:
            check_same_length(X=row_count(X), y=n_targets)
            if len(getattr(X, "shape", ())) > 1:
                self._record_features(X, X.shape[1])
            elif isinstance(X, (list, tuple)) and isinstance(X[0], (list, tuple, np.ndarray)):
                self._record_features(X, len(X[0]))
        return check_weights(sample_weight, n_targets)


def rows_for(X: Any, y: Any) -> Any:
    """Return X, or if it is None a stand-in with as many rows as y."""
    return np.empty((row_count(y), 0)) if X is None else X


def wrong_constant(n_outputs: int) -> ValueError:
    return ValueError(f"Constant target value should have shape ({n_outputs}, 1): one value for each output.")
