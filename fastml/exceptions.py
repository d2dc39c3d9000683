"""The errors and warnings that fastml raises.

Once scikit-learn has been imported, each is also an instance of its class of the same name, where there is one. So
`except` clauses that were written for scikit-learn catch them too.
"""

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
    """Raised when an estimator is used before it has been fitted.

    It is a `ValueError`, and also an `AttributeError` so that `hasattr` is False for a property that needs a fit.

    Parameters
    ----------
    *args : object
        Usually one string, the message.

    Examples
    --------
    >>> from fastml.neighbors import NearestNeighbors
    >>> NearestNeighbors().kneighbors([[0]])
    Traceback (most recent call last):
    fastml.exceptions.NotFittedError: This NearestNeighbors instance is not fitted yet...
    """


class ConvergenceWarning(Bridged, UserWarning):
    """Issued when a fit ends without reaching what was asked of it.

    For example, a solver ran out of iterations before it met `tol`, stochastic gradient descent diverged, or K-Means
    found fewer distinct clusters than `n_clusters`. The model is fitted, but may be poor. Scaling the features or
    raising `max_iter` often helps a solver.

    Parameters
    ----------
    *args : object
        Usually one string, the message.
    """


class DataConversionWarning(Bridged, UserWarning):
    """Issued when input is converted in a way that may not be what was meant.

    For example, a column vector was passed where a one-dimensional y was expected, or numbers were read as booleans for
    a boolean metric. Convert the input yourself to avoid the warning.

    Parameters
    ----------
    *args : object
        Usually one string, the message.
    """


class FitFailedWarning(Bridged, RuntimeWarning):
    """Issued when some fits of a search or cross-validation raise an error.

    Those fits are given `error_score`, and the rest go on. The message shows the errors. Pass `error_score="raise"` to
    stop at the first one instead.

    Parameters
    ----------
    *args : object
        Usually one string, the message.
    """


class UndefinedMetricWarning(Bridged, UserWarning):
    """Issued when a score is undefined for its input, and a substitute is returned.

    For example, the precision of a class that is never predicted is given as 0, and the ROC AUC of a single class as
    NaN. For precision, recall and their relatives, `zero_division` chooses the substitute and silences the warning.

    Parameters
    ----------
    *args : object
        Usually one string, the message.
    """


class PerformanceWarning(UserWarning):
    """Issued when a result is correct, but is computed in a much slower way than usual.

    For example, a callable metric that Numba cannot compile runs as Python. The message gives the reason. scikit-learn
    has no class of this name.
    """


publish(__name__)
