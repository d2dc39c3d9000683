"""Whole numbers for class labels."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import as_array
from .._core.validation.categories import find_categories, find_codes, unbox
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import as_one_column
from ..base import BaseEstimator, TransformerMixin


class LabelEncoder(TransformerMixin, BaseEstimator):
    """Numbers the labels in y from 0, in sorted order. For the columns of X, use `OrdinalEncoder`.

    Attributes
    ----------
    classes_ : ndarray

    Examples
    --------
    >>> LabelEncoder().fit_transform(["dog", "cat", "dog"])
    array([1, 0, 1])
    """

    def _traits(self) -> Traits:
        return super()._traits()._replace(labels_only=True)

    @fitting
    def fit(self, y: Any) -> Self:
        """Learn the distinct labels."""
        self.classes_ = find_categories(as_one_column(as_array(y, "y")), "y")
        return self

    def fit_transform(self, y: Any) -> np.ndarray:  # type: ignore[override]
        """`fit`, and then `transform` of the same y."""
        labels = as_one_column(as_array(y, "y"))
        return self.fit(labels).transform(labels)

    def transform(self, y: Any) -> np.ndarray:
        """Each label's position in `classes_`."""
        check_fitted(self)
        labels = as_one_column(as_array(y, "y"))
        codes = find_codes(labels, self.classes_, "y") if len(self.classes_) else np.full(len(labels), -1)
        _refuse_unseen(labels[codes < 0])
        return codes

    def inverse_transform(self, y: Any) -> np.ndarray:
        """The label for each position."""
        check_fitted(self)
        codes = as_one_column(as_array(y, "y"))
        _refuse_unseen(codes[~np.isin(codes, np.arange(len(self.classes_)))])
        return self.classes_[codes.astype(np.intp)]


def _refuse_unseen(unseen: np.ndarray) -> None:
    if len(unseen):
        raise ValueError(f"y contains previously unseen labels: {list(dict.fromkeys(map(unbox, unseen[:1000])))[:10]}")
