"""matplotlib, an optional dependency, for `plot_tree`, the displays of `metrics` and `fastml.plot`."""

from types import ModuleType
from typing import Any

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # options that draw a user's text as it was typed


def import_pyplot() -> ModuleType:
    """Return `matplotlib.pyplot`, or raise an error that says how to install it."""
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Run `pip install matplotlib`, or install fastml's plot extra."
        ) from error
    return pyplot
