"""Transformers that scale, encode and expand columns."""

from .._core.compat.public import publish
from ._function import FunctionTransformer
from ._label import LabelEncoder
from ._normalize import normalize
from ._one_hot import OneHotEncoder
from ._ordinal import OrdinalEncoder
from ._polynomial import PolynomialFeatures
from ._scalers import MinMaxScaler, StandardScaler

__all__ = [
    "FunctionTransformer",
    "LabelEncoder",
    "MinMaxScaler",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "StandardScaler",
    "normalize",
]

publish(__name__)
