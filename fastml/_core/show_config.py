"""The versions and settings to paste into a bug report."""

import sys

from .._kernels import LEVEL, available_levels
from .parallel.machine import thread_count


def show_config() -> None:
    """Print the versions, the instruction set and the number of threads in use.

    Examples
    --------
    >>> show_config()
    fastml: ...
    instruction set: ...
    threads: ...
    """
    import platform
    from importlib import metadata

    print("fastml:", sys.modules["fastml"].__version__)
    print(f"python: {platform.python_version()} on {platform.platform()}")
    for name in ("numpy", "scipy", "numba", "narwhals", "scikit-learn"):
        print(f"{name}:", next((found.version for found in metadata.distributions(name=name)), "not installed"))
    print(f"instruction set: {LEVEL} (available: {', '.join(available_levels())})")
    print("threads:", thread_count())
