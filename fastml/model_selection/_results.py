"""Collecting the results of single fits into tables of scores, and into a search's `cv_results_`."""

from collections import Counter
from typing import Any

import numpy as np

from .._core.warn import warn
from ..exceptions import FitFailedWarning
from ._fit_and_score import FitResult
from ._scoring import SINGLE_SCORE, Scoring

# By the score's name and then by "test" or "train", an array of shape (n_candidates, n_splits).
ScoreTables = dict[str, dict[str, np.ndarray]]


def score_tables(results: list[list[FitResult]], scoring: Scoring, score_train: bool, error_score: Any) -> ScoreTables:
    """Arrange the scores by candidate and split. Failures are reported, and get `error_score`."""
    flat = [result for row in results for result in row]
    all_scores = [scores for result in flat for scores in result.scores.values()]
    _report_failed_fits(flat, error_score)
    if failures := [failure for scores in all_scores for failure in scores.failures]:
        warn(
            "Scoring failed. The score on this train-test partition for these parameters will be set to "
            f"{error_score}. Details: \n{_summarise_failures('scorings', failures)}"
        )

    names = list(scoring.scorers)
    if names == [SINGLE_SCORE]:  # a single callable may have returned a dict of scores
        names = list(dict.fromkeys(name for scores in all_scores for name in scores.values)) or names

    def table(name: str, subset: str) -> np.ndarray:
        scores = [
            error_score if result.fit_failure else result.scores[subset].values.get(name, error_score)
            for result in flat
        ]
        return np.array(scores, dtype=np.float64).reshape(len(results), -1)

    subsets = ["test", "train"] if score_train else ["test"]
    return {name: {subset: table(name, subset) for subset in subsets} for name in names}


def _report_failed_fits(results: list[FitResult], error_score: Any) -> None:
    """Raise an error if every fit failed, and warn if some did."""
    failures = [result.fit_failure for result in results if result.fit_failure]
    if len(failures) == len(results):
        raise ValueError(
            f"All the {len(results)} fits failed, so perhaps your model is misconfigured. error_score='raise' stops at "
            f"the first.\n{_summarise_failures('fits', failures)}"
        )
    if failures:
        warn(
            f"{len(failures)} fits failed out of a total of {len(results)}. The score on these train-test partitions "
            f"for these parameters will be set to {error_score}.\n{_summarise_failures('fits', failures)}",
            FitFailedWarning,
        )


def _summarise_failures(what: str, tracebacks: list[str]) -> str:
    """Return the most common tracebacks, each with its count."""
    return "\n".join(
        f"{count} {what} failed with the following error:\n{text}" for text, count in Counter(tracebacks).most_common(5)
    )


def cv_results(
    candidate_params: list[dict[str, Any]], results: list[list[FitResult]], tables: ScoreTables
) -> dict[str, Any]:
    """Return a search's `cv_results_`: named columns with a row for each candidate."""
    columns: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        times = np.array([[getattr(result, key) for result in row] for row in results], float)
        columns |= {f"mean_{key}": times.mean(axis=1), f"std_{key}": times.std(axis=1)}
    for name in dict.fromkeys(name for params in candidate_params for name in params):
        columns[f"param_{name}"] = _parameter_column(name, candidate_params)
    columns["params"] = candidate_params
    for name, by_subset in tables.items():
        for subset, table in by_subset.items():
            key = f"{subset}_{name or 'score'}"
            columns |= {f"split{split}_{key}": scores for split, scores in enumerate(table.T)}
            with np.errstate(invalid="ignore"):
                means = columns[f"mean_{key}"] = table.mean(axis=1)
                columns[f"std_{key}"] = table.std(axis=1)
            if not np.isfinite(means).all():
                warn(f"One or more of the {subset} scores are non-finite: {means}")
            if subset == "test":
                columns[f"rank_{key}"] = _ranks(means)
    return columns


def _parameter_column(name: str, candidate_params: list[dict[str, Any]]) -> np.ma.MaskedArray:
    """Return each candidate's value of a parameter, masked where the candidate does not set it."""
    values = {position: params[name] for position, params in enumerate(candidate_params) if name in params}
    is_numeric = all(isinstance(value, (int, float, np.number, np.bool_)) for value in values.values())
    column = np.empty(len(candidate_params), np.array(list(values.values())).dtype if is_numeric else object)
    for position, value in values.items():
        column[position] = value
    return np.ma.MaskedArray(column, [position not in values for position in range(len(candidate_params))])


def _ranks(means: np.ndarray) -> np.ndarray:
    """Rank the scores from 1 for the highest. Ties share the better rank, and NaN comes last."""
    return (np.searchsorted(np.sort(-means), -means) + 1).astype(np.int32)
