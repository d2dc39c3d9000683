"""Classification by ridge regression on targets of -1 and 1."""

from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.data.readers import LabelEncoding
from .._core.data.row_by_row import row_by_row_streaming
from .._core.validation.constraints import NONE, instance_of, one_of
from .._core.validation.fitting import fitting
from .._core.validation.targets import check_labels, encode_labels
from .._kernels.linear.scores import Link
from ._backend import Backend, LocalBackend
from ._base import _LinearDecisions
from ._data import TrainingData, resolve_class_weights
from ._least_squares import _Ridge
from ._problem import Problem

CLASS_WEIGHT = [instance_of(dict), one_of("balanced"), NONE]


class _SignClassifier(_LinearDecisions):
    """A classifier that regresses each class's sign: 1 in its own rows, and -1 in the others."""

    class_weight: Any
    _is_multilabel: bool

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_label=True)

    def _learn_classes(
        self, labels: np.ndarray, encode: LabelEncoding = encode_labels
    ) -> tuple[np.ndarray, np.ndarray]:
        """A single class is allowed, as in scikit-learn."""
        self.classes_, codes = encode(labels)
        return self.classes_, codes

    def _read(self, backend: Backend, problem: Problem, y: Any) -> TrainingData:
        shape = y.shape if hasattr(y, "shape") else np.asarray(y, object).shape
        self._is_multilabel = len(shape) == 2 and shape[1] > 1
        if self._is_multilabel:
            return self._read_labels(backend, y)
        data = backend.read_classification(self._learn_classes)
        if self.class_weight is None:
            return backend.use_signs(problem, len(self.classes_), None)
        class_weights = resolve_class_weights(self.class_weight, self.classes_, data, weighted=False)
        return backend.use_signs(problem, len(self.classes_), class_weights)

    def _read_labels(self, backend: Backend, y: Any) -> TrainingData:
        """Return the data where each row may have several labels."""
        if not isinstance(backend, LocalBackend):
            raise ValueError(f"{type(self).__name__} cannot take Dask input with several labels for each row.")
        labels = check_labels(y)
        has_label = labels == 1
        if not any((has_label | (labels == absent)).all() for absent in (0, -1)):
            raise ValueError("A y with several columns must hold 1 where a row has that label, and 0 elsewhere.")
        if isinstance(self.class_weight, dict):
            raise ValueError('With several labels for each row, class_weight must be "balanced" or None.')
        self.classes_, factors = np.arange(labels.shape[1]), None
        if self.class_weight == "balanced":
            shares = has_label.mean(axis=0)
            n_values = 1 + ((shares > 0) & (shares < 1))
            factors = 1 / (n_values * np.where(has_label, shares, 1 - shares)).prod(axis=1)
        return backend.use_targets(np.where(has_label, 1.0, -1.0), factors)

    @row_by_row_streaming
    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest score for each row or, after a fit on several labels, all that it has.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Rows with the columns that the model was fitted on. A memory-mapped file is read in blocks, and Dask input
            gives a lazy Dask array.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_labels)
            Labels from `classes_`, where a tie goes to the class that comes first. With several labels, it is 1 where a
            label's score is positive, and otherwise 0.
        """
        if vars(self).get("_is_multilabel"):
            return (self._scores(X) > 0).astype(np.int64)
        winners = self._scores(X, Link.ARGMAX)
        return np.asarray(self.classes_).take(winners, mode="clip")  # a single class also wins with a positive score


class RidgeClassifier(_SignClassifier, _Ridge):
    """A linear classifier that fits ridge regression to 1 for each class's rows and -1 for the others.

    Choose it as a quick first classifier, above all with many classes, since they share one factorisation. It is often
    as accurate as `LogisticRegression`, but gives no probabilities. The penalty depends on the columns' units, so scale
    them first.

    Parameters
    ----------
    alpha : float or array-like of shape (n_classes,), default=1.0
        The strength of the L2 penalty, at least 0, for all classes or for each.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    copy_X : bool, default=True
        A hint that has no effect, since X is never modified.
    max_iter : int, default=None
        The most iterations of an iterative solver. Those take large sparse X, and wide X of more than 1,024 columns
        with `positive`. None means 4 times the shorter side of X, and at least 1,000.
    tol : float, default=1e-4
        The factor by which an iterative solver must shrink the gradient. The direct solvers ignore it.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows. A dict maps labels to factors, and a class that it leaves out has
        the factor 1. "balanced" is inversely proportional to the class's number of rows. With several labels for each
        row, only "balanced" is taken, and the labels' factors multiply.
    solver : {"auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"}, default="auto"
        A hint that changes only `solver_` and `n_iter_`. The method is always chosen from the shape, density and
        condition of X.
    positive : bool, default=False
        Whether to constrain every coefficient to be at least 0. The intercept stays free.
    random_state : int or RandomState, default=None
        A hint that has no effect, since no solver is random.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_classes, n_features)
        The coefficients, with one dimension for two classes. They are float32 if X was, and otherwise float64.
    intercept_ : float or ndarray of shape (1,) or (n_classes,)
        The constant terms, or 0.0 without `fit_intercept`.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or the positions of the columns of a y with several labels for each row.
    solver_ : str
        The value of `solver`. For "auto" it is the method that was used: "cholesky", "svd", "sparse_cg" or "lbfgs".
    n_iter_ : ndarray of shape (1,) or (n_classes,), or None
        The iterations for each class. A direct method gives None, or ones if `solver` is "lsqr", "sag" or "saga", for
        which scikit-learn reports a count.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    RidgeClassifierCV : Chooses `alpha` by cross-validation.
    Ridge : The same fit for numeric targets.
    LogisticRegression : A linear classifier that gives probabilities.

    Notes
    -----
    Dense data costs O(n_samples * n_features * min(n_samples, n_features)) time, in float64. A grid search over `alpha`
    computes one Gram matrix for each fold, which all the candidates share. On Dask, each chunk sends a summary of
    n_features**2 numbers, which must fit in memory.

    References
    ----------
    .. [1] R. Rifkin, G. Yeo and T. Poggio, "Regularized Least-Squares Classification", in Advances in Learning Theory,
       IOS Press, 2003.

    Examples
    --------
    >>> model = RidgeClassifier(alpha=2).fit([[-1], [1]], ["no", "yes"])
    >>> model.decision_function([[3]]), model.predict([[3]])
    (array([1.5]), array(['yes'], dtype='<U3'))
    """

    _constraints = {**_Ridge._constraints, "class_weight": CLASS_WEIGHT}
    _shared_parameters = ("alpha",)

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        class_weight: Any = None,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=False)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Compute each class's coefficients by ridge regression on its signs.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Each row's class. Or, except on Dask, a column for each label that is 1 in the rows that have it.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. The weights are not
            normalised, so larger ones weaken the penalty.

        Returns
        -------
        self
            The fitted estimator.
        """
        vars(self).update(vars(self._fit_together([self], X, y, sample_weight)[0]))
        return self
