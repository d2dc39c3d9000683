from collections.abc import Callable, Collection, Container, Iterable
from enum import IntEnum
from typing import Any

class Unit(IntEnum):
    WORDS = ...
    CHARACTERS = ...
    PADDED_WORDS = ...

class TermSet:
    def __init__(self, strings: Collection[str]) -> None: ...

class Tokens:
    def __init__(self, unit: Unit) -> None: ...
    @property
    def n_bytes(self) -> int: ...
    def add_words(
        self,
        words: Iterable[Any],
        stop_words: Container[Any] | None,
        numbers: dict[Any, int] | None,
        objects: list[Any],
    ) -> None: ...
    def add_texts(
        self,
        strings: Iterable[str],
        lowercase: bool,
        min_length: int,
        stop_words: TermSet | None,
        callback: Callable[[], None],
    ) -> None: ...
