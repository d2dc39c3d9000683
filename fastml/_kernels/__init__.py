"""Serial `nogil` loops over checked arrays.

A vector kernel is built once per instruction set, into a folder of that name. The chosen folder joins
this package's search path, so the rest of fastml imports a kernel without knowing which build it gets.
"""

import os

try:
    from .cpu import supported_levels
except ModuleNotFoundError as error:
    raise ImportError(
        f"fastml's kernels are not built in {os.path.dirname(__file__)}. If that is a checkout, it hides any installed "
        "fastml: start Python in another folder, or run `make build` and use .venv/bin/python."
    ) from error

# 512-bit logic on portable vectors, for tests on any processor. Built only on request; see setup.py.
_EMULATED_LEVEL = "portable512"


def _folder(level: str) -> str:
    return os.path.join(os.path.dirname(__file__), level)


def available_levels() -> list[str]:
    """The instruction sets that are built and can run here, best last."""
    return [level for level in [_EMULATED_LEVEL, *supported_levels()] if os.path.isdir(_folder(level))]


def _choose_level() -> str:
    levels = available_levels()
    level = os.environ.get("FASTML_SIMD") or levels[-1]
    if level not in levels:
        raise ImportError(f"FASTML_SIMD={level!r} cannot run on this machine. Unset it, or choose one of {levels}.")
    return level


LEVEL = _choose_level()
__path__.append(_folder(LEVEL))
