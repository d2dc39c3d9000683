"""The estimator and the function."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..._core.compat.bridge import Traits
from ..._core.config import overridden
from ..._core.parallel.blas import one_blas_thread
from ..._core.parallel.machine import thread_count
from ..._core.validation.arrays import FLOAT64, Matrix, as_floats
from ..._core.validation.constraints import (
    BOOL,
    CALLABLE,
    N_JOBS,
    NONE,
    SEED,
    check_parameters,
    instance_of,
    integer,
    one_of,
    random_state_from,
    real,
)
from ..._core.validation.fitting import fitting
from ..._core.warn import warn
from ...base import BaseEstimator, ClusterMixin
from ...exceptions import ConvergenceWarning
from ...metrics._pairwise_kernels import KERNELS, kernel_matrix
from .._kmeans import KMeans
from ._affinity import neighbour_graph, require_dense_memory, symmetrised, user_affinities
from ._labels import cluster_qr, discretize

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")
_AUTO_TOLERANCE = 1e-6


class SpectralClustering(ClusterMixin, BaseEstimator):
    """Find a given number of clusters of any shape, by cutting a graph of similar rows where it is weakest.

    Each pair of rows gets an *affinity*. The first eigenvectors of that graph's normalised Laplacian give each row new
    coordinates, in which well-connected rows lie close together, and the rows are clustered there. Choose it for rings,
    crescents and other connected shapes when you know how many there are, or when your data is a graph already.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    eigen_solver : {"arpack", "lobpcg", "amg"}, default=None
        A hint that never changes the result. The solver is chosen from the graph, and needs no other package.
    n_components : int, default=None
        The number of eigenvectors. None means `n_clusters`. "discretize" and "cluster_qr" make one cluster for each.
    random_state : int or RandomState instance, default=None
        Draws the starting vectors, and the start of "kmeans" and "discretize". An int makes the result repeatable.
    n_init : int, default=10
        How many times "kmeans" runs. The run with the lowest inertia is kept.
    gamma : float, default=1.0
        The coefficient of the kernels that have one. For "rbf", rows much further apart than `1 / sqrt(gamma)` have
        almost no affinity, so it must suit the scale of X.
    affinity : str or callable, default="rbf"
        How alike two rows x and y are. Affinities should not be negative, and a row's with itself is ignored.

        - "nearest_neighbors": 1 if each is among the other's `n_neighbors` nearest rows, and 0.5 if only one is. This
          graph is sparse, so choose it for more than about 20,000 rows.
        - "rbf": `exp(-gamma * d**2)` of the Euclidean distance. "laplacian" and "chi2" are `exp(-gamma * d)` of the
          Manhattan and chi-squared distances. "additive_chi2" is minus the latter, which a fit refuses as negative.
        - "linear": `x @ y`. "poly" or "polynomial": `(gamma * x @ y + coef0) ** degree`. "sigmoid":
          `tanh(gamma * x @ y + coef0)`. "cosine": the cosine of their angle.
        - "precomputed": X is the square matrix of affinities, dense or sparse.
        - "precomputed_nearest_neighbors": as "nearest_neighbors", from a square X of distances, dense or sparse.
        - A symmetric function of two rows, which Numba compiles.
    n_neighbors : int, default=10
        The number of neighbours of each row, itself included, for the two affinities that use them.
    eigen_tol : float or "auto", default="auto"
        The largest residual of an eigenvector, as a share of the gap to the eigenvalues that are not used. "auto" is
        1e-6, and 0 asks for all that rounding allows. A fit that does not reach it gives a `ConvergenceWarning`.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How rows are clustered in the new coordinates. "discretize" and "cluster_qr" rotate them until each row lies
        near an axis. The first depends less on its start than K-Means does, and the second has no random start.
    degree : float, default=3
        The power of the polynomial kernel.
    coef0 : float, default=1
        The constant term of the polynomial and sigmoid kernels.
    kernel_params : dict, default=None
        Keyword arguments for a callable `affinity`. The named ones ignore it.
    n_jobs : int, default=None
        The number of threads. None uses the `n_threads` setting, which is all cores by default.
    verbose : bool, default=False
        Whether to print the progress of labelling.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    affinity_matrix_ : {ndarray, sparse matrix} of shape (n_samples, n_samples)
        The affinities, in float64.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names. It is set only if X is a table whose columns are named by strings.

    See Also
    --------
    spectral_clustering : The same clustering of a matrix of affinities, as a function.
    HDBSCAN : Clusters of any shape whose number is unknown, with noise set apart.
    KMeans : Compact clusters, which can also label new rows.

    Notes
    -----
    On a sparse graph, the eigenvectors take time and memory about in proportion to the rows. A kernel takes 8 bytes
    for each pair of rows, and twice that while it separates clusters that are barely linked. One that cannot fit in
    memory is refused before any work.

    A graph that falls into several pieces brings a warning. If there are `n_clusters` pieces, they are the clusters.
    If there are more, the largest get the eigenvectors, where scikit-learn's choice depends on rounding.

    References
    ----------
    .. [1] J. Shi and J. Malik, "Normalized cuts and image segmentation", IEEE Transactions on Pattern Analysis and
       Machine Intelligence 22(8), 2000.
    .. [2] S. X. Yu and J. Shi, "Multiclass spectral clustering", ICCV, 2003.
    .. [3] A. Damle, V. Minden and L. Ying, "Simple, direct and efficient multi-way spectral clustering", Information
       and Inference 8(1), 2019.

    Examples
    --------
    >>> from fastml.cluster import SpectralClustering
    >>> from fastml.datasets import make_circles
    >>> X, ring = make_circles(300, factor=0.4, noise=0.03, random_state=0)
    >>> labels = SpectralClustering(2, gamma=50, random_state=0).fit_predict(X)
    >>> len(set(zip(labels, ring)))  # each ring is one cluster
    2
    """

    _constraints = {
        "n_clusters": [integer(1)],
        "eigen_solver": [one_of("arpack", "lobpcg", "amg"), NONE],
        "n_components": [integer(1), NONE],
        "random_state": SEED,
        "n_init": [integer(1)],
        "gamma": [real(0, math.inf)],
        "affinity": [one_of(*KERNELS, "nearest_neighbors", *_PRECOMPUTED), CALLABLE],
        "n_neighbors": [integer(1)],
        "eigen_tol": [real(0, math.inf), one_of("auto")],
        "assign_labels": [one_of("kmeans", "discretize", "cluster_qr")],
        "degree": [real(0, math.inf)],
        "coef0": [real(-math.inf, math.inf, "()")],
        "kernel_params": [instance_of(dict), NONE],
        "n_jobs": N_JOBS,
        "verbose": [integer(0), BOOL],
    }

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Any = None,
        n_init: int = 10,
        gamma: float = 1.0,
        affinity: str | Callable[..., float] = "rbf",
        n_neighbors: int = 10,
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _traits(self) -> Traits:
        return Traits("clusterer", sparse=True, pairwise=self.affinity in _PRECOMPUTED)

    @fitting
    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows to cluster. For a precomputed `affinity`, their affinities or distances, of shape (n_samples,
            n_samples). Affinities that are not symmetric are averaged with their transpose, with a warning.
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.

        Returns
        -------
        SpectralClustering
            This estimator, fitted.
        """
        with overridden({"n_threads": thread_count(self.n_jobs)}):
            rows = self._training_matrix(X, convert=False)
            self._check_shape(*rows.shape)
            self.affinity_matrix_ = graph = self._affinities(rows)
            if self.affinity == "precomputed" or callable(self.affinity):
                graph = symmetrised(graph)
            random = random_state_from(self.random_state)
            self.labels_ = self._assign_labels(self._embed(graph, random), random)
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:  # type: ignore[override]
        """Cluster the rows of X, and return each row's cluster.

        Parameters
        ----------
        X : {array-like, table, sparse matrix} of shape (n_samples, n_features)
            The rows to cluster. For a precomputed `affinity`, their affinities or distances, of shape (n_samples,
            n_samples).
        y : object, default=None
            Not used. It is accepted so that pipelines can pass it.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's cluster.
        """
        return self.fit(X).labels_

    def _check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_rows < 2:
            raise ValueError("Found array with 1 sample(s) while a minimum of 2 is required by SpectralClustering.")
        for name, count in [("n_clusters", self.n_clusters), ("n_components", self.n_components or 1)]:
            if count > n_rows:
                raise ValueError(f"n_samples={n_rows} should be >= {name}={count}.")
        if self.affinity in _PRECOMPUTED and n_rows != n_columns:
            raise ValueError(f"Precomputed matrix must be square. Input is a {n_rows}x{n_columns} matrix.")
        if self.affinity not in _PRECOMPUTED and n_rows == n_columns:
            warn('X is square, and is read as rows of features. If it holds affinities, set affinity="precomputed".')

    def _affinities(self, X: Matrix) -> Matrix:
        if self.affinity in ("nearest_neighbors", "precomputed_nearest_neighbors"):
            metric = "euclidean" if self.affinity == "nearest_neighbors" else "precomputed"
            return neighbour_graph(as_floats(X), int(self.n_neighbors), metric)
        if self.affinity != "precomputed" or (isinstance(X, np.ndarray) and X.dtype != FLOAT64):
            require_dense_memory(X.shape[0])
        X = X.astype(FLOAT64, copy=False)
        if callable(self.affinity):
            return user_affinities(X, self.affinity, self.kernel_params or {})
        if self.affinity == "precomputed":
            return X
        return kernel_matrix(self.affinity, X, X, self.gamma, self.degree, self.coef0)

    def _embed(self, graph: Matrix, random: "np.random.RandomState") -> np.ndarray:
        from ..._linalg.laplacian import laplacian_embedding

        # scikit-learn draws a number for each row here. Drawing as many gives the labelling the same start as its.
        seed = np.asarray(random.random_sample(graph.shape[0]))[:1].view(np.uint64)
        tolerance = _AUTO_TOLERANCE if self.eigen_tol == "auto" else float(self.eigen_tol)
        n_vectors = int(self.n_components or self.n_clusters)
        embedding = laplacian_embedding(graph, n_vectors, tolerance, np.random.default_rng(seed))
        if embedding.n_pieces > 1:
            warn(
                f"Graph is not fully connected: it has {embedding.n_pieces:,} pieces. If they are not the clusters "
                "that you want, link them with a larger n_neighbors or a smaller gamma."
            )
        if not embedding.has_converged:
            warn(
                "The eigenvectors did not converge, so the clusters may be inexact. Raise eigen_tol, or choose an "
                "affinity that is never negative.",
                ConvergenceWarning,
            )
        return embedding.vectors

    def _assign_labels(self, vectors: np.ndarray, random: "np.random.RandomState") -> np.ndarray:
        if self.verbose:
            print(f"Computing label assignment using {self.assign_labels}")
        if self.assign_labels == "kmeans":
            model = KMeans(self.n_clusters, n_init=self.n_init, random_state=random, verbose=self.verbose)
            return model.fit(vectors).labels_
        with one_blas_thread:
            return cluster_qr(vectors) if self.assign_labels == "cluster_qr" else discretize(vectors, random)


def spectral_clustering(
    affinity: Any,
    *,
    n_clusters: int = 8,
    n_components: int | None = None,
    eigen_solver: str | None = None,
    random_state: Any = None,
    n_init: int = 10,
    eigen_tol: float | str = "auto",
    assign_labels: str = "kmeans",
    verbose: bool = False,
) -> np.ndarray:
    """Cluster the nodes of a graph by cutting it where it is weakest, and return their labels.

    The first eigenvectors of the graph's normalised Laplacian give each node coordinates, in which it is clustered.

    Parameters
    ----------
    affinity : {array-like, table, sparse matrix} of shape (n_samples, n_samples)
        The weight of each edge, larger for nodes that are more alike. It should be symmetric and not negative. The
        diagonal is ignored.
    n_clusters : int, default=8
        The number of clusters.
    n_components : int, default=None
        The number of eigenvectors. None means `n_clusters`. "discretize" and "cluster_qr" make one cluster for each.
    eigen_solver : {"arpack", "lobpcg", "amg"}, default=None
        A hint that never changes the result.
    random_state : int or RandomState instance, default=None
        Draws the starting vectors, and the start of "kmeans" and "discretize". An int makes the result repeatable.
    n_init : int, default=10
        How many times "kmeans" runs. The run with the lowest inertia is kept.
    eigen_tol : float or "auto", default="auto"
        The largest residual of an eigenvector, as a share of the gap to the eigenvalues that are not used. "auto" is
        1e-6, and 0 asks for all that rounding allows.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How nodes are clustered in the new coordinates: by K-Means, or by rotating them until each lies near an axis.
    verbose : bool, default=False
        Whether to print the progress of labelling.

    Returns
    -------
    ndarray of shape (n_samples,)
        Each node's cluster.

    See Also
    --------
    SpectralClustering : The estimator, which can also build the graph from rows of features.

    Examples
    --------
    >>> from fastml.cluster import spectral_clustering
    >>> path = [[0, 9, 0, 0], [9, 0, 1, 0], [0, 1, 0, 8], [0, 0, 8, 0]]
    >>> labels = spectral_clustering(path, n_clusters=2, random_state=0)
    >>> labels == labels[0]
    array([ True,  True, False, False])
    """
    model = SpectralClustering(
        n_clusters,
        affinity="precomputed",
        n_components=n_components,
        eigen_solver=eigen_solver,
        random_state=random_state,
        n_init=n_init,
        eigen_tol=eigen_tol,
        assign_labels=assign_labels,
        verbose=verbose,
    )
    check_parameters("spectral_clustering", SpectralClustering._constraints, model.get_params())
    return model.fit(affinity).labels_
