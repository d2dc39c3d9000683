"""What `SVC` and `SVR` share: the kernel's parameters, the fitted support vectors, and the decision function."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.indexing import row_count, take_rows
from .._core.parallel.blocks import spans
from .._core.validation.arrays import FLOAT64, Matrix, check_matrix
from .._core.validation.constraints import BOOL, CALLABLE, integer, one_of, real
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import is_sparse
from .._distances.index import as_dense
from .._distances.kernels import Kernel, KernelRows
from .._kernels.svm.columns import KernelKind
from ..base import BaseEstimator
from ._decisions import Decisions, primal_weights
from ._solver import Solver, refuse_overflow
from ._training_kernel import BuiltInKernel, CallableKernel, PrecomputedKernel, TrainingKernel, call_kernel
from ._weights import row_weights

_KINDS = {"linear": KernelKind.LINEAR, "poly": KernelKind.POLY, "rbf": KernelKind.RBF, "sigmoid": KernelKind.SIGMOID}

KERNEL_CONSTRAINTS = {
    "kernel": [one_of(*_KINDS, "precomputed"), CALLABLE],
    "degree": [integer(0, 2**31 - 1)],
    "gamma": [one_of("scale", "auto"), real(0, math.inf)],
    "coef0": [real(-math.inf, math.inf, "()")],
    "tol": [real(0, math.inf, "()")],
    "C": [real(0, math.inf, "(]")],
    "shrinking": [BOOL],
    "cache_size": [real(0, math.inf, "()")],
    "verbose": [integer(0), BOOL],
    "max_iter": [integer(-1)],
}


class KernelMachine(BaseEstimator):
    """Base class of the estimators that predict from a kernel with their support vectors."""

    kernel: Any
    degree: int
    gamma: Any
    coef0: float
    tol: float
    C: float
    shrinking: bool
    cache_size: float
    verbose: int
    max_iter: int

    n_iter_: Any
    _gamma: float
    _n_support: np.ndarray
    _training_rows: Any  # X as it was given, for a callable kernel, and otherwise None
    _unsaved = ("_prepared",)

    def _traits(self) -> Traits:
        is_precomputed = self.kernel == "precomputed"
        return super()._traits()._replace(sparse=not is_precomputed, pairwise=is_precomputed)

    def _read_training_rows(self, X: Any) -> Any:
        """Return X checked, or as it is for a callable kernel, whose rows may be anything."""
        if callable(self.kernel):
            for name in ("n_features_in_", "feature_names_in_"):
                vars(self).pop(name, None)
            return X
        X = self._training_matrix(X)
        if self.kernel == "precomputed" and is_sparse(X):
            raise TypeError("Sparse precomputed kernels are not supported. Use X.toarray().")
        if self.kernel == "precomputed" and X.shape[0] != X.shape[1]:
            raise ValueError(
                f"Precomputed matrix must be a square matrix. Input is a {X.shape[0]}x{X.shape[1]} matrix."
            )
        return X

    def _bounds(self, weights: Any, n_rows: int) -> np.ndarray:
        """Return C times each row's weight. A row whose weight is not positive gets 0, and takes no part."""
        return positive_product(row_weights(weights, n_rows, allow_zeros=True), float(self.C))

    def _new_solver(self, X: Any) -> Solver:
        n_bytes, self._gamma = float(self.cache_size) * 2**20, 0.0
        kernel: TrainingKernel
        if not callable(self.kernel):
            kernel = PrecomputedKernel(X) if self.kernel == "precomputed" else self._built_in_kernel(KernelRows(X))
        elif 8 * row_count(X) ** 2 <= n_bytes:
            kernel = PrecomputedKernel(call_kernel(self.kernel, X, X))
        else:
            kernel = CallableKernel(self.kernel, X, n_bytes)
        return Solver(kernel, float(self.tol), int(self.max_iter), bool(self.shrinking), n_bytes)

    def _built_in_kernel(self, rows: KernelRows) -> BuiltInKernel:
        if self.gamma == "scale":
            if not math.isfinite(variance := rows.variance()):
                refuse_overflow()
            self._gamma = 1 / (rows.X.shape[1] * variance) if variance > 0 else 1.0
        else:
            self._gamma = 1 / rows.X.shape[1] if self.gamma == "auto" else float(self.gamma)
        return BuiltInKernel(self._kernel_function(), rows)

    def _kernel_function(self) -> Kernel:
        return Kernel(_KINDS[self.kernel], self._gamma, self.degree, self.coef0)

    def _record_fit(
        self, X: Any, solver: Solver, support: np.ndarray, coefficients: np.ndarray, intercepts: np.ndarray
    ) -> None:
        """Set the fitted attributes. `_n_support` must have been set."""
        self.support_, self.intercept_ = support.astype(np.int32), intercepts
        self.dual_coef_: Any = coefficients
        self.support_vectors_: Matrix = np.empty((0, 0))
        self.shape_fit_ = tuple(X.shape) if hasattr(X, "shape") else (row_count(X),)
        self.fit_status_ = int(bool(solver.gaps_left))
        self._training_rows = X if callable(self.kernel) else None
        self._prepared: list[Any] = []
        if isinstance(solver.kernel, BuiltInKernel):
            self.support_vectors_ = X[support].astype(FLOAT64, copy=False)
            if solver.kernel.is_linear and solver.kernel.origin is not None:
                weights = as_dense(primal_weights(self.support_vectors_, coefficients, self._class_counts()))
                self.intercept_ = intercepts - (weights * solver.kernel.origin).sum(axis=1)
            if is_sparse(X):
                self.dual_coef_ = with_every_entry(coefficients, type(X))
        if not np.isfinite(self.intercept_).all():
            refuse_overflow()
        if self.verbose:
            print(f"[{type(self).__name__}] {np.sum(self.n_iter_)} steps, {len(support)} support vectors")
        solver.warn_if_unconverged()

    @property
    def n_support_(self) -> np.ndarray:
        """The number of support vectors of each class, or for a regressor, of all of them."""
        check_fitted(self)
        return self._n_support

    @property
    def coef_(self) -> Matrix:
        """The weight of each feature for each pair of classes, if the kernel is linear. It is read-only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_fitted(self)
        vectors, coefficients = self._checked_vectors(), self._checked_coefficients()
        weights = primal_weights(vectors, coefficients, self._class_counts())
        if is_sparse(vectors):
            weights = type(vectors)(weights)
        (weights if isinstance(weights, np.ndarray) else weights.data).flags.writeable = False
        return weights

    def _class_counts(self) -> np.ndarray:
        """Return the number of support vectors of each class. A regressor's all belong to the first of two."""
        counts = np.asarray(self._n_support, np.int64)
        return np.append(counts, 0) if counts.shape == (1,) else counts

    def _checked_coefficients(self) -> np.ndarray:
        counts, shape = self._class_counts(), self.dual_coef_.shape
        if counts.ndim != 1 or counts.min() < 0 or shape != (len(counts) - 1, counts.sum()):
            raise ValueError(f"The internal representation of {type(self).__name__} was altered. Fit it again.")
        if shape[1] == 0:
            return np.empty(shape)
        return np.ascontiguousarray(as_dense(check_matrix(self.dual_coef_, "dual_coef_")), FLOAT64)

    def _checked_vectors(self) -> Matrix:
        shape = self.support_vectors_.shape
        self._require_consistent("support_vectors_", shape == (self.dual_coef_.shape[-1], self.n_features_in_))
        return check_matrix(self.support_vectors_, "support_vectors_") if shape[0] else np.empty(shape)

    def _decisions(self) -> Decisions:
        """Return the decision function. It is prepared by the first call, and again if an attribute is replaced."""
        fitted = self.support_, self.support_vectors_, self.dual_coef_, self._n_support, self._gamma
        sources, prepared = (*fitted, self.kernel, self.degree, self.coef0), vars(self).setdefault("_prepared", [])
        for known, decisions in prepared:
            if all(map(operator.is_, known, sources)):
                return decisions
        coefficients, counts = self._checked_coefficients(), self._class_counts()
        if self.kernel in tuple(_KINDS):
            decisions = Decisions.of_kernel(self._kernel_function(), self._checked_vectors(), coefficients, counts)
        else:
            decisions = Decisions.of_precomputed(np.array(self.support_, np.int64), coefficients, counts)
        prepared[:] = [(sources, decisions)]
        return decisions

    def _map_decisions(self, X: Any, finish: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """Return what `finish` makes of the decisions, which have a column for each pair, as `intercept_` has."""
        check_fitted(self)
        decisions, intercepts = self._decisions(), np.asarray(self.intercept_, FLOAT64)
        self._require_consistent("intercept_", intercepts.shape == (decisions.n_pairs,))

        def finish_block(values: np.ndarray) -> np.ndarray:
            return finish(np.add(values, intercepts, out=values))

        if callable(self.kernel):
            self._require_consistent("kernel", self._training_rows is not None)
            n_rows, size = row_count(X), max(int(self.cache_size * 2**17 / self.shape_fit_[0]), 1)
            blocks = [X] if n_rows <= size else (take_rows(X, np.r_[rows]) for rows in spans(n_rows, size))
            matrices = (call_kernel(self.kernel, block, self._training_rows) for block in blocks)
            return np.concatenate([decisions.map(matrix, finish_block) for matrix in matrices])
        X = self._query_matrix(X, convert=False)
        if is_sparse(X) and not is_sparse(self.support_vectors_):
            raise ValueError(
                f"cannot use sparse input in {type(self).__name__!r} trained on dense data. Use X.toarray()."
            )
        return decisions.map(X, finish_block)


def positive_product(weights: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
    """Return the products, or 0 where either is not positive, even if the other is infinite."""
    with np.errstate(over="ignore"):
        return np.multiply(weights, factors, out=np.zeros(len(weights)), where=(weights > 0) & (factors > 0))


def with_every_entry(values: np.ndarray, kind: Any) -> Matrix:
    """Return a CSR matrix that stores its zeros too, as scikit-learn's `dual_coef_` must."""
    n_rows, width = values.shape
    indices, offsets = np.tile(np.arange(width, dtype=np.int32), n_rows), np.arange(n_rows + 1, dtype=np.int32) * width
    return kind((values.ravel(), indices, offsets), values.shape)
