"""Learning a vocabulary: count every term, keep those that the limits allow, and number them in sorted order."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.validation.constraints import is_integer
from ..._kernels.text.counts import TermCounts
from ..._kernels.text.term_list import TEXT_PADDING, TermList
from ..._kernels.text.vocabulary import N_SHARDS, CorpusTerms
from ._corpus import Rows, map_corpus
from ._packed import PackedVocabulary
from ._tokenizers import Tokenizer

_TERMS_PER_BLOCK = 1 << 13


class Limits(NamedTuple):
    """Which terms are kept, as the parameters of these names say."""

    min_df: float
    max_df: float
    max_features: int | None
    binary: bool


class _Candidates(NamedTuple):
    """The terms that are in neither too few nor too many documents, in no particular order."""

    text: np.ndarray  # joined, and padded
    offsets: np.ndarray
    numbers: np.ndarray  # by which the blocks know them
    frequencies: np.ndarray

    def terms(self) -> TermList:
        return TermList(self.text, self.offsets)

    def take(self, positions: np.ndarray) -> "_Candidates":
        starts, lengths = self.offsets[positions], np.diff(self.offsets)[positions]
        offsets = _offsets(lengths)
        text = self.text[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
        return _Candidates(_padded([text]), offsets, self.numbers[positions], self.frequencies[positions])


def _offsets(lengths: np.ndarray) -> np.ndarray:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def _padded(texts: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([*texts, np.zeros(TEXT_PADDING, np.uint8)])


def learn_vocabulary(tokenizer: Tokenizer, corpus: Any, limits: Limits) -> tuple[PackedVocabulary, list[Rows]]:
    """Return the vocabulary, and the corpus as blocks of rows."""
    corpus_terms = CorpusTerms()
    blocks = map_corpus(tokenizer, corpus, lambda counts, position: (counts, corpus_terms.add(counts, position)))
    if (n_numbers := corpus_terms.n_numbers) == 0:
        raise ValueError(
            "empty vocabulary; perhaps the documents only contain stop words, or words of one character, which the "
            "default token_pattern skips"
        )
    candidates = _take_candidates(corpus_terms, sum(counts.n_documents for counts, _ in blocks), limits)
    if limits.max_features is not None and limits.max_features < len(candidates.numbers):
        candidates = candidates.take(_most_frequent(candidates, int(limits.max_features), tokenizer.objects))
    order = _sorted(candidates, np.arange(len(candidates.numbers)), tokenizer.objects)
    columns = np.full(n_numbers, -1, np.int32)
    columns[candidates.numbers[order]] = np.arange(len(order), dtype=np.int32)

    def finish(block: tuple[TermCounts, np.ndarray]) -> tuple[Rows, np.ndarray]:
        counts, new_numbers = block
        new_columns = columns[new_numbers]
        return counts.take_rows(columns), new_columns[new_columns >= 0]

    rows, new_columns = zip(*map_blocks(finish, blocks, label="Counting terms"), strict=True)
    return PackedVocabulary(candidates.terms(), order, np.concatenate(new_columns), tokenizer.objects), list(rows)


def _take_candidates(corpus_terms: CorpusTerms, n_documents: int, limits: Limits) -> _Candidates:
    least, most = (limit if is_integer(limit) else limit * n_documents for limit in (limits.min_df, limits.max_df))
    if most < least:
        raise ValueError(f"max_df corresponds to < documents than min_df: {most:g} and {least:g} of {n_documents}.")
    bounds = min(math.ceil(least), n_documents + 1), min(math.floor(most), n_documents)
    parts = map_blocks(
        lambda shards: corpus_terms.take_terms(shards.start, shards.stop, *bounds, limits.binary),
        spans(N_SHARDS, max(N_SHARDS * _TERMS_PER_BLOCK // corpus_terms.n_numbers, 1)),
    )
    texts, *fields = zip(*parts, strict=True)
    lengths, numbers, frequencies = map(np.concatenate, fields)
    if len(lengths) == 0:
        raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
    return _Candidates(_padded(texts), _offsets(lengths), numbers, frequencies)


def _most_frequent(candidates: _Candidates, count: int, objects: list[Any]) -> np.ndarray:
    """Return the positions of the most frequent candidates. Ties go to the first in sorted order."""
    cutoff = np.partition(candidates.frequencies, -count)[-count]
    above, tied = np.flatnonzero(candidates.frequencies > cutoff), np.flatnonzero(candidates.frequencies == cutoff)
    return np.concatenate([above, _sorted(candidates, tied, objects)[: count - len(above)]])


def _sorted(candidates: _Candidates, positions: np.ndarray, objects: list[Any]) -> np.ndarray:
    """Sort positions by their terms: first by two bytes, and then each range of those on the pool."""
    terms = candidates.terms()
    if objects:
        return positions[sorted(range(len(positions)), key=terms.decode(positions, objects).__getitem__)]
    cuts = [0, len(positions)]
    if len(positions) > _TERMS_PER_BLOCK:
        prefixes = np.empty(len(candidates.numbers), np.uint16)
        terms.write_prefixes(prefixes)
        prefixes = prefixes[positions]
        by_prefix = np.argsort(prefixes, kind="stable")
        positions, prefixes = positions[by_prefix], prefixes[by_prefix]
        cuts = [*np.unique(np.searchsorted(prefixes, prefixes[::_TERMS_PER_BLOCK])), len(positions)]
    map_blocks(terms.sort, [positions[start:end] for start, end in itertools.pairwise(cuts)])
    return positions
