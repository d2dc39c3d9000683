"""Learning a vocabulary: count every term, keep those that the limits allow, and number them in sorted order."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._core.parallel.blocks import map_blocks, spans
from ..._core.validation.constraints import is_integer
from ..._kernels.text.counts import TermCounts
from ..._kernels.text.term_list import MAX_SPLITTERS, TEXT_PADDING, TermList, distribute
from ..._kernels.text.vocabulary import N_SHARDS, CorpusTerms
from ._corpus import map_corpus
from ._packed import PackedVocabulary
from ._tokenizers import Tokenizer

_TERMS_PER_BLOCK = 1 << 13
_SAMPLES_PER_BUCKET = 16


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
    n_documents: np.ndarray
    n_occurrences: np.ndarray

    def terms(self) -> TermList:
        return TermList(self.text, self.offsets)

    def take(self, positions: np.ndarray) -> "_Candidates":
        starts = self.offsets[positions]
        lengths = self.offsets[positions + 1] - starts
        offsets = np.append(0, np.cumsum(lengths))
        text = self.text[np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])]
        return _Candidates(np.pad(text, (0, TEXT_PADDING)), offsets, *(field[positions] for field in self[2:]))


def learn_vocabulary(tokenizer: Tokenizer, corpus: Any, limits: Limits) -> tuple[PackedVocabulary, list[TermCounts]]:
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
        candidates = candidates.take(
            _most_frequent(candidates, int(limits.max_features), limits.binary, tokenizer.objects)
        )
    terms = candidates.terms()
    order = _sorted(terms, np.arange(len(candidates.numbers)), tokenizer.objects)
    columns, n_documents = np.empty(n_numbers, np.int32), np.empty_like(candidates.n_documents)
    map_blocks(lambda part: columns[part].fill(-1), spans(n_numbers, 16 * _TERMS_PER_BLOCK))

    def assign(part: slice) -> None:
        columns[candidates.numbers[order[part]]] = np.arange(part.start, part.stop, dtype=np.int32)
        n_documents[part] = candidates.n_documents[order[part]]

    map_blocks(assign, spans(len(order), 2 * _TERMS_PER_BLOCK))

    def finish(block: tuple[TermCounts, np.ndarray]) -> tuple[TermCounts, np.ndarray]:
        counts, new_numbers = block
        new_columns = columns[new_numbers]
        return counts.to_columns(columns), new_columns[new_columns >= 0]

    rows, new_columns = zip(*map_blocks(finish, blocks, label="Counting terms"), strict=True)
    return PackedVocabulary(terms, order, new_columns, n_documents, tokenizer.objects), list(rows)


def _take_candidates(corpus_terms: CorpusTerms, n_documents: int, limits: Limits) -> _Candidates:
    least, most = (limit if is_integer(limit) else limit * n_documents for limit in (limits.min_df, limits.max_df))
    if most < least:
        raise ValueError(f"max_df corresponds to < documents than min_df: {most:g} and {least:g} of {n_documents}.")
    bounds = min(math.ceil(least), n_documents + 1), min(math.floor(most), n_documents)
    parts = map_blocks(
        lambda shards: corpus_terms.take_terms(shards.start, shards.stop, *bounds),
        spans(N_SHARDS, max(N_SHARDS * _TERMS_PER_BLOCK // corpus_terms.n_numbers, 1)),
    )
    if not any(len(ends) for _, ends, *_ in parts):
        raise ValueError("After pruning, no terms remain. Try a lower min_df or a higher max_df.")
    return _join(parts)


def _join(parts: Sequence[tuple[np.ndarray, ...]]) -> _Candidates:
    """Copy what `take_terms` returned for each range of shards into single arrays, on the pool."""
    byte_starts = [0, *itertools.accumulate(len(part[0]) for part in parts)]
    term_starts = [0, *itertools.accumulate(len(part[1]) for part in parts)]
    text, offsets = np.empty(byte_starts[-1] + TEXT_PADDING, np.uint8), np.empty(term_starts[-1] + 1, np.int64)
    text[byte_starts[-1] :], offsets[0] = 0, 0
    fields = [np.empty(term_starts[-1], field.dtype) for field in parts[0][2:]]

    def copy(i: int) -> None:
        terms = slice(term_starts[i], term_starts[i + 1])
        text[byte_starts[i] : byte_starts[i + 1]] = parts[i][0]
        np.add(parts[i][1], byte_starts[i], out=offsets[1:][terms])
        for field, values in zip(fields, parts[i][2:], strict=True):
            field[terms] = values

    map_blocks(copy, range(len(parts)))
    return _Candidates(text, offsets, *fields)


def _most_frequent(candidates: _Candidates, count: int, is_binary: bool, objects: list[Any]) -> np.ndarray:
    """Return the positions of the most frequent candidates. Ties go to the first in sorted order."""
    frequencies = candidates.n_documents if is_binary else candidates.n_occurrences
    cutoff = np.partition(frequencies, -count)[-count]
    above, tied = np.flatnonzero(frequencies > cutoff), np.flatnonzero(frequencies == cutoff)
    return np.concatenate([above, _sorted(candidates.terms(), tied, objects)[: count - len(above)]])


def _sorted(terms: TermList, positions: np.ndarray, objects: list[Any]) -> np.ndarray:
    """Return positions in the order of their terms, by sample sort. The given array may be overwritten."""
    if objects:
        return positions[sorted(range(len(positions)), key=terms.decode(positions, objects).__getitem__)]
    if len(positions) <= _TERMS_PER_BLOCK:
        terms.sort(positions)
        return positions
    n_splitters = min(2 * len(positions) // _TERMS_PER_BLOCK, MAX_SPLITTERS)
    sample = positions[:: max(len(positions) // (_SAMPLES_PER_BUCKET * (n_splitters + 1)), 1)].copy()
    splitters = np.sort(terms.prefixes(sample))[_SAMPLES_PER_BUCKET::_SAMPLES_PER_BUCKET][:n_splitters].copy()
    parts = [positions[part] for part in spans(len(positions), 2 * _TERMS_PER_BLOCK)]
    buckets, part_sizes = zip(*map_blocks(lambda part: terms.find_buckets(part, splitters), parts), strict=True)
    sizes = np.array(part_sizes)  # of each part's share of each bucket
    cuts = np.append(0, np.cumsum(sizes.sum(axis=0)))
    starts, order = cuts[:-1] + np.cumsum(sizes, axis=0) - sizes, np.empty_like(positions)
    map_blocks(lambda i: distribute(parts[i], buckets[i], starts[i], order), range(len(parts)))
    map_blocks(terms.sort, [order[start:end] for start, end in itertools.pairwise(cuts.tolist())])
    return order
