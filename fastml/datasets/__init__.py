"""Small bundled data sets, and generated ones."""

from .._core.compat.bunch import Bunch as Bunch  # pickles look for it here
from .._core.compat.public import publish
from ._bundled import load_breast_cancer, load_diabetes, load_digits, load_iris, load_wine
from ._generated import make_blobs, make_circles, make_moons
from ._supervised import make_classification, make_regression

__all__ = [
    "load_breast_cancer",
    "load_diabetes",
    "load_digits",
    "load_iris",
    "load_wine",
    "make_blobs",
    "make_circles",
    "make_classification",
    "make_moons",
    "make_regression",
]

publish(__name__)
