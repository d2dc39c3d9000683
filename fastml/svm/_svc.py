"""The support vector classifier."""

from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.data.indexing import row_count
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.class_weights import weights_by_class
from .._core.validation.constraints import BOOL, NONE, SEED, instance_of, one_of, random_state_from
from .._core.validation.fitting import check_fitted, fitting
from .._core.validation.targets import check_label_column, encode_labels
from .._kernels.svm.votes import count_votes, couple_probabilities
from ..base import ClassifierMixin
from ..exceptions import NotFittedError
from ._base import KERNEL_CONSTRAINTS, KernelMachine, positive_product
from ._one_vs_one import OneVsOne


def _wants_probabilities(model: "SVC") -> bool:
    return model.probability != "deprecated" and bool(model.probability)


def _require_probabilities(model: "SVC") -> bool:
    if not _wants_probabilities(model):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(ClassifierMixin, KernelMachine):
    """Support vector classifier, which separates classes by the widest margin under a kernel.

    The boundary depends only on the training rows that lie within the margin or on its wrong side, the support vectors.
    It is a strong choice for up to some hundred thousand rows whose columns are on one scale, so put a `StandardScaler`
    before it. With more than two classes, a classifier for each pair of them casts a vote.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a row that violates the margin. A larger one fits the training rows more closely, and takes longer.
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
    shrinking : bool, default=True
        Whether to set aside, for a while, the rows that seem settled. It usually saves time, and the same conditions
        are checked on all rows at the end.
    probability : bool or "deprecated", default="deprecated"
        Whether to offer `predict_proba`. It takes five more fits, for a cross-validation. "deprecated" means False.
    tol : float, default=1e-3
        A fit ends when no two rows violate the optimality conditions by this much, in units of the decision function.
    cache_size : float, default=200
        The memory for rows of the kernel matrix, in MiB, for all threads together. It changes only the speed.
    class_weight : dict or "balanced", default=None
        A factor of `C` for each class, by label. "balanced" makes it inversely proportional to the class's number of
        rows. None gives every class 1.
    verbose : bool or int, default=False
        Whether to print the numbers of steps and of support vectors after a fit.
    max_iter : int, default=-1
        The most steps for each pair of classes, each of which changes two coefficients. -1 means no limit.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair of classes. It does not affect the fit.
    break_ties : bool, default=False
        If True, classes with equally many votes are ranked by their decisions. If False, the first of them wins.
    random_state : int or RandomState, default=None
        Draws the folds for `probability=True`. The rest of a fit is not random.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    support_ : ndarray of shape (n_SV,)
        The support vectors' positions among the training rows, class by class.
    support_vectors_ : ndarray or sparse matrix of shape (n_SV, n_features)
        Those rows, in float64. It is empty if the kernel is precomputed or a function.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors of each class.
    dual_coef_ : ndarray or sparse matrix of shape (n_classes - 1, n_SV)
        Each support vector's coefficient against each of the other classes, in their order. With two classes it is
        positive for the second class. With more, it is positive for the first class of the pair.
    intercept_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The constant of each pair's decision. The pairs are in the order (0, 1), (0, 2), ..., (1, 2), ...
    coef_ : ndarray or sparse matrix of shape (n_classes * (n_classes - 1) / 2, n_features)
        Each pair's weight for each feature. Only the linear kernel has it.
    class_weight_ : ndarray of shape (n_classes,)
        Each class's factor of `C`.
    probA_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The slope of each pair's sigmoid. It is empty without `probability=True`.
    probB_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The offset of each pair's sigmoid. It is empty without `probability=True`.
    n_iter_ : ndarray of shape (n_classes * (n_classes - 1) / 2,)
        The number of steps for each pair.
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
    SVR : The same method for a numeric target.
    fastml.linear_model.LogisticRegression : A linear classifier that suits any number of rows.

    Notes
    -----
    A fit takes time in proportion to about `n_samples * n_SV * n_features`. Its memory is `cache_size` and a float64
    copy of X. The solver takes other steps than scikit-learn's, so the two models agree to about `tol`.

    References
    ----------
    C. Cortes and V. Vapnik, "Support-vector networks", Machine Learning 20(3), 1995.

    R.-E. Fan, P.-H. Chen and C.-J. Lin, "Working set selection using second order information for training support
    vector machines", Journal of Machine Learning Research 6, 2005.

    Examples
    --------
    >>> from fastml.svm import SVC
    >>> model = SVC(kernel="linear", C=1e6).fit([[-3], [0], [4], [9]], ["low", "low", "high", "high"])
    >>> model.support_vectors_.ravel()
    array([4., 0.])
    >>> model.predict([[1.9], [2.1]]).tolist()
    ['low', 'high']
    """

    _probA: np.ndarray
    _probB: np.ndarray

    _constraints = KERNEL_CONSTRAINTS | {
        "probability": [BOOL, one_of("deprecated")],
        "class_weight": [one_of("balanced"), instance_of(dict), NONE],
        "decision_function_shape": [one_of("ovr", "ovo")],
        "break_ties": [BOOL],
        "random_state": SEED,
    }

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = "deprecated",
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the support vectors and their coefficients.

        Parameters
        ----------
        X : array-like, table or sparse matrix of shape (n_samples, n_features)
            The training rows. For `kernel="precomputed"`, their kernel matrix, of shape (n_samples, n_samples).
        y : array-like of shape (n_samples,)
            Each row's class.
        sample_weight : array-like of shape (n_samples,), default=None
            A factor of `C` for each row. A row whose weight is zero or negative is left out.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = self._read_training_rows(X)
        self.classes_, codes = encode_labels(check_label_column(y, row_count(X)))
        if len(self.classes_) < 2:
            raise ValueError("The number of classes has to be greater than one; got 1 class")
        self.class_weight_ = weights_by_class(self.class_weight, self.classes_, codes)
        bounds = positive_product(self._bounds(sample_weight, len(codes)), self.class_weight_[codes])
        if np.count_nonzero(np.bincount(codes[bounds > 0])) < 2:
            raise ValueError("Invalid input - all samples with positive weights belong to the same class.")
        seed = random_state_from(self.random_state).randint(2**31 - 1) if _wants_probabilities(self) else None

        solver = self._new_solver(X)
        pairs = OneVsOne(solver, codes, len(self.classes_), bounds, seed).train()
        self._n_support, self._probA, self._probB = pairs.counts.astype(np.int32), pairs.slopes, pairs.offsets
        self.n_iter_ = np.minimum(pairs.n_steps, 2**31 - 1).astype(np.int32)
        sign = self._sign()
        self._record_fit(X, solver, pairs.support, sign * pairs.coefficients, sign * pairs.intercepts)
        return self

    def _sign(self) -> int:
        """Return the factor between the public decisions and those that are positive for a pair's first class."""
        return -1 if len(self.classes_) == 2 else 1

    @row_by_row_streaming
    def decision_function(self, X: Any) -> np.ndarray:
        """Return how strongly each row belongs to each class.

        Parameters
        ----------
        X : array-like, table, sparse matrix or Dask array of shape (n_samples, n_features)
            The rows. They may be sparse if the training rows were. For `kernel="precomputed"`, their kernel with each
            training row.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_classes * (n_classes - 1) / 2)
            With two classes, a number that is positive for the second, and is 1 or -1 at the edges of the margin. With
            more, "ovo" gives such a number for each pair, positive for its first class. "ovr" gives each class's votes,
            plus the sum of its decisions squeezed to between -1/3 and 1/3.
        """
        check_fitted(self)
        if (n_classes := len(self.classes_)) == 2:
            return self._map_decisions(X, np.ravel)
        if self.decision_function_shape == "ovo":
            return self._map_decisions(X, np.asarray)
        return self._map_decisions(X, lambda decisions: count_votes(decisions, n_classes, True))

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the class that wins the most pairs for each row.

        Parameters
        ----------
        X : array-like, table, sparse matrix or Dask array of shape (n_samples, n_features)
            The rows. They may be sparse if the training rows were. For `kernel="precomputed"`, their kernel with each
            training row.

        Returns
        -------
        ndarray of shape (n_samples,)
            Each row's class.
        """
        check_fitted(self)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        n_classes = len(self.classes_)

        def choose(decisions: np.ndarray) -> np.ndarray:
            if n_classes == 2:
                return (decisions[:, 0] >= 0).astype(np.intp)
            return count_votes(decisions, n_classes, self.break_ties).argmax(axis=1)

        return self.classes_.take(self._map_decisions(X, choose))

    @available_if(_require_probabilities)
    @row_by_row_streaming
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class for each row. It needs `probability=True`.

        The probabilities come from a cross-validation, so near the boundary the likeliest class may not be `predict`'s.

        Parameters
        ----------
        X : array-like, table, sparse matrix or Dask array of shape (n_samples, n_features)
            The rows. They may be sparse if the training rows were. For `kernel="precomputed"`, their kernel with each
            training row.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of `classes_`.
        """
        slopes, offsets = (np.array(values, np.float64) for values in (self.probA_, self.probB_))
        if slopes.size == 0:
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        slopes *= self._sign()
        n_classes = len(self.classes_)
        return self._map_decisions(X, lambda decisions: couple_probabilities(decisions, n_classes, slopes, offsets))

    @available_if(_require_probabilities)
    @row_by_row_streaming
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Return the logarithm of each class's probability for each row. It needs `probability=True`.

        Parameters
        ----------
        X : array-like, table, sparse matrix or Dask array of shape (n_samples, n_features)
            The rows. They may be sparse if the training rows were. For `kernel="precomputed"`, their kernel with each
            training row.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The logarithms, in the order of `classes_`.
        """
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> np.ndarray:
        """The slope of each pair's sigmoid."""
        check_fitted(self)
        return self._probA

    @property
    def probB_(self) -> np.ndarray:
        """The offset of each pair's sigmoid."""
        check_fitted(self)
        return self._probB
