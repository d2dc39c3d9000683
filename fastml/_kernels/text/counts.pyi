from collections.abc import Callable

import numpy as np

from .tokens import Tokens

class TermCounts:
    def __init__(self, tokens: Tokens, min_n: int, max_n: int, callback: Callable[[], None]) -> None: ...
    @property
    def n_documents(self) -> int: ...
    def take_rows(
        self, columns: np.ndarray, signs: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
