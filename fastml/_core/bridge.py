"""Living with scikit-learn without needing it. It is imported only where it is the caller."""

import functools
import sys
from typing import Any, NamedTuple


class Traits(NamedTuple):
    """What an estimator is and accepts, for fastml's own tools and for scikit-learn's tags."""

    kind: str | None = None  # "classifier", "regressor" or "clusterer"
    sparse: bool = False
    pairwise: bool = False  # X holds distances between rows, so a subset of rows takes its columns too
    allow_nan: bool = False
    positive_only: bool = False
    multi_output: bool = False


def sklearn_tags(traits: Traits) -> Any:
    from sklearn import utils

    supervised = traits.kind in ("classifier", "regressor")
    return utils.Tags(
        estimator_type=traits.kind,
        target_tags=utils.TargetTags(required=supervised, multi_output=traits.multi_output),
        classifier_tags=utils.ClassifierTags(multi_label=traits.multi_output) if traits.kind == "classifier" else None,
        regressor_tags=utils.RegressorTags() if traits.kind == "regressor" else None,
        input_tags=utils.InputTags(
            sparse=traits.sparse,
            pairwise=traits.pairwise,
            allow_nan=traits.allow_nan,
            positive_only=traits.positive_only,
        ),
    )


def kind_of(estimator: Any) -> str | None:
    """The kind of an estimator from either library."""
    if hasattr(estimator, "_traits"):
        return estimator._traits().kind
    if hasattr(estimator, "__sklearn_tags__"):
        return estimator.__sklearn_tags__().estimator_type
    return getattr(estimator, "_estimator_type", None)


def metadata_request(estimator: Any) -> Any:
    """Tells scikit-learn's routers that `sample_weight` is understood where it is taken, and not asked for."""
    import inspect

    from sklearn.utils.metadata_routing import MetadataRequest

    request = MetadataRequest(owner=type(estimator).__name__)
    for method in ("fit", "partial_fit", "score"):
        if hasattr(estimator, method) and "sample_weight" in inspect.signature(getattr(estimator, method)).parameters:
            getattr(request, method).add_request(param="sample_weight", alias=None)
    return request


class Bridged(Exception):
    """An error or warning whose instances also belong to scikit-learn's class of that name, if it is loaded."""

    _twin_module = "sklearn.exceptions"

    def __new__(cls: Any, *args: Any) -> "Bridged":
        twin = getattr(sys.modules.get(cls._twin_module), cls.__name__, None)
        return super().__new__(cls if twin is None or issubclass(cls, twin) else _joint_class(cls, twin), *args)

    def __reduce__(self) -> tuple[Any, ...]:
        return vars(type(self)).get("_own_class", type(self)), self.args, vars(self)


@functools.cache
def _joint_class(own: type, twin: type) -> Any:
    return type(own.__name__, (own, twin), {"__module__": own.__module__, "_own_class": own})
