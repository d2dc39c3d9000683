"""Counting the terms of a known vocabulary.

The user may edit a dictionary, so nothing that derives from one is kept between calls. A little text is looked up in
the dictionary itself. For more, the dictionary is copied to a table that needs no GIL.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._kernels.text.columns import look_up_in_mapping, look_up_in_set
from ..._kernels.text.counts import TermCounts
from ..._kernels.text.tokens import TermSet
from ._corpus import map_corpus
from ._documents import documents_in
from ._packed import PackedVocabulary
from ._tokenizers import PythonTokenizer, Tokenizer

# Copying one term costs about as much as looking up the distinct terms of this much text in the dictionary.
_CHARACTERS_PER_COPIED_TERM = 16


def check_vocabulary(given: Any) -> dict[Any, int]:
    """Return the parameter `vocabulary` as a new dictionary from terms to columns."""
    if isinstance(given, Mapping):
        vocabulary, columns = dict(given), set(given.values())
        if len(columns) < len(vocabulary):
            raise ValueError("Vocabulary contains repeated indices.")
        if absent := set(range(len(columns))) - columns:
            raise ValueError(f"Vocabulary of size {len(columns)} doesn't contain index {min(absent)}.")
    else:
        vocabulary = {}
        for column, term in enumerate(sorted(given) if isinstance(given, (set, frozenset)) else documents_in(given)):
            if vocabulary.setdefault(term, column) != column:
                raise ValueError(f"Duplicate term in vocabulary: {term!r}")
    if not vocabulary:
        raise ValueError("empty vocabulary passed to fit")
    return vocabulary


def _out_of_range() -> ValueError:
    return ValueError("vocabulary_ is damaged: its n terms must have the columns from 0 to n - 1.")


def count_known_terms(
    tokenizer: Tokenizer, corpus: Any, vocabulary: Mapping[Any, int] | PackedVocabulary
) -> list[TermCounts]:
    """Return the corpus as blocks of rows, without the terms that the vocabulary lacks."""
    if isinstance(tokenizer, PythonTokenizer):  # a packed vocabulary has only strings
        tokenizer.column_of = ({} if isinstance(vocabulary, PackedVocabulary) else vocabulary).get
    if not isinstance(vocabulary, PackedVocabulary):
        return _count_by_mapping(tokenizer, corpus, vocabulary)
    known = vocabulary.term_set
    return map_corpus(tokenizer, corpus, lambda counts, _: counts.to_columns(look_up_in_set(counts, known, None)))


def _count_by_mapping(tokenizer: Tokenizer, corpus: Any, vocabulary: Mapping[Any, int]) -> list[TermCounts]:
    copied: tuple[TermSet, np.ndarray] | None = None

    def before_batch(n_characters: int) -> None:
        nonlocal copied
        if copied is None and n_characters > _CHARACTERS_PER_COPIED_TERM * len(vocabulary):
            copied = _copy(vocabulary)

    def rows_of(counts: TermCounts, position: int) -> TermCounts:
        columns = look_up_in_set(counts, *copied) if copied else look_up_in_mapping(counts, vocabulary)
        if columns is None:
            raise _out_of_range()
        return counts.to_columns(columns)

    return map_corpus(tokenizer, corpus, rows_of, before_batch)


def _copy(vocabulary: Mapping[Any, int]) -> tuple[TermSet, np.ndarray] | None:
    """Return the terms and their columns for the kernel, or None if some terms are no strings."""
    if not all(issubclass(kind, str) for kind in set(map(type, vocabulary))):
        return None
    columns = np.fromiter(vocabulary.values(), np.int64, len(vocabulary))
    if columns.min() < 0 or columns.max() >= len(columns):
        raise _out_of_range()
    return TermSet(vocabulary), columns.astype(np.int32)
