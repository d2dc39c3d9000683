import numpy as np

from .counts import TermCounts

N_SHARDS: int

class CorpusTerms:
    @property
    def n_numbers(self) -> int: ...
    def add(self, counts: TermCounts, position: int) -> np.ndarray: ...
    def take_terms(self, first: int, end: int, min_documents: int, max_documents: int) -> tuple[np.ndarray, ...]: ...
