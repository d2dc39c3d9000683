"""What every plot needs from matplotlib, which is an optional dependency."""

from collections.abc import Iterable
from typing import Any

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # a user's text is drawn as typed


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib. Run `pip install matplotlib`, or install fastml's plot extra."
        ) from error
    return pyplot


def axes_or_new(ax: Any) -> Any:
    return _pyplot().subplots(layout="constrained")[1] if ax is None else ax


def current_axes() -> Any:
    return _pyplot().gca()


def literal_legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    # The labels go in afterwards, since older matplotlib drops those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), **options)
    legend.get_title().set(**LITERAL)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **LITERAL)
