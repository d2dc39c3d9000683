"""A search's outcomes as `cv_results_`."""

from typing import Any

import numpy as np

from .._core.warn import warn
from ._trial import Outcome


def _parameter_column(name: str, settings: list[dict[str, Any]]) -> np.ma.MaskedArray:
    """Masked where a candidate does not set it."""
    values = {position: own[name] for position, own in enumerate(settings) if name in own}
    is_numeric = all(isinstance(value, (int, float, np.number, np.bool_)) for value in values.values())
    column = np.empty(len(settings), np.array(list(values.values())).dtype if is_numeric else object)
    for position, value in values.items():
        column[position] = value
    return np.ma.MaskedArray(column, [position not in values for position in range(len(settings))])


def _ranks(means: np.ndarray) -> np.ndarray:
    """1 for the best, shared by equals, and NaN behind all others."""
    return (np.searchsorted(np.sort(-means), -means) + 1).astype(np.int32)


def cv_results(
    settings: list[dict[str, Any]], outcomes: list[list[Outcome]], tables: dict[str, dict[str, np.ndarray]]
) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for key in ("fit_time", "score_time"):
        times = np.array([[getattr(outcome, key) for outcome in row] for row in outcomes], float)
        results |= {f"mean_{key}": times.mean(axis=1), f"std_{key}": times.std(axis=1)}
    for name in dict.fromkeys(name for own in settings for name in own):
        results[f"param_{name}"] = _parameter_column(name, settings)
    results["params"] = settings
    for name, parts in tables.items():
        for part, table in parts.items():
            key = f"{part}_{name or 'score'}"
            results |= {f"split{split}_{key}": scores for split, scores in enumerate(table.T)}
            with np.errstate(invalid="ignore"):
                means = results[f"mean_{key}"] = table.mean(axis=1)
                results[f"std_{key}"] = table.std(axis=1)
            if not np.isfinite(means).all():
                warn(f"One or more of the {part} scores are non-finite: {means}")
            if part == "test":
                results[f"rank_{key}"] = _ranks(means)
    return results
