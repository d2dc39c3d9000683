"""Learning a vocabulary: count every term, keep those that the limits allow, and number them in sorted order."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.validation.constraints import is_integer
from ..._kernels.text.counts import TermCounts
from ..._kernels.text.term_list import TermList
from ..._kernels.text.vocabulary import N_SHARDS, CorpusTerms
from ._corpus import Rows, map_corpus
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

    terms: TermList
    numbers: np.ndarray  # by which the blocks know them
    first_appearances: np.ndarray
    frequencies: np.ndarray


def learn_vocabulary(tokenizer: Tokenizer, corpus: Any, limits: Limits) -> tuple[dict[Any, int], list[Rows]]:
    """Return each term's column, in order of first appearance, and the corpus as blocks of rows."""
    corpus_terms = CorpusTerms()

    def add(counts: TermCounts, position: int) -> TermCounts:
        corpus_terms.add(counts, position)
        return counts

    blocks = map_corpus(tokenizer, corpus, add)
    if (n_numbers := corpus_terms.n_numbers) == 0:
        raise ValueError(
            "empty vocabulary; perhaps the documents only contain stop words, or words of one character, which the "
            "default token_pattern skips"
        )
    candidates = _take_candidates(corpus_terms, sum(counts.n_documents for counts in blocks), limits)
    kept = _sorted_selection(candidates, limits.max_features, tokenizer.objects)
    column_of_number = np.full(n_numbers, -1, np.int32)
    column_of_number[candidates.numbers[kept]] = np.arange(len(kept), dtype=np.int32)
    rows = map_blocks(lambda counts: counts.take_rows(column_of_number), blocks, label="Counting terms")

    vocabulary: dict[Any, int] = {}
    by_appearance = np.argsort(candidates.first_appearances[kept])
    for part in spans(len(kept), _TERMS_PER_BLOCK):
        columns = by_appearance[part]
        terms = candidates.terms.decode(kept[columns], tokenizer.objects)
        vocabulary.update(zip(terms, columns.tolist(), strict=True))
    return vocabulary, rows


def _take_candidates(corpus_terms: CorpusTerms, n_documents: int, limits: Limits) -> _Candidates:
    least, most = (limit if is_integer(limit) else limit * n_documents for limit in (limits.min_df, limits.max_df))
    if most < least:
        raise ValueError(f"max_df corresponds to < documents than min_df: {most:g} and {least:g} of {n_documents}.")
    bounds = min(math.ceil(least), n_documents + 1), min(math.floor(most), n_documents)
    parts = map_blocks(
        lambda shards: corpus_terms.take_terms(shards.start, shards.stop, *bounds, limits.binary),
        spans(N_SHARDS, max(N_SHARDS * _TERMS_PER_BLOCK // corpus_terms.n_numbers, 1)),
    )
    lengths, *fields = np.concatenate([fields for _, fields in parts], axis=1)
    if len(lengths) == 0:
        raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return _Candidates(TermList(np.concatenate([text for text, _ in parts]), offsets), *fields)


def _sorted_selection(candidates: _Candidates, max_features: int | None, objects: list[Any]) -> np.ndarray:
    """Return the positions of the most frequent candidates, sorted by term. Ties go to the first in that order."""
    frequencies = candidates.frequencies
    if max_features is None or max_features >= len(frequencies):
        return _sorted(candidates, np.arange(len(frequencies)), objects)
    cutoff = np.partition(frequencies, -int(max_features))[-int(max_features)]
    positions = _sorted(candidates, np.flatnonzero(frequencies >= cutoff), objects)
    ties = np.flatnonzero(frequencies[positions] == cutoff)
    return np.delete(positions, ties[len(ties) - (len(positions) - max_features) :])


def _sorted(candidates: _Candidates, positions: np.ndarray, objects: list[Any]) -> np.ndarray:
    """Sort positions by their terms: first by two bytes, and then each range of those on the pool."""
    if objects:
        terms = candidates.terms.decode(positions, objects)
        return positions[sorted(range(len(terms)), key=terms.__getitem__)]
    cuts = [0, len(positions)]
    if len(positions) > _TERMS_PER_BLOCK:
        prefixes = np.empty(len(candidates.numbers), np.uint16)
        candidates.terms.write_prefixes(prefixes)
        positions = positions[np.argsort(prefixes[positions], kind="stable")]
        prefixes = prefixes[positions]
        cuts = [*np.unique(np.searchsorted(prefixes, prefixes[::_TERMS_PER_BLOCK])), len(positions)]
    map_blocks(candidates.terms.sort, [positions[start:end] for start, end in itertools.pairwise(cuts)])
    return positions
