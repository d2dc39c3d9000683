"""Support vector machines. scikit-learn predicts from private copies of the coefficients, with libsvm's signs."""

from typing import Any

import numpy as np

from .._core.validation.sparse import is_sparse
from .rule import Rule

_TRAINING_ROWS = "_BaseLibSVM__Xfit"


def _to_sklearn(source: Any, target: Any) -> None:
    is_classifier = hasattr(source, "classes_")
    sign = -1 if is_classifier and len(source.classes_) == 2 else 1
    target._dual_coef_, target._intercept_ = sign * source.dual_coef_, sign * source.intercept_
    target._gamma, target._sparse = source._gamma, is_sparse(source.support_vectors_)
    target._n_support = np.tile(source._n_support, 1 if is_classifier else 2)
    target._probA, target._probB = (np.array(getattr(source, name, ()), np.float64) for name in ("_probA", "_probB"))
    target._effective_probability = len(target._probA) > 0
    target._num_iter = np.minimum(np.atleast_1d(source.n_iter_), 2**31 - 1).astype(np.int32)
    if target._sparse:  # libsvm takes only 32-bit indices
        vectors = target.support_vectors_
        vectors.indices, vectors.indptr = vectors.indices.astype(np.int32), vectors.indptr.astype(np.int32)
    else:
        target.support_vectors_ = np.ascontiguousarray(target.support_vectors_)
    if source._training_rows is not None:
        setattr(target, _TRAINING_ROWS, source._training_rows)


def _from_sklearn(source: Any, target: Any) -> None:
    target._gamma, target._n_support = float(source._gamma), source.n_support_.copy()
    target._training_rows = getattr(source, _TRAINING_ROWS, None)
    if hasattr(source, "classes_"):
        target._probA, target._probB = source._probA.copy(), source._probB.copy()


RULES = {
    **dict.fromkeys(("SVC", "SVR"), Rule(_to_sklearn, _from_sklearn, derived_attributes=("support_vectors_",))),
    **dict.fromkeys(("LinearSVC", "LinearSVR"), Rule()),
}
