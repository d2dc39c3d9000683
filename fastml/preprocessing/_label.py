"""Encoding class labels as integers."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.validation.arrays import as_array
from .._core.validation.categories import find_categories, find_codes, unbox
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import as_one_column
from ..base import BaseEstimator, TransformerMixin


class LabelEncoder(TransformerMixin, BaseEstimator):
    """Encode class labels as the integers from 0 to n_classes - 1, in sorted order.

    It is for a target y, when some other tool needs integers. fastml's classifiers take labels of any type as they are.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, sorted, followed by None and NaN if they occur. A label's code is its position here.

    See Also
    --------
    OrdinalEncoder : Encodes each column of X as integers.
    OneHotEncoder : Encodes each column of X as indicator columns.

    Notes
    -----
    The labels must be all numbers or all text. Dask input is refused.

    Examples
    --------
    >>> from fastml.preprocessing import LabelEncoder
    >>> encoder = LabelEncoder()
    >>> encoder.fit_transform(["dog", "cat", "dog"])
    array([1, 0, 1])
    >>> encoder.inverse_transform([0, 1]).tolist()
    ['cat', 'dog']
    """

    def _traits(self) -> Traits:
        return super()._traits()._replace(labels_only=True)

    @fitting
    def fit(self, y: Any) -> Self:
        """Learn the distinct labels.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels, all numbers or all text.

        Returns
        -------
        self
            The fitted transformer.
        """
        self.classes_ = find_categories(as_one_column(as_array(y, "y")), "y")
        return self

    def fit_transform(self, y: Any) -> np.ndarray:  # type: ignore[override]
        """Learn the distinct labels, and return the code of each.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels, all numbers or all text.

        Returns
        -------
        ndarray of int of shape (n_samples,)
            Each label's position in `classes_`.
        """
        labels = as_one_column(as_array(y, "y"))
        return self.fit(labels).transform(labels)

    def transform(self, y: Any) -> np.ndarray:
        """Return the code of each label.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            The labels. One that `fit` did not see raises a `ValueError`.

        Returns
        -------
        ndarray of int of shape (n_samples,)
            Each label's position in `classes_`.
        """
        check_fitted(self)
        labels = as_one_column(as_array(y, "y"))
        codes = find_codes(labels, self.classes_, "y") if len(self.classes_) else np.full(len(labels), -1)
        _refuse_unseen(labels[codes < 0])
        return codes

    def inverse_transform(self, y: Any) -> np.ndarray:
        """Return the label of each code.

        Parameters
        ----------
        y : array-like of shape (n_samples,)
            Positions in `classes_`. Any other value raises a `ValueError`.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        check_fitted(self)
        codes = as_one_column(as_array(y, "y"))
        _refuse_unseen(codes[~np.isin(codes, np.arange(len(self.classes_)))])
        return self.classes_[codes.astype(np.intp)]


def _refuse_unseen(unseen: np.ndarray) -> None:
    if len(unseen):
        raise ValueError(f"y contains previously unseen labels: {list(dict.fromkeys(map(unbox, unseen[:1000])))[:10]}")
