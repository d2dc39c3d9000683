"""Routing a cross-validation's extra arguments to the estimator, the splitter and each scorer."""

from typing import Any, NamedTuple

from .._core.compat.routing import Route, as_router, is_routing, route
from ..metrics._scoring import metadata_by_scorer, scorers_router


class Metadata(NamedTuple):
    """The keyword arguments for the estimator's `fit`, the splitter's `split` and the scorers."""

    fit: dict[str, Any]
    split: dict[str, Any]
    score: dict[str, dict[str, Any]]  # by the scorer's name
    is_routed: bool = False  # whether scikit-learn's router assigned them


def validation_router(owner: str, estimator: Any, cv: Any, scorers: dict[str, Any], method: str = "fit") -> Any:
    """Return scikit-learn's `MetadataRouter` for a cross-validation or a search that fits by `method`."""
    routes: dict[str, Route] = {
        "estimator": (estimator, [("fit", method)]),
        "splitter": (cv, [("fit", "split")]),
        "scorer": (scorers_router(scorers), [("fit", "score"), ("score", "score")]),
    }
    return as_router(owner, routes)


def route_metadata(
    owner: str,
    estimator: Any,
    cv: Any,
    scorers: dict[str, Any],
    params: dict[str, Any] | None,
    groups: Any = None,
    method: str = "fit",
) -> Metadata:
    """Assign `params` as requested if routing is on. Otherwise `fit` gets all of them, and the splitter `groups`."""
    if not is_routing():
        return Metadata(params or {}, {} if groups is None else {"groups": groups}, {})
    if groups is not None:
        raise ValueError("`groups` can only be passed if metadata routing is off. Put them in `params`.")
    if not params:
        return Metadata({}, {}, {})
    routed = route(validation_router(owner, estimator, cv, scorers, method), "fit", params)
    score = metadata_by_scorer(scorers, routed["scorer"]["score"])
    return Metadata(routed["estimator"][method], routed["splitter"]["split"], score, is_routed=True)
