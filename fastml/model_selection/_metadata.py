"""Which of a cross-validation's parameters go to the estimator, the splitter and each scorer."""

from typing import Any, NamedTuple

from .._core.compat.routing import Route, as_router, is_routing, route
from ..metrics._scoring import metadata_by_scorer, scorers_router


class Metadata(NamedTuple):
    fit: dict[str, Any]
    split: dict[str, Any]
    score: dict[str, dict[str, Any]]  # by scorer
    is_routed: bool = False


def validation_router(owner: str, estimator: Any, cv: Any, scorers: dict[str, Any]) -> Any:
    routes: dict[str, Route] = {
        "estimator": (estimator, [("fit", "fit")]),
        "splitter": (cv, [("fit", "split")]),
        "scorer": (scorers_router(scorers), [("fit", "score"), ("score", "score")]),
    }
    return as_router(owner, routes)


def share_out(
    owner: str, estimator: Any, cv: Any, scorers: dict[str, Any], params: dict[str, Any] | None, groups: Any = None
) -> Metadata:
    """As requested if routing is on. Otherwise the splitter gets the groups, and `fit` all the parameters."""
    if not is_routing():
        return Metadata(params or {}, {} if groups is None else {"groups": groups}, {})
    if groups is not None:
        raise ValueError("`groups` can only be passed if metadata routing is off. Put them in `params`.")
    if not params:
        return Metadata({}, {}, {})
    routed = route(validation_router(owner, estimator, cv, scorers), "fit", params)
    score = metadata_by_scorer(scorers, routed["scorer"]["score"])
    return Metadata(routed["estimator"]["fit"], routed["splitter"]["split"], score, is_routed=True)
