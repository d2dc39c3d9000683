"""How far a score falls when one column is shuffled."""

from functools import partial
from typing import Any

import numpy as np

from .._core.compat.bunch import Bunch
from .._core.data.indexing import copy_data, row_count, take_rows, with_column_reordered
from .._core.data.sampling import sample_without_replacement
from .._core.parallel.jobs import run_jobs
from .._core.parallel.progress import Progress
from .._core.validation.arrays import as_array, check_same_length
from .._core.validation.categories import as_2d_array
from .._core.validation.constraints import (
    ARRAY,
    N_JOBS,
    NONE,
    SEED,
    constrained,
    implementing,
    integer,
    is_integer,
    random_state_from,
    real,
)
from .._core.validation.tables import table_view
from ..metrics import check_scoring


def _successive_orders(n_rows: int, n_repeats: int, random: "np.random.RandomState") -> list[np.ndarray]:
    """Return the permutation that each repeat applies to the result of the one before, as scikit-learn draws them."""
    orders = [np.arange(n_rows)]
    for _ in range(n_repeats):
        orders.append(random.permutation(orders[-1]))
    return orders[1:]


def _column_scores(scorer: Any, estimator: Any, X: Any, y: Any, column: int, orders: list[np.ndarray]) -> list[Any]:
    X, scores = copy_data(X), []
    for order in orders:
        X = with_column_reordered(X, column, order)
        scores.append(scorer(estimator, X, y))
    return scores


def _summary(baseline: float, scores: list[list[float]]) -> Bunch:
    importances = baseline - np.array(scores)
    return Bunch(
        importances_mean=importances.mean(axis=1), importances_std=importances.std(axis=1), importances=importances
    )


@constrained(
    estimator=[implementing("fit")],
    n_repeats=[integer(1)],
    n_jobs=N_JOBS,
    random_state=SEED,
    sample_weight=[ARRAY, NONE],
    max_samples=[integer(1), real(0, 1, "(]")],
)
def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    max_samples: float = 1.0,
) -> Any:
    """Measure how much a fitted model relies on each column, by how far its score falls when that one is shuffled.

    It works for any model. On held-out rows it shows which columns help the model to generalise. Columns that carry the
    same information can each look unimportant, since the model still has the other.

    Parameters
    ----------
    estimator : estimator
        A fitted model from fastml or any library with the same interface.
    X : array-like or table of shape (n_samples, n_features)
        The rows, which are not changed. A table reaches the model as a table. Sparse and Dask input are refused.
    y : array-like of shape (n_samples,) or (n_samples, n_outputs), or None
        The targets, or None for an unsupervised model.
    scoring : str, callable, list, tuple or dict, default=None
        A scorer's name, a function `scorer(estimator, X, y)`, or several. None uses the model's `score`. Several
        named scorers share each prediction.
    n_repeats : int, default=5
        How many times to shuffle each column.
    n_jobs : int, default=None
        How many of joblib's workers share the columns. None takes them in turn, and fastml's models then use all cores.
    random_state : int or numpy.random.RandomState, default=None
        The source of randomness. An int gives the same shuffles in every call, which are scikit-learn's. None uses
        NumPy's global generator.
    sample_weight : array-like of shape (n_samples,), default=None
        Each row's weight in the score.
    max_samples : int or float, default=1.0
        The number, or as a float the share, of the rows on which the shuffled scores are taken. They are drawn once.
        The score without shuffling is always that of all the rows.

    Returns
    -------
    Bunch, or a dict with one for each of several scorers
        A dictionary whose keys are also attributes:

        - `importances`: the fall in the score, of shape (n_features, n_repeats).
        - `importances_mean`, `importances_std`: its mean and standard deviation over the repeats.

    Notes
    -----
    The model scores the rows 1 + n_features * n_repeats times. Each worker holds one copy of X.

    References
    ----------
    L. Breiman, "Random forests", Machine Learning 45(1), 2001.

    Examples
    --------
    >>> from fastml.inspection import permutation_importance
    >>> from fastml.tree import DecisionTreeClassifier
    >>> X, y = [[0, 7], [1, 7]] * 20, [0, 1] * 20
    >>> found = permutation_importance(DecisionTreeClassifier().fit(X, y), X, y, random_state=0)
    >>> (found.importances_mean > 0.3).tolist()
    [True, False]
    """
    X = as_2d_array(X) if table_view(X) is None else X
    n_rows, n_features = X.shape
    aligned = {name: values for name, values in {"y": y, "sample_weight": sample_weight}.items() if values is not None}
    check_same_length(X=n_rows, **{name: row_count(values) for name, values in aligned.items()})
    n_drawn = int(max_samples if is_integer(max_samples) else max_samples * n_rows)
    if not 1 <= n_drawn <= n_rows:
        raise ValueError(f"max_samples must be <= n_samples, and at least one row. Got {max_samples} of {n_rows} rows.")
    random = np.random.RandomState(random_state_from(random_state).randint(2**31))
    scorer = check_scoring(estimator, scoring)
    weights = {} if sample_weight is None else {"sample_weight": as_array(sample_weight, "sample_weight")}
    baseline = scorer(estimator, X, y, **weights)

    if n_drawn < n_rows:
        rows = sample_without_replacement(n_rows, n_drawn, random)
        X, y, weights = take_rows(X, rows), take_rows(y, rows), {name: part[rows] for name, part in weights.items()}
    orders, scores = _successive_orders(n_drawn, n_repeats, random), []
    scorer = partial(scorer, **weights)
    jobs = (partial(_column_scores, scorer, estimator, X, y, column, orders) for column in range(n_features))
    with Progress("Shuffling columns", n_features) as progress:
        for column_scores in run_jobs(jobs, n_jobs):
            scores.append(column_scores)
            progress.reach(len(scores))
    if not isinstance(baseline, dict):
        return _summary(baseline, scores)
    return {name: _summary(baseline[name], [[one[name] for one in own] for own in scores]) for name in baseline}
