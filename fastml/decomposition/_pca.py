"""Principal component analysis."""

import math
import operator
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.state import State
from .._core.data.dataset import as_dataset
from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.blas import one_blas_thread
from .._core.parallel.blocks import map_blocks, spans
from .._core.validation.arrays import FLOAT64, Matrix, check_finite, float_type
from .._core.validation.constraints import BOOL, NONE, SEED, integer, is_integer, one_of, random_state_from, real
from .._core.validation.fitting import fitting
from .._core.validation.sparse import is_sparse
from ._base import NORMALIZERS, _Projection, project, signed_components
from ._density import Density
from ._dimension import most_probable_rank
from ._rows import TrainingRows

_SPARSE_SOLVERS = ("auto", "arpack", "covariance_eigh")
_FAR = 16  # standard deviations along the first component, beyond which a sparse column's mean is subtracted first
_ROUNDING = 1e-13  # as a share of the first singular value, within which the others are computed
_VALUES_PER_BLOCK = 1 << 17


def _typed_count(count: int, n_components: Any) -> Any:
    """Return `n_components_` in scikit-learn's type, which is NumPy's if the count was inferred from the data."""
    return count if n_components is None or is_integer(n_components) else np.int64(count)


def _retype_count(state: State) -> State:
    if "n_components_" not in state:
        return state
    return state | {"n_components_": _typed_count(state["n_components_"], state["n_components"])}


class PCA(_Projection):
    """Principal component analysis: project the centred rows on the directions along which they vary most.

    Use it to draw wide data in two dimensions, to compress it, or to remove correlation before another model. It
    follows the columns' units, so standardise those that are in different ones first. It also fits a Gaussian density,
    probabilistic PCA, by which `score` compares numbers of components.

    Parameters
    ----------
    n_components : int, float or "mle", default=None
        How many components to keep. A float between 0 and 1 keeps the fewest that explain more than that share of the
        variance. "mle" chooses by Minka's estimate, and needs at least as many rows as columns. None keeps
        `min(n_samples, n_features)`, or one fewer with "arpack" and with "auto" on sparse rows.
    copy : bool, default=True
        Ignored: X is never overwritten.
    whiten : bool, default=False
        Whether `transform` divides each output by its standard deviation, so that all have variance 1.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}, default="auto"
        "randomized" is the approximation of Halko, Martinsson and Tropp. The others all give the converged components,
        by a route that suits the data. As in scikit-learn, "arpack" and "randomized" need a whole number of components,
        "arpack" fewer than `min(n_samples, n_features)`, and "full" and "randomized" dense rows.
    tol : float, default=0.0
        With "arpack", or "auto" on sparse rows, an iteration may stop once each eigenvector's residual is `tol**2`
        times its eigenvalue. 0 goes on to the level of rounding.
    iterated_power : int or "auto", default="auto"
        The number of power iterations of "randomized". "auto" is 7 for fewer than a tenth of the components, else 4.
    n_oversamples : int, default=10
        How many directions beyond `n_components` "randomized" follows. More of them improve the approximation.
    power_iteration_normalizer : {"auto", "QR", "LU", "none"}, default="auto"
        Ignored, since it changes only the rounding: the directions are always kept orthonormal.
    random_state : int, RandomState or None, default=None
        The source of the directions that "randomized" starts from. The other solvers do not depend on it.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The directions, as orthonormal rows in order of falling variance. Each one's largest entry is positive.
    explained_variance_ : ndarray of shape (n_components_,)
        The variance of the rows along each component, with `n_samples - 1` degrees of freedom.
    explained_variance_ratio_ : ndarray of shape (n_components_,)
        Each component's share of the total variance.
    singular_values_ : ndarray of shape (n_components_,)
        The singular values of the centred rows.
    mean_ : ndarray of shape (n_features,)
        The mean of each column.
    noise_variance_ : float
        The mean variance along the other `min(n_samples, n_features) - n_components_` components, or 0 without any.
    n_components_ : int
        The number of components that were kept.
    n_samples_ : int
        The number of rows seen in fitting.
    n_features_in_ : int
        The number of columns seen in fitting.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    TruncatedSVD : The same without centring, as is usual for text.
    fastml.plot.explained_variance : Draws the shares of variance, to choose `n_components`.

    Notes
    -----
    Tall, dense data takes one pass and no copy, so it may be in a file or on Dask. A further pass is made if a wanted
    variance is too small beside the first for the covariance matrix to resolve it. A few components of a matrix that is
    large on both sides are found by block Lanczos. Sparse rows stay sparse.

    Unlike in scikit-learn, "auto" never approximates, data far from the origin keeps its digits, and `whiten` does not
    change the density.

    References
    ----------
    Tipping and Bishop, "Probabilistic principal component analysis", 1999.

    Minka, "Automatic choice of dimensionality for PCA", 2000.

    Halko, Martinsson and Tropp, "Finding structure with randomness", 2011.

    Examples
    --------
    >>> from fastml.decomposition import PCA
    >>> model = PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_
    array([[0.6, 0.8]])
    >>> model.transform([[9, 12]])
    array([[10.]])
    """

    _migrations = (_retype_count,)
    _constraints = {
        "n_components": [integer(0), real(0, 1, "()"), one_of("mle"), NONE],
        "copy": [BOOL],
        "whiten": [BOOL],
        "svd_solver": [one_of("auto", "full", "covariance_eigh", "arpack", "randomized")],
        "tol": [real(0, math.inf)],
        "iterated_power": [one_of("auto"), integer(0)],
        "n_oversamples": [integer(1)],
        "power_iteration_normalizer": NORMALIZERS,
        "random_state": SEED,
    }

    def __init__(
        self,
        n_components: int | float | str | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: str = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: "int | np.random.RandomState | None" = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def _traits(self) -> Traits:
        return super()._traits()._replace(sparse=self.svd_solver in _SPARSE_SOLVERS)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the mean and the principal components.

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
        self._fit(self._training_rows(X, centred=True))
        return self

    @fitting
    def fit_transform(self, X: Any, y: Any = None) -> Any:  # type: ignore[override]
        """Find the principal components, and return exactly what `transform` then gives for the same rows.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows, in memory, in a memory-mapped file or on Dask, where the result is lazy.
        y : None
            Ignored. It is accepted so that the transformer can be a step of a pipeline.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            Each row's coordinates along the components.
        """
        self._fit(rows := self._training_rows(X, centred=True))
        return self.transform(X) if rows.matrix is None else self._project(rows.matrix)

    def _fit(self, rows: TrainingRows) -> None:
        from ._randomized import randomized_spectrum
        from ._solvers import converged_spectrum, count_for_share

        n_rows, rank = rows.shape[0], min(rows.shape)
        solver = self._effective_solver(rows)
        wanted = self._wanted_components(rows.shape, solver)
        with one_blas_thread:
            if solver == "randomized":
                automatic = 7 if wanted < 0.1 * rank else 4
                n_iterations = automatic if self.iterated_power == "auto" else int(self.iterated_power)
                random = random_state_from(self.random_state)
                spectrum = randomized_spectrum(rows, int(wanted), int(self.n_oversamples), n_iterations, random)
            else:
                spectrum = converged_spectrum(rows, wanted, self.tol**2 if solver == "arpack" else 0)
        values, norm = spectrum.values[:rank], spectrum.norm
        shares = (values / (norm or 1)) ** 2
        if self.n_components == "mle":
            count = most_probable_rank(values, n_rows, max(_ROUNDING, float(np.finfo(rows.dtype).eps)))
        else:
            count = wanted if isinstance(wanted, int) else count_for_share(shares, wanted)
        other_shares = shares[count:].sum() if len(shares) == rank else max(1 - shares[:count].sum(), 0)

        root_freedom = np.sqrt(max(n_rows - 1, 1))
        with np.errstate(over="ignore", under="ignore"):
            self.singular_values_ = values[:count].astype(rows.dtype)
            self.explained_variance_ = ((values[:count] / root_freedom) ** 2).astype(rows.dtype)
            noise = (math.sqrt(other_shares / max(rank - count, 1)) * norm / root_freedom) ** 2
            self.noise_variance_ = rows.dtype.type(noise)
        if self.whiten and count and norm and not np.finfo(rows.dtype).tiny < self.explained_variance_[0] < math.inf:
            raise ValueError(f"The variance of X is out of the range of {rows.dtype}. Rescale X before whitening it.")
        self.explained_variance_ratio_ = shares[:count].astype(rows.dtype)
        self.components_ = signed_components(spectrum.vectors[:, :count], rows.dtype)
        self.mean_, self.n_samples_ = spectrum.mean.astype(rows.dtype), n_rows
        self.n_components_ = _typed_count(count, self.n_components)

    def _effective_solver(self, rows: TrainingRows) -> str:
        """Return the one of scikit-learn's solvers whose limits apply."""
        if not is_sparse(rows.matrix):
            return "full" if self.svd_solver == "auto" else self.svd_solver
        if self.svd_solver not in _SPARSE_SOLVERS:
            raise TypeError(
                'PCA only support sparse inputs with the "arpack" and "covariance_eigh" solvers, while '
                f'"{self.svd_solver}" was passed. Leave svd_solver at "auto", or use TruncatedSVD.'
            )
        if self.svd_solver != "auto":
            return self.svd_solver
        count, rank = self.n_components, min(rows.shape)
        return "arpack" if (rank > 1 if count is None else is_integer(count) and 0 < int(count) < rank) else "full"

    def _wanted_components(self, shape: tuple[int, int], solver: str) -> int | float:
        """Return how many components to compute, or their share of the variance."""
        rank, is_partial = min(shape), solver in ("arpack", "randomized")
        wanted = rank - (solver == "arpack") if self.n_components is None else self.n_components
        if isinstance(wanted, str):
            if is_partial:
                raise ValueError(f"n_components={wanted!r} cannot be a string with svd_solver={solver!r}.")
            if shape[0] < shape[1]:
                raise ValueError(f"n_components='mle' is only supported if n_samples >= n_features. X is {shape}.")
            return rank
        limit = f"min(n_samples, n_features)={rank} with svd_solver={solver!r}"
        if not is_partial <= wanted <= rank:
            also = " or 'auto'" * (self.svd_solver == "auto")
            raise ValueError(f"n_components={wanted} must be between {int(is_partial)} and {limit}{also}.")
        if solver == "arpack" and wanted == rank:
            raise ValueError(f"n_components={wanted} must be strictly less than {limit}.")
        return int(wanted) if is_integer(wanted) else float(wanted)

    @row_by_row_streaming
    def transform(self, X: Any) -> Any:
        """Return each row's coordinates along the components, from the mean.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to project. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            The coordinates, in float32 if X and the training rows both are. `set_output` can make it a table.
        """
        return self._project(self._query_rows(X))

    def _project(self, X: Matrix) -> np.ndarray:
        components, mean = self._checked_components(), self._checked_mean()
        if self.whiten:
            components = (components.T / self._whitening_scales(components)).T
        far = _FAR * math.sqrt(np.max(self.explained_variance_, initial=0)) if is_sparse(X) else math.inf
        return project(X, mean, components, self._names(), far)

    @row_by_row_streaming
    def inverse_transform(self, X: Any) -> Any:
        """Return the rows that have these coordinates. What lay along the dropped components is lost.

        Parameters
        ----------
        X : array-like or table of shape (n_samples, n_components_)
            Coordinates, as `transform` gives them. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples, n_features)
            The rows, in the original units.
        """
        components = self._checked_components()
        if self.whiten:
            components = components * self._whitening_scales(components)[:, None]
        result, mean = self._expand(X, components), self._checked_mean()
        blocks = spans(len(result), _VALUES_PER_BLOCK // len(mean) + 1)
        map_blocks(lambda rows: np.add(result[rows], mean, out=result[rows]), blocks)
        return result

    @row_by_row_streaming
    def score_samples(self, X: Any) -> Any:
        """Return the log-density of each row under probabilistic PCA, a Gaussian with `get_covariance`.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to score. Dask input gives a lazy result.

        Returns
        -------
        ndarray of shape (n_samples,)
            The natural logarithms. All are minus infinity if the covariance is singular, so that there is no density.
        """
        matrix = self._query_rows(X)
        check_finite(matrix, "X", columns=self._names())
        scores = self._density().log_densities(matrix)
        return scores.astype(np.result_type(float_type(matrix.dtype), self.components_.dtype), copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """Return the mean log-density of the rows. On held-out rows, it is highest for the best `n_components`.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The rows to score, in memory, in a memory-mapped file or on Dask.
        y : None
            Ignored. It is accepted so that searches can call the method.

        Returns
        -------
        float
            The mean of `score_samples`.
        """

        def total_and_count(scores: np.ndarray) -> np.ndarray:
            return np.array([scores.sum(dtype=FLOAT64), len(scores)])

        total, count = as_dataset(self.score_samples(X)).reduce(total_and_count, operator.add)
        return float(total / count)

    def get_covariance(self) -> np.ndarray:
        """Return the model's covariance: `explained_variance_` along the components, and `noise_variance_` across.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The covariance matrix. With all the components, it is that of the training rows.
        """
        return self._density().covariance().astype(self.components_.dtype, copy=False)

    def get_precision(self) -> np.ndarray:
        """Return the inverse of the model's covariance. It raises a `LinAlgError` if that is singular.

        Returns
        -------
        ndarray of shape (n_features, n_features)
            The precision matrix.
        """
        return self._density().precision().astype(self.components_.dtype, copy=False)

    def _density(self) -> Density:
        components, noise = self._checked_components(), float(self.noise_variance_)
        variances = np.maximum(self._checked_variances(components), noise, dtype=FLOAT64)
        return Density(self._checked_mean(), np.asfortranarray(components, FLOAT64), variances, noise)

    def _whitening_scales(self, components: np.ndarray) -> np.ndarray:
        """Return the standard deviations, raised to the level of rounding so that no output is infinite."""
        deviations = np.sqrt(self._checked_variances(components).astype(components.dtype))
        return np.maximum(deviations, np.finfo(deviations.dtype).eps * deviations.max(initial=0) or 1)

    def _checked_variances(self, components: np.ndarray) -> np.ndarray:
        self._require_consistent("explained_variance_", np.shape(self.explained_variance_) == (len(components),))
        return np.asarray(self.explained_variance_)

    def _checked_mean(self) -> np.ndarray:
        self._require_consistent("mean_", np.shape(self.mean_) == (self.n_features_in_,))
        return np.asarray(self.mean_)
