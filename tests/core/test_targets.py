import enum

import numpy as np
import pandas as pd
import polars as pl
import pytest

from fastml._core.validation.targets import check_labels, encode_labels

Size = enum.Enum("Size", ["LARGE", "SMALL"])


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (3, 7),
        (-5, 10**15),
        (np.uint64(1), np.uint64(2**63 + 1)),
        (1.0, 2.0),
        (False, True),
        ("狗", "猫"),
        (b"a", b"b"),
        (np.datetime64("2020"), np.datetime64("2021")),
        (Size.LARGE, Size.SMALL),
    ],
)
def test_labels_of_any_type(low, high):
    classes, codes = encode_labels(check_labels([high, low, high]))
    assert (list(classes), codes.tolist()) == ([low, high], [1, 0, 1])


@pytest.mark.parametrize(
    "y",
    [pd.Series(["b", "a"]), pd.Series(["b", "a"], dtype="category"), pd.Categorical(["b", "a"]), pl.Series(["b", "a"])],
)
def test_labels_from_tables(y):
    assert encode_labels(check_labels(y))[0].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, 1], "continuous"),
        (np.array([0.5, 1], object), "continuous"),
        ([1, "1"], "mixes int and str"),
        (["a", None], "NaN.*row 1"),
        (["a", np.nan], "NaN.*row 1"),
        (pd.Series(["a", None], dtype="string"), "NaN.*row 1"),
        (pl.Series([1, None]), "NaN.*row 1"),
        (None, "target y is None"),
        ([], "0 sample"),
    ],
)
def test_bad_labels(y, message):
    with pytest.raises(ValueError, match=message):
        check_labels(y)


def test_labels_keep_their_time_zone():
    y = pd.Series(pd.to_datetime(["2020-01-01", "2021-01-01"]).tz_localize("Asia/Tokyo"))
    assert (encode_labels(check_labels(y))[0] == y).all()
