"""What the models that choose their own alpha share: checking the candidates and the splits, and routing metadata."""

import math
from typing import Any

import numpy as np

from .._core.compat.routing import Route, as_router, is_routing, refuse_metadata, request_of, route
from .._core.validation.constraints import is_real

NO_SPLITS = "cv gave no splits. If it is a generator, an earlier fit may have used it up."


def check_alphas(alphas: Any, allows_zero: bool = True) -> np.ndarray:
    """Return one alpha or a sequence of them as a float64 array, in their order."""
    values = np.asarray(alphas, object)
    if values.ndim > 1 or not values.size:
        raise ValueError(f"alphas must have one dimension and at least one value. Got shape {values.shape}.")
    for position, alpha in enumerate(values.ravel()):
        if not is_real(alpha):
            raise TypeError(f"alphas[{position}] must be an instance of float, not {type(alpha).__name__}.")
        if not (0 < alpha < math.inf or (allows_zero and alpha == 0)):
            bound = "finite" if alpha == math.inf else ">= 0.0" if allows_zero else "> 0.0"
            raise ValueError(f"alphas[{position}] == {alpha}, must be {bound}.")
    return values.ravel().astype(np.float64)


def split_rows(index: Any, n_rows: int) -> np.ndarray:
    """Return the rows that one side of a split selects, by a mask or by positions."""
    try:
        return np.arange(n_rows)[index].ravel()
    except IndexError as error:
        raise ValueError(f"A split of cv does not fit the {n_rows} rows of X: {error}.") from None


def require_split_weights(train: float, test: float) -> None:
    """Raise an error unless both sides of a split have a positive total weight."""
    if not (train > 0 and test > 0):
        raise ValueError(f"A split of cv has no {'test' if train > 0 else 'training'} row with a positive weight.")


def tuning_router(model: Any, splitter: Any, scorer: Any = None) -> Any:
    """Return scikit-learn's `MetadataRouter` for a model whose `fit` uses metadata itself, and also passes it on."""
    routes: dict[str, Route] = {"splitter": (splitter, [("fit", "split")])}
    if scorer is not None:
        routes["scorer"] = (scorer, [("fit", "score")])
    return as_router(type(model).__name__, routes).add_self_request(request_of(model))


def route_fit_metadata(model: Any, sample_weight: Any, params: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the arguments that the splitter and the scorer have requested. There are none while routing is off."""
    if not is_routing():
        refuse_metadata(type(model).__name__, params)
        return {}, {}
    metadata = params if sample_weight is None else params | {"sample_weight": sample_weight}
    routed = route(model.get_metadata_routing(), "fit", metadata)
    return routed.get("splitter", {}).get("split", {}), routed.get("scorer", {}).get("score", {})
