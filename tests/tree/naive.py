"""Impurities and split searches, straight from their definitions."""

import itertools
from decimal import Decimal, localcontext

import numpy as np
from scipy.special import xlogy


def median(y, w):
    order = np.argsort(y)
    y, running = y[order], np.cumsum(w[order])
    return (y[np.searchsorted(running, running[-1] / 2)] + y[np.searchsorted(running, running[-1] / 2, "right")]) / 2


def _risk(criterion, y, w):
    if criterion in ("gini", "entropy"):
        shares = np.bincount(y.astype(int), w) / w.sum()
        return w.sum() * (1 - shares @ shares if criterion == "gini" else -xlogy(shares, shares).sum() / np.log(2))
    if criterion == "absolute_error":
        return w @ np.abs(y - median(y, w))
    mean = np.average(y, weights=w)
    if criterion == "poisson":
        return w @ xlogy(y, y / mean) if mean else np.inf
    return w @ np.square(y - mean)


def risk(criterion, Y, w):
    """Weight times impurity."""
    return np.mean([_risk(criterion, y, w) for y in Y.reshape(len(Y), -1).T])


def exact_poisson_risk(y, w):
    """In 80 digits, of which large and close targets cancel up to 32."""
    with localcontext(prec=80):
        pairs = [(Decimal(target), Decimal(weight)) for target, weight in zip(y.tolist(), w.tolist(), strict=True)]
        mean = sum(target * weight for target, weight in pairs) / sum(weight for _, weight in pairs)
        return float(sum(weight * target * (target / mean).ln() for target, weight in pairs))


def split_risk(criterion, Y, w, left):
    return risk(criterion, Y[left], w[left]) + risk(criterion, Y[~left], w[~left])


def left_masks(x, is_categorical):
    present, missing = np.unique(x[~np.isnan(x)]), np.isnan(x)
    if is_categorical:
        subsets = (subset for size in range(len(present)) for subset in itertools.combinations(present, size + 1))
        yield from (np.isin(x, subset) for subset in subsets)
        return
    for value in present:
        yield x <= value
        if missing.any():
            yield (x <= value) | missing


def min_risk(criterion, X, Y, w, min_rows=1, min_weight=0, categorical=()):
    risks = [np.inf]
    for feature, x in enumerate(X.T):
        for left in left_masks(x, feature in categorical):
            if min(left.sum(), (~left).sum()) >= min_rows and min(w[left].sum(), w[~left].sum()) >= min_weight:
                risks.append(split_risk(criterion, Y, w, left))
    return min(risks)


def assert_same_tree(first, second):
    np.testing.assert_equal(vars(first), vars(second))
