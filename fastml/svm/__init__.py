"""Support vector machines: classifiers and regressors that fit the widest margin."""

from .._core.compat.public import publish
from ._linear import LinearSVC, LinearSVR
from ._svc import SVC
from ._svr import SVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR"]

publish(__name__)
