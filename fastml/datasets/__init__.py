"""Small bundled data sets, and generated ones."""

from .._core.compat.bunch import Bunch as Bunch  # pickles look for it here
from .._core.compat.public import publish
from ._bundled import load_digits, load_iris, load_wine
from ._generated import make_blobs, make_circles, make_moons

__all__ = ["load_digits", "load_iris", "load_wine", "make_blobs", "make_circles", "make_moons"]

publish(__name__)
