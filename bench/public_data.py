"""Public data sets. FASTML_TEST_DATA and FASHION_MNIST name their folders."""

import bz2
import functools
import gzip
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from .workload import MissingData

EMBEDDINGS = Path(__file__).parents[1] / "build" / "newsgroups-embeddings.npy"


def data_file(name: str) -> Path:
    path = Path(os.environ.get("FASTML_TEST_DATA", ""), name)
    if not path.exists():
        raise MissingData(f"{name} is not in the folder that FASTML_TEST_DATA names")
    return path


def _fashion_bytes(name: str, header: int) -> np.ndarray:
    path = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"), f"{name}-ubyte.gz")
    if not path.exists():
        raise MissingData("install Debian's dataset-fashion-mnist, or name its folder in FASHION_MNIST")
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)


def fashion_images(part: str) -> np.ndarray:
    """Fashion-MNIST (Xiao, Rasul and Vollgraf) as float32. `part` is "train" or "t10k"."""
    return _fashion_bytes(f"{part}-images-idx3", 16).reshape(-1, 784).astype(np.float32)


def fashion_labels(part: str) -> np.ndarray:
    return _fashion_bytes(f"{part}-labels-idx1", 8)


@functools.cache
def newsgroups() -> list[dict[str, Any]]:
    """20 Newsgroups (Ken Lang)."""
    with bz2.open(data_file("newsgroups20.jsonl.bz2"), "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


@functools.cache
def newsgroups_tfidf() -> Any:
    from fastml.feature_extraction.text import TfidfVectorizer

    return TfidfVectorizer(stop_words="english", min_df=2).fit_transform(post["body"] for post in newsgroups())


def newsgroups_embeddings() -> np.ndarray:
    """The posts as unit rows of 384 float32 values."""
    if not EMBEDDINGS.exists():
        raise MissingData("run `python -m bench.embed` first")
    return np.load(EMBEDDINGS)


@functools.cache
def sms_messages() -> list[str]:
    """The texts of the SMS Spam Collection (Almeida and Gómez Hidalgo)."""
    with gzip.open(data_file("sms_spam/SMSSpamCollection.tsv.gz"), "rt", encoding="utf-8") as lines:
        return [line.rstrip("\n").partition("\t")[2] for line in lines]


def newsgroups_labels() -> np.ndarray:
    return np.unique([post["label"] for post in newsgroups()], return_inverse=True)[1]


def _coded(table: Any) -> np.ndarray:
    """Return a table as floats, with each text column as the positions of its sorted values."""
    text = table.select_dtypes(exclude="number")
    return np.ascontiguousarray(table.assign(**{name: text[name].factorize(sort=True)[0] for name in text}), float)


@functools.cache
def coded_adult() -> tuple[np.ndarray, np.ndarray]:
    """Both parts of Adult (Kohavi and Becker), shuffled, and whether each income is high."""
    import pandas as pd

    parts = (pd.read_csv(data_file(f"adult/adult.{part}.gz"), skipinitialspace=True) for part in ("data", "test"))
    table = pd.concat(parts).sample(frac=1, random_state=0)
    return _coded(table.iloc[:, :-1]), table.iloc[:, -1].str.startswith(">").to_numpy(int)


@functools.cache
def coded_diamonds() -> tuple[np.ndarray, np.ndarray]:
    """ggplot2's diamonds (Wickham), shuffled, and their prices."""
    import pandas as pd

    table = pd.read_csv(data_file("diamonds.csv.gz")).sample(frac=1, random_state=0)
    return _coded(table.drop(columns="price")), table["price"].to_numpy(float)
