"""The truncated singular value decomposition."""

import functools
import math
from typing import Any, Self

import numpy as np

from .._core.data.moments import column_moments
from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.validation.arrays import Matrix
from .._core.validation.constraints import SEED, integer, one_of, random_state_from, real
from .._core.validation.fitting import fitting
from ._base import NORMALIZERS, _Projection, project, signed_components
from ._operators import euclidean_norm
from ._rows import TrainingRows


class TruncatedSVD(_Projection):
    """Project the rows, without centring them, on their first right singular vectors.

    On a matrix of word counts or TF-IDF weights this is latent semantic analysis: it turns tens of thousands of sparse
    columns into a hundred or so dense ones, in which posts on one subject are close even if they share few words.

    Parameters
    ----------
    n_components : int, default=2
        How many components to keep: at most `n_features`, and with "arpack" fewer than `min(n_samples, n_features)`.
        No more than `n_samples` are found.
    algorithm : {"randomized", "arpack"}, default="randomized"
        "randomized" is the approximation of Halko, Martinsson and Tropp, whose last components are the least accurate.
        "arpack" gives the converged components, by block Lanczos or from a Gram matrix.
    n_iter : int, default=5
        The number of power iterations of "randomized". Each takes two products with X, and improves the approximation.
    n_oversamples : int, default=10
        How many directions beyond `n_components` "randomized" follows. More of them improve the approximation.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Ignored, since it changes only the rounding: the directions are always kept orthonormal.
    random_state : int, RandomState or None, default=None
        The source of the directions that "randomized" starts from. "arpack" does not depend on it.
    tol : float, default=0.0
        With "arpack", an iteration may stop once each eigenvector's residual is `tol**2` times its eigenvalue. 0 goes
        on to the level of rounding.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The right singular vectors, as orthonormal rows. Each one's largest entry is positive.
    singular_values_ : ndarray of shape (n_components,)
        Their singular values, falling.
    explained_variance_ : ndarray of shape (n_components,)
        The variance of each column of the transformed training rows. The first component mostly follows the mean, so
        these need not fall.
    explained_variance_ratio_ : ndarray of shape (n_components,)
        Each component's share of the total variance.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    PCA : Centres the rows first, and also keeps sparse ones sparse.

    Notes
    -----
    With the same `random_state`, "randomized" gives scikit-learn's components up to rounding. A fit on sparse rows
    holds a transposed copy of them. Dense rows may be in a file or on Dask, where a fit takes three passes.

    References
    ----------
    Halko, Martinsson and Tropp, "Finding structure with randomness", 2011.

    Examples
    --------
    >>> from fastml.decomposition import TruncatedSVD
    >>> TruncatedSVD(1).fit_transform([[3, 4], [6, 8]])
    array([[ 5.],
           [10.]])
    """

    _constraints = {
        "n_components": [integer(1)],
        "algorithm": [one_of("randomized", "arpack")],
        "n_iter": [integer(0)],
        "n_oversamples": [integer(1)],
        "power_iteration_normalizer": NORMALIZERS,
        "random_state": SEED,
        "tol": [real(0, math.inf)],
    }

    def __init__(
        self,
        n_components: int = 2,
        *,
        algorithm: str = "randomized",
        n_iter: int = 5,
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: "int | np.random.RandomState | None" = None,
        tol: float = 0.0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.n_iter = n_iter
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state
        self.tol = tol

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the components.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory, in a memory-mapped file or on Dask.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        self
            The fitted transformer.
        """
        self._fit(rows := self._training_rows(X, centred=False))
        self._explain(rows, None)
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None) -> Any:  # type: ignore[override]
        """Find the components, and return exactly what `transform` then gives for the same rows.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory, in a memory-mapped file or on Dask, where the result is lazy.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            Each row's coordinates along the components.
        """
        self._fit(rows := self._training_rows(X, centred=False))
        result = None if rows.matrix is None else _project(self.components_, None, rows.matrix)
        self._explain(rows, result)
        return self.transform(X) if result is None else result

    def _fit(self, rows: TrainingRows) -> None:
        from ._randomized import randomized_spectrum
        from ._solvers import converged_spectrum

        count, rank = int(self.n_components), min(rows.shape)
        if count > rows.shape[1]:
            raise ValueError(f"n_components={count} must be at most n_features={rows.shape[1]}.")
        if self.algorithm == "arpack" and count >= rank:
            raise ValueError(f"n_components={count} must be less than min(n_samples, n_features)={rank} with 'arpack'.")
        with one_blas_thread:
            if self.algorithm == "arpack":
                spectrum = converged_spectrum(rows, count, self.tol**2)
            else:
                random = random_state_from(self.random_state)
                spectrum = randomized_spectrum(rows, count, int(self.n_oversamples), int(self.n_iter), random)
        self.components_ = signed_components(spectrum.vectors[:, :count], rows.dtype)
        with np.errstate(over="ignore"):
            self.singular_values_ = spectrum.values[:count].astype(rows.dtype)

    def _explain(self, rows: TrainingRows, transformed: np.ndarray | None) -> None:
        """Set the explained variances, from the transformed rows if they are at hand."""
        if transformed is None:
            deviations = rows.deviations_of(functools.partial(_project, self.components_, None))
        else:
            deviations = column_moments(transformed).deviation
        shares = (deviations / (euclidean_norm(rows.moments.deviation) or math.inf)) ** 2
        with np.errstate(over="ignore", under="ignore"):
            self.explained_variance_ = (deviations**2).astype(rows.dtype)
        self.explained_variance_ratio_ = shares.astype(rows.dtype)

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Return each row's coordinates along the components.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to project. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_components)
            `X @ components_.T`, in float32 if X and the training rows both are. `set_output` can make it a table.
        """
        matrix = self._query_rows(X)
        return _project(self._checked_components(), self._names(), matrix)

    @row_by_row_streaming
    def inverse_transform(self, X: Any) -> Any:
        """Return the rows that have these coordinates. What lay along the dropped components is lost.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_components)
            Coordinates, as `transform` gives them. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            `X @ components_`, which is dense.
        """
        return self._expand(X, self._checked_components())


def _project(components: np.ndarray, names: np.ndarray | None, X: Matrix) -> np.ndarray:
    return project(X, np.zeros(X.shape[1]), components, names)
