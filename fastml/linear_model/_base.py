"""What all linear models share: choosing a backend for a fit, and predicting from `coef_` and `intercept_`."""

from typing import Any, ClassVar, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.dataset import as_dataset, dispatch
from .._core.data.memory import MemoryDataset
from .._core.data.readers import LabelEncoding
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.arrays import FLOAT32, FLOAT64, Matrix, check_finite
from .._core.validation.categories import unbox
from .._core.validation.fitting import check_fitted
from .._core.validation.sparse import check_sparse, is_sparse
from .._core.validation.targets import encode_labels
from .._kernels.linear.products import Products
from .._kernels.linear.scores import Link
from ..base import BaseEstimator, ClassifierMixin, RegressorMixin
from ._backend import Backend, LocalBackend
from ._distributed import DistributedBackend
from ._scoring import laid_out_for, linked_scores


class _LinearModel(BaseEstimator):
    """A model whose scores are `X @ coef_.T + intercept_`."""

    # Users may set these by hand, to a list, a scalar or a sparse matrix.
    coef_: Any
    intercept_: Any
    fit_intercept: bool

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=True)

    def _restore(self) -> None:
        if not hasattr(self, "coef_"):
            return
        n_scores, width = (1, 1, *np.shape(self.coef_))[-2:]
        n_classes = len(getattr(self, "classes_", range(n_scores)))
        fits_classes = n_scores == n_classes or (n_scores, n_classes) == (1, 2)
        fits_intercepts = np.size(getattr(self, "intercept_", 0)) in (1, n_scores)
        if not (fits_classes and fits_intercepts and width == getattr(self, "n_features_in_", width)):
            raise ValueError(
                f"The saved {type(self).__name__} is damaged: coef_ has shape {np.shape(self.coef_)}, which does not "
                "fit its other attributes."
            )

    def _choose_backend(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool = True, finite: bool = True
    ) -> Backend:
        """Return the backend that suits X, after recording its columns or, without `reset`, comparing them."""
        n_jobs = vars(self).get("n_jobs")

        def check(rows: MemoryDataset) -> Matrix:
            if not reset:
                self._require_feature_names(rows.X)
            matrix = rows.matrix(finite=finite, ordered="if-duplicates", n_jobs=n_jobs)
            if reset:
                self._record_features(rows.X, matrix.shape[1])
            else:
                self._require_n_features(matrix.shape[1])
            return matrix

        def local(rows: MemoryDataset) -> Backend:
            return LocalBackend(check(rows), y, sample_weight, n_jobs)

        data = as_dataset(X, y=y, sample_weight=sample_weight)
        return dispatch(data, local=local, distributed=lambda rows: DistributedBackend(rows, check, n_jobs))

    def _set_coefficients(
        self, coefficients: np.ndarray, intercepts: np.ndarray, dtype: np.dtype, is_flat: bool
    ) -> None:
        """Keep a row of coefficients and an intercept for each target, or if `is_flat` just the first."""
        with np.errstate(over="ignore"):
            coefficients, intercepts = coefficients.astype(dtype, "C"), intercepts.astype(dtype)
        if not (np.isfinite(coefficients).all() and np.isfinite(intercepts).all()):
            raise ValueError(f"The coefficients are too large for {dtype}. Scale X up, or y down.")
        self.coef_ = coefficients[0] if is_flat else coefficients
        self.intercept_ = 0.0 if not self.fit_intercept else intercepts[0] if is_flat else intercepts

    def _coefficients(self) -> np.ndarray:
        """Return `coef_` as a dense array with a row for each score."""
        return np.atleast_2d(check_sparse(self.coef_, "coef_").toarray() if is_sparse(self.coef_) else self.coef_)

    def _intercepts(self, n_scores: int) -> np.ndarray:
        intercepts = np.ravel(self.intercept_)
        if len(intercepts) not in (1, n_scores):
            raise ValueError(f"intercept_ has {len(intercepts)} values, but coef_ has {n_scores} row(s).")
        return intercepts.repeat(n_scores // len(intercepts))

    def _refuse_non_finite(self, X: Matrix) -> None:
        check_finite(X, "X", columns=vars(self).get("feature_names_in_"))

    def _scores(self, X: Any, link: Link = Link.RAW) -> np.ndarray:
        """Return `X @ coef_.T + intercept_`, passed through the link function."""
        matrix, coefficients = self._query_matrix(X, finite=False, convert=False, ordered=False), self._coefficients()
        types = {matrix.dtype, coefficients.dtype, getattr(self.intercept_, "dtype", FLOAT32)}
        coefficients = laid_out_for(matrix, coefficients)
        return linked_scores(
            matrix,
            lambda rows: [Products(rows, coefficients)],
            self._intercepts(len(coefficients)),
            link,
            lambda: self._refuse_non_finite(matrix),
            FLOAT32 if types == {FLOAT32} else FLOAT64,
            max(len(coefficients), 1 if link == Link.RAW else 2),
            vars(self).get("n_jobs"),
        )


class _LinearRegressor(RegressorMixin, _LinearModel):
    """A linear model whose scores are its predictions."""

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the predicted targets, `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            The predictions. They have one dimension if `coef_` has.
        """
        scores = self._scores(X)
        return scores[:, 0] if np.ndim(self.coef_) == 1 else scores


class _SparseCoefficients(_LinearModel):
    """A linear model whose `coef_` can be held as a sparse matrix."""

    _is_flat: ClassVar[bool] = False  # whether `coef_` has one dimension

    def sparsify(self) -> Self:
        """Convert `coef_` to a SciPy CSR matrix.

        This makes a saved model smaller if most coefficients are 0, as after an L1 penalty. Predictions stay the same,
        and are no faster.

        Returns
        -------
        self
            The estimator, with a sparse `coef_`.
        """
        from scipy.sparse import csr_matrix

        check_fitted(self)
        self.coef_ = csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        """Convert `coef_` back to a NumPy array, after `sparsify`.

        It does nothing if `coef_` is dense already.

        Returns
        -------
        self
            The estimator, with a dense `coef_`.
        """
        check_fitted(self)
        if is_sparse(self.coef_):
            self.coef_ = self._coefficients().ravel() if self._is_flat else self._coefficients()
        return self


class _LinearDecisions(ClassifierMixin, _LinearModel):
    """A linear model with a score for each class, or a single score for two classes."""

    classes_: np.ndarray

    def _learn_classes(
        self, labels: np.ndarray, encode: LabelEncoding = encode_labels
    ) -> tuple[np.ndarray, np.ndarray]:
        """Set `classes_`. Return the classes, and each label's position among them."""
        classes, codes = encode(labels)
        if len(classes) < 2:
            raise ValueError(
                f"The number of classes has to be greater than one, but the data contains only one class: "
                f"{unbox(classes[0])!r}. This solver needs samples of at least 2 classes in the data."
            )
        self.classes_ = classes
        return classes, codes

    @row_by_row_streaming
    def decision_function(self, X: Any) -> np.ndarray:
        """Return each row's linear score for each class, `X @ coef_.T + intercept_`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            The scores, in the order of `classes_`. With two classes a row has one score, and a positive one predicts
            `classes_[1]`.
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest score for each row.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`. A tie goes to the class that comes first there.
        """
        winners = self._scores(X, Link.ARGMAX)
        return np.asarray(self.classes_)[winners]


class _LinearClassifier(_LinearDecisions, _SparseCoefficients):
    """A linear classifier whose `coef_` can be held as a sparse matrix."""
