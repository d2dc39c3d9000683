"""The support vector regressor."""

import math
from typing import Any, Self

import numpy as np

from .._core.data.indexing import row_count
from .._core.data.row_by_row import row_by_row_streaming
from .._core.parallel.progress import Progress
from .._core.validation.arrays import check_same_length
from .._core.validation.constraints import real
from .._core.validation.fitting import fitting
from .._core.validation.targets import as_one_column, check_targets
from .._kernels.svm.dual import Dual
from ..base import RegressorMixin
from ._base import KERNEL_CONSTRAINTS, KernelMachine
from ._kernel_matrix import KernelMatrix
from ._solver import new_state


class SVR(RegressorMixin, KernelMachine):
    """Support vector regressor, which fits the smoothest function that keeps most targets within `epsilon` of it.

    The function depends only on the training rows that it misses by at least `epsilon`, the support vectors. Larger
    errors cost in proportion to their size, so outliers sway it less than they sway least squares. It suits up to some
    hundred thousand rows whose columns are on one scale. `C` and `epsilon` are in the units of y, so scale y too.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        The similarity of two rows x and z:

        - "rbf": `exp(-gamma * |x - z|^2)`, which can fit any smooth shape.
        - "linear": `x . z`.
        - "poly": `(gamma * x . z + coef0) ** degree`.
        - "sigmoid": `tanh(gamma * x . z + coef0)`.
        - "precomputed": X is itself the symmetric matrix of the kernel among the training rows. To predict, it has a
          row for each new row and a column for each training row.
        - A function that takes two sets of rows, of any type, and returns their matrix. It is called once on the whole
          of X if the result fits in `cache_size`, and otherwise on parts of it.
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The scale of the "rbf", "poly" and "sigmoid" kernels. A larger one fits finer detail. "scale" means
        `1 / (n_features * X.var())`, and "auto" means `1 / n_features`.
    coef0 : float, default=0.0
        The constant of the "poly" and "sigmoid" kernels.
    tol : float, default=1e-3
        A fit ends when no two rows violate the optimality conditions by this much, in the units of y.
    C : float, default=1.0
        The cost of each unit of error beyond `epsilon`. A larger one fits the training rows more closely, and takes
        longer.
    epsilon : float, default=0.1
        The error that costs nothing. A larger one leaves fewer support vectors.
    shrinking : bool, default=True
        Whether to set aside, for a while, the rows that seem settled. It usually saves time, and the same conditions
        are checked on all rows at the end.
    cache_size : float, default=200
        The memory for rows of the kernel matrix, in MiB, for all threads together. It changes only the speed.
    verbose : bool or int, default=False
        Whether to print the numbers of steps and of support vectors after a fit.
    max_iter : int, default=-1
        The most steps, each of which changes two coefficients. -1 means no limit.

    Attributes
    ----------
    support_ : ndarray of shape (n_SV,)
        The support vectors' positions among the training rows.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        Those rows, in float64. It is empty if the kernel is precomputed or a function.
    n_support_ : ndarray of shape (1,)
        Their number.
    dual_coef_ : ndarray or sparse matrix of shape (1, n_SV)
        Each support vector's coefficient, which is positive if its target lies above the function.
    intercept_ : ndarray of shape (1,)
        The function's constant.
    coef_ : ndarray or sparse matrix of shape (1, n_features)
        The weight of each feature. Only the linear kernel has it.
    n_iter_ : int
        The number of steps.
    fit_status_ : int
        0 if the fit reached `tol`, and 1 if it ended with a `ConvergenceWarning`.
    shape_fit_ : tuple of int
        The shape of X in `fit`.
    n_features_in_ : int
        The number of features seen in `fit`, unless the kernel is a function.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X was a table whose column names are all strings.

    See Also
    --------
    SVC : The same method for classes.
    fastml.linear_model.Ridge : A linear regressor that suits any number of rows.

    Notes
    -----
    A fit takes time in proportion to about `n_samples * n_SV * n_features`. Its memory is `cache_size` and a float64
    copy of X. The solver takes other steps than scikit-learn's, so the two models agree to about `tol`.

    References
    ----------
    A. J. Smola and B. Schölkopf, "A tutorial on support vector regression", Statistics and Computing 14(3), 2004.

    Examples
    --------
    >>> from fastml.svm import SVR
    >>> model = SVR(kernel="linear", C=100, epsilon=1).fit([[0], [1], [2]], [0, 3, 6])
    >>> model.predict([[0], [1], [2]])
    array([1., 3., 5.])
    """

    _constraints = KERNEL_CONSTRAINTS | {"epsilon": [real(0, math.inf)]}

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the support vectors and their coefficients.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The training rows. For `kernel="precomputed"`, their kernel matrix, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            Each row's target.
        sample_weight : array-like of shape (n_samples,), default=None
            A factor of `C` for each row. A row whose weight is zero or negative is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = self._read_training_rows(X)
        targets = as_one_column(check_targets(y))
        check_same_length(X=row_count(X), y=len(targets))
        bounds = self._bounds(sample_weight, len(targets))
        rows = np.flatnonzero(bounds)

        solver = self._new_solver(X)
        dual = Dual(new_state(targets[rows], -bounds[rows], bounds[rows]), self.epsilon)
        with Progress("SVR", 1000) as progress:
            matrix = KernelMatrix(solver.kernel, rows, solver.cache_bytes)
            solution = solver.solve(matrix, dual, lambda share: progress.reach(int(1000 * share)))
        used = np.flatnonzero(solution.coefficients)
        self._n_support, self.n_iter_ = np.array([len(used)], np.int32), solution.n_steps
        self._record_fit(X, solver, rows[used], solution.coefficients[None, used], np.array([solution.intercept]))
        return self

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the fitted function's value for each row.

        Parameters
        ----------
        X : array-like, table, sparse matrix or Dask array of shape (n_samples, n_features)
            The rows. They may be sparse if the training rows were. For `kernel="precomputed"`, their kernel with each
            training row.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        return self._map_decisions(X, np.ravel)
