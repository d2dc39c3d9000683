"""The real data of the sweep, in the forms in which users hold it."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..public_data import data_file, newsgroups, newsgroups_labels

FORMS = ("dense", "sparse", "frame")
_MAX_POSTS = 6000


class Data(NamedTuple):
    X: Any
    labels: np.ndarray
    targets: np.ndarray


@functools.cache
def diamonds() -> pd.DataFrame:
    """ggplot2's diamonds (Wickham), shuffled, with its three text columns."""
    return pd.read_csv(data_file("diamonds.csv.gz")).sample(frac=1, random_state=0, ignore_index=True)


@functools.cache
def _posts() -> Data:
    from fastml.feature_extraction.text import TfidfVectorizer

    chosen = np.random.default_rng(0).permutation(len(newsgroups()))[:_MAX_POSTS]
    X = TfidfVectorizer(stop_words="english", min_df=3).fit_transform(newsgroups()[i]["body"] for i in chosen)
    labels = newsgroups_labels()[chosen]
    return Data(X, labels // 4, labels / 10)


@functools.cache
def table(form: str, n_rows: int) -> Data:
    """Return at most `n_rows` rows with five classes and a numeric target. No value is negative or above 1.

    "dense" and "frame" are diamonds: six numeric columns and 15 indicators, with the cut and the logarithm of the
    price. "sparse" is newsgroup posts as TF-IDF.
    """
    if form == "sparse":
        return Data(*(part[:n_rows] for part in _posts()))
    rows = diamonds()[:n_rows]
    X = pd.get_dummies(rows.drop(columns=["cut", "price"]), dtype=float)
    X = (X / X.max()).copy()
    labels, targets = pd.factorize(rows["cut"], sort=True)[0], np.log(rows["price"].to_numpy())
    return Data(X if form == "frame" else np.ascontiguousarray(X), labels, targets)
