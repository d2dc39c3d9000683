"""Arrays that lie in a file."""

import mmap
import resource
from typing import Any

from .machine import memory_limit


def is_mapped(X: Any) -> bool:
    """Whether it is a `numpy.memmap`, or any view of one."""
    while hasattr(X, "base") and hasattr(X, "strides"):
        X = X.base
    return isinstance(getattr(X, "obj", X), mmap.mmap)


def outgrows_memory(X: Any) -> bool:
    """Whether it is a file of which a float64 copy would take over half of what this process may use."""
    if not is_mapped(X):
        return False
    cap = resource.getrlimit(resource.RLIMIT_DATA)[0]
    return 16 * X.size > (memory_limit() if cap == resource.RLIM_INFINITY else min(memory_limit(), cap))
