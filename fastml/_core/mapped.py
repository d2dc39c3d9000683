"""Arrays that lie in a file."""

import mmap
from typing import Any


def is_mapped(X: Any) -> bool:
    """Whether it is a `numpy.memmap`, or any view of one."""
    while hasattr(X, "base") and hasattr(X, "strides"):
        X = X.base
    return isinstance(getattr(X, "obj", X), mmap.mmap)
