"""Ridge regression and classification with an alpha that is chosen by cross-validation."""

import math
from typing import Any, Self

import numpy as np

from .._core.compat.bridge import Traits
from .._core.compat.routing import is_routing
from .._core.compat.state import snapshot
from .._core.data.indexing import row_count, take_rows
from .._core.parallel.blas import one_blas_thread
from .._core.splitters import check_cv
from .._core.validation.constraints import ARRAY, BOOL, CALLABLE, NONE, instance_of, one_of, real
from .._core.validation.fitting import fitting
from ..metrics import check_scoring, get_scorer
from ..metrics._scorer import takes_weights
from ._backend import Backend
from ._base import _LinearModel, _LinearRegressor
from ._data import Chunk, TrainingData
from ._least_squares import set_ridge_coefficients
from ._problem import Problem, Solution
from ._ridge_classifier import CLASS_WEIGHT, _SignClassifier
from ._tuning import NO_SPLITS, check_alphas, require_split_weights, route_fit_metadata, split_rows, tuning_router

_TOL = 1e-4  # of the iterative solver, as by default in `Ridge`


class _RidgeCV(_LinearModel):
    """What `RidgeCV` and `RidgeClassifierCV` share."""

    _constraints = {
        "alphas": [ARRAY, real(0.0, math.inf, "()")],
        "fit_intercept": [BOOL],
        "scoring": [instance_of(str), CALLABLE, NONE],
        "store_cv_results": [BOOL],
    }

    alphas: Any
    scoring: Any
    cv: Any
    store_cv_results: bool

    def _read(self, backend: Backend, problem: Problem, y: Any) -> TrainingData:
        return backend.read_least_squares(problem)

    def _as_given(self, targets: np.ndarray) -> np.ndarray:
        """Return least-squares targets in the form of the user's y."""
        return targets

    def _scorer(self) -> Any:
        if self.scoring is not None:
            return check_scoring(self, self.scoring)
        scorer: Any = get_scorer("accuracy" if self._traits().kind == "classifier" else "r2")
        return scorer.set_score_request(sample_weight=True) if is_routing() else scorer

    def _fit(self, X: Any, y: Any, sample_weight: Any, params: dict[str, Any]) -> Self:
        alphas, is_per_target = check_alphas(self.alphas, self.cv is not None), vars(self).get("alpha_per_target")
        if self.cv is not None and (self.store_cv_results or is_per_target):
            name = "store_cv_results" if self.store_cv_results else "alpha_per_target"
            raise ValueError(f"cv!=None and {name}=True are incompatible.")
        for_splitter, for_scorer = route_fit_metadata(self, sample_weight, params)
        backend = self._choose_backend(X, y, sample_weight, finite=self.cv is not None)
        problem = Problem(bool(self.fit_intercept), False, False, _TOL, None, vars(self).get("feature_names_in_"))
        data = self._read(backend, problem, y)
        n_targets = math.prod(data.target_shape)
        vars(self).pop("cv_results_", None)
        if self.cv is None:
            from ._leave_one_out import leave_one_out  # which loads SciPy

            with one_blas_thread, np.errstate(all="ignore"):  # a score that overflows is never the best
                found = leave_one_out(backend, data, problem, alphas, self.store_cv_results or self.scoring is not None)
            scores = self._leave_one_out_scores(found, data, for_scorer, bool(is_per_target) and n_targets > 1)
        else:
            scores = self._split_scores(X, data, problem, alphas, for_splitter, for_scorer)
        if np.isnan(scores).all(axis=0).any():
            raise ValueError("Every candidate scored NaN on some split, so no alpha is the best.")
        best, self.best_score_ = np.nanargmax(scores, axis=0), np.nanmax(scores, axis=0)
        self.alpha_ = alphas[best] if best.ndim else float(alphas[best])
        chosen = np.broadcast_to(alphas[best], n_targets)
        with one_blas_thread, np.errstate(all="ignore"):
            solution = found.solve(chosen) if self.cv is None else backend.solve_least_squares(problem, [chosen])[0]
        set_ridge_coefficients(self, solution, data)
        return self

    def _score_metadata(self, scorer: Any, routed: dict[str, Any], weights: np.ndarray | None) -> dict[str, Any]:
        """Return the scorer's arguments. The weights that it gets include those of the classes."""
        is_weighted = "sample_weight" in routed if is_routing() else weights is not None and takes_weights(scorer)
        return routed | {"sample_weight": weights} if is_weighted and weights is not None else routed

    def _leave_one_out_scores(
        self, found: Any, data: TrainingData, routed: dict[str, Any], is_per_target: bool
    ) -> np.ndarray:
        """Return a score for each alpha, or for each alpha and target. It also keeps `cv_results_` if asked to."""
        if self.scoring is None:
            if self.store_cv_results:
                self._keep_results(found.rows.squared_errors(), data)
            return -(found.squares if is_per_target else found.squares.mean(axis=1)) / data.shape[0]
        (Y, weights, _), predictions, scorer = found.rows, found.rows.predictions(), self._scorer()
        if self.store_cv_results:
            self._keep_results(predictions, data)
        metadata = self._score_metadata(scorer, routed, weights)

        def score(predicted: np.ndarray, targets: np.ndarray) -> float:
            # Scorers call a model, so they get one that returns its input.
            width = math.prod(targets.shape[1:])
            identity = np.eye(width).reshape(*targets.shape[1:], width)
            model = snapshot(self, coef_=identity, intercept_=0.0, n_features_in_=width)
            vars(model).pop("feature_names_in_", None)
            return scorer(model, predicted.reshape(len(targets), width), self._as_given(targets), **metadata)

        by_alpha = predictions.transpose(1, 0, 2)
        if is_per_target:
            return np.array([list(map(score, own.T, Y.T)) for own in by_alpha], np.float64)
        return np.array([score(own, Y.reshape(len(Y), *data.target_shape)) for own in by_alpha], np.float64)

    def _keep_results(self, values: np.ndarray, data: TrainingData) -> None:
        self.cv_results_ = values.transpose(0, 2, 1).reshape(len(values), *data.target_shape, -1).astype(data.dtype)

    def _split_scores(
        self,
        X: Any,
        data: TrainingData,
        problem: Problem,
        alphas: np.ndarray,
        for_splitter: dict[str, Any],
        routed: dict[str, Any],
    ) -> np.ndarray:
        """Return each alpha's mean score over the splits. The alphas share each split's passes over X."""
        from ._solvers import solve  # which loads SciPy

        if not isinstance(data, Chunk):
            raise ValueError(f"{type(self).__name__} cannot take Dask input unless cv=None.")
        y, scorer, scores = self._as_given(data.y), self._scorer(), []
        metadata = self._score_metadata(scorer, routed, data.weights)
        penalties = [np.full(data.Y.shape[1], alpha) for alpha in alphas]

        def score(solution: Solution, test: Chunk, own: dict[str, Any]) -> float:
            set_ridge_coefficients(model := snapshot(self), solution, data)
            vars(model).pop("feature_names_in_", None)
            return scorer(model, test.X, self._as_given(test.y), **own)

        splitter = check_cv(self.cv, y, classifier=self._traits().kind == "classifier")
        for split in splitter.split(X, y, **for_splitter):
            train, test = (split_rows(index, len(y)) for index in split)
            training, testing = data.take(train), data.take(test)
            require_split_weights(training.weights_or_ones.sum(), len(test))
            with one_blas_thread, np.errstate(all="ignore"):
                solutions = solve(training, problem, penalties)
            own = {
                name: take_rows(value, test) if ARRAY.accepts(value) and row_count(value) == len(y) else value
                for name, value in metadata.items()
            }
            scores.append([score(solution, testing, own) for solution in solutions])
        if not scores:
            raise ValueError(NO_SPLITS)
        return np.array(scores, np.float64).mean(axis=0)

    def get_metadata_routing(self) -> Any:
        """Return how `fit` uses metadata, and passes it on to the splitter and the scorer. It needs scikit-learn.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            The estimator's own requests, and those of `cv` and `scoring`.
        """
        return tuning_router(self, self.cv, self._scorer())


class RidgeCV(_LinearRegressor, _RidgeCV):
    """Ridge regression, with the strength of its penalty chosen by cross-validation.

    It minimises `||y - X @ w - b||**2 + alpha * ||w||**2` for the best of `alphas`. By default it leaves out each row
    in turn, which for all the rows and alphas together costs about as much as a few fits. The penalty depends on the
    columns' units, so scale them first.

    Parameters
    ----------
    alphas : float or array-like of shape (n_alphas,), default=(0.1, 1.0, 10.0)
        The strengths of the penalty to try. They must be above 0, or at least 0 if `cv` is given.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    scoring : str or callable, default=None
        The score to maximise, as a name or as `scorer(estimator, X, y)`. With `cv=None` it is applied once to all the
        leave-one-out predictions. None means the negated mean squared error if `cv` is None, and otherwise R².
    cv : int, splitter or iterable of (train, test), default=None
        None leaves out each row in turn, by a closed form. Otherwise each split is fitted, which Dask input does not
        allow. An int is a number of consecutive folds.
    gcv_mode : {"auto", "svd", "eigen"}, default=None
        A hint that has no effect. The method is chosen from the shape and condition of X.
    store_cv_results : bool, default=False
        Whether to keep `cv_results_`. It needs `cv=None`.
    alpha_per_target : bool, default=False
        Whether each target gets its own best alpha. It needs `cv=None`.

    Attributes
    ----------
    alpha_ : float or ndarray of shape (n_targets,)
        The best alpha, or each target's. A tie goes to the one that is listed first.
    best_score_ : float or ndarray of shape (n_targets,)
        Its score.
    cv_results_ : ndarray of shape (n_samples, n_alphas) or (n_samples, n_targets, n_alphas)
        Each row's leave-one-out squared error times its weight, or its prediction if `scoring` is given. It is set only
        with `store_cv_results`.
    coef_ : ndarray of shape (n_features,) or (n_targets, n_features)
        The coefficients, with two dimensions for several targets. They are float32 if X was, and otherwise float64.
    intercept_ : float or ndarray of shape (n_targets,)
        The constant term, or 0.0 without `fit_intercept`.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    Ridge : Fits one given alpha.
    LassoCV : Chooses an L1 penalty, which sets coefficients to 0.
    RidgeClassifierCV : The same for classes.

    Notes
    -----
    A row's leave-one-out residual is its ordinary residual divided by 1 minus its leverage, and one eigendecomposition
    gives those for every alpha. Tall data takes two passes, so it may be a memory-mapped file or on Dask. Wide data
    needs a square matrix with a side of n_samples. Where the eigenvalues of tall data cannot resolve the smallest
    alpha, QR and the SVD take their place.

    References
    ----------
    .. [1] R. Rifkin and R. Lippert, "Notes on Regularized Least Squares", MIT-CSAIL-TR-2007-025, 2007.

    Examples
    --------
    >>> from fastml.datasets import load_diabetes
    >>> model = RidgeCV(alphas=[0.0001, 0.01, 1]).fit(*load_diabetes(return_X_y=True))
    >>> model.alpha_, round(model.best_score_)
    (0.01, -3000)
    """

    _constraints = {
        **_RidgeCV._constraints,
        "gcv_mode": [one_of("auto", "svd", "eigen"), NONE],
        "alpha_per_target": [BOOL],
    }

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def _traits(self) -> Traits:
        return super()._traits()._replace(multi_output=True)

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the alpha with the best score, and fit all the rows with it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            The targets. Each column gets its own coefficients.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. The weights are not
            normalised, so larger ones weaken the penalty.
        **params : dict
            Metadata for the splitter and the scorer. It needs the setting `enable_metadata_routing`.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, params)


class RidgeClassifierCV(_SignClassifier, _RidgeCV):
    """The ridge classifier, with the strength of its penalty chosen by cross-validation.

    It fits ridge regression to 1 for each class's rows and -1 for the others, with the best of `alphas`. By default it
    leaves out each row in turn, which for all the rows and alphas together costs about as much as a few fits. The
    penalty depends on the columns' units, so scale them first.

    Parameters
    ----------
    alphas : float or array-like of shape (n_alphas,), default=(0.1, 1.0, 10.0)
        The strengths of the penalty to try. They must be above 0, or at least 0 if `cv` is given.
    fit_intercept : bool, default=True
        Whether to learn a constant term, which is not penalised. If False, the fit passes through the origin.
    scoring : str or callable, default=None
        The score to maximise, as a name or as `scorer(estimator, X, y)`. With `cv=None` it is applied once to all the
        leave-one-out predictions. None means the negated mean squared error of the signs if `cv` is None, and otherwise
        the accuracy.
    cv : int, splitter or iterable of (train, test), default=None
        None leaves out each row in turn, by a closed form. Otherwise each split is fitted, which Dask input does not
        allow. An int is a number of stratified folds.
    class_weight : dict or "balanced", default=None
        A factor on the weights of each class's rows. A dict maps labels to factors, and a class that it leaves out has
        the factor 1. "balanced" is inversely proportional to the class's number of rows. With several labels for each
        row, only "balanced" is taken, and the labels' factors multiply.
    store_cv_results : bool, default=False
        Whether to keep `cv_results_`. It needs `cv=None`.

    Attributes
    ----------
    alpha_ : float
        The best alpha. A tie goes to the one that is listed first.
    best_score_ : float
        Its score.
    cv_results_ : ndarray of shape (n_samples, 1, n_alphas) or (n_samples, n_classes, n_alphas)
        Each row's leave-one-out squared errors times its weight, or its scores for the classes if `scoring` is given.
        It is set only with `store_cv_results`.
    coef_ : ndarray of shape (n_features,) or (n_classes, n_features)
        The coefficients, with one dimension for two classes. They are float32 if X was, and otherwise float64.
    intercept_ : float or ndarray of shape (1,) or (n_classes,)
        The constant terms, or 0.0 without `fit_intercept`.
    classes_ : ndarray of shape (n_classes,)
        The sorted labels, or the positions of the columns of a y with several labels for each row.
    n_features_in_ : int
        The number of columns of X in the fit.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns. It is set only if X was a table whose column names are all strings.

    See Also
    --------
    RidgeClassifier : Fits one given alpha.
    RidgeCV : The same for numeric targets.

    Notes
    -----
    A row's leave-one-out residual is its ordinary residual divided by 1 minus its leverage, and one eigendecomposition
    gives those for every alpha. Tall data takes two passes, so it may be a memory-mapped file or on Dask. Wide data
    needs a square matrix with a side of n_samples. Where the eigenvalues of tall data cannot resolve the smallest
    alpha, QR and the SVD take their place.

    References
    ----------
    .. [1] R. Rifkin and R. Lippert, "Notes on Regularized Least Squares", MIT-CSAIL-TR-2007-025, 2007.

    Examples
    --------
    >>> from fastml.datasets import load_wine
    >>> model = RidgeClassifierCV(scoring="accuracy").fit(*load_wine(return_X_y=True))
    >>> model.alpha_, round(float(model.best_score_), 3)
    (0.1, 0.989)
    """

    _constraints = {**_RidgeCV._constraints, "class_weight": CLASS_WEIGHT}

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Any = None,
        cv: Any = None,
        class_weight: Any = None,
        store_cv_results: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.class_weight = class_weight
        self.store_cv_results = store_cv_results

    def _as_given(self, targets: np.ndarray) -> np.ndarray:
        if self._is_multilabel:
            return (targets > 0).astype(np.int64)
        return self.classes_[targets.argmax(axis=1) if targets.shape[1] > 1 else (targets[:, 0] > 0).astype(np.int64)]

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Self:
        """Choose the alpha with the best score, and fit all the rows with it.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The training rows, which must be finite. They may also be a memory-mapped file, or a Dask array or frame.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            Each row's class. Or, except on Dask, a column for each label that is 1 in the rows that have it.
        sample_weight : float or array-like of shape (n_samples,), default=None
            A factor of at least 0 on each row's loss. None gives every row the weight 1. The weights are not
            normalised, so larger ones weaken the penalty.
        **params : dict
            Metadata for the splitter and the scorer. It needs the setting `enable_metadata_routing`.

        Returns
        -------
        self
            The fitted estimator.
        """
        return self._fit(X, y, sample_weight, params)
