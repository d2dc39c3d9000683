"""Every public class and function."""

import importlib

import fastml
from fastml.base import BaseEstimator

MODULES = ["fastml", *(f"fastml.{name}" for name in fastml._PUBLIC_MODULES)]


def public_members():
    """By full name. One that several modules offer is listed once."""
    modules = map(importlib.import_module, MODULES)
    paths = {getattr(module, name): f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    return {path: member for member, path in paths.items() if callable(member)}


def public_estimators():
    classes = [member for member in public_members().values() if isinstance(member, type)]
    return [cls for cls in classes if issubclass(cls, BaseEstimator) and cls is not BaseEstimator]
