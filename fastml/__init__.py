"""Classical machine learning with scikit-learn's interface and exact answers, on compiled vector kernels."""

import importlib
import sys
from types import ModuleType

from ._conversion import from_sklearn, to_sklearn
from ._core.compat.public import publish
from ._core.compat.unimplemented import raise_unimplemented
from ._core.config import config_context, get_config, set_config
from ._core.show_config import show_config
from .base import clone

__version__ = "0.1.0"

_MODULES = [
    "accel",
    "base",
    "cluster",
    "compose",
    "datasets",
    "decomposition",
    "dummy",
    "ensemble",
    "exceptions",
    "feature_extraction",
    "impute",
    "inspection",
    "linear_model",
    "metrics",
    "mixture",
    "model_selection",
    "naive_bayes",
    "neighbors",
    "pipeline",
    "plot",
    "preprocessing",
    "svm",
    "tree",
    "utils",
]
_PUBLIC_MODULES = sorted([*_MODULES, "feature_extraction.text", "metrics.pairwise"])  # with the nested ones
__all__ = ["clone", "config_context", "from_sklearn", "get_config", "set_config", "show_config", "to_sklearn"]


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES:
        raise_unimplemented(__name__, name, sys._getframe().f_back)
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return [*__all__, *_MODULES, "__version__"]


publish(__name__)
