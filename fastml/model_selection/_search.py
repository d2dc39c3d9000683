"""Searching for the parameters that cross-validate best."""

import time
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from .._core.compat.available_if import available_if
from .._core.compat.bridge import Traits, traits_of
from .._core.compat.callbacks import task_of
from .._core.compat.routing import is_routing, refuse_metadata
from .._core.validation.constraints import BOOL, CALLABLE, SEED, instance_of, integer, is_integer
from .._core.validation.fitting import check_fitted, fitting
from ..base import BaseEstimator, clone
from ..metrics._scoring import metadata_by_scorer
from ._candidates import ParameterGrid, ParameterSampler
from ._data import SplitData
from ._evaluation import Evaluation, tabulate
from ._metadata import Metadata, share_out, validation_router
from ._results import cv_results
from ._scoring import ONLY, Scoring
from ._trial import Trial
from ._validate import COMMON_CONSTRAINTS


def _delegated(method: str) -> Any:
    def call(self: "_Search", X: Any) -> Any:
        check_fitted(self)
        return getattr(self.best_estimator_, method)(X)

    def best_has_it(self: "_Search") -> Any:
        if not self.refit:
            raise AttributeError(
                f"This search has `refit=False`. {method} is available only after refitting on the best parameters."
            )
        return getattr(vars(self).get("best_estimator_", self.estimator), method)

    call.__name__, call.__doc__ = method, f"The best estimator's `{method}`. It needs `refit`."
    return available_if(best_has_it)(call)


class _Search(BaseEstimator):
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

    def _candidates(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _traits(self) -> Traits:
        inner = traits_of(self.estimator)
        return Traits(
            inner.kind, inner.sparse, inner.pairwise, multi_output=inner.multi_output, transformer=inner.transformer
        )

    def _count_subtasks(self) -> int:
        return 2 if self.refit else 1

    def get_metadata_routing(self) -> Any:
        """Where metadata goes when scikit-learn's routing is on."""
        scorers = Scoring(self.estimator, self.scoring).scorers
        return validation_router(type(self).__name__, self.estimator, self.cv, scorers)

    def _share_out(self, scoring: Scoring, params: dict[str, Any]) -> Metadata:
        if is_routing():
            return share_out(type(self).__name__, self.estimator, self.cv, scoring.scorers, params)
        groups, weights = params.pop("groups", None), params.get("sample_weight")
        if weights is not None:
            scoring.warn_of_unweighted()
        return Metadata(params, {"groups": groups}, metadata_by_scorer(scoring.scorers, {"sample_weight": weights}))

    @fitting
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cross-validate every candidate, and fit the best on all rows.

        `groups` goes to the splitter, and other `params` to the estimator's `fit`. `sample_weight` also goes to
        the scorers that take it. With metadata routing, each goes to whatever requests it.
        """
        scoring, settings = Scoring(self.estimator, self.scoring), self._candidates()
        if ONLY not in scoring.scorers:
            self._check_refit(list(scoring.scorers))
        if not settings:
            raise ValueError("No fits were performed. Were there no candidates?")
        data = SplitData(self.estimator, X, y, self.cv, self._share_out(scoring, params))
        n_splits, n_fits = len(data.splits), len(data.splits) * len(settings)
        if self.verbose > 0:
            print(f"Fitting {n_splits} folds for each of {len(settings)} candidates, totalling {n_fits} fits")

        trial = Trial(scoring, strict=self.error_score == "raise")
        evaluation = Evaluation(trial, data, self.return_train_score, self.verbose)
        task = task_of(self).part("search", max_subtasks=n_fits, sequential_subtasks=False)
        with task.running(X, y, data.metadata.fit):
            outcomes = evaluation.run(self.estimator, settings, self.n_jobs, self.pre_dispatch, task)
        tables = tabulate(outcomes, trial, ["test"] + ["train"] * self.return_train_score, self.error_score)

        for name in [name for name in vars(self) if name.endswith("_")]:  # this fit may set fewer than the last
            delattr(self, name)
        self.cv_results_, self.n_splits_ = cv_results(settings, outcomes, tables), len(data.splits)
        self.multimetric_ = ONLY not in tables
        self.scorer_ = scoring.scorers.get(ONLY, scoring.scorers)
        if self.multimetric_:
            self._check_refit(list(tables))
        if self.refit or not self.multimetric_:
            self._choose_best()
        if self.refit:
            self._refit(X, y, data.metadata.fit)
        return self

    def _check_refit(self, names: list[str]) -> None:
        if self.refit and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                f"For multi-metric scoring, the parameter refit must be set to a scorer key or a callable to refit, or "
                f"to False. The keys are {names}, and {self.refit!r} was passed."
            )

    def _choose_best(self) -> None:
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
        return self.best_estimator_.classes_

    @property
    def n_features_in_(self) -> int:  # type: ignore[override]
        return self.best_estimator_.n_features_in_

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    def score(self, X: Any, y: Any = None, **params: Any) -> Any:
        """The best estimator's score, by the scorer that chose it. It needs `refit`."""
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
            scorers = self.scorer_ if isinstance(self.scorer_, dict) else {ONLY: self.scorer_}
            params = metadata_by_scorer(scorers, params)[str(self.refit) if scorers is self.scorer_ else ONLY]
        score = scorer(self.best_estimator_, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score


class GridSearchCV(_Search):
    """Cross-validates every combination of some parameters, and then predicts with the best.

    Work that candidates have in common is done once: see docs/workflow.md. Each still gets exactly the scores that
    it would get alone.

    Parameters
    ----------
    estimator : estimator
    param_grid : dict from name to list of values, or a list of such dicts
    refit : bool, str or callable, default=True
        Whether to fit the best candidate on all rows. With several scorers, the name of the one that decides. A
        callable gets `cv_results_` and returns the best position.
    scoring, n_jobs, cv, verbose, pre_dispatch, error_score, return_train_score
        As for `cross_validate`.

    Attributes
    ----------
    cv_results_ : dict
        Columns with a row for each candidate: its parameters, times, and each score by split, with mean, deviation
        and rank. Candidates that share work share its time.
    best_index_, best_params_, best_score_
        The first of the best. A candidate with a NaN score is never among them.
    best_estimator_, refit_time_
        With `refit`.
    scorer_, multimetric_, n_splits_

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [10, 100]}).fit(*load_iris(return_X_y=True)).best_params_
    {'n_neighbors': 10}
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

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterGrid(self.param_grid))


class RandomizedSearchCV(_Search):
    """Like `GridSearchCV`, for a random sample of settings.

    Parameters
    ----------
    param_distributions, n_iter, random_state
        As for `ParameterSampler`.
    estimator, scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As for `GridSearchCV`, whose attributes it has too.

    Examples
    --------
    >>> from fastml.datasets import load_iris
    >>> from fastml.neighbors import KNeighborsClassifier
    >>> search = RandomizedSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 50)}, n_iter=4)
    >>> len(search.fit(*load_iris(return_X_y=True)).cv_results_["params"])
    4
    """

    _constraints = {**_Search._constraints, "n_iter": [integer(1)], "random_state": SEED}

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

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state))
