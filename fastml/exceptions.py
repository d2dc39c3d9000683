"""Errors and warnings. Once scikit-learn is loaded, its classes of the same names catch them too."""

from ._core.compat.bridge import Bridged
from ._core.compat.public import publish

__all__ = [
    "ConvergenceWarning",
    "DataConversionWarning",
    "FitFailedWarning",
    "NotFittedError",
    "PerformanceWarning",
    "UndefinedMetricWarning",
]


class NotFittedError(Bridged, ValueError, AttributeError):
    """An estimator was used before `fit`.

    Examples
    --------
    >>> from fastml.neighbors import NearestNeighbors
    >>> NearestNeighbors().kneighbors([[0]])
    Traceback (most recent call last):
    fastml.exceptions.NotFittedError: This NearestNeighbors instance is not fitted yet...
    """


class ConvergenceWarning(Bridged, UserWarning):
    """A fit ended without reaching what was asked of it."""


class DataConversionWarning(Bridged, UserWarning):
    """Input was read in another shape or type than it came in."""


class FitFailedWarning(Bridged, RuntimeWarning):
    """Some fits of a cross-validation raised an error, and were given `error_score`."""


class UndefinedMetricWarning(Bridged, UserWarning):
    """A score has no value for this input, so a stand-in was returned."""


class PerformanceWarning(UserWarning):
    """The answer is right, but it takes a slow route. The message says why."""


publish(__name__)
