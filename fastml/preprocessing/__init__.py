"""Transformers that scale, encode and expand columns."""

from .._core.compat.public import publish
from ._function import FunctionTransformer
from ._label import LabelEncoder
from ._label_binarizer import LabelBinarizer, label_binarize
from ._max_abs import MaxAbsScaler
from ._multilabel_binarizer import MultiLabelBinarizer
from ._normalize import normalize
from ._one_hot import OneHotEncoder
from ._ordinal import OrdinalEncoder
from ._polynomial import PolynomialFeatures
from ._robust import RobustScaler
from ._scale import minmax_scale, scale
from ._scalers import MinMaxScaler, StandardScaler
from ._stateless import Binarizer, Normalizer

__all__ = [
    "Binarizer",
    "FunctionTransformer",
    "LabelBinarizer",
    "LabelEncoder",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MultiLabelBinarizer",
    "Normalizer",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PolynomialFeatures",
    "RobustScaler",
    "StandardScaler",
    "label_binarize",
    "minmax_scale",
    "normalize",
    "scale",
]

publish(__name__)
