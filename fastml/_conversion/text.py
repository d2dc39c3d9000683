"""Text vectorisers."""

import copy
from typing import Any

from .counterparts import counterpart, library_of
from .rule import Rule


def _copy_vocabulary(source: Any, target: Any) -> None:
    """Copy a `vocabulary_` that fastml makes only when it is first read."""
    if "vocabulary_" not in vars(target) and hasattr(source, "vocabulary_"):
        target.vocabulary_ = dict(source.vocabulary_)


def _copy_weighting(source: Any, target: Any) -> None:
    """Also copy the transformer that a `TfidfVectorizer` holds, which has the same attributes in both libraries."""
    _copy_vocabulary(source, target)
    if (weighting := vars(source).get("_tfidf")) is not None:
        target._tfidf = counterpart(type(weighting), library_of(type(target)))(**weighting.get_params())
        for name in vars(weighting).keys() & {"idf_", "n_features_in_"}:
            setattr(target._tfidf, name, copy.copy(getattr(weighting, name)))


RULES = {
    "CountVectorizer": Rule(_copy_vocabulary),
    "HashingVectorizer": Rule(),
    "TfidfTransformer": Rule(),
    "TfidfVectorizer": Rule(_copy_weighting, _copy_weighting),
}
