"""Metadata routing. scikit-learn's setting switches it on, and its router does the work."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from .available_if import available_if
from .bridge import sklearn_routing, sklearn_setting

REQUESTS = "_fastml_requests"  # plain dicts by method, so that a saved model loads without scikit-learn
METHODS = (
    "fit",
    "partial_fit",
    "predict",
    "predict_proba",
    "predict_log_proba",
    "decision_function",
    "score",
    "split",
    "transform",
    "inverse_transform",
)
_NOT_METADATA = ("X", "y", "Y", "Xt", "yt", "check_input")
UNUSED = "$UNUSED$"  # scikit-learn's constant, repeated here so that a class body can use it without the import
HOW_TO_ROUTE = "is only supported if enable_metadata_routing=True in set_config"

_SETTER_DOCSTRING = """Choose the metadata that a pipeline or search passes to `{method}`.

It needs scikit-learn, and the setting `enable_metadata_routing` switched on.

Parameters
----------
**aliases : bool, str or None
    A request for each argument of `{method}` other than X and y, such as `sample_weight=True`.
    True asks for the metadata of that name, and a string for the metadata of another name. False declines it. None
    makes passing it an error. Arguments that are left out keep their requests.

Returns
-------
self
    The object, changed in place.
"""

ByMethod = dict[str, dict[str, Any]]
Route = tuple[Any, list[tuple[str, str]]]  # a consumer, and pairs of (the router's method, the consumer's)


def is_routing() -> bool:
    """Return whether scikit-learn's metadata routing is switched on."""
    return sklearn_setting("enable_metadata_routing", False)


def refuse_metadata(owner: str, params: Collection[str]) -> None:
    """Raise an error if there is metadata, which cannot be passed on while routing is off."""
    if params:
        raise ValueError(f"{owner} cannot pass on {sorted(params)}. That {HOW_TO_ROUTE}.")


def named_arguments(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [one.name for one in parameters if one.kind not in (one.VAR_POSITIONAL, one.VAR_KEYWORD)]


def default_requests(cls: type, method: str) -> dict[str, Any]:
    """Return a method's metadata arguments, each with the request that holds until the user sets one.

    That is None, unless a class attribute `__metadata_request__<method>` says otherwise.
    """
    function = getattr(cls, method, None)
    names = named_arguments(function)[1:] if inspect.isfunction(function) else []
    requests: dict[str, Any] = {name: None for name in names if name not in _NOT_METADATA}
    for base in reversed(cls.__mro__):
        for attribute, declared in vars(base).items():
            if attribute.endswith(f"__metadata_request__{method}"):
                requests |= declared
    return {name: alias for name, alias in requests.items() if alias != UNUSED}


def as_request(owner: str, requests: ByMethod) -> Any:
    """Return scikit-learn's `MetadataRequest` for requests by method and argument."""
    request = sklearn_routing().MetadataRequest(owner=owner)
    for method, aliases in requests.items():
        for name, alias in aliases.items():
            getattr(request, method).add_request(param=name, alias=alias)
    return request


def request_of(consumer: Any) -> Any:
    """Return the `MetadataRequest` of an estimator, scorer or splitter: its defaults, and what the user has set."""
    chosen = getattr(consumer, REQUESTS, {})
    requests = {method: default_requests(type(consumer), method) | chosen.get(method, {}) for method in METHODS}
    return as_request(type(consumer).__name__, requests)


def record_requests(consumer: Any, method: str, aliases: dict[str, Any]) -> None:
    """Store what the user asked for in `set_<method>_request`."""
    if not is_routing():
        raise RuntimeError(f"This method is only available when metadata routing is enabled: it {HOW_TO_ROUTE}.")
    aliases = {name: alias for name, alias in aliases.items() if alias != sklearn_routing().UNCHANGED}
    as_request(type(consumer).__name__, {method: aliases})  # raises an error for an invalid alias
    earlier = getattr(consumer, REQUESTS, {})  # never edited, since clones share it
    setattr(consumer, REQUESTS, earlier | {method: earlier.get(method, {}) | aliases})


def request_setter(method: str) -> Any:
    """Return the method `set_<method>_request`, which an object has only if that method takes metadata."""

    def setter(self: Any, **aliases: bool | str | None) -> Any:
        accepted = default_requests(type(self), method).keys()
        if unknown := aliases.keys() - accepted:
            raise TypeError(f"Unexpected args: {unknown} in {method}, whose metadata are {sorted(accepted)}.")
        record_requests(self, method, aliases)
        return self

    setter.__name__ = f"set_{method}_request"
    setter.__doc__ = _SETTER_DOCSTRING.format(method=method)
    return available_if(lambda self: default_requests(type(self), method))(setter)


def as_router(owner: str, routes: dict[str, Route]) -> Any:
    """Return scikit-learn's `MetadataRouter` for a meta-estimator's routes."""
    tools = sklearn_routing()
    router = tools.MetadataRouter(owner=owner)
    for name, (consumer, calls) in routes.items():
        mapping = tools.MethodMapping()
        for caller, callee in calls:
            mapping.add(caller=caller, callee=callee)
        router.add(method_mapping=mapping, **{name: consumer})
    return router


def route(router: Any, method: str, params: dict[str, Any]) -> dict[str, ByMethod]:
    """Return the metadata for each consumer and method. Metadata that none requests or declines is an error."""
    routed = sklearn_routing().process_routing(router, method, **params) if params else {}
    return {name: {callee: dict(own) for callee, own in calls.items()} for name, calls in routed.items()}
