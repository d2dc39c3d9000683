"""How a variant is made, what it is asked, and how it goes on learning."""

import resource
import tempfile
from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np
import pytest
from scipy import sparse

from fastml.base import clone

METHODS = ("predict", "predict_proba", "decision_function", "transform", "kneighbors")
ATTRIBUTES = ("best_params_", "class_count_", "coef_path_", "feature_importances_", "loss_curve_", "t_")


class Variant(NamedTuple):
    make: Callable
    ask: Callable
    resume: Callable | None = None  # one more call of partial_fit
    is_float32: bool = False


def plain(answer):
    """The answer without frames or sparse matrices, whose pickles depend on their library's version."""
    if hasattr(answer, "columns"):
        return type(answer).__module__.partition(".")[0], list(answer.columns), answer.to_numpy()
    return (answer.format, answer.toarray()) if sparse.issparse(answer) else answer


def answers(model, X):
    found = {name: plain(getattr(model, name)(X)) for name in METHODS if hasattr(model, name)}
    if hasattr(model, "get_feature_names_out") and "transform" in found:
        found["names"] = model.get_feature_names_out()
    if not found and hasattr(model, "labels_"):
        found["labels_"] = model.labels_
    return found | {name: getattr(model, name) for name in ATTRIBUTES if hasattr(model, name)}


def fit(model, X, y):
    return model.fit(X, y)


def fitted(model, X, y=None, by=fit):
    """A copy of the model that `by(model, X, y)` has fitted. It is asked about the first rows of X.

    Its `make` takes another way to copy, such as conversion.
    """

    def resume(model):
        if hasattr(model, "early_stopping"):  # partial_fit takes neither of these
            model.set_params(early_stopping=False).densify()
        model.partial_fit(X[10:], None if y is None else y[10:])

    return Variant(
        lambda copy=clone: by(copy(model), X, y),
        lambda model: answers(model, X[:4]),
        resume if hasattr(model, "partial_fit") else None,
        getattr(X, "dtype", None) == np.float32,
    )


def in_two_batches(model, X, y):
    """The first batch is too small to hold every class or category."""
    classes = {"classes": np.unique(y)} if hasattr(model, "score") and y.dtype.kind != "f" else {}
    for rows in (slice(2), slice(2, 20)):
        model.partial_fit(X[rows], None if y is None else y[rows], **classes)
    return model


def with_weights(model, X, y):
    return model.fit(X, y, sample_weight=np.arange(X.shape[0]) % 4 / 2)


def sparsified(model, X, y):
    return model.fit(X, y).sparsify()


def on_dask(model, X, y):
    dask, arrays = pytest.importorskip("dask"), pytest.importorskip("dask.array")
    with dask.config.set(scheduler="synchronous"):
        model.fit(arrays.from_array(X, chunks=(16, -1)), y)
        return model.gather() if hasattr(model, "gather") else model


def on_file(model, X, y):
    with tempfile.TemporaryFile() as file:
        mapped = np.memmap(file, X.dtype, "w+", shape=X.shape)
    mapped[:] = X
    return model.fit(mapped, y)


def on_file_larger_than_memory(model, X, y):
    with mock.patch.object(resource, "getrlimit", return_value=(1, 1)):
        return on_file(model, X, y)


def with_output(container):
    return lambda model, X, y: model.set_output(transform=container).fit(X, y)


def routing():
    return pytest.importorskip("sklearn").config_context(enable_metadata_routing=True)


def with_requests(model, X, y):
    with routing():
        return model.set_fit_request(sample_weight="trust").set_score_request(sample_weight=False).fit(X, y)
