"""Axes and legends that all the plots share."""

from collections.abc import Iterable
from typing import Any

from ..tree._pyplot import LITERAL, import_pyplot


def axes_or_new(ax: Any) -> Any:
    return import_pyplot().subplots(layout="constrained")[1] if ax is None else ax


def literal_legend(ax: Any, handles: list[Any], labels: Iterable[Any], **options: Any) -> None:
    # The labels go in afterwards, since older matplotlib drops those that start with an underscore.
    legend = ax.legend(handles, [" "] * len(handles), **options)
    legend.get_title().set(**LITERAL)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=str(label), **LITERAL)
