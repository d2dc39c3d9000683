from collections.abc import Callable, Iterator
from typing import Any

def read_block(
    documents: Iterator[Any],
    first_row: int,
    min_size: int,
    row_size: int,
    takes_strings: bool,
    read: Callable[[int, Any], str],
) -> tuple[list[str], int]: ...
