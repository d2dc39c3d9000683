"""Vectorising text."""

from collections.abc import Callable
from typing import Any

from numpy.testing import assert_array_equal

from ..public_data import newsgroups, sms_messages
from ..workload import Library, Workload, sized

N_CALLS = 500


def posts(share: float) -> tuple[Any, ...]:
    return ([post["body"] for post in newsgroups()[: sized(20_000, share)]],)


def messages(share: float) -> tuple[Any, ...]:
    return (sms_messages()[: sized(6000, share)],)


def vectorizing(name: str, **options: Any) -> Callable[..., Any]:
    def job(library: Library, documents: list[str]) -> Any:
        vectorizer = getattr(library.feature_extraction.text, name)(**options)
        return vectorizer, vectorizer.fit_transform(documents)

    return job


def one_at_a_time(library: Library, documents: list[str]) -> Any:
    vectorizer = library.feature_extraction.text.TfidfVectorizer().fit(documents[:100])
    return vectorizer, [vectorizer.transform([documents[call % len(documents)]]) for call in range(N_CALLS)][-1]


def same_terms_and_matrix(ours: Any, theirs: Any, *data: Any) -> None:
    if hasattr(theirs[0], "vocabulary_"):
        assert_array_equal(ours[0].get_feature_names_out(), theirs[0].get_feature_names_out())
    assert abs(ours[1] - theirs[1]).max() < 1e-12


WORKLOADS = [
    Workload(
        "tfidf",
        "20 Newsgroups; `ngram_range=(1, 2), min_df=2`",
        posts,
        vectorizing("TfidfVectorizer", ngram_range=(1, 2), min_df=2),
        same_terms_and_matrix,
    ),
    Workload(
        "hashing",
        "20 Newsgroups; `HashingVectorizer()`",
        posts,
        vectorizing("HashingVectorizer"),
        same_terms_and_matrix,
    ),
    Workload(
        "tfidf_characters",
        '5,574 text messages; `analyzer="char_wb", ngram_range=(2, 5)`',
        messages,
        vectorizing("TfidfVectorizer", analyzer="char_wb", ngram_range=(2, 5)),
        same_terms_and_matrix,
    ),
    Workload(
        "tfidf_one_message",
        "`transform` of one text message",
        messages,
        one_at_a_time,
        same_terms_and_matrix,
        calls=N_CALLS,
    ),
]
