"""Text vectorisers."""

import copy
from typing import Any

from .counterparts import counterpart, library_of
from .rule import Rule


def _copy_weighting(source: Any, target: Any) -> None:
    """Copy the transformer that a `TfidfVectorizer` holds, which has the same attributes in both libraries."""
    if (weighting := vars(source).get("_tfidf")) is not None:
        target._tfidf = counterpart(type(weighting), library_of(type(target)))(**weighting.get_params())
        for name in vars(weighting).keys() & {"idf_", "n_features_in_"}:
            setattr(target._tfidf, name, copy.copy(getattr(weighting, name)))


RULES = {
    **dict.fromkeys(("CountVectorizer", "HashingVectorizer", "TfidfTransformer"), Rule()),
    "TfidfVectorizer": Rule(_copy_weighting, _copy_weighting),
}
