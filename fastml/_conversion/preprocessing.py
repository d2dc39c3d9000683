"""Scalers, encoders and imputers."""

import numbers
from typing import Any

import numpy as np

from .._core.validation.categories import is_nan
from .moments import moments_summary
from .rule import Rule, refuse


def _standard_from_sklearn(source: Any, target: Any) -> None:
    zeros = np.zeros(source.n_features_in_)
    mean, variance = (zeros if known is None else known for known in (source.mean_, source.var_))
    target._summary = moments_summary(source.n_samples_seen_, mean, variance)


def _min_max_from_sklearn(source: Any, target: Any) -> None:
    # scikit-learn leaves a tiny range unscaled, as we do only with an empty one.
    is_constant = source.data_range_ < 10 * np.finfo(source.data_range_.dtype).eps
    target.data_max_[is_constant] = target.data_min_[is_constant]
    target._ends = tuple(map(float, source.feature_range))
    target._summary = moments_summary(source.n_samples_seen_, source.data_min_, 0, source.data_min_, source.data_max_)


def _encoder_to_sklearn(source: Any, target: Any) -> None:
    source._check_state()
    for categories in source.categories_:
        if categories.dtype.kind in "biuf" and (categories[1:] < categories[:-1]).any():
            refuse(source, "numeric categories that are out of order")
    masks = list(map(source._infrequent_mask, range(source.n_features_in_)))
    target._check_infrequent_enabled()
    if target._infrequent_enabled:
        target._infrequent_indices = [np.flatnonzero(mask) if mask.any() else None for mask in masks]
        target._default_to_infrequent_mappings = [
            source._groups(position) if mask.any() else None for position, mask in enumerate(masks)
        ]


def _one_hot_to_sklearn(source: Any, target: Any) -> None:
    _encoder_to_sklearn(source, target)
    target._set_drop_idx()
    target._n_features_outs = target._compute_n_features_outs()


def _ordinal_to_sklearn(source: Any, target: Any) -> None:
    _encoder_to_sklearn(source, target)
    target._missing_indices = {i: len(known) - 1 for i, known in enumerate(source.categories_) if is_nan(known[-1])}
    for position, missing in target._missing_indices.items():  # NaN is in no group
        if target._infrequent_enabled and (groups := target._default_to_infrequent_mappings[position]) is not None:
            is_infrequent = source._infrequent_mask(position)[:missing]
            target._default_to_infrequent_mappings[position] = groups[:missing] - is_infrequent


def _encoder_from_sklearn(source: Any, target: Any) -> None:
    target._is_infrequent = [np.zeros(len(categories), bool) for categories in source.categories_]
    for mask, positions in zip(target._is_infrequent, getattr(source, "_infrequent_indices", []), strict=False):
        mask[[] if positions is None else positions] = True


def _polynomial_to_sklearn(source: Any, target: Any) -> None:
    row, degrees = np.zeros((1, source.n_features_in_)), source._degrees
    ours = source.__sklearn_clone__().fit(row)
    if (ours._degrees, ours._distinct_factors) != (degrees, source._distinct_factors):  # set_params since the fit
        target.degree = min((degree for degree in degrees if degree), default=0), max(degrees, default=0)
        target.include_bias, target.interaction_only = 0 in degrees, source._distinct_factors
    vars(target).update(vars(target.__sklearn_clone__().fit(row)))


def _polynomial_from_sklearn(source: Any, target: Any) -> None:
    target._distinct_factors = bool(source.interaction_only)
    target._degrees = np.unique(source.powers_.sum(axis=1)).tolist()


def mark_indicator_as_inner(imputer: Any) -> None:
    """Tell the indicator of one of scikit-learn's imputers that it receives a mask, not the data."""
    if imputer.indicator_ is not None:
        imputer.indicator_._precomputed = True


def _simple_imputer_to_sklearn(source: Any, target: Any) -> None:
    dtype = source.statistics_.dtype
    if dtype.kind == "O" and all(isinstance(value, numbers.Real) for value in source.statistics_):
        dtype = np.array(source.statistics_.tolist()).dtype  # a constant is kept as an object, whatever X was
    target._fit_dtype = target._fill_dtype = dtype
    mark_indicator_as_inner(target)


def _knn_imputer_to_sklearn(source: Any, target: Any) -> None:
    if isinstance(source.missing_values, str):
        refuse(source, "text as missing_values for KNNImputer")
    target._mask_fit_X, target._valid_mask = np.isnan(source._fit_X), ~np.isnan(source._means)
    target._fit_X = source._fit_X.copy()
    target._fit_X[target._mask_fit_X] = source._numeric_marker()
    mark_indicator_as_inner(target)


def _knn_imputer_from_sklearn(source: Any, target: Any) -> None:
    target._keep_donors(np.where(source._mask_fit_X, np.nan, source._fit_X))


def _indicator_to_sklearn(source: Any, target: Any) -> None:
    target._n_features, target._precomputed = source.n_features_in_, False


def _indicator_from_sklearn(source: Any, target: Any) -> None:
    target.n_features_in_ = source._n_features  # an imputer's indicator has no public count


def _multilabel_to_sklearn(source: Any, target: Any) -> None:
    target._cached_dict = None


RULES = {
    **dict.fromkeys(("Binarizer", "LabelBinarizer", "MaxAbsScaler", "Normalizer", "RobustScaler"), Rule()),
    "FunctionTransformer": Rule(),
    "KNNImputer": Rule(_knn_imputer_to_sklearn, _knn_imputer_from_sklearn),
    "LabelEncoder": Rule(),
    "MinMaxScaler": Rule(from_sklearn=_min_max_from_sklearn, derived_attributes=("min_", "scale_")),
    "MissingIndicator": Rule(_indicator_to_sklearn, _indicator_from_sklearn),
    "MultiLabelBinarizer": Rule(_multilabel_to_sklearn),
    "OneHotEncoder": Rule(_one_hot_to_sklearn, _encoder_from_sklearn),
    "OrdinalEncoder": Rule(_ordinal_to_sklearn, _encoder_from_sklearn),
    "PolynomialFeatures": Rule(_polynomial_to_sklearn, _polynomial_from_sklearn),
    "SimpleImputer": Rule(_simple_imputer_to_sklearn),
    "StandardScaler": Rule(from_sklearn=_standard_from_sklearn),
}
