"""A learned vocabulary in the form that the kernels made it."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._core.parallel.blocks import spans
from ..._kernels.text.term_list import TermList
from ..._kernels.text.tokens import TermSet

_TERMS_BETWEEN_INTERRUPTS = 1 << 14


@dataclass(eq=False)
class PackedVocabulary:
    """Terms as one array of UTF-8.

    A dictionary of them takes five times the memory, and making it holds the GIL for as long as the rest of a fit
    takes on a few cores. A pipeline never reads it, so it is made only on demand.
    """

    terms: TermList
    order: np.ndarray  # the position of each column's term
    appearances: Sequence[np.ndarray]  # for each block, the columns that it may be the first to have, in their order
    n_documents: np.ndarray  # that have each column's term
    objects: list[Any]  # the terms that are no strings

    def __len__(self) -> int:
        return len(self.order)

    @functools.cached_property
    def term_set(self) -> TermSet:
        """The terms, each at the place of its column."""
        term_set = TermSet(())
        for part in spans(len(self), _TERMS_BETWEEN_INTERRUPTS):
            self.terms.add_to(term_set, self.order[part], len(self))
        return term_set

    def names(self) -> np.ndarray:
        """Return the term of each column."""
        parts = (
            self.terms.decode(self.order[part], self.objects) for part in spans(len(self), _TERMS_BETWEEN_INTERRUPTS)
        )
        return np.fromiter(itertools.chain.from_iterable(parts), object, len(self))

    def to_dict(self) -> dict[Any, int]:
        """Return the column of each term, in order of first appearance as in scikit-learn."""
        vocabulary: dict[Any, int] = {}
        appearances = np.concatenate(self.appearances)
        for part in spans(len(appearances), _TERMS_BETWEEN_INTERRUPTS):
            columns = appearances[part]
            vocabulary.update(zip(self.terms.decode(self.order[columns], self.objects), columns.tolist(), strict=True))
        return vocabulary
