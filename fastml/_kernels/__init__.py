"""Serial `nogil` loops over checked arrays, in a subpackage for each thing that they serve.

A vector kernel is compiled for several instruction sets, or levels, into a folder named after each. The chosen level's
folder joins the subpackage's search path, so the rest of fastml imports a kernel without knowing which build it gets.
"""

import os

_FOLDER = os.path.dirname(__file__)

try:
    from .cpu import supported_levels
except ModuleNotFoundError as error:
    raise ImportError(
        f"fastml's kernels are not built in {_FOLDER}. If that is a checkout, it hides any installed "
        "fastml: start Python in another folder, or run `make build` and use .venv/bin/python."
    ) from error

# 512-bit logic on portable vectors, for tests on any processor. Built only on request; see setup.py.
_EMULATED_LEVEL = "portable512"
# These change only kernels that multiply integers. Levels of different widths never mix, since their layouts differ.
_FALLBACKS = {"avx512vnni": ["avx512"], "dotprod": ["baseline"]}


def available_levels() -> list[str]:
    """Return the instruction sets that are built and can run here, best last."""
    levels = [_EMULATED_LEVEL, *supported_levels()]
    return [level for level in levels if os.path.isdir(os.path.join(_FOLDER, "distances", level))]


def _choose_level() -> str:
    if not (levels := available_levels()):
        raise ImportError(f"The kernels in {_FOLDER} were built for another processor. Run `make clean build`.")
    level = os.environ.get("FASTML_SIMD") or levels[-1]
    if level not in levels:
        raise ImportError(f"FASTML_SIMD={level!r} cannot run on this machine. Unset it, or choose one of {levels}.")
    return level


LEVEL = _choose_level()


def add_level_folders(search_path: list[str]) -> None:
    """Extend a subpackage's `__path__` with the folders that hold its vector kernels for the chosen level."""
    search_path += [os.path.join(search_path[0], level) for level in [LEVEL, *_FALLBACKS.get(LEVEL, [])]]
