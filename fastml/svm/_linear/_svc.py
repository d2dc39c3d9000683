"""The linear support vector classifier."""

from typing import Any, Self

import numpy as np

from ..._core.validation.class_weights import weights_by_class
from ..._core.validation.constraints import NONE, instance_of, one_of
from ..._core.validation.fitting import fitting
from ..._core.validation.targets import check_label_column
from ...linear_model._base import _LinearClassifier
from .._weights import row_weights
from ._base import LINEAR_CONSTRAINTS, LinearMachine
from ._problem import Problem


class LinearSVC(_LinearClassifier, LinearMachine):
    """A classifier that separates each class from the rest by a hyperplane with a wide margin.

    Choose it for text and other data with many features, or where there are too many rows for `SVC`. With the signs
    `y` of one class against the rest, it minimises `penalty(w) + C * sum(weight * loss(y * (X @ w)))`. The intercept
    is the weight of a constant column, so it is penalised too.

    Parameters
    ----------
    penalty : {"l1", "l2"}, default="l2"
        "l2" is half the sum of the coefficients' squares. "l1" is the sum of their sizes, which makes many of them
        exactly 0. It needs the squared hinge loss.
    loss : {"hinge", "squared_hinge"}, default="squared_hinge"
        The hinge loss of a margin `m` is `max(0, 1 - m)`. Its square is smooth, and quicker to minimise.
    dual : "auto" or bool, default="auto"
        A hint that has no effect, since the solver is chosen from the data. As in scikit-learn, True is refused with
        an L1 penalty, and False with the hinge loss.
    tol : float, default=1e-4
        The fit ends when the objective is within this share of its minimum, and usually much closer. Values under
        1e-11 count as that.
    C : float, default=1.0
        The weight of the loss against the penalty. It must be positive. A smaller value gives a wider margin and
        smaller coefficients.
    multi_class : {"ovr"}, default="ovr"
        Each class is fitted against the rest. scikit-learn's "crammer_singer" is refused.
    fit_intercept : bool, default=True
        Whether to fit an intercept. Without one, each hyperplane passes through the origin.
    intercept_scaling : float, default=1
        The value of the constant column. The larger it is, the less the intercept is penalised.
    class_weight : dict or "balanced", default=None
        A factor on C for each class. "balanced" gives all classes the same total weight. With more than two classes,
        a class's factor counts only in its own problem, where the other classes' rows have the factor 1.
    verbose : int, default=0
        If not 0, print each class's number of iterations.
    random_state : int, RandomState or None, default=None
        The seed of the order in which coordinate descent visits the rows, which changes the model only within `tol`.
        None is a fixed order.
    max_iter : int, default=1000
        The most iterations for a class: sweeps of coordinate descent and Newton steps together. A fit that needs more
        stops with a `ConvergenceWarning`.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The weight of each feature for each class. With two classes there is one row, for `classes_[1]`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant in each class's score. It is 0.0 without `fit_intercept`.
    classes_ : ndarray of shape (n_classes,)
        The class labels, sorted.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features, if X had column names that are all strings.
    n_iter_ : int
        The most iterations that any class took.

    See Also
    --------
    SVC : A support vector classifier with kernels, whose intercept is not penalised.
    LinearSVR : The same approach to regression.
    fastml.linear_model.LogisticRegression : A linear classifier that gives probabilities.
    fastml.linear_model.SGDClassifier : The same losses, for data that comes in batches or lies on Dask.

    Notes
    -----
    Classes are fitted in parallel. Wide data is solved by dual coordinate descent, and data with few columns, or on
    which descent is slow, by Newton's method, which does not mind their scales. The objective is liblinear's, so the
    model is scikit-learn's wherever that converges. `n_iter_` differs.

    References
    ----------
    Hsieh, Chang, Lin, Keerthi and Sundararajan (2008). A dual coordinate descent method for large-scale linear SVM.

    Keerthi and DeCoste (2005). A modified finite Newton method for fast solution of large scale linear SVMs.

    Examples
    --------
    >>> from fastml.svm import LinearSVC
    >>> model = LinearSVC(C=10).fit([[-2, 0], [-1, 1], [1, 0], [2, 1]], ["no", "no", "yes", "yes"])
    >>> model.predict([[-3, 1], [1, 1]]).tolist()
    ['no', 'yes']
    """

    _constraints = LINEAR_CONSTRAINTS | {
        "penalty": [one_of("l1", "l2")],
        "loss": [one_of("hinge", "squared_hinge")],
        "multi_class": [one_of("ovr", "crammer_singer")],
        "class_weight": [NONE, instance_of(dict), one_of("balanced")],
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find each class's hyperplane.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. Floats in C order, also in a memory-mapped file, and CSR rows of
            float64 are read where they lie. Anything else is copied.
        y : array-like of shape (n_samples,)
            The class labels, as whole numbers or text. There must be at least two classes.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor on each row's loss. A row whose weight is not positive takes no part.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.multi_class != "ovr":
            raise ValueError("fastml does not support multi_class='crammer_singer'. Use 'ovr'.")
        self._check_combination(self.penalty)
        rows = self._read_rows(X)
        classes, codes = self._learn_classes(check_label_column(y, rows.count))
        weights, is_binary = row_weights(sample_weight, rows.count), len(classes) == 2
        factors = weights_by_class(self.class_weight, classes, codes, weights)

        def problem_of(position: int) -> Problem:
            is_positive = (codes == position + is_binary).astype(np.intp)
            own_factors = factors if is_binary else np.array([1, factors[position]])
            lower, upper = np.array([-np.inf, 1])[is_positive], np.array([-1, np.inf])[is_positive]
            costs = (float(self.C) * own_factors)[is_positive] * weights
            return Problem(rows, lower, upper, costs, self.loss == "squared_hinge")

        self.coef_, intercepts = self._solve(rows, problem_of, 1 if is_binary else len(classes), self.penalty)
        self.intercept_ = intercepts if self.fit_intercept else 0.0
        return self
