"""Every public estimator class."""

import fastml
from fastml.base import BaseEstimator


def public_estimators():
    modules = [getattr(fastml, name) for name in fastml._MODULES if name != "base"]
    members = [getattr(module, name) for module in modules for name in module.__all__]
    return [member for member in members if isinstance(member, type) and issubclass(member, BaseEstimator)]
