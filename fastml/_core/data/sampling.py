"""Random samples of rows, and splits into training and test rows. They draw as scikit-learn does, so seeds agree."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..validation.arrays import as_array
from ..validation.categories import find_codes, find_values, unbox
from ..validation.constraints import is_integer

Splits = Iterator[tuple[np.ndarray, np.ndarray]]
_SHARE_ERROR = 2.0**-22  # a share and its product may each have been rounded to float32, by 2**-24 of its value


def _count(size: Any, n_rows: int, rounding: Callable[[float], int], is_lenient: bool) -> int | None:
    if size is None or is_integer(size):
        return size
    product = size * n_rows
    return (
        round(product)
        if is_lenient and math.isclose(product, round(product), rel_tol=_SHARE_ERROR)
        else rounding(product)
    )


def split_sizes(n_rows: int, test_size: Any, train_size: Any, default_test_size: float) -> tuple[int, int]:
    """Return the numbers of training and test rows, from counts, shares or None.

    A share of the test rows is rounded up, and one of the training rows down, as in scikit-learn. 0.55 * 100 is
    55.00000000000001, so before the sizes are refused, a product that is whole but for rounding is taken as whole.
    """
    if test_size is None and train_size is None:
        test_size = default_test_size
    for is_lenient in (False, True):
        n_test: Any = _count(test_size, n_rows, math.ceil, is_lenient)
        n_train: Any = _count(train_size, n_rows, math.floor, is_lenient)
        n_train = n_rows - n_test if n_train is None else n_train
        n_test = n_rows - n_train if n_test is None else n_test
        if min(n_train, n_test) >= 1 and n_train + n_test <= n_rows:
            return int(n_train), int(n_test)
    sizes = f"With n_samples={n_rows}, test_size={test_size} and train_size={train_size}"
    if min(n_train, n_test) < 1:
        raise ValueError(f"{sizes}, the resulting {'train' if n_train < 1 else 'test'} set will be empty.")
    raise ValueError(f"{sizes}, the two sets would need {n_train + n_test} rows. Reduce one of them.")


def shuffled_splits(n_rows: int, n_train: int, n_test: int, random: "np.random.RandomState") -> Splits:
    """Yield pairs of training and test rows without end."""
    while True:
        order = random.permutation(n_rows)
        yield order[n_test : n_test + n_train], order[:n_test]


def _apportion(sizes: np.ndarray, total: int, random: "np.random.RandomState") -> np.ndarray:
    """Divide `total` in proportion to `sizes` by the largest remainder method, breaking ties at random."""
    remainders, shares = np.modf(sizes / sizes.sum() * total)
    for remainder in np.unique(remainders)[::-1]:
        if (n_left := total - int(shares.sum())) <= 0:
            break
        shares[random.permutation(np.flatnonzero(remainders == remainder))[:n_left]] += 1
    return shares.astype(np.int64)


def _strata(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes of y, and each row's position among them."""
    labels = as_array(y, "y")
    if labels.ndim == 0:
        raise ValueError(f"A stratified split needs a label for each row. Got {y!r}.")
    if labels.ndim > 1:  # each combination is a class
        labels = np.array([" ".join(row) for row in labels.astype(str).tolist()])
    classes = find_values(labels, "y")
    return classes, find_codes(labels, classes, "y")


def stratified_splits(y: Any, n_train: int, n_test: int, random: "np.random.RandomState") -> Splits:
    """Yield pairs of training and test rows without end, each with the classes in the proportions of y."""
    classes, codes = _strata(y)
    sizes = np.bincount(codes)
    if sizes.min() < 2:
        lone = list(map(unbox, classes[sizes < 2][:10]))
        raise ValueError(
            "The least populated classes in y have only 1 member, which is too few to split. Classes with too few "
            f"members are: {lone}"
        )
    for name, size in (("train_size", n_train), ("test_size", n_test)):
        if size < len(sizes):
            raise ValueError(f"The {name} = {size} should be greater or equal to the number of classes = {len(sizes)}")
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    while True:
        train_ends = _apportion(sizes, n_train, random)
        test_ends = train_ends + _apportion(sizes - train_ends, n_test, random)
        cuts = zip(members, train_ends, test_ends, strict=True)
        train, test, _ = zip(*(np.split(random.permutation(rows), ends) for rows, *ends in cuts), strict=True)
        yield random.permutation(np.concatenate(train)), random.permutation(np.concatenate(test))


def stratified_sample(y: Any, size: int, replace: bool, random: "np.random.RandomState") -> np.ndarray:
    """Return rows in random order, with the classes in the proportions of y."""
    codes = _strata(y)[1]
    sizes = np.bincount(codes)
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    shares = zip(members, _apportion(sizes, size, random), strict=True)
    return random.permutation(np.concatenate([random.choice(rows, count, replace) for rows, count in shares]))


def sample_without_replacement(n_population: int, size: int, random: "np.random.RandomState") -> np.ndarray:
    """Return distinct numbers below `n_population`, by the method that scikit-learn chooses for this share of them."""
    share = size / n_population if n_population else 1
    if share >= 0.99:  # reservoir sampling
        sample, later = np.arange(size), np.arange(size, n_population)
        slots = random.randint(0, later + 1)
        sample[slots[slots < size]] = later[slots < size]
        return sample
    if share > 0.01:
        return random.permutation(n_population)[:size]
    distinct: dict[int, None] = {}
    while len(distinct) < size:  # rejection sampling
        distinct |= dict.fromkeys(random.randint(n_population, size=size - len(distinct)).tolist())
    return np.fromiter(distinct, np.int64, size)
