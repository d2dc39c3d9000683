"""Small bundled data sets, and generated ones."""

from .._core.absent import explain_absent_names
from ._bundled import load_digits, load_iris, load_wine
from ._generated import make_blobs

__all__ = ["load_digits", "load_iris", "load_wine", "make_blobs"]

explain_absent_names(__name__)
