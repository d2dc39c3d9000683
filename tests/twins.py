"""The same call in fastml and in scikit-learn."""

import importlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse


class Library:
    def __init__(self, package):
        self.package = package

    def __getattr__(self, name):
        modules = [
            "cluster",
            "ensemble",
            "preprocessing",
            "impute",
            "feature_extraction.text",
            "compose",
            "pipeline",
            "model_selection",
            "metrics",
            "neighbors",
            "tree",
            "decomposition",
            "linear_model",
            "mixture",
            "svm",
            "naive_bayes",
        ]
        for module in (importlib.import_module(f"{self.package}.{module}") for module in modules):
            if name in module.__all__:
                return getattr(module, name)
        raise AttributeError(name)


OURS, THEIRS = Library("fastml"), Library("sklearn")


def assert_same(ours, theirs, rtol=1e-12):
    """Equal in container, type, shape and value."""
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = list(ours.values()), list(theirs.values())
    if isinstance(theirs, (list, tuple)):
        for own, other in zip(ours, theirs, strict=True):
            assert_same(own, other, rtol)
    elif isinstance(theirs, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, theirs, rtol=rtol)
    elif sparse.issparse(theirs):
        assert ours.format == theirs.format
        assert_same(ours.toarray(), theirs.toarray(), rtol)
    elif np.asarray(theirs).dtype.kind == "f":
        assert_allclose(ours, theirs, rtol=rtol, atol=rtol, strict=True)
    else:
        ours, theirs = np.asarray(ours), np.asarray(theirs)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        for own, other in zip(ours.flat, theirs.flat, strict=True):
            assert own == (pytest.approx(other, rel=rtol, nan_ok=True) if isinstance(other, float) else other)


def assert_twins(call, rtol=1e-12):
    assert_same(call(OURS), call(THEIRS), rtol)
