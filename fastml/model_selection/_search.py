"""Searching for the parameters that cross-validate best."""

import sys
import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.callbacks import task_of
from .._core.compat.routing import is_routing, refuse_metadata
from .._core.parallel.machine import require_memory
from .._core.validation.constraints import BOOL, CALLABLE, SEED, instance_of, integer, is_integer
from .._core.validation.fitting import check_fitted, fitting
from ..base import BaseEstimator, clone
from ..metrics._scoring import metadata_by_scorer
from ._candidates import ParameterGrid, ParameterSampler
from ._evaluation import Evaluation
from ._fit_and_score import FitAndScore
from ._metadata import Metadata, route_metadata, validation_router
from ._results import cv_results, score_tables
from ._scoring import SINGLE_SCORE, Scoring
from ._split_data import SplitData
from ._validate import COMMON_CONSTRAINTS


def _best_estimator_has(method: str) -> Callable[["_BaseSearch"], object]:
    """Return the condition for a delegated method. Before a fit, the unfitted estimator decides."""

    def condition(search: "_BaseSearch") -> object:
        if not search.refit:
            raise AttributeError(
                f"This search has `refit=False`. {method} is available only after refitting on the best parameters."
            )
        return getattr(vars(search).get("best_estimator_", search.estimator), method)

    return condition


class _BaseSearch(BaseEstimator):
    """A search over the candidates that a subclass's `_candidate_params` lists."""

    _constraints = {**COMMON_CONSTRAINTS, "refit": [BOOL, instance_of(str), CALLABLE]}

    estimator: Any
    scoring: Any
    n_jobs: int | None
    refit: bool | str | Callable[[dict[str, Any]], int]
    cv: Any
    verbose: int
    pre_dispatch: int | str
    error_score: Any
    return_train_score: bool

    scorer_: Any  # the user's scorer, or a dict of them

    def _candidate_params(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _traits(self) -> Traits:
        inner = traits_of(self.estimator)
        return Traits(
            inner.kind, inner.sparse, inner.pairwise, multi_output=inner.multi_output, transformer=inner.transformer
        )

    @property
    def _estimator_type(self) -> str | None:  # for scikit-learn before 1.6
        return self._traits().kind

    def _count_subtasks(self) -> int:
        return 2 if self.refit else 1

    def get_metadata_routing(self) -> Any:
        """Return how metadata reaches the estimator, the splitter and the scorers, for scikit-learn's routing.

        Returns
        -------
        sklearn.utils.metadata_routing.MetadataRouter
            Which method of which inner object receives each piece of metadata. scikit-learn must be installed.
        """
        scorers = Scoring(self.estimator, self.scoring).scorers
        return validation_router(type(self).__name__, self.estimator, self.cv, scorers)

    def _route_metadata(self, scoring: Scoring, params: dict[str, Any]) -> Metadata:
        """Assign the arguments of `fit`. Without routing, the scorers get `sample_weight` as well as the estimator."""
        if is_routing():
            return route_metadata(type(self).__name__, self.estimator, self.cv, scoring.scorers, params)
        groups, weights = params.pop("groups", None), params.get("sample_weight")
        if weights is not None:
            scoring.warn_if_weights_unsupported()
        return Metadata(params, {"groups": groups}, metadata_by_scorer(scoring.scorers, {"sample_weight": weights}))

    @fitting
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cross-validate every candidate and, if `refit` is set, fit the best one on all the data.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The data to split. If the estimator takes precomputed distances or a kernel, X is square, and each split
            keeps the columns of its training rows. Dask collections are refused.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The targets, or None for an unsupervised estimator.
        **params : dict
            `groups` goes to the splitter, and the rest to the estimator's `fit`. `sample_weight` also goes to the
            scorers that accept it. With scikit-learn's metadata routing, each goes instead to whatever requests it.
            Arguments with a value for each row are split with X.

        Returns
        -------
        self
            The fitted search. If the call fails, the search keeps the results of its previous fit.
        """
        scoring, candidates = Scoring(self.estimator, self.scoring), self._candidate_params()
        if SINGLE_SCORE not in scoring.scorers:
            self._check_refit(list(scoring.scorers))
        if not candidates:
            raise ValueError("No fits were performed. Were there no candidates?")
        data = SplitData(self.estimator, X, y, self.cv, self._route_metadata(scoring, params))
        if self.verbose > 0 or task_of(self).context is not None:
            data.splits.require_count()
        n_fits = (data.splits.count or 0) * len(candidates)
        if self.verbose > 0:
            print(
                f"Fitting {data.splits.count} folds for each of {len(candidates)} candidates, totalling {n_fits} fits"
            )

        fit_and_score = FitAndScore(scoring, raise_errors=self.error_score == "raise")
        evaluation = Evaluation(fit_and_score, data, self.return_train_score, self.verbose)
        task = task_of(self).part("search", max_subtasks=n_fits, sequential_subtasks=False)
        with task.running(X, y, data.metadata.fit):
            results = evaluation.run(self.estimator, candidates, self.n_jobs, self.pre_dispatch, task)
        tables = score_tables(results, scoring, self.return_train_score, self.error_score)

        for name in [name for name in vars(self) if name.endswith("_")]:  # an earlier fit may have set more
            delattr(self, name)
        self.cv_results_, self.n_splits_ = cv_results(candidates, results, tables), len(results[0])
        self.multimetric_ = SINGLE_SCORE not in tables
        self.scorer_ = scoring.scorers.get(SINGLE_SCORE, scoring.scorers)
        if self.multimetric_:
            self._check_refit(list(tables))
        if self.refit or not self.multimetric_:
            self._select_best()
        if self.refit:
            self._refit(X, y, data.metadata.fit)
        return self

    def _check_refit(self, names: list[str]) -> None:
        """Raise an error unless `refit` says which of several scores decides."""
        if self.refit and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                f"For multi-metric scoring, the parameter refit must be set to a scorer key or a callable to refit, or "
                f"to False. The keys are {names}, and {self.refit!r} was passed."
            )

    def _select_best(self) -> None:
        results = self.cv_results_
        if callable(self.refit):
            best = self.refit(results)
            if not is_integer(best):
                raise TypeError(f"best_index_ returned is not an integer: {best!r}")
            if not 0 <= best < len(results["params"]):
                raise IndexError(f"best_index_ index out of range: {best}")
        else:
            key = f"test_{self.refit if self.multimetric_ else 'score'}"
            best = results[f"rank_{key}"].argmin()
            self.best_score_ = results[f"mean_{key}"][best]
            if np.isnan(self.best_score_) and self.refit:
                raise ValueError(
                    "Every candidate scored NaN on some split, so none is best. The warnings say why, and "
                    "error_score='raise' stops at the first failure."
                )
        self.best_index_, self.best_params_ = best, results["params"][best]

    def _refit(self, X: Any, y: Any, params: dict[str, Any]) -> None:
        self.best_estimator_ = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.perf_counter()
        with task_of(self).part("refit-with-best-params").running(X, y, params, fits=self.best_estimator_):
            self.best_estimator_.fit(X, *([] if y is None else [y]), **params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_

    @property
    def classes_(self) -> Any:
        """The class labels of the best estimator, if it is a classifier and `refit` is set."""
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        """The number of columns that the best estimator was fitted on, if `refit` is set."""
        return self.best_estimator_.n_features_in_

    @available_if(_best_estimator_has("predict"))
    def predict(self, X: Any) -> Any:
        """Predict with the best estimator.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_outputs)
            The predicted label or value for each row.
        """
        check_fitted(self)
        return self.best_estimator_.predict(X)

    @available_if(_best_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Any:
        """Return the best estimator's class probabilities.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probability of each class, in the order of `classes_`.
        """
        check_fitted(self)
        return self.best_estimator_.predict_proba(X)

    @available_if(_best_estimator_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> Any:
        """Return the logarithms of the best estimator's class probabilities.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The natural logarithm of each class's probability, in the order of `classes_`.
        """
        check_fitted(self)
        return self.best_estimator_.predict_log_proba(X)

    @available_if(_best_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Any:
        """Return the best estimator's confidence scores.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            A score for each class or, with two classes, for the second of `classes_`.
        """
        check_fitted(self)
        return self.best_estimator_.decision_function(X)

    @available_if(_best_estimator_has("score_samples"))
    def score_samples(self, X: Any) -> Any:
        """Return the best estimator's score for each row.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        ndarray of shape (n_samples,)
            The score that the estimator defines, such as a log-density.
        """
        check_fitted(self)
        return self.best_estimator_.score_samples(X)

    @available_if(_best_estimator_has("transform"))
    def transform(self, X: Any) -> Any:
        """Transform X with the best estimator.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            The transformed rows.
        """
        check_fitted(self)
        return self.best_estimator_.transform(X)

    @available_if(_best_estimator_has("inverse_transform"))
    def inverse_transform(self, X: Any) -> Any:
        """Undo the best estimator's transformation.

        The search has this method only if `refit` is set and the estimator has it.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features_out)
            Rows in the space that `transform` maps to.

        Returns
        -------
        {ndarray, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows in the space of the original features.
        """
        check_fitted(self)
        return self.best_estimator_.inverse_transform(X)

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Score the best estimator with the scorer that selected it.

        It needs `refit`, which with several scorers must be the name of one.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            The rows, in any form that the best estimator accepts.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs), default=None
            The true targets, or None for an unsupervised estimator.
        **params : dict
            Arguments for the scorer. Without scikit-learn's metadata routing, only `sample_weight` is accepted.

        Returns
        -------
        float
            The score by `scoring` or, if that is None, by the estimator's own `score`.
        """
        check_fitted(self)
        if not is_routing():
            refuse_metadata(type(self).__name__, params.keys() - {"sample_weight"})
        if not hasattr(self, "best_estimator_"):
            raise AttributeError(
                f"This {type(self).__name__} instance was initialized with `refit=False`, so it cannot score."
            )
        if self.multimetric_ and not isinstance(self.refit, str):
            raise ValueError("With several scorers and a callable refit, no one scorer is the search's. Use `scorer_`.")
        scorer = self.scorer_[self.refit] if isinstance(self.scorer_, dict) else self.scorer_
        if params and is_routing():
            scorers = self.scorer_ if isinstance(self.scorer_, dict) else {SINGLE_SCORE: self.scorer_}
            params = metadata_by_scorer(scorers, params)[str(self.refit) if scorers is self.scorer_ else SINGLE_SCORE]
        score = scorer(self.best_estimator_, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score


class GridSearchCV(_BaseSearch):
    """Choose an estimator's parameters by cross-validating every combination in a grid.

    After `fit`, the search predicts and transforms with the best combination, refitted on all the data. Choose it when
    there are few parameters with few values each, since the number of candidates is the product of their counts.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    param_grid : dict or list of dict
        A mapping from each parameter's name to a sequence of values to try. A pipeline's parameters are named
        `step__parameter`, and a step's own name replaces the whole step. A list of mappings tries each one's grid.
    scoring : str, callable, list, tuple, set or dict, default=None
        How to score a fitted model. Greater is better.

        - None uses the estimator's own `score`.
        - A str is one of `fastml.metrics.get_scorer_names()`.
        - A callable `scorer(estimator, X, y)` returns a number, or a dict of named numbers.
        - A list, tuple or set of names, or a dict from your own names to scorers, gives several scores.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all the data, which `predict` and the like need.

        - With several scorers, give the name of the one that decides, or False.
        - A callable receives `cv_results_` and returns the index of the candidate to refit. It can, for instance,
          prefer the simplest model among those that score nearly best.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    verbose : int, default=0
        From 1, print the number of fits. From 2, print a line with each one's parameters and time. From 3, add its
        scores.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are prepared ahead of the workers: a number, an expression in `n_jobs`, or "all". Each may hold
        a copy of its split's rows, so a smaller value saves memory.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.
    return_train_score : bool, default=False
        Whether to score the training rows too. It takes longer, and shows how much a model overfits.

    Attributes
    ----------
    cv_results_ : dict
        Columns with a row for each candidate, ready for `pandas.DataFrame`. With several scorers, each one's name
        takes the place of "score" in the keys about test and training scores.

        - "params" is a list of the candidates' parameters, as dicts.
        - "param_<name>" is one parameter's values, masked where a candidate does not set it.
        - "split<i>_test_score" is the score on split i.
        - "mean_test_score" and "std_test_score" summarise the splits.
        - "rank_test_score" is 1 for the best mean. Ties share a rank, and NaN ranks last.
        - "split<i>_train_score", "mean_train_score" and "std_train_score" come with `return_train_score`.
        - "mean_fit_time", "std_fit_time", "mean_score_time" and "std_score_time" are in seconds.
    best_estimator_ : estimator
        A clone of `estimator` with the best parameters, fitted on all the data. It needs `refit`.
    best_params_ : dict
        The best candidate's parameters. With several scorers, it needs `refit`.
    best_index_ : int
        The best candidate's row in `cv_results_`, the first if several tie. With several scorers, it needs `refit`.
    best_score_ : float
        The best candidate's mean test score. It is absent if `refit` is a callable, or False with several scorers.
    scorer_ : callable or dict
        The scorer, or a dict of them by name.
    multimetric_ : bool
        Whether several scores were computed.
    n_splits_ : int
        The number of cross-validation splits.
    refit_time_ : float
        The seconds spent fitting `best_estimator_`. It needs `refit`.
    classes_ : ndarray of shape (n_classes,)
        The class labels of `best_estimator_`, if it is a classifier.
    n_features_in_ : int
        The number of columns that `best_estimator_` was fitted on.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if `best_estimator_` recorded them.

    See Also
    --------
    RandomizedSearchCV : Tries a fixed number of random combinations.
    ParameterGrid : Lists the combinations in a grid.
    cross_validate : Cross-validates one estimator.

    Notes
    -----
    The cost is at most one fit for each candidate on each split, and one to refit. Within a split, work that candidates
    have in common is done once, and each still gets the scores that it would get alone:

    - The first steps of a fastml `Pipeline` are fitted once for all candidates that agree on their parameters.
    - One fit serves all values of `n_neighbors` and `weights` in k-nearest neighbours, of `max_depth`,
      `min_samples_split` and `ccp_alpha` in a decision tree, and of `alpha` in `Ridge`.

    Candidates that share work divide its time in `cv_results_`, and share its random draws. Subclasses of those
    estimators share nothing. Nor does a search with callbacks, or a pipeline to which metadata is routed.

    Unlike scikit-learn's, the search raises an error instead of refitting when every candidate's mean score is NaN.

    Each split's rows are copied into memory, even from a mapped file, and Dask collections are refused. To spread the
    fits over a Dask cluster, set `n_jobs=-1` and fit inside `joblib.parallel_config(backend="dask")`.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [10, 100]}).fit(X, y)
    >>> search.best_params_
    {'n_neighbors': 10}
    >>> search.cv_results_["rank_test_score"].tolist()
    [1, 2]
    >>> search.predict(X[:2])
    array([0, 0])
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_grid = param_grid
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.error_score = error_score
        self.return_train_score = return_train_score

    def _candidate_params(self) -> list[dict[str, Any]]:
        grid = ParameterGrid(self.param_grid)
        size = grid._size()
        require_memory(size * sys.getsizeof({}), f"A grid of {size:,} candidates", "Use RandomizedSearchCV.")
        return list(grid)


class RandomizedSearchCV(_BaseSearch):
    """Choose an estimator's parameters by cross-validating random combinations of their values.

    After `fit`, the search predicts and transforms with the best combination, refitted on all the data. Choose it when
    there are many parameters or continuous ones, since `n_iter` fixes the cost whatever the size of the space.

    Parameters
    ----------
    estimator : estimator
        Any object with `fit` and `get_params`, from fastml, scikit-learn or elsewhere. Only clones of it are fitted.
    param_distributions : dict or list of dict
        A mapping from each parameter's name to a sequence of equally likely values, or to a distribution with an
        `rvs` method, such as those of `scipy.stats`. A pipeline's parameters are named `step__parameter`. A list of
        mappings draws each candidate from one of them. If there are only sequences, no candidate is drawn twice.
    n_iter : int, default=10
        The number of candidates. If it exceeds the size of a finite grid, the whole grid is tried, with a warning.
    scoring : str, callable, list, tuple, set or dict, default=None
        How to score a fitted model. Greater is better.

        - None uses the estimator's own `score`.
        - A str is one of `fastml.metrics.get_scorer_names()`.
        - A callable `scorer(estimator, X, y)` returns a number, or a dict of named numbers.
        - A list, tuple or set of names, or a dict from your own names to scorers, gives several scores.
    n_jobs : int, default=None
        How many fits run at once, through joblib. -1 uses every core. None means one at a time, unless
        `joblib.parallel_config` says otherwise; each fit still uses its own threads. Nearest-neighbour models,
        decision trees and `Ridge` stay in this process and take it as their number of threads, unless joblib has a
        cluster's backend or they follow another library's transformers.
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all the data, which `predict` and the like need.

        - With several scorers, give the name of the one that decides, or False.
        - A callable receives `cv_results_` and returns the index of the candidate to refit. It can, for instance,
          prefer the simplest model among those that score nearly best.
    cv : int, splitter or iterable, default=None
        How to split the rows.

        - An int is a number of folds, and None means 5. They are stratified for a classifier with one label for each
          row, and are not shuffled.
        - A splitter is an object with a `split` method, such as `KFold`.
        - An iterable gives (train, test) pairs, each of row indices or a boolean mask.
    verbose : int, default=0
        From 1, print the number of fits. From 2, print a line with each one's parameters and time. From 3, add its
        scores.
    pre_dispatch : int or str, default="2*n_jobs"
        How many jobs are prepared ahead of the workers: a number, an expression in `n_jobs`, or "all". Each may hold
        a copy of its split's rows, so a smaller value saves memory.
    random_state : int, RandomState instance or None, default=None
        The source of the candidates. It does not seed the estimator or the splitter. An int gives the same candidates
        on every fit, and those that scikit-learn gives. None uses NumPy's global generator.
    error_score : float or "raise", default=np.nan
        The score to record, with a warning, when fitting or scoring raises an exception. "raise" lets the exception
        through. If every fit fails, an error is raised in any case.
    return_train_score : bool, default=False
        Whether to score the training rows too. It takes longer, and shows how much a model overfits.

    Attributes
    ----------
    cv_results_ : dict
        Columns with a row for each candidate, ready for `pandas.DataFrame`. With several scorers, each one's name
        takes the place of "score" in the keys about test and training scores.

        - "params" is a list of the candidates' parameters, as dicts.
        - "param_<name>" is one parameter's values, masked where a candidate does not set it.
        - "split<i>_test_score" is the score on split i.
        - "mean_test_score" and "std_test_score" summarise the splits.
        - "rank_test_score" is 1 for the best mean. Ties share a rank, and NaN ranks last.
        - "split<i>_train_score", "mean_train_score" and "std_train_score" come with `return_train_score`.
        - "mean_fit_time", "std_fit_time", "mean_score_time" and "std_score_time" are in seconds.
    best_estimator_ : estimator
        A clone of `estimator` with the best parameters, fitted on all the data. It needs `refit`.
    best_params_ : dict
        The best candidate's parameters. With several scorers, it needs `refit`.
    best_index_ : int
        The best candidate's row in `cv_results_`, the first if several tie. With several scorers, it needs `refit`.
    best_score_ : float
        The best candidate's mean test score. It is absent if `refit` is a callable, or False with several scorers.
    scorer_ : callable or dict
        The scorer, or a dict of them by name.
    multimetric_ : bool
        Whether several scores were computed.
    n_splits_ : int
        The number of cross-validation splits.
    refit_time_ : float
        The seconds spent fitting `best_estimator_`. It needs `refit`.
    classes_ : ndarray of shape (n_classes,)
        The class labels of `best_estimator_`, if it is a classifier.
    n_features_in_ : int
        The number of columns that `best_estimator_` was fitted on.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those columns, if `best_estimator_` recorded them.

    See Also
    --------
    GridSearchCV : Tries every combination.
    ParameterSampler : Draws the combinations.
    cross_validate : Cross-validates one estimator.

    Notes
    -----
    The cost is at most one fit for each candidate on each split, and one to refit. Within a split, work that candidates
    have in common is done once, and each still gets the scores that it would get alone:

    - The first steps of a fastml `Pipeline` are fitted once for all candidates that agree on their parameters.
    - One fit serves all values of `n_neighbors` and `weights` in k-nearest neighbours, of `max_depth`,
      `min_samples_split` and `ccp_alpha` in a decision tree, and of `alpha` in `Ridge`.

    Candidates that share work divide its time in `cv_results_`, and share its random draws. Subclasses of those
    estimators share nothing. Nor does a search with callbacks, or a pipeline to which metadata is routed.

    Unlike scikit-learn's, the search raises an error instead of refitting when every candidate's mean score is NaN.

    Each split's rows are copied into memory, even from a mapped file, and Dask collections are refused. To spread the
    fits over a Dask cluster, set `n_jobs=-1` and fit inside `joblib.parallel_config(backend="dask")`.

    References
    ----------
    .. [1] J. Bergstra and Y. Bengio, "Random Search for Hyper-Parameter Optimization", Journal of Machine Learning
       Research 13, 2012.

    Examples
    --------
    >>> from scipy.stats import randint
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> space = {"n_neighbors": randint(1, 50), "weights": ["uniform", "distance"]}
    >>> search = RandomizedSearchCV(KNeighborsClassifier(), space, n_iter=4, random_state=0).fit(X, y)
    >>> len(search.cv_results_["params"]), sorted(search.best_params_)
    (4, ['n_neighbors', 'weights'])
    """

    _constraints = {**_BaseSearch._constraints, "n_iter": [integer(1)], "random_state": SEED}

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.n_iter = n_iter
        self.scoring = scoring
        self.n_jobs = n_jobs
        self.refit = refit
        self.cv = cv
        self.verbose = verbose
        self.pre_dispatch = pre_dispatch
        self.random_state = random_state
        self.error_score = error_score
        self.return_train_score = return_train_score

    def _candidate_params(self) -> list[dict[str, Any]]:
        return list(ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state))
